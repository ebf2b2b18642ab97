"""A classifier's features of some documents, and the table of features that a corpus calls for."""

from collections.abc import Iterator

import numpy as np

from w2vcli.corpus.corpus import END, UNKNOWN, Corpus
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.strings import Strings
from w2vcli.kernels.features import LINE_END, Features, Hashing, list_features, weigh_features
from w2vcli.runtime.arrays import Array, offsets_of

# A document with more features than this is counted in pieces, since listing them takes about 30 bytes for each.
MOST_LISTED = 1 << 21
_PIECE_BYTES = 1 << 16
_TOKENS_AT_ONCE = 1 << 16
_CHARACTER_BYTES = 4  # at most, in UTF-8


def read_only(array: Array) -> Array:
    """A kernel compiles again for an array that differs only in being writable."""
    view = array.view()
    view.flags.writeable = False
    return view


def _most_features(spans: Array, hashing: Hashing) -> Array:
    """For each token, a bound on the features that start in it."""
    lengths = max(hashing.longest - max(hashing.shortest, 1) + 1, 0)
    most = spans[:, 1] - spans[:, 0]
    most[spans[:, 0] < 0] = 0  # a line's end
    most *= lengths
    most += 2 * lengths + hashing.word_ngrams
    return most


def _listed(data: Array, spans: Array, words: Array, hashing: Hashing) -> Features:
    """Of whole documents: each feature as often as it occurs, and without weights."""
    count = int(np.count_nonzero(words == END))
    room = int(_most_features(spans, hashing).sum()) + 1
    found = Features(
        np.empty(room, np.int32), np.empty(room, np.float32), np.zeros(count + 1, np.int64), np.empty(count, np.int64)
    )
    list_features(read_only(data), spans, words, hashing, np.empty(len(words), np.int64), found)
    return found


def _joined(parts: list[Features]) -> Features:
    return Features(
        np.concatenate([part.rows[: part.ends[-1]] for part in parts]),
        np.concatenate([part.weights[: part.ends[-1]] for part in parts]),
        offsets_of(np.concatenate([np.diff(part.ends) for part in parts])),
        np.concatenate([part.totals for part in parts]),
    )


def _pieces(start: int, stop: int, size: int, overlap: int) -> Iterator[tuple[int, int, int]]:
    """Overlapping pieces of a range with the sign 1, and their overlaps with the sign -1.

    Summed with those signs, the pieces' n-grams are the range's, if none is longer than the overlap plus one.
    """
    yield start, min(start + size + overlap, stop), 1
    for first in range(start + size, stop - overlap, size):
        yield first, first + overlap, -1
        yield first, min(first + size + overlap, stop), 1


