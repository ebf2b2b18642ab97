"""The ways in which `classify fit` can get from a model's vectors to the scores of labels."""

from typing import Protocol

from w2vcli.classify.fitted import linear, lstm
from w2vcli.runtime.arrays import Array
from w2vcli.vectors.texts import Texts


class FittingMethod(Protocol):
    """A module that fits a classifier's parameters, and scores with them."""

    LIBRARY: tuple[str, str]  # the module that fitting needs, and the extra that installs it
    HAS_EPOCHS: bool
    SCALED: tuple[str, str]  # the parameters that the scores are in proportion to
    ENOUGH_HELD_OUT: int  # documents for calibration

    def shapes(self, dimension: int, label_count: int) -> dict[str, tuple[int, ...]]:
        """Of its parameters, by name."""

    def inputs(self, texts: Texts) -> Array:
        """An entry for each document. `fit` and `scores` take any selection of those."""

    def fit(
        self, texts: Texts, inputs: Array, targets: Array, *, label_count: int, seed: int, epochs: int | None
    ) -> dict[str, Array]:
        """`targets` has each input's label, and every label occurs."""

    def scores(self, texts: Texts, inputs: Array, parameters: dict[str, Array]) -> Array:
        """A row for each input, with a column for each label."""


METHODS: dict[str, FittingMethod] = {"linear": linear, "lstm": lstm}
