"""Lowering a classifier's confidence in a text of which it knows little.

A classifier sees only the known part of a text, and is as sure of one known word among twenty as of that word alone.
Held-out documents are too like the training corpus for calibration to correct that.
"""

import numpy as np

from w2vcli.formats.ngrams import bucket_lists
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, offsets_of
from w2vcli.runtime.parallel import spans

FULL_TRUST = 0.75  # of the usual known share; ordinary text, with a name or a typing error, seldom has less
_WORDS_AT_ONCE = 1 << 12


def known_ngram_shares(words: Strings, shortest: int, longest: int, buckets: int, used: Array) -> Array:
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


def document_shares(known: Array, weights: Array, is_end: Array) -> Array:
    """For each document, the weighted mean of how `known` its tokens are. An empty document has 0."""
    starts = np.append(0, np.flatnonzero(is_end) + 1)[:-1]
    weights = np.where(is_end, np.float32(0), weights.astype(np.float32))
    return np.add.reduceat(known * weights, starts) / np.maximum(np.add.reduceat(weights, starts), 1)


def trust(known_shares: Array, usual_share: float) -> Array:
    """For each text: 1 if it is about as well known as is usual, and down to 0 if nothing of it is."""
    if usual_share <= 0:
        return np.ones_like(known_shares)
    return np.minimum(known_shares / (FULL_TRUST * usual_share), 1)


def discounted(probabilities: Array, known_shares: Array, usual_share: float, label_count: int) -> Array:
    """Each row of `probabilities`, moved towards an even guess as far as its text is less known than is usual."""
    doubt = (1 - trust(known_shares, usual_share)).astype(probabilities.dtype)
    return probabilities + doubt[:, None] * (1 / label_count - probabilities)
