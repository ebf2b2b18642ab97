"""How well a model agrees with its teacher on text that it was not fitted to."""

from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array, unit

LEAST_TEXTS = 10


class Agreement(NamedTuple):
    texts: int
    correlation: float  # Spearman's, of the two models' cosines
    same_nearest: float  # the share of texts whose nearest other text is the same for both


def _cosines(vectors: Array) -> Array:
    """A text is never its own neighbour."""
    cosines = unit(vectors) @ unit(vectors).T
    np.fill_diagonal(cosines, -np.inf)
    return cosines


def _ranks(values: Array) -> Array:
    return np.argsort(np.argsort(values))


def agreement_of(vectors: Array, teacher_vectors: Array) -> Agreement:
    """Each text is paired with its nearest by either model, and with one at random, so the pairs span all grades."""
    cosines = _cosines(vectors)
    teacher_cosines = _cosines(teacher_vectors)
    nearest = cosines.argmax(axis=1)
    teacher_nearest = teacher_cosines.argmax(axis=1)
    texts = np.arange(len(vectors))
    pairs = np.tile(texts, 3), np.concatenate([nearest, teacher_nearest, np.roll(texts, 1)])
    correlation = np.corrcoef(_ranks(cosines[pairs]), _ranks(teacher_cosines[pairs]))[0, 1]
    return Agreement(len(texts), float(correlation), float(np.mean(nearest == teacher_nearest)))
