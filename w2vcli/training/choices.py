"""The settings that a caller chose for a model, before its defaults fill in the rest."""

import dataclasses
from typing import Any

from w2vcli.runtime.rules import flag

_NOT_SETTINGS = ("has_init", "preset", "implied")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Choices:
    """A field has the name of its flag, and is None if it was not chosen. Each value has passed its rule."""

    dim: int | None = None
    seed: int | None = None
    deterministic: bool | None = None
    min_count: int | None = None
    max_vocab: int | None = None
    no_index: bool | None = None

    epochs: int | None = None
    lr: float | None = None
    min_lr: float | None = None
    schedule: str | None = None

    window: int | None = None
    fixed_window: bool | None = None
    history: bool | None = None
    combine: str | None = None
    train_words: bool | None = None
    sample: float | None = None
    subwords: str | None = None
    buckets: int | None = None
    spelling: float | None = None
    freeze: bool | None = None
    vectors: str | None = None

    loss: str | None = None
    negative: int | None = None
    negatives_per: str | None = None
    ns_exponent: float | None = None

    x_max: float | None = None
    weight_power: float | None = None
    decay: float | None = None
    kind: str | None = None
    weighting: str | None = None
    l2: float | None = None

    word_ngrams: int | None = None
    dropout: float | None = None
    min_label_count: int | None = None
    no_calibration: bool | None = None
    tune: float | None = None
    tune_k: int | None = None
    tune_label: str | None = None

    has_init: bool = False  # whether the run starts from the model of --init
    preset: str | None = None
    implied: frozenset[str] = frozenset()  # the fields that the preset or the model set, and not the caller

    @classmethod
    def names(cls) -> list[str]:
        """Of every setting that can be chosen."""
        return [field.name for field in dataclasses.fields(cls) if field.name not in _NOT_SETTINGS]

    def values(self) -> dict[str, Any]:
        """The settings that have a value, whether from the caller or from a preset."""
        return {name: getattr(self, name) for name in self.names() if getattr(self, name) is not None}

    def given(self) -> set[str]:
        """The names of the settings that the caller gave."""
        return self.values().keys() - self.implied

    def filled_from(self, fallback: "Choices") -> "Choices":
        """With the values of a preset, or those that a model implies, wherever the caller gave none."""
        added = {name: value for name, value in fallback.values().items() if getattr(self, name) is None}
        return dataclasses.replace(self, **added, implied=self.implied.union(added))

    def blame(self, name: str) -> str:
        """What the caller typed that set this field, for a message."""
        value = getattr(self, name)
        typed = flag(name) if value is True else f"{flag(name)} {value}"
        if self.preset and name in self.implied:
            return f"--preset {self.preset} (which sets {typed})"
        return typed
