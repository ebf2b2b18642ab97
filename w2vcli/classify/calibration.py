"""Calibration: scaling a classifier's scores until a label of probability 0.8 is right four times in five.

The scaling is fitted on documents that the classifier has not learnt from. It never changes the order of the labels.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array

# The search starts from the best of these. A model can be so sure that small steps from 0 would change nothing.
_FIRST_LOG_FACTORS = (0.0, 1.5, -1.5, -3.0)
_STEPS = (0.4, 0.4, 0.4, 0.2, 0.2, 0.1, 0.05, 0.025)  # of the factor's logarithm; the shift's are twice as long
_LEAST_LIKELIHOOD = 1e-4  # so that one wrongly labelled document does not decide the fit


class Scaling(NamedTuple):
    """A score s becomes factor × s + shift."""

    factor: float = 1.0
    shift: float = 0.0


# Under a scaling: the probabilities of the labels that held-out documents get, and whether each label is right.
Outcomes = Callable[[Scaling], tuple[Array, Array]]


def _mixed(bits: Array) -> Array:
    """SplitMix64's mixing function."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def content_hashes(ids: Array, ends: Array, seed: int = 0) -> Array:
    """A uint64 for each document, whose words or features lie between two `ends` of `ids`. Copies get the same one."""
    salt = np.random.default_rng(seed).integers(2**63, dtype=np.uint64)
    hashes = _mixed(ids[: ends[-1]].astype(np.uint64) + salt)
    running_sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])
    return np.diff(running_sums[ends])


def held_out(ids: Array, ends: Array, share: float, seed: int, fold: int = 0) -> Array:
    """Whether each document is in a random `share` of all. A document and its copies are on the same side.

    No two folds have a document in common.
    """
    return content_hashes(ids, ends, seed) / 2.0**64 // share == fold


def fit_scaling(outcomes: Outcomes, with_shift: bool = False) -> Scaling:
    """The scaling at which labels are right as often as they claim (Platt, 1999), by a search with falling steps."""

    def tried(log_factor: float, shift: float) -> tuple[float, float, float]:
        """The loss comes first, so that `min` picks the best."""
        probabilities, is_right = outcomes(Scaling(math.exp(log_factor), shift))
        likelihoods = np.maximum(np.where(is_right, probabilities, 1 - probabilities), _LEAST_LIKELIHOOD)
        penalty = log_factor**2 + shift**2  # where all labels are right, the scores would grow without end
        return penalty - float(np.log(likelihoods).sum()), log_factor, shift

    best = min(tried(log_factor, 0.0) for log_factor in _FIRST_LOG_FACTORS)
    for step in _STEPS:
        _, log_factor, shift = best
        best = min(best, tried(log_factor + step, shift), tried(log_factor - step, shift))
        if with_shift:
            _, log_factor, shift = best
            best = min(best, tried(log_factor, shift + 2 * step), tried(log_factor, shift - 2 * step))
    _, log_factor, shift = best
    return Scaling(math.exp(log_factor), shift)


def softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, dtype=np.float64, keepdims=True)


def score_factor(scores: Array, truths: Array) -> float:
    """The factor that calibrates the softmax of held-out documents' scores."""
    is_right = scores.argmax(axis=1) == truths

    def outcomes(scaling: Scaling) -> tuple[Array, Array]:
        return softmax(scores * scaling.factor).max(axis=1), is_right

    return fit_scaling(outcomes).factor


def folds_of(hashes: Array, labels: Array, count: int) -> Array:
    """Each document's fold, from its `content_hashes`. Copies share one, and each label is spread evenly over all."""
    _, originals, original_of = np.unique(hashes, return_index=True, return_inverse=True)
    by_label = np.argsort(labels[originals], kind="stable")
    folds = np.empty(len(originals), np.int64)
    folds[by_label] = np.arange(len(originals)) % count
    return folds[original_of]
