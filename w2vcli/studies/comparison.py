"""The whole job of `w2vcli compare`: which words are used differently in the corpora of two models.

A word's profile is its cosines with the frequent shared words, which no rotation changes. Its distance between the
models is the geometric mean of two. The first is 1 - the cosine of the two profiles. The second is the share by which
the cosines of its neighbours, weighted by max(cosine, 0)⁶, are lower in the other model, in whichever direction that is
more: a smooth form of the overlap of nearest neighbours (Gonen et al., 2020). With c as the word's lower count,

    change = (distance - the usual distance at c) · c / (c + 150) · min(r, 3)

since rare words differ even between two seeds. r ≥ 1 is the ratio of its two frequencies: a new sense brings new uses.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array, centre_of, row_dots, unit
from w2vcli.runtime.errors import DataError, UnknownKey, shown
from w2vcli.runtime.parallel import spans
from w2vcli.vectors.alignment import shared_rows
from w2vcli.vectors.best import best_of
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.queries import Lookup
from w2vcli.vectors.ranking import Question
from w2vcli.vectors.vectors import Vectors

DEFAULT_CHANGES = 20
_PROFILE_WORDS = 5000  # the most frequent shared words, which a profile has cosines with
_PROFILES_AT_ONCE = 64  # few enough to stay in the cache
_SHOWN_NEIGHBOURS = 5
_FEWEST_SHARED_WORDS = 10
_HALF_TRUSTED_COUNT = 150  # at which a word's change counts half
_LARGEST_RATIO = 3
_USUAL_MIN_COUNT = 5
_LEAST_COSINE = 1e-4  # stands for 0 in a weight, whose sixth power float32 can still hold
_LARGEST_DROP = 2  # from a cosine of 1 to one of -1
_DISTANCE_OFFSET = 1e-3  # so that a distance of 0 has a logarithm
_HIGHEST_DEGREE = 3  # of the polynomial that gives the usual distance
_WORDS_PER_DEGREE = 100
_TINY = 1e-30  # against a division by zero


class Change(NamedTuple):
    key: str
    change: float
    count_a: int | None  # None if the file has no counts
    count_b: int | None
    near_a: list[str]
    near_b: list[str]


def _counts(words: Vectors) -> Array:
    """A file without counts lists its words by frequency, so Zipf's law gives them, with 5 for the last."""
    if words.counts is None:
        return _USUAL_MIN_COUNT * len(words) / np.arange(1, len(words) + 1)
    return np.maximum(words.counts, 1)


def _centred(vectors: Array) -> Array:
    return unit(vectors - centre_of(vectors[:_PROFILE_WORDS]))


def _profiles(directions: Array, start: int, stop: int) -> Array:
    """Of the words in this range. A word's cosine with itself is left out."""
    profiles = directions[start:stop] @ directions[:_PROFILE_WORDS].T
    itself = np.arange(start, min(stop, profiles.shape[1]))
    profiles[itself - start, itself] = 0
    return profiles


def _neighbours_drop(here: Array, there: Array) -> Array:
    """For each word, the share by which the cosines of its neighbours here are lower there."""
    weights = np.square(np.maximum(here, _LEAST_COSINE))
    weights *= np.square(weights)
    return row_dots(weights, here - there) / np.maximum(row_dots(weights, here), _TINY)


def _distances(first: Array, second: Array) -> Array:
    """The rows are the same words, most frequent first."""
    first = _centred(first)
    second = _centred(second)
    distances = np.zeros(len(first))
    for start, stop in spans(len(first), _PROFILES_AT_ONCE):
        here = _profiles(first, start, stop)
        there = _profiles(second, start, stop)
        cosines = row_dots(here, there) / np.sqrt(row_dots(here, here) * row_dots(there, there) + _TINY)
        drops = np.maximum(_neighbours_drop(here, there), _neighbours_drop(there, here)).astype(np.float64)
        distances[start:stop] = np.sqrt(np.maximum(1 - cosines, 0) * np.clip(drops, 0, _LARGEST_DROP))
    return distances


