"""Paragraph vectors, distributed bag of words: a document's vector predicts each of its words.

With `--train-words` the document is one more input of every skip-gram window, so words and documents share a space.
Without it the input rows are never trained, and a word's vector is its output row.
"""

from typing import Any

from w2vcli.errors import UsageError
from w2vcli.models.base import Inferrer, Job, Trainer
from w2vcli.models.network import Design, loss_defaults, vectors_default
from w2vcli.models.prediction import PredictionTrainer, prediction_inferrer
from w2vcli.settings import Settings
from w2vcli.vectors.embedding import Embedding

_DOCUMENT_ALONE = Design(words=False, documents=True, together=True)
_PACE = 0.3


def needs(settings: Settings) -> str:
    return "corpus"


def defaults(given: dict[str, Any]) -> dict[str, Any]:
    own = loss_defaults(given) | {"epochs": 20, "lr": 0.025, "no_index": False}
    if given.get("train_words") or given.get("loss") == "hs":
        return own | {"train_words": True, "window": 5, "freeze": False, "vectors": vectors_default(given, "input")}
    if given.get("vectors", "output") != "output":
        raise UsageError("without --train-words, pv-dbow trains only output vectors; add it, or use --vectors output")
    return own | {"train_words": False, "vectors": "output"}


def design(settings: Settings) -> Design:
    return Design(words=True, documents=True, together=False) if settings.train_words else _DOCUMENT_ALONE


def trainer(job: Job) -> Trainer:
    return PredictionTrainer(job, design(job.settings))


def inferrer(embedding: Embedding, language: str, light: bool) -> Inferrer:
    return prediction_inferrer(embedding, _DOCUMENT_ALONE, _PACE)
