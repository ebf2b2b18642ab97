"""`query duplicates`: the documents that are nearly the same, as pairs or as groups.

A pair's score is the lower of its vectors' cosine and the root of its tf-idf cosine, since a vector hardly shows a word
that its model does not know. Without an index the score is the first alone, and for two documents with no known word
it is the second alone.

Exact copies are set aside first, and the earliest of them stands for all. Many copies then cost no more than one.
"""

import hashlib
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import spans
from w2vcli.search.collection import Collection
from w2vcli.search.tf_idf import ScoredPairs, TfIdfRows

DEFAULT_MIN_SCORE = 0.9
MOST_PAIRS = 10_000_000
_BEST_OF_DIFFERENT = 0.999  # so that only copies score 1, though vectors and tf-idf are blind to order and punctuation
_BLOCK = 2048  # documents, whose cosines with as many others are taken at once
_PAIRS_BETWEEN_LINKS = 32_768  # few enough that pairs within a group, which need no score, are soon known as such
_SIGNIFICANT_DIGITS = 6  # of a float32 cosine
_ROUNDING = 1e-6  # by which such a cosine may fall short of the true one


class Pair(NamedTuple):
    a: str
    b: str
    score: float


class Member(NamedTuple):
    group: int  # from 1
    key: str


class _PairFinder:
    def __init__(self, collection: Collection, min_score: float) -> None:
        index = collection.index()
        self._least = min_score - _ROUNDING
        self._vectors = unit(collection.documents.store.finite_matrix())
        self._records = collection.records
        self._tf_idf = None if index is None else TfIdfRows(index)
        self.originals = self._earliest_copies()
        self.is_original = self.originals == np.arange(len(self.originals))

    def _content(self, document: int) -> bytes:
        """The most that the file knows of a document's text. It is empty if that is nothing."""
        if self._records is not None:
            titles = self._records.titles
            title = titles.raw(document) if titles else b""
            return b"%d %b%b" % (len(title), title, self._records.texts.raw(document))
        if self._tf_idf is not None:
            return self._tf_idf.row_bytes(document)
        vector = self._vectors[document]
        return vector.tobytes() if vector.any() else b""

    def _earliest_copies(self) -> Array:
        """For each document, the first one with the same content, which may be itself."""
        originals = np.arange(len(self._vectors))
        earliest: dict[bytes, int] = {}
        for document in range(len(originals)):
            if content := self._content(document):
                originals[document] = earliest.setdefault(hashlib.sha256(content).digest(), document)
        return originals

    def candidates(self) -> Iterator[ScoredPairs]:
        """Block by block, the pairs of originals that may reach the least score, with a ceiling on their scores."""
        has_vector = self._vectors.any(axis=1)
        rows = np.flatnonzero(self.is_original & has_vector)
        blocks = [rows[start:stop] for start, stop in spans(len(rows), _BLOCK)]
        for firsts, seconds in itertools.combinations_with_replacement(blocks, 2):
            yield self._near_by_vectors(firsts, seconds)
        rows = np.flatnonzero(self.is_original & ~has_vector)
        if self._tf_idf is not None and len(rows):
            for pairs in self._tf_idf.likely_pairs(rows, self._least**2):
                yield pairs._replace(scores=np.sqrt(pairs.scores))

    def _near_by_vectors(self, firsts: Array, seconds: Array) -> ScoredPairs:
        cosines = self._vectors[firsts] @ self._vectors[seconds].T
        near = np.flatnonzero(cosines.max(axis=1) >= self._least)  # most rows have no such cell
        rows, columns = np.nonzero((cosines[near] >= self._least) & (firsts[near, None] < seconds))
        return ScoredPairs(firsts[near[rows]], seconds[columns], cosines[near[rows], columns])

    def confirmed(self, candidates: ScoredPairs) -> ScoredPairs:
        """The candidates that do reach the least score, with their scores."""
        scores = np.minimum(candidates.scores, _BEST_OF_DIFFERENT)
        if self._tf_idf is not None and len(scores):
            scores = np.minimum(scores, np.sqrt(self._tf_idf.cosines(candidates.firsts, candidates.seconds)))
        return candidates._replace(scores=scores).take(scores >= self._least)


def duplicate_rows(collection: Collection, min_score: float) -> ScoredPairs:
    """Each pair once, best first. An exact copy is in one pair only, with its earliest copy."""
    finder = _PairFinder(collection, min_score)
    copies = np.flatnonzero(~finder.is_original)
    found = [ScoredPairs(finder.originals[copies], copies, np.ones(len(copies)))]
    total = 0
    for pairs in map(finder.confirmed, finder.candidates()):
        found.append(pairs)
        total += len(pairs.scores)
        if total > MOST_PAIRS:
            raise DataError(
                f"{collection.name}: has over {MOST_PAIRS:,} such pairs; add --groups, or raise --min-score"
            )
    pairs = ScoredPairs._make(map(np.concatenate, zip(*found)))
    return pairs.take(np.lexsort((pairs.seconds, pairs.firsts, -pairs.scores.round(_SIGNIFICANT_DIGITS))))


def _linked(leaders: Array, pairs: ScoredPairs) -> Array:
    """`leaders` has the earliest document of each document's group. So has the result, once the pairs link groups."""
    leaders = leaders.copy()
    while (leaders[pairs.firsts] != leaders[pairs.seconds]).any():
        earlier, later = np.sort([leaders[pairs.firsts], leaders[pairs.seconds]], axis=0)
        np.minimum.at(leaders, later, earlier)
        while (leaders[leaders] != leaders).any():
            leaders = leaders[leaders]
    return leaders


def group_rows(collection: Collection, min_score: float) -> tuple[Array, Array]:
    """Each member's group and row. A group is all that pairs link; groups and members stand in the documents' order."""
    finder = _PairFinder(collection, min_score)
    leaders = finder.originals
    for candidates in finder.candidates():
        for start, stop in spans(len(candidates.scores), _PAIRS_BETWEEN_LINKS):
            piece = candidates.take(np.arange(start, stop))
            pairs = finder.confirmed(piece.take(leaders[piece.firsts] != leaders[piece.seconds]))
            if len(pairs.scores):
                leaders = _linked(leaders, pairs)
    group_sizes = np.bincount(leaders)[leaders]
    rows = np.flatnonzero(group_sizes > 1)
    rows = rows[np.argsort(leaders[rows], kind="stable")]
    _, groups = np.unique(leaders[rows], return_inverse=True)
    return groups + 1, rows


def duplicates(collection: Collection, min_score: float) -> list[Pair]:
    keys = list(collection.documents.keys)
    pairs = duplicate_rows(collection, min_score)
    columns = zip(pairs.firsts.tolist(), pairs.seconds.tolist(), pairs.scores.tolist())
    return [Pair(keys[first], keys[second], score) for first, second, score in columns]


def duplicate_groups(collection: Collection, min_score: float) -> list[Member]:
    groups, rows = group_rows(collection, min_score)
    return list(map(Member, groups.tolist(), collection.documents.keys.take(rows)))