def _above_usual(distances: Array, counts: Array) -> Array:
    """Less the usual distance at each count: a polynomial in the logarithms, of a degree that the words can bear."""
    logs = np.log(counts)
    degree = min(len(logs) // _WORDS_PER_DEGREE, _HIGHEST_DEGREE)
    powers = np.vander((logs - logs.mean()) / (logs.std() or 1), degree + 1)
    shifted = distances + _DISTANCE_OFFSET
    coefficients = np.linalg.lstsq(powers, np.log(shifted), rcond=None)[0]
    return shifted - np.exp(powers @ coefficients)


def _excess_distances(counts: Array, first: Array, second: Array, baseline: Array | None = None) -> Array:
    """A baseline is one more sample of the first corpus. How far it is from the first model is taken for noise."""
    if baseline is None:
        return _above_usual(_distances(first, second), counts)
    distances = (_distances(first, second) + _distances(baseline, second)) / 2
    noise = np.maximum(_above_usual(_distances(first, baseline), counts), 0)
    return _above_usual(distances, counts) - noise


def _rows_in_all(tables: Sequence[Vectors]) -> list[Array]:
    """For each table, its rows of the words that all of them have."""
    rows = [np.arange(len(tables[0]))]
    for table in tables[1:]:
        still_shared, table_rows = shared_rows(tables[0].keys.take(rows[0]), table.keys)
        rows = [earlier[still_shared] for earlier in rows]
        rows.append(table_rows)
    return rows


def _counts_and_neighbours(lookup: Lookup, rows: Array) -> tuple[list[int | None], list[list[str]]]:
    words = lookup.asked
    counts = [None] * len(rows) if words.counts is None else words.counts[rows].tolist()
    questions = [Question(words.store.rows([row]), [row]) for row in rows.tolist()]
    neighbours = []
    for ranking in lookup.answer(questions, _SHOWN_NEIGHBOURS):
        neighbours.append([key for key, _ in ranking])
    return counts, neighbours


class Comparison:
    """`baseline` is a second model of the first one's corpus. A change that it shows too is noise."""

    def __init__(self, first: Encoder, second: Encoder, baseline: Encoder | None, lang: str | None = None) -> None:
        encoders = [first, second] if baseline is None else [first, second, baseline]
        self._lookups = [Lookup(encoder, lang=lang) for encoder in encoders]
        tables = [lookup.asked for lookup in self._lookups]
        rows = _rows_in_all(tables)
        if len(rows[0]) < _FEWEST_SHARED_WORDS:
            names = " and ".join(encoder.name for encoder in encoders)
            raise DataError(
                f"{names} share only {len(rows[0])} words, and a comparison needs {_FEWEST_SHARED_WORDS}; "
                "train them on one language, with one tokenizer"
            )
        counts_a = _counts(tables[0])[rows[0]]
        counts_b = _counts(tables[1])[rows[1]]
        counts = np.minimum(counts_a, counts_b)
        log_ratios = np.log(counts_a / counts_a.sum()) - np.log(counts_b / counts_b.sum())
        order = best_of(counts, len(counts))
        self._rows = [table_rows[order] for table_rows in rows]
        counts = counts[order]
        ratios = np.minimum(np.exp(np.abs(log_ratios[order])), _LARGEST_RATIO)
        matrices = [table.store.select(table_rows).finite_matrix() for table, table_rows in zip(tables, self._rows)]
        self._changes = _excess_distances(counts, *matrices) * counts / (counts + _HALF_TRUSTED_COUNT) * ratios

    def place(self, word: str) -> int:
        """The word's place among the shared words."""
        for lookup in self._lookups:
            try:
                row, _ = lookup.find(word)
            except UnknownKey as error:
                raise UnknownKey(f"{lookup.encoder.name}: {error}") from None
        places = np.flatnonzero(self._rows[-1] == row)
        if not len(places):
            raise UnknownKey(f"{shown(word)} is not a word of every model")
        return int(places[0])

    def changes(self, places: Sequence[int] | None, k: int) -> list[Change]:
        """The greatest first: of the words at these places, or else the k greatest of all."""
        if places is None:
            chosen = best_of(self._changes, k)
        elif places:
            distinct = np.unique(places)
            chosen = distinct[best_of(self._changes[distinct], len(distinct))]
        else:
            return []
        counts_a, near_a = _counts_and_neighbours(self._lookups[0], self._rows[0][chosen])
        counts_b, near_b = _counts_and_neighbours(self._lookups[1], self._rows[1][chosen])
        keys = self._lookups[0].asked.keys.take(self._rows[0][chosen])
        return list(map(Change, keys, self._changes[chosen].tolist(), counts_a, counts_b, near_a, near_b))
