"""How a model describes itself: its settings, what it needs, what it can do, and how to make its trainer."""

import abc
import dataclasses
from collections.abc import Callable, Mapping
from typing import Generic, Literal

from w2vcli.api.options import Options
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.resources import Resources
from w2vcli.runtime.rules import Scalar
from w2vcli.training.settings import Family
from w2vcli.training.trainer import Trainer, TrainingData
from w2vcli.vectors.embedding import Embedding

Inferrer = Callable[[Array], Array]  # whole documents, each ended by END -> float32 (documents, d); for any thread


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
    implied: Mapping[str, Scalar] = {}  # its defaults for options that are none of its settings
    presets: Mapping[str, Mapping[str, Scalar]] = {}

    @abc.abstractmethod
    def defaults(self, options: Options) -> Family:
        """Every setting that the model takes, with its default, which may depend on the options that were given."""

    def settings(self, options: Options) -> Family:
        """The defaults with the caller's values. A combination that the model cannot train is a `UsageError`."""
        return dataclasses.replace(self.defaults(options).with_given(options), model=self.name)

    def warm_started(self, settings: Family, options: Options, start: Embedding) -> Family:
        """With the settings that a run takes over from the model of --init."""
        return dataclasses.replace(settings, dim=start.dimension)

    def preset_epochs(self, preset: str, tokens: int) -> int:
        """For a preset whose --epochs is `FROM_DATA`."""
        raise NotImplementedError

    def advice(self, tokens: int) -> str | None:
        """What to use instead, if the corpus is too small for this model."""
        return None

    @abc.abstractmethod
    def traits(self, settings: Family) -> Traits: ...

    @abc.abstractmethod
    def trainer(self, settings: Family, data: TrainingData, resources: Resources) -> Trainer: ...

    def inferrer(self, settings: Family, embedding: Embedding, language: str, light: bool) -> Inferrer:
        """Only for a model with documents. `light` asks for a quick start, for a few short texts."""
        raise damaged_settings(embedding)


def damaged_settings(embedding: Embedding) -> DataError:
    return DataError(f"{embedding.name}: its settings are damaged; copy it again or train it anew")
