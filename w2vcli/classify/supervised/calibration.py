"""What makes any classifier's probabilities honest, without changing the order of its labels."""

import math
from collections.abc import Callable

import numpy as np

from w2vcli.formats.ngrams import bucket_lists
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, offsets_of
from w2vcli.runtime.parallel import spans

FEWEST = 30  # held-out documents, from which calibration is worth more than its noise
_FIRST_LOG_FACTORS = (0.0, 1.5, -1.5, -3.0)  # a model can be so sure that small steps from 0 would change nothing
_STEPS = (0.4, 0.4, 0.4, 0.2, 0.2, 0.1, 0.05, 0.025)
_LEAST_CHANCE = 1e-4  # so that one wrongly labelled document does not decide the fit
FULL_TRUST = 0.75  # of the usual known share; ordinary text, with a name or a typing error, seldom has less
_WORDS_AT_ONCE = 1 << 12

# For a factor and a shift of the scores: the probabilities of some labels, and whether each label is right.
Claims = Callable[[float, float], tuple[Array, Array]]


def content_hashes(ids: Array, ends: Array, seed: int = 0) -> Array:
    """A uint64 for each document, whose words or features lie between two `ends` of `ids`. Copies get the same one."""
    bits = ids[: ends[-1]].astype(np.uint64) + np.random.default_rng(seed).integers(2**63, dtype=np.uint64)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64's mixing
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(multiplier)
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(bits ^ (bits >> np.uint64(31)))])
    return np.diff(sums[ends])


def held_out(ids: Array, ends: Array, share: float, seed: int) -> Array:
    """Whether each document is in a random `share` of all. A document and its copies are on the same side."""
    return content_hashes(ids, ends, seed) / 2.0**64 < share


def fit_scaling(claims: Claims, with_shift: bool = False) -> tuple[float, float]:
    """The factor and the shift at which labels are right as often as they claim (Platt, 1999)."""

    def loss(point: tuple[float, float]) -> float:
        log_factor, shift = point
        chances, hits = claims(math.exp(log_factor), shift)
        likelihoods = np.maximum(np.where(hits, chances, 1 - chances), _LEAST_CHANCE)
        penalty = log_factor**2 + shift**2  # where all are right, the scores would grow without end
        return penalty - float(np.log(likelihoods).sum())

    least, best = min((loss((start, 0.0)), (start, 0.0)) for start in _FIRST_LOG_FACTORS)
    for step in _STEPS:
        moves = [(step, 0.0), (0.0, 2 * step)] if with_shift else [(step, 0.0)]
        for scale, shift in moves:
            tried = [(best[0] + sign * scale, best[1] + sign * shift) for sign in (1, -1)]
            least, best = min((least, best), *((loss(point), point) for point in tried))
    return math.exp(best[0]), best[1]


def spelling_shares(words: Strings, shortest: int, longest: int, buckets: int, used: Array) -> Array:
    """For words without a row: the share of their n-grams that are in `used` buckets, beyond what collisions give."""
    shares = np.zeros(len(words))
    by_chance = len(used) / max(buckets, 1)
    if not 0 < by_chance < 1:
        return shares
    for first, last in spans(len(words), _WORDS_AT_ONCE):
        ends, wanted = bucket_lists(words.take(np.arange(first, last)), shortest, longest, buckets)
        places = np.minimum(np.searchsorted(used, wanted), len(used) - 1)
        found = np.diff(offsets_of(used[places] == wanted)[ends])
        shares[first:last] = found / np.maximum(np.diff(ends), 1)
    return np.maximum(shares - by_chance, 0) / (1 - by_chance)


def weighted_shares(known: Array, weights: Array, is_end: Array) -> Array:
    """For each document, the weighted mean of how `known` its tokens are. An empty document has 0."""
    starts = np.append(0, np.flatnonzero(is_end) + 1)[:-1]
    weights = np.where(is_end, np.float32(0), weights.astype(np.float32))
    return np.add.reduceat(known * weights, starts) / np.maximum(np.add.reduceat(weights, starts), 1)


def discounted(chances: Array, known_shares: Array, usual_share: float, labels: int) -> Array:
    """Each row of `chances`, moved towards an even guess as far as its text is less known than is usual.

    A classifier sees only the known part of a text, and is as sure of one known word among twenty as of that word
    alone. Held-out documents are too like the training corpus for calibration to correct that.
    """
    if usual_share <= 0:
        return chances
    doubt = np.maximum(1 - known_shares / (FULL_TRUST * usual_share), 0).astype(chances.dtype)
    return chances + doubt[:, None] * (1 / labels - chances)
