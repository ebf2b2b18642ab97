"""The document model's defaults, and its trainers."""

import dataclasses
import math
from typing import TYPE_CHECKING

import numpy as np

from w2vcli.runtime.resources import Resources
from w2vcli.training.choices import Choices
from w2vcli.training.data import TrainingData
from w2vcli.training.model_type import ModelType, Traits
from w2vcli.training.models.docmodel.encoder import DocModelEncoder
from w2vcli.training.models.docmodel.language import Language
from w2vcli.training.models.docmodel.trainer import LARGEST_BATCH, DocumentTrainer, steps_in_epoch
from w2vcli.training.settings import DocModelSettings
from w2vcli.training.summary import CorpusSummary
from w2vcli.training.trainer import Trainer

if TYPE_CHECKING:
    from w2vcli.training.cluster.workers import WorkerPool

_STEPS_IN_RUN = 330  # that the default number of epochs comes to
_FEWEST_EPOCHS = 5
_MOST_EPOCHS = 30
_PENALTY = 1.4  # for each unit of the root of a document's length
_FULL_PENALTY_DOCUMENTS = 1500  # a larger collection gets a lighter penalty
_LIGHTEST_PENALTY = 0.6  # as a share of the full one


def _default_penalty(corpus: CorpusSummary) -> float:
    """Noise in a document's gradient grows as the root of its length, and the penalty has to match it.

    In a large collection the dimension itself holds the model back, and the penalty can be lighter; not so across
    languages, where it is what keeps translations together.
    """
    share = 1.0
    if corpus.languages == 1:
        share = (_FULL_PENALTY_DOCUMENTS / corpus.documents) ** 0.25
        share = min(max(share, _LIGHTEST_PENALTY), 1.0)
    penalty = _PENALTY * share * math.sqrt(corpus.document_weight)
    return float(f"{penalty:.2g}")


class DocModel(ModelType[DocModelSettings]):
    name = "docmodel"
    encoder_type = DocModelEncoder

    def defaults(self, choices: Choices, corpus: CorpusSummary) -> DocModelSettings:
        steps = steps_in_epoch(corpus.documents)
        epochs = min(max(round(_STEPS_IN_RUN / steps), _FEWEST_EPOCHS), _MOST_EPOCHS)
        batch = math.ceil(corpus.documents / steps)
        rate = 0.05 if batch > LARGEST_BATCH / 2 else 0.03  # a small batch's gradient is noisier
        return DocModelSettings(epochs=epochs, lr=rate, l2=_default_penalty(corpus))

    def summary(self, settings: DocModelSettings, data: TrainingData) -> CorpusSummary:
        """With --tag-field, the records of one tag are one document."""
        languages = [Language.of(name, counts, settings.weighting) for name, counts in data.bags.items()]
        weight = np.mean([language.document_weight() for language in languages])
        return dataclasses.replace(data.summary, documents=len(languages[0].file), document_weight=float(weight))

    def traits(self, settings: DocModelSettings) -> Traits:
        return Traits("bow", documents=True, index=not settings.no_index, languages=True)

    def trainer(self, settings: DocModelSettings, data: TrainingData, resources: Resources) -> Trainer:
        return DocumentTrainer(settings, data, resources)

    def distributed_trainer(
        self, settings: DocModelSettings, data: TrainingData, workers: "WorkerPool", resources: Resources
    ) -> Trainer:
        from w2vcli.training.models.docmodel.distributed import ClusterDocumentTrainer

        return ClusterDocumentTrainer(settings, data, resources, workers)


MODEL = DocModel()
