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
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.queries import Lookup
from w2vcli.vectors.ranking import Question
from w2vcli.vectors.vectors import Vectors

_ANCHORS, _NEIGHBOURS, _FEWEST = 5000, 5, 10
_DOUBT, _MOST_RATIO = 150, 3


class Change(NamedTuple):
    key: str
    change: float
    count_a: int | None  # None if the file has no counts
    count_b: int | None
    near_a: list[str]
    near_b: list[str]


def _counts(table: Vectors) -> Array:
    """A file without counts lists its words by frequency, so Zipf's law gives them, with 5 for the last."""
    return 5 * len(table) / np.arange(1, len(table) + 1) if table.counts is None else np.maximum(table.counts, 1)


def _distances(first: Array, second: Array) -> Array:
    """The rows are the same words, most frequent first."""
    first, second = (unit(own - centre_of(own[:_ANCHORS])) for own in (first, second))
    distances = np.zeros(len(first))
    for start, stop in spans(len(first), 64):
        here, there = (own[start:stop] @ own[:_ANCHORS].T for own in (first, second))
        itself = np.arange(start, min(stop, here.shape[1]))
        here[itself - start, itself] = there[itself - start, itself] = 0
        broad, near = (
            1 - row_dots(here, there) / np.sqrt(row_dots(here, here) * row_dots(there, there) + 1e-30),
            np.zeros(1),
        )
        for own, other in ((here, there), (there, here)):
            weights = np.square(np.maximum(own, 1e-4))
            weights *= np.square(weights)
            near = np.maximum(near, row_dots(weights, own - other) / np.maximum(row_dots(weights, own), 1e-30))
        distances[start:stop] = np.sqrt(np.maximum(broad, 0) * np.minimum(near, 2))
    return distances


def _unusual(distances: Array, counts: Array) -> Array:
    """Less the usual distance at each count: a polynomial in the logarithms, of a degree that the words can bear."""
    logs = np.log(counts)
    powers = np.vander((logs - logs.mean()) / (logs.std() or 1), 1 + min(len(logs) // 100, 3))
    fitted = np.linalg.lstsq(powers, np.log(distances + 1e-3), rcond=None)[0]
    return distances + 1e-3 - np.exp(powers @ fitted)


class Comparison:
    """`baseline` is a second model of the first one's corpus. A change that it shows too is noise."""

    def __init__(
        self, first: Embedding, second: Embedding, baseline: Embedding | None, lang: str | None = None
    ) -> None:
        models = [first, second, *filter(None, [baseline])]
        self._lookups = [Lookup(own, lang=lang) for own in models]
        tables = [lookup.asked for lookup in self._lookups]
        rows = [np.arange(len(tables[0]))]
        for table in tables[1:]:
            kept, own = shared_rows(tables[0].keys.take(rows[0]), table.keys)
            rows = [*(earlier[kept] for earlier in rows), own]
        if len(rows[0]) < _FEWEST:
            raise DataError(
                f"{' and '.join(own.name for own in models)} share only {len(rows[0])} words, and a comparison needs "
                f"{_FEWEST}; train them on one language, with one tokenizer"
            )
        in_a, in_b = (_counts(table)[own] for table, own in zip(tables[:2], rows))
        counts, shift = np.minimum(in_a, in_b), np.log(in_a / in_a.sum()) - np.log(in_b / in_b.sum())
        order = np.argsort(-counts, kind="stable")
        self._rows, counts = [own[order] for own in rows], counts[order]
        a, b, *again = (table.store.select(own).finite_matrix() for table, own in zip(tables, self._rows))
        excess = _unusual(sum(_distances(own, b) for own in (a, *again)) / (1 + len(again)), counts)  # type: ignore[arg-type]
        for own in again:
            excess -= np.maximum(_unusual(_distances(a, own), counts), 0)
        self._changes = excess * counts / (counts + _DOUBT) * np.minimum(np.exp(np.abs(shift[order])), _MOST_RATIO)

    def place(self, word: str) -> int:
        """Among the shared words."""
        for lookup in self._lookups:
            try:
                row = lookup.find(word)[0]
            except UnknownKey as error:
                raise UnknownKey(f"{lookup.embedding.name}: {error}") from None
        if not len(places := np.flatnonzero(self._rows[-1] == row)):
            raise UnknownKey(f"{shown(word)} is not a word of every model")
        return int(places[0])

    def changes(self, places: Sequence[int] | None, k: int) -> list[Change]:
        """The greatest first: of the words at these places, or else the k greatest of all."""
        chosen = np.arange(len(self._changes)) if places is None else np.unique(np.array(places, np.int64))
        if not len(chosen):
            return []
        chosen = chosen[best_of(self._changes[chosen], k if places is None else len(chosen))]
        counts, neighbours = [], []
        for lookup, rows in zip(self._lookups[:2], (own[chosen].tolist() for own in self._rows)):
            table = lookup.asked
            counts.append([None] * len(rows) if table.counts is None else table.counts[rows].tolist())
            questions = [Question(table.store.rows([row]), [row]) for row in rows]
            neighbours.append([[key for key, _ in hits] for hits in lookup.answer(questions, _NEIGHBOURS)])
        keys = self._lookups[0].asked.keys.take(self._rows[0][chosen])
        return list(map(Change, keys, self._changes[chosen].tolist(), *counts, *neighbours))
