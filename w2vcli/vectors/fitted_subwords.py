"""`convert --subwords`: rows for character n-grams, fitted to vectors that were trained without them."""

import dataclasses

import numpy as np

from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.ngrams import BUCKETS
from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import Pool
from w2vcli.vectors.ngram_regression import NgramModel, NgramRegression, digit_counts
from w2vcli.vectors.vectors import Vectors

# Three passes with little noise come close to the exact ridge regression. More gain nothing.
_NOISE = 0.4
_PASSES = 3
_LEAST_COUNT = 5  # the usual --min-count
_DIGITS_OF_AN_ID = 4  # with fewer, a key may well be a word such as mp3 or b52
_MOST_IDS = 0.5  # as a share of the keys


def _counts_of(words: Vectors) -> Array:
    """Where a file has none, its words are taken to be in order of frequency, and to follow Zipf's law."""
    if words.counts is not None and words.counts.min() < words.counts.max():
        return words.counts
    return _LEAST_COUNT * len(words) / np.arange(1, len(words) + 1)


def with_fitted_ngrams(words: Vectors, lengths: tuple[int, int], pool: Pool, name: str) -> Vectors:
    """The same vectors, with n-grams in place of any that they had. `name` is their model's, for a message."""
    is_id = digit_counts(words.keys) >= _DIGITS_OF_AN_ID
    if is_id.mean() > _MOST_IDS:
        raise DataError(
            f"{name}: most of its keys are numbers or ids, so --subwords would give an unseen one a false vector"
        )
    counts = _counts_of(words)
    order = np.argsort(-counts, kind="stable")
    norms = words.store.norms
    order = order[norms[order] > 0]
    model = NgramModel(lengths, BUCKETS, least_uses=1, noise=_NOISE)
    regression = NgramRegression(words.keys, counts, order, model, pool)
    if not len(regression.used):
        raise DataError(f"{name}: no word with a vector is long enough for an n-gram of {lengths[0]} characters")
    rows = regression.rows(unit(words.store.finite_matrix()), _PASSES)
    # The regression predicts a unit vector as the sum of n rows over √n, and a query takes their mean.
    rows *= np.median(norms[order]) * np.sqrt(regression.ngram_counts.mean(), dtype=np.float32)
    return dataclasses.replace(words, ngrams=Ngrams(*lengths, BUCKETS, np.sort(regression.used), rows))
