"""Composing a word's vector from its character n-grams, for fastText's files, for training and for queries alike."""

import numpy as np

from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.ngrams import bucket_lists, mean_rows
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, offsets_of


class SubwordRows:
    """The rows that some words' n-grams have in a model. An n-gram whose bucket has no row counts as zeros.

    Word i has `ngram_counts[i]` n-grams, and the rows of those that are stored are `rows[offsets[i]:offsets[i + 1]]`.
    """

    def __init__(self, ngrams: Ngrams, words: Strings) -> None:
        self._ngrams = ngrams
        all_offsets, buckets = bucket_lists(words, ngrams.shortest, ngrams.longest, ngrams.buckets)
        places = np.searchsorted(ngrams.used, buckets)
        is_stored = places < len(ngrams.used)
        is_stored[is_stored] = ngrams.used[places[is_stored]] == buckets[is_stored]
        self.ngram_counts = np.diff(all_offsets)
        self.offsets = offsets_of(is_stored)[all_offsets]
        self.rows = places[is_stored]

    def _means(self, word_rows: Array, divisors: Array) -> Array:
        means = mean_rows(word_rows, self._ngrams.rows, self.offsets, self.rows)
        rows_summed = np.diff(self.offsets) + 1  # which is what `mean_rows` divided by
        means *= (rows_summed / divisors)[:, None]
        return means

    def means(self) -> Array:
        """The vectors of unseen words: each is the mean of its n-grams' rows."""
        zeros = np.zeros((len(self.ngram_counts), self._ngrams.rows.shape[1]), np.float32)
        return self._means(zeros, np.maximum(self.ngram_counts, 1))

    def means_with(self, word_rows: Array) -> Array:
        """The vectors of words of the vocabulary: each is the mean of a row of its own and its n-grams' rows."""
        return self._means(word_rows, self.ngram_counts + 1)
