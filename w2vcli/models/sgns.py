"""Skip-gram: one word's vector predicts each word in its window.

With `--negatives-per window`, the words of a window all predict its centre against one set of noise words, which gives
the same pairs seen from the other side.
"""

from typing import Any

from w2vcli.models.base import Job, Trainer
from w2vcli.models.network import Design, loss_defaults, vectors_default
from w2vcli.models.prediction import PredictionTrainer
from w2vcli.settings import Settings


def needs(settings: Settings) -> str:
    return "corpus"


def defaults(given: dict[str, Any]) -> dict[str, Any]:
    rate = 0.055 if given.get("loss", "ns") == "ns" else 0.025
    own = {"window": 6, "epochs": 5, "lr": rate, "subwords": "", "freeze": False}
    return loss_defaults(given) | own | {"vectors": vectors_default(given, "sum")}


def design(settings: Settings) -> Design:
    return Design(words=True, documents=False, together=False)


def trainer(job: Job) -> Trainer:
    return PredictionTrainer(job, design(job.settings))
