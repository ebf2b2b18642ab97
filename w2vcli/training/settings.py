"""The settings of each family of models. One such object goes from the flags, through the trainer, into the file.

A field has the name of its flag. None means that the model, as it is set up, has no such setting: the flag is then
refused, and nothing is stored.
"""

import dataclasses
import typing
from collections.abc import Mapping
from typing import TypeVar

from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import Scalar, flag
from w2vcli.training.choices import Choices

Family = TypeVar("Family", bound="Settings")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    model: str = ""
    dim: int = 100
    seed: int = 1
    deterministic: bool = False
    min_count: int | None = None  # these two record how the vocabulary was chosen
    max_vocab: int | None = None

    @property
    def spelling_weight(self) -> float:
        """Of --spelling, which only the models of words have."""
        return getattr(self, "spelling", None) or 0.0

    def flags(self) -> set[str]:
        """The options that these settings have a use for."""
        return self.record().keys() - {"model", "frequency_rates"}

    def with_choices(self: Family, choices: Choices) -> Family:
        """These defaults, with the chosen values in their places."""
        flags = self.flags()
        chosen = {name: value for name, value in choices.values().items() if name in flags}
        return dataclasses.replace(self, **chosen)

    def record(self) -> dict[str, Scalar]:
        """As a file stores them."""
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclasses.dataclass(frozen=True, kw_only=True)
class EpochSettings(Settings):
    """Of a model that learns by gradient steps, in passes over its data."""

    epochs: int
    lr: float


@dataclasses.dataclass(frozen=True, kw_only=True)
class PredictionSettings(EpochSettings):
    """What the loss and the training of every prediction model need."""

    loss: str = "ns"
    negative: int | None = 5
    negatives_per: str | None = "window"
    ns_exponent: float | None = 0.75
    sample: float
    min_lr: float | None = 0.0
    schedule: str = "linear"
    vectors: str = "sum"
    freeze: bool | None = False
    frequency_rates: bool | None = None  # rare words learn faster. It has no flag: the model decides


@dataclasses.dataclass(frozen=True, kw_only=True)
class WordSettings(PredictionSettings):
    """Skip-gram and CBOW."""

    window: int
    fixed_window: bool | None = False
    subwords: str = ""
    buckets: int | None = 2_000_000
    combine: str | None = None
    history: bool | None = None
    spelling: float | None = 0.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class ParagraphSettings(PredictionSettings):
    """PV-DBOW and PV-DM."""

    window: int | None = None
    fixed_window: bool | None = None
    combine: str | None = None
    history: bool | None = None
    train_words: bool | None = None
    no_index: bool = False


@dataclasses.dataclass(frozen=True, kw_only=True)
class GloveSettings(EpochSettings):
    window: int | None  # unknown for a matrix that another tool counted
    x_max: float
    weight_power: float = 0.75
    decay: float | None = 0.015
    vectors: str = "sum"
    spelling: float | None = 0.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class SvdSettings(Settings):
    kind: str = "window"
    window: int | None = None
    no_index: bool | None = None
    spelling: float | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class DocModelSettings(EpochSettings):
    weighting: str = "tfidf"
    l2: float
    no_index: bool = False


@dataclasses.dataclass(frozen=True, kw_only=True)
class SupervisedSettings(EpochSettings):
    loss: str
    negative: int | None
    weighting: str = "tfidf"
    word_ngrams: int = 2
    subwords: str
    buckets: int
    dropout: float
    min_label_count: int = 1
    no_calibration: bool = False


def settings_of(family: type[Family], record: Mapping[str, Scalar]) -> Family:
    """From a file's record of them. A setting that it lacks is None, where that is allowed."""
    values: dict[str, typing.Any] = {}
    for field in dataclasses.fields(family):
        may_be_none = type(None) in typing.get_args(field.type)
        if field.name not in record and not may_be_none:
            raise UsageError(f"it lacks {flag(field.name)}")
        values[field.name] = record.get(field.name)
    return family(**values)
