"""Paragraph vectors, distributed memory: a document's vector and a context's, together, predict a word."""

from typing import Any

from w2vcli.models.base import Inferrer, Job, Trainer
from w2vcli.models.network import Design, loss_defaults, vectors_default
from w2vcli.models.prediction import PredictionTrainer, prediction_inferrer
from w2vcli.settings import Settings
from w2vcli.vectors.embedding import Embedding

# Neighbours explain a word so well that the document learns little beside them. So the defaults are a short window,
# and far fewer of the frequent words than the other models keep.
_DESIGN = Design(words=True, documents=True, together=True, thinning=25)


def needs(settings: Settings) -> str:
    return "corpus"


def defaults(given: dict[str, Any]) -> dict[str, Any]:
    own = {"window": 1, "epochs": 50, "lr": 0.025, "combine": "mean", "freeze": False, "no_index": False}
    return (
        loss_defaults(given)
        | own
        | {"history": given.get("combine") == "concat", "vectors": vectors_default(given, "sum")}
    )


def design(settings: Settings) -> Design:
    return _DESIGN


def trainer(job: Job) -> Trainer:
    return PredictionTrainer(job, _DESIGN)


def inferrer(embedding: Embedding, language: str, light: bool) -> Inferrer:
    settings = Settings.of(embedding.settings)
    dilution = settings.window if settings.combine == "mean" else 1  # of the document's vector among the words'
    return prediction_inferrer(embedding, _DESIGN, pace=min(0.2 * dilution**0.5, 1))
