"""Paragraph vectors, distributed memory: a document's vector and a context's, together, predict a word."""

from typing import Any

from w2vcli.models.base import Inferrer, Job, Trainer
from w2vcli.models.network import Design, loss_defaults, vectors_default
from w2vcli.models.prediction import PredictionTrainer, prediction_inferrer
from w2vcli.settings import Settings
from w2vcli.vectors.embedding import Embedding

_DESIGN = Design(words=True, documents=True, together=True)
_PACE = 1.0


def needs(settings: Settings) -> str:
    return "corpus"


def defaults(given: dict[str, Any]) -> dict[str, Any]:
    own = {"window": 2, "epochs": 20, "lr": 0.025, "combine": "mean", "freeze": False, "no_index": False}
    return (
        loss_defaults(given)
        | own
        | {"history": given.get("combine") == "concat", "vectors": vectors_default(given, "input")}
    )


def design(settings: Settings) -> Design:
    return _DESIGN


def trainer(job: Job) -> Trainer:
    return PredictionTrainer(job, _DESIGN)


def inferrer(embedding: Embedding, language: str, light: bool) -> Inferrer:
    return prediction_inferrer(embedding, _DESIGN, _PACE)
