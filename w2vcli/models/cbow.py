"""Continuous bag of words: the mean or sum of a window's vectors predicts its centre word."""

from typing import Any

from w2vcli.errors import UsageError
from w2vcli.models.base import Job, Trainer
from w2vcli.models.network import Design, loss_defaults, vectors_default
from w2vcli.models.prediction import PredictionTrainer
from w2vcli.settings import Settings


def needs(settings: Settings) -> str:
    return "corpus"


def defaults(given: dict[str, Any]) -> dict[str, Any]:
    if given.get("combine") == "concat":
        raise UsageError("cbow takes --combine mean or sum; concat is for --model pv-dm")
    own = {"window": 5, "epochs": 5, "combine": "mean", "history": False, "subwords": "", "freeze": False}
    rate = 0.015 if given.get("combine") == "sum" else 0.05
    return loss_defaults(given) | own | {"lr": rate, "vectors": vectors_default(given, "sum")}


def design(settings: Settings) -> Design:
    return Design(words=True, documents=False, together=True)


def trainer(job: Job) -> Trainer:
    return PredictionTrainer(job, design(job.settings))
