"""Listing the features of some tokens: the part that short and long documents share.

Tokens come as three arrays. `data` has the text's bytes, `spans` each token's start and end in them, and `words` each
token's row, or UNKNOWN, or the END of a document.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.corpus.corpus import END
from w2vcli.kernels.features import Features, Hashing, list_features
from w2vcli.runtime.arrays import Array


class Tokens(NamedTuple):
    data: Array
    spans: Array
    words: Array

    def between(self, start: int, stop: int) -> "Tokens":
        return Tokens(self.data, self.spans[start:stop], self.words[start:stop])


def read_only(array: Array) -> Array:
    """A kernel compiles again for an array that differs only in being writable."""
    view = array.view()
    view.flags.writeable = False
    return view


def most_features(spans: Array, hashing: Hashing) -> Array:
    """For each token, a bound on the features that start in it."""
    ngram_lengths = max(hashing.longest - max(hashing.shortest, 1) + 1, 0)
    most = spans[:, 1] - spans[:, 0]
    most[spans[:, 0] < 0] = 0  # a line's end
    most *= ngram_lengths
    most += 2 * ngram_lengths + hashing.word_ngrams  # the marks < and > around a word start n-grams too
    return most


def listed_features(tokens: Tokens, hashing: Hashing) -> Features:
    """Of whole documents: each feature as often as it occurs, and without weights."""
    documents = int(np.count_nonzero(tokens.words == END))
    room = int(most_features(tokens.spans, hashing).sum()) + 1
    features = Features(
        rows=np.empty(room, np.int32),
        weights=np.empty(room, np.float32),
        ends=np.zeros(documents + 1, np.int64),
        totals=np.empty(documents, np.int64),
    )
    word_hashes = np.empty(len(tokens.words), np.int64)
    list_features(read_only(tokens.data), tokens.spans, tokens.words, hashing, word_hashes, features)
    return features
