"""Hidden vectors of fastText's kind of model, from a cache of each word's summed rows.

With character n-grams a word has dozens of rows, each of which costs a hash and a visit to a large matrix. A hidden
vector is their mean over a document, so a word adds the same sum wherever it stands, and most words come often.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vcli.classify.supervised.features import Featuriser
from w2vcli.classify.supervised.listing import Tokens, listed_features
from w2vcli.corpus.corpus import END, UNKNOWN
from w2vcli.corpus.word_table import WordTable
from w2vcli.kernels.features import Features
from w2vcli.kernels.word_sums import RowSums, add_words
from w2vcli.runtime.arrays import Array, padded

MOST_TEXT_BYTES = 1 << 19  # of one call, which lists all features of its new words at once
_CACHE_FLOATS = 1 << 24  # for each thread
_MOST_WORDS = 1 << 18
_MOST_SPELLING_BYTES = 1 << 24  # in a script without spaces, a word is a whole sentence

SumRows = Callable[[Features], Array]  # gives a padded row for each document


class HiddenVectors(NamedTuple):
    """Of some documents."""

    vectors: Array
    row_counts: Array  # the input rows that went into each
    tokens: Tokens


class WordSums:
    """One thread's cache. When it is full it starts afresh, and frequent words are soon back."""

    def __init__(self, featuriser: Featuriser, sum_rows: SumRows, dimension: int) -> None:
        self._vocabulary = featuriser.words
        self._within_words = featuriser.hashing._replace(word_ngrams=1, line_end=END)
        self._between_words = featuriser.hashing._replace(longest=0)
        self._sum_rows = sum_rows
        self._width = padded(dimension)
        self._capacity = min(_CACHE_FLOATS // self._width, _MOST_WORDS)
        self._clear()

    def hidden(self, data: Array, spans: Array) -> HiddenVectors:
        """Of whole documents, as a scanner gives them."""
        if len(self._table) > self._capacity or len(self._table.words.text) > _MOST_SPELLING_BYTES:
            self._clear()
        ids = self._ids(data, spans)
        documents = self._line_ends_and_word_ngrams(Tokens(data, spans, ids))
        words = np.empty_like(ids)
        add_words(ids, self._sums, self._word_rows, documents, words)
        return HiddenVectors(documents.vectors, documents.row_counts, Tokens(data, spans, words))

    def _clear(self) -> None:
        self._table = WordTable()
        self._sums = RowSums(np.empty((0, self._width), np.float32), np.empty(0, np.int64), np.empty(0, np.int64))
        self._word_rows = np.empty(0, np.int32)  # each word's row in the model, or UNKNOWN

    def _ids(self, data: Array, spans: Array) -> Array:
        """Each token's place in the cache, to which new words are added."""
        known = len(self._table)
        ids, _ = self._table.ids(data, spans, insert=True)
        if len(self._table) > known:
            self._add_words_from(known)
        return ids

    def _add_words_from(self, first: int) -> None:
        """Each new word is summed as a document of its own."""
        last = len(self._table)
        if last > len(self._word_rows):
            self._make_room(2 * last)
        spellings = self._table.words.take(np.arange(first, last))
        self._word_rows[first:last] = self._vocabulary.find(spellings)
        words = np.full(2 * len(spellings), END, np.int32)
        words[::2] = self._word_rows[first:last]
        spans = np.full((len(words), 2), -1, np.int64)
        spans[::2, 0] = spellings.offsets[:-1]
        spans[::2, 1] = spellings.offsets[1:]
        sums = self._summed(listed_features(Tokens(spellings.text, spans, words), self._within_words))
        self._sums.vectors[first:last] = sums.vectors[:, : self._width]
        self._sums.totals[first:last] = sums.totals
        self._sums.row_counts[first:last] = sums.row_counts

    def _make_room(self, words: int) -> None:
        self._sums = RowSums(*(_lengthened(array, words) for array in self._sums))
        self._word_rows = _lengthened(self._word_rows, words)

    def _line_ends_and_word_ngrams(self, tokens: Tokens) -> RowSums:
        """What each document has beside its words."""
        if self._between_words.word_ngrams > 1:
            rest = tokens._replace(words=np.minimum(tokens.words, UNKNOWN))
        else:
            ends = np.full(np.count_nonzero(tokens.words == END), END, np.int32)
            rest = Tokens(tokens.data, np.full((len(ends), 2), -1, np.int64), ends)
        return self._summed(listed_features(rest, self._between_words))

    def _summed(self, features: Features) -> RowSums:
        features.weights[: features.ends[-1]] = 1
        return RowSums(self._sum_rows(features), features.totals, np.diff(features.ends))


def _lengthened(array: Array, length: int) -> Array:
    longer = np.empty((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer
