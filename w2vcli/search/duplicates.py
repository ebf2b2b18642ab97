"""`query duplicates`: the documents that are nearly the same, as pairs or as groups.

Stored texts go through `copy_finder.py`, and documents that have none through `textless_duplicates.py`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.machine import usable_cores
from w2vcli.runtime.parallel import spans
from w2vcli.search.collection import Collection
from w2vcli.search.records import StoredRecords
from w2vcli.search.scored_pairs import ScoredPairs
from w2vcli.search.textless_duplicates import TextlessFinder

DEFAULT_MIN_SCORE = 0.9
MOST_PAIRS = 10_000_000
_BATCH = 4096  # texts
_SIGNIFICANT_DIGITS = 6  # of a float32 cosine


class Pair(NamedTuple):
    a: str
    b: str
    score: float


class Member(NamedTuple):
    group: int  # from 1
    key: str


def _pairs_of_texts(records: StoredRecords, min_score: float, threads: int) -> Iterator[ScoredPairs]:
    """A title counts as the first line of its text."""
    from w2vcli.search.copy_finder import PairFinder  # which loads Numba

    finder = PairFinder(min_score, threads)
    for start, stop in spans(len(records), _BATCH):
        texts = list(records.texts[start:stop])
        if records.titles:
            texts = [f"{title}\n{text}" for title, text in zip(records.titles[start:stop], texts)]
        yield finder.add(texts)


def _pairs(collection: Collection, min_score: float, threads: int) -> Iterator[ScoredPairs]:
    if collection.records is not None:
        yield from _pairs_of_texts(collection.records, min_score, threads)
        return
    finder = TextlessFinder(collection, min_score)
    copies = np.flatnonzero(finder.originals != np.arange(len(finder.originals)))
    yield ScoredPairs(finder.originals[copies], copies, np.ones(len(copies)))
    yield from map(finder.confirmed, finder.candidates())


def duplicate_rows(collection: Collection, min_score: float, threads: int) -> ScoredPairs:
    """Each pair once, best first. An exact copy is in one pair only, with its earliest copy."""
    found = []
    total = 0
    for pairs in _pairs(collection, min_score, threads):
        found.append(pairs)
        total += int(np.count_nonzero(pairs.scores < 1))
        if total > MOST_PAIRS:
            raise DataError(
                f"{collection.name}: has over {MOST_PAIRS:,} such pairs; add --groups, or raise --min-score"
            )
    pairs = ScoredPairs.joined(found)
    return pairs.take(np.lexsort((pairs.seconds, pairs.firsts, -pairs.scores.round(_SIGNIFICANT_DIGITS))))


def _leaders(parents: Array, documents: Array) -> Array:
    """The earliest document of each one's group. A document's parent is an earlier member, or else itself."""
    while (parents[parents[documents]] != parents[documents]).any():
        parents[documents] = parents[parents[documents]]
    return parents[documents]


def _unlinked(parents: Array, pairs: ScoredPairs) -> ScoredPairs:
    """The pairs whose documents are in different groups."""
    return pairs.take(_leaders(parents, pairs.firsts) != _leaders(parents, pairs.seconds))


def _link(parents: Array, pairs: ScoredPairs) -> None:
    while len((pairs := _unlinked(parents, pairs)).scores):
        earlier, later = np.sort([parents[pairs.firsts], parents[pairs.seconds]], axis=0)
        np.minimum.at(parents, later, earlier)
        _leaders(parents, later)  # shortens the chains that the new links make


def _group_parents(collection: Collection, min_score: float, threads: int) -> Array:
    if collection.records is not None:
        parents = np.arange(len(collection.records))
        for pairs in _pairs_of_texts(collection.records, min_score, threads):
            _link(parents, pairs)
        return parents
    finder = TextlessFinder(collection, min_score)
    parents = finder.originals.copy()
    for candidates in finder.candidates():
        _link(parents, finder.confirmed(_unlinked(parents, candidates)))
    return parents


def group_rows(collection: Collection, min_score: float, threads: int) -> tuple[Array, Array]:
    """Each member's group and row. A group is all that pairs link; groups and members stand in the documents' order."""
    parents = _group_parents(collection, min_score, threads)
    leaders = _leaders(parents, np.arange(len(parents)))
    group_sizes = np.bincount(leaders)[leaders]
    rows = np.flatnonzero(group_sizes > 1)
    rows = rows[np.argsort(leaders[rows], kind="stable")]
    _, groups = np.unique(leaders[rows], return_inverse=True)
    return groups + 1, rows


def duplicates(collection: Collection, min_score: float) -> list[Pair]:
    keys = list(collection.documents.keys)
    pairs = duplicate_rows(collection, min_score, usable_cores())
    columns = zip(pairs.firsts.tolist(), pairs.seconds.tolist(), pairs.scores.tolist())
    return [Pair(keys[first], keys[second], score) for first, second, score in columns]


def duplicate_groups(collection: Collection, min_score: float) -> list[Member]:
    groups, rows = group_rows(collection, min_score, usable_cores())
    return list(map(Member, groups.tolist(), collection.documents.keys.take(rows)))
