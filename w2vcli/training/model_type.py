"""How a model describes itself: its settings, what it needs, how to make its trainer, and what training gives."""

import abc
import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple

from w2vcli.corpus.counts.documents import BagFile
from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.runtime.resources import Resources
from w2vcli.training.choices import Choices
from w2vcli.training.data import TrainingData
from w2vcli.training.settings import Family
from w2vcli.training.summary import CorpusSummary
from w2vcli.training.trainer import Trainer
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.mean_encoder import MeanEncoder
from w2vcli.vectors.origin import Origin
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

if TYPE_CHECKING:
    from w2vcli.training.cluster.workers import WorkerPool

Product = Any  # an Encoder, TrainedDocuments, or a type from a layer above this one, such as a classifier


class TrainedDocuments(NamedTuple):
    """What a model of documents gives."""

    encoder: Encoder
    documents: Vectors
    word_counts: Mapping[str, BagFile] | None = None  # by language, if a search index is wanted


@dataclasses.dataclass(frozen=True)
class Traits:
    """What a model needs and what it can do, at given settings."""

    data: Literal["corpus", "window", "bow"]  # token ids, or a count matrix of that kind
    window: int | None = None  # of a `window` matrix
    documents: bool = False  # it gives documents vectors, and can infer new ones
    index: bool = False  # its file holds a search index
    warm_start: bool = False  # it takes --init
    languages: bool = False  # it takes --parallel
    labels: bool = False  # it learns the documents' labels, and takes --valid and --tune
    blas: bool = False  # its work is done by a BLAS library's threads, not by our kernels


class ModelType(abc.ABC, Generic[Family]):
    name: str
    presets: Mapping[str, Choices] = {}
    implied = Choices()  # its own defaults for how the vocabulary is chosen
    tokenizer: Tokenizer | None = None  # its own default, if it has one
    encoder_type: type[Encoder]  # of a model that learns documents; one that learns only words gives a MeanEncoder

    # Settings.

    @abc.abstractmethod
    def defaults(self, choices: Choices, corpus: CorpusSummary) -> Family:
        """Every setting that the model takes, with its default, which may depend on the choices and on the corpus."""

    def settings(self, choices: Choices, corpus: CorpusSummary) -> Family:
        """The defaults with the caller's choices. A combination that the model cannot train is a `UsageError`."""
        chosen = self.defaults(choices, corpus).with_choices(choices)
        return dataclasses.replace(chosen, model=self.name, min_count=corpus.min_count, max_vocab=choices.max_vocab)

    def summary(self, settings: Family, data: TrainingData) -> CorpusSummary:
        """A model whose defaults need more than the corpus's size measures that here.

        `settings` are those for a typical corpus.
        """
        return data.summary

    def warm_started(self, settings: Family, choices: Choices, start: Encoder) -> Family:
        """With the settings that a run takes over from the model of --init."""
        return dataclasses.replace(settings, dim=start.dimension)

    def first_tokenizer(self, usual: Tokenizer | None, choices: Choices, start: Encoder | None) -> Tokenizer | None:
        """The one that reads the corpus. A model that cuts the text again itself may ask for another."""
        return usual

    def advice(self, corpus: CorpusSummary) -> str | None:
        """What to use instead, if the corpus is too small for this model."""
        return None

    @abc.abstractmethod
    def traits(self, settings: Family) -> Traits: ...

    # Training.

    @abc.abstractmethod
    def trainer(self, settings: Family, data: TrainingData, resources: Resources) -> Trainer:
        """For this machine's threads."""

    def distributed_trainer(
        self, settings: Family, data: TrainingData, workers: "WorkerPool", resources: Resources
    ) -> Trainer:
        """For a cluster. By default the model trains on this machine, on what the workers have read and counted."""
        return self.trainer(settings, data, resources)

    # What training gives.

    def product(self, trainer: Trainer, data: TrainingData, origin: Origin) -> Product:
        """The trainer's model as it is now. Its arrays may be the trainer's own."""
        result = trainer.result()
        encoder_type = MeanEncoder if result.documents is None else self.encoder_type
        encoder = encoder_type(
            words=result.words,
            tokenizer=data.tokenizer,
            settings=trainer.settings.record(),
            weights=result.weights,
            origin=origin,
        )
        if result.documents is None:
            return encoder
        keys, _ = data.catalog.vector_rows()
        return TrainedDocuments(encoder, Vectors(keys, VectorStore(result.documents), noun="document id"))
