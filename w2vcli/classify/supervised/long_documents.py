"""The features of a document that is too long to list them all at once. They are counted piece by piece."""

from collections.abc import Iterator

import numpy as np

from w2vcli.classify.supervised.listing import Tokens, listed_features
from w2vcli.corpus.corpus import END, UNKNOWN
from w2vcli.kernels.features import Features, Hashing
from w2vcli.runtime.arrays import Array

MOST_LISTED = 1 << 21  # features of one document; listing them takes about 30 bytes for each
PIECE_BYTES = 1 << 16
_WORD_PIECES = 8  # so many pieces of words together list MOST_LISTED features
_TOKENS_AT_ONCE = 1 << 16
_CHARACTER_BYTES = 4  # at most, in UTF-8
_LEAST_NORM = 1e-30


def _signed_pieces(start: int, stop: int, size: int, overlap: int) -> Iterator[tuple[int, int, int]]:
    """Overlapping pieces of a range with the sign 1, and their overlaps with the sign -1.

    Summed with those signs, the pieces' n-grams are the range's, if none is longer than the overlap plus one.
    """
    yield start, min(start + size + overlap, stop), 1
    for first in range(start + size, stop - overlap, size):
        yield first, first + overlap, -1
        yield first, min(first + size + overlap, stop), 1


class FeatureCounts:
    """How often each of `rows` rows occurs in one document, whose tokens end with END."""

    def __init__(self, document: Tokens, hashing: Hashing, rows: int) -> None:
        self._counts = np.zeros(rows, np.int64)
        self._total = 0
        self._data = document.data
        tokens = document.between(0, -1)
        self._add_words(tokens, hashing._replace(longest=0))
        if hashing.longest:
            characters_only = hashing._replace(word_ngrams=1, line_end=END)
            for first in range(0, len(tokens.spans), _TOKENS_AT_ONCE):
                self._add_characters(tokens.spans[first : first + _TOKENS_AT_ONCE], characters_only)

    def _add(self, spans: Array, words: Array, hashing: Hashing, sign: int) -> None:
        """Count these tokens' features, as if they were a document."""
        ended_spans = np.concatenate([spans, [[-1, -1]]])
        ended_words = np.append(words, np.int32(END))
        features = listed_features(Tokens(self._data, ended_spans, ended_words), hashing)
        np.add.at(self._counts, features.rows[: features.ends[-1]], sign)
        self._total += sign * int(features.totals[0])

    def _add_words(self, tokens: Tokens, hashing: Hashing) -> None:
        count = len(tokens.words)
        size = max(MOST_LISTED // hashing.word_ngrams // _WORD_PIECES, 1)
        for start, stop, sign in _signed_pieces(0, count, size, hashing.word_ngrams):
            line_end = hashing.line_end if stop == count else END  # only the last piece ends the line
            self._add(tokens.spans[start:stop], tokens.words[start:stop], hashing._replace(line_end=line_end), sign)

    def _add_characters(self, spans: Array, hashing: Hashing) -> None:
        lengths = spans[:, 1] - spans[:, 0]
        is_long = lengths > PIECE_BYTES
        for start, stop in spans[is_long].tolist():
            self._add_long_token(start, stop, hashing)
        short_spans = spans[~is_long]
        reach = np.cumsum(lengths[~is_long] + 1)
        cuts = np.searchsorted(reach, np.arange(PIECE_BYTES, reach.max(initial=0), PIECE_BYTES))
        for piece in np.split(short_spans, cuts):
            self._add(piece, np.full(len(piece), UNKNOWN, np.int32), hashing, 1)

    def _add_long_token(self, start: int, stop: int, hashing: Hashing) -> None:
        overlap = _CHARACTER_BYTES * (hashing.longest + 2)  # an n-gram, and a cut character on either side
        for first, last, sign in _signed_pieces(start, stop, PIECE_BYTES, overlap):
            self._add(np.array([[first, last]]), np.full(1, UNKNOWN, np.int32), hashing, sign)

    def weighted(self, idf: Array) -> Features:
        """As the kernel `weigh_features` does."""
        rows = np.flatnonzero(self._counts)
        if len(idf):
            weights = (1 + np.log(self._counts[rows])) * idf[rows]
            weights /= max(float(np.linalg.norm(weights)), _LEAST_NORM)
        else:
            weights = self._counts[rows] / max(self._total, 1)
        return Features(
            rows=rows.astype(np.int32),
            weights=weights.astype(np.float32),
            ends=np.array([0, len(rows)]),
            totals=np.array([self._total]),
        )