class _FeatureCounts:
    """How often each row occurs in one long document, whose tokens end with END."""

    def __init__(self, data: Array, spans: Array, words: Array, hashing: Hashing, rows: int) -> None:
        self.counts = np.zeros(rows, np.int64)
        self.total = 0
        self._data = data
        self._add_words(spans[:-1], words[:-1], hashing._replace(longest=0))
        if hashing.longest:
            characters_only = hashing._replace(word_ngrams=1, line_end=END)
            for first in range(0, len(spans) - 1, _TOKENS_AT_ONCE):
                self._add_characters(spans[:-1][first : first + _TOKENS_AT_ONCE], characters_only)

    def _add(self, spans: Array, words: Array, hashing: Hashing, sign: int) -> None:
        ended_spans = np.concatenate([spans, [[-1, -1]]])
        ended_words = np.append(words, np.int32(END))
        found = _listed(self._data, ended_spans, ended_words, hashing)
        np.add.at(self.counts, found.rows[: found.ends[-1]], sign)
        self.total += sign * int(found.totals[0])

    def _add_words(self, spans: Array, words: Array, hashing: Hashing) -> None:
        size = max(MOST_LISTED // hashing.word_ngrams // 8, 1)
        for start, stop, sign in _pieces(0, len(words), size, hashing.word_ngrams):
            line_end = hashing.line_end if stop == len(words) else END
            self._add(spans[start:stop], words[start:stop], hashing._replace(line_end=line_end), sign)

    def _add_characters(self, spans: Array, hashing: Hashing) -> None:
        is_long = spans[:, 1] - spans[:, 0] > _PIECE_BYTES
        for start, stop in spans[is_long].tolist():
            # The overlap holds an n-gram, and a cut character on either side.
            for first, last, sign in _pieces(start, stop, _PIECE_BYTES, _CHARACTER_BYTES * (hashing.longest + 2)):
                self._add(np.array([[first, last]]), np.full(1, UNKNOWN, np.int32), hashing, sign)
        reach = np.cumsum(np.where(is_long, 0, spans[:, 1] - spans[:, 0] + 1))
        cuts = np.searchsorted(reach, np.arange(_PIECE_BYTES, reach.max(initial=0), _PIECE_BYTES))
        for piece, left_out in zip(np.split(spans, cuts), np.split(is_long, cuts)):
            short = piece[~left_out]
            self._add(short, np.full(len(short), UNKNOWN, np.int32), hashing, 1)

    def weighted(self, rarities: Array) -> Features:
        """As `weigh_features` does."""
        rows = np.flatnonzero(self.counts)
        if len(rarities):
            weights = (1 + np.log(self.counts[rows])) * rarities[rows]
            weights /= max(float(np.linalg.norm(weights)), 1e-30)
        else:
            weights = self.counts[rows] / max(self.total, 1)
        ends = np.array([0, len(rows)])
        return Features(rows.astype(np.int32), weights.astype(np.float32), ends, np.array([self.total]))


class Featuriser:
    """For any thread."""

    def __init__(self, model: LabelModel) -> None:
        given, self._rarities, self.words = model.arguments, read_only(model.rarities), WordTable(model.words.words)
        bucket_rows = np.zeros(given.buckets, np.int32)
        bucket_rows[model.used] = np.arange(model.words.size + 1, model.words.size + 1 + len(model.used))
        is_hashed = given.buckets and (len(model.used) or model.counts_missing)
        self._rows = model.words.size + len(model.used)
        self.hashing = Hashing(
            word_ngrams=max(given.word_ngrams, 1) if is_hashed else 1,
            shortest=given.shortest,
            longest=max(given.longest, 0) if is_hashed else 0,
            buckets=given.buckets,
            bucket_rows=bucket_rows,
            line_end=END if len(model.rarities) else int(self.words.find(Strings.of_bytes([LINE_END]))[0]),
            counts_missing=model.counts_missing,
        )

    def _weighted_at_once(self, data: Array, spans: Array, words: Array) -> Features:
        found = _listed(data, spans, words, self.hashing)
        weigh_features(found, self._rarities, np.empty(4 * np.diff(found.ends).max(initial=1), np.int64))
        return found

    def _long_documents(self, spans: Array, words: Array) -> list[tuple[int, int]]:
        """The first token of each, and the token after its END."""
        most = _most_features(spans, self.hashing)
        if most.sum() <= MOST_LISTED:
            return []
        edges = np.append(0, np.flatnonzero(words == END) + 1)
        is_long = np.add.reduceat(most, edges[:-1]) > MOST_LISTED
        return list(zip(edges[:-1][is_long].tolist(), edges[1:][is_long].tolist()))

    def weighted(self, data: Array, spans: Array, words: Array) -> Features:
        """Of whole documents: each row once, with its weight."""
        parts = []
        done = 0
        for start, stop in self._long_documents(spans, words):
            parts.append(self._weighted_at_once(data, spans[done:start], words[done:start]))
            counts = _FeatureCounts(data, spans[start:stop], words[start:stop], self.hashing, self._rows)
            parts.append(counts.weighted(self._rarities))
            done = stop
        rest = self._weighted_at_once(data, spans[done:], words[done:])
        return _joined([*parts, rest]) if parts else rest

    def rows_of_words(self, corpus: Corpus) -> Array:
        """For each of the corpus's ids, the word's own row. END and UNKNOWN index themselves."""
        return np.append(self.words.find(corpus.vocabulary.words), [END, UNKNOWN]).astype(np.int32)

    def of_tokens(self, corpus: Corpus, rows: Array, tokens: Array) -> Features:
        """`rows` is from `rows_of_words`. A word without a row still has its n-grams."""
        words = corpus.vocabulary.words
        spans = np.column_stack([words.offsets[np.maximum(tokens, 0)], words.offsets[np.maximum(tokens + 1, 0)]])
        return self.weighted(words.text, spans, rows[tokens])
