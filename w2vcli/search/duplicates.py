"""`query duplicates`: the documents that are nearly the same, as pairs or as groups.

Exact copies are set aside first, and the earliest of them stands for all. Many copies then cost no more than one.
"""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array, offsets_of, run_indices, unit
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import spans
from w2vcli.search.word_index import Index, rarity
from w2vcli.vectors.embedding import Embedding

MOST_PAIRS = 10_000_000
_BLOCK = 2048
_ROUNDING = 1e-6  # by which a float32 cosine may fall short of the true one


class Pair(NamedTuple):
    a: str
    b: str
    score: float


class Member(NamedTuple):
    group: int  # from 1
    key: str


class _Weights:
    """The documents' tf-idf rows, of length 1."""

    def __init__(self, index: Index, owners: Array, count: int) -> None:
        self._keys, places = np.unique(
            owners[index.documents].astype(np.int64) << 32 | index.words(), return_inverse=True
        )
        documents, words = self._keys >> 32, self._keys & 0xFFFFFFFF
        weights = (1 + np.log(np.bincount(places, index.counts))) * (1 + rarity(np.bincount(words), count))[words]
        self._weights = weights / np.sqrt(np.bincount(documents, weights**2))[documents]
        self._offsets = offsets_of(np.bincount(documents, minlength=count))

    def row_bytes(self, document: int) -> bytes:
        """The same for two documents that have the same words as often, and empty for one with none."""
        entries = slice(self._offsets[document], self._offsets[document + 1])
        return (self._keys[entries] & 0xFFFFFFFF).tobytes() + self._weights[entries].tobytes()

    def alike(self, documents: Array, least: float) -> Iterator[tuple[Array, Array, Array]]:
        """For each of these documents, its pairs with the later ones whose cosine may reach `least`, and a ceiling.

        A part of a row adds at most its length to a cosine. So its commonest words, up to half that length, are not
        looked up.
        """
        lengths = np.diff(self._offsets)[documents]
        entries = run_indices(self._offsets[documents], lengths)
        words = self._keys[entries] & 0xFFFFFFFF
        weights = self._weights[entries]
        places = np.repeat(np.arange(len(documents)), lengths)
        index = Index.of(words, places, weights, 0, lengths)
        frequencies = np.diff(index.offsets)
        starts = offsets_of(lengths)
        for place in np.flatnonzero(lengths).tolist():
            row = np.arange(starts[place], starts[place + 1])
            row = row[np.argsort(-frequencies[words[row]])]
            common_lengths = np.sqrt(np.cumsum(weights[row] ** 2))
            is_common = common_lengths < least / 2
            rare = row[~is_common]
            postings = run_indices(index.offsets[words[rare]], frequencies[words[rare]])
            products = index.counts[postings] * np.repeat(weights[rare], frequencies[words[rare]])
            ceilings = np.bincount(index.documents[postings], products) + common_lengths[is_common].max(initial=0)
            later = place + 1 + np.flatnonzero(ceilings[place + 1 :] >= least)
            if len(later):
                yield np.full(len(later), documents[place]), documents[later], ceilings[later]

    def cosines(self, firsts: Array, seconds: Array) -> Array:
        lengths, found = np.diff(self._offsets)[firsts], list[Array]([np.zeros(0)])
        for start, stop in spans(len(firsts), max((1 << 21) // int(lengths.max(initial=1) or 1), 1)):
            entries = run_indices(self._offsets[firsts[start:stop]], lengths[start:stop])
            pairs = np.repeat(np.arange(stop - start), lengths[start:stop])
            wanted = seconds[start:stop][pairs] << 32 | self._keys[entries] & 0xFFFFFFFF
            places = np.minimum(np.searchsorted(self._keys, wanted), len(self._keys) - 1)
            products = self._weights[entries] * self._weights[places] * (self._keys[places] == wanted)
            found.append(np.bincount(pairs, products, stop - start))
        return np.concatenate(found)


def _block_pairs(count: int) -> Iterator[tuple[slice, slice]]:
    """The blocks of a square that lie on or above its diagonal."""
    blocks = [slice(*span) for span in spans(count, _BLOCK)]
    return ((first, second) for place, first in enumerate(blocks) for second in blocks[place:])


class _Comparison:
    """A pair's score is the lower of the vectors' cosine and the root of the tf-idf cosine, since a vector hardly
    shows a word that its model does not know. Without an index it is the first alone, and for two documents with no
    known word the second alone."""

    def __init__(self, embedding: Embedding, least: float) -> None:
        self._least = least - _ROUNDING
        self._vectors = unit(embedding.require_documents().store.finite_matrix())
        self._collection = collection = embedding.collection
        count = len(self._vectors)
        self._weights: _Weights | None = None
        if collection:
            self._weights = _Weights(collection.passages, collection.owners, count)
        elif index := embedding.indexes.get(embedding.language(None)):
            self._weights = _Weights(index, np.arange(count), count)
        self.originals = self._earliest_copies()

    def _content(self, document: int) -> bytes:
        """The most that the file knows of a document's text. It is empty if that is nothing."""
        if collection := self._collection:
            titles = collection.fields.get(collection.title_field)
            title = titles.raw(document) if titles else b""
            return b"%d %b%b" % (len(title), title, collection.texts.raw(document))
        if self._weights:
            return self._weights.row_bytes(document)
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

    def candidates(self) -> Iterator[tuple[Array, Array, Array]]:
        """Block by block, the pairs of originals that may reach the least score, with a ceiling for their scores."""
        is_original = self.originals == np.arange(len(self.originals))
        has_vector = self._vectors.any(axis=1)
        rows = np.flatnonzero(is_original & has_vector)
        for first, second in _block_pairs(len(rows)):
            cosines = self._vectors[rows[first]] @ self._vectors[rows[second]].T
            yield self._high_cells(cosines, rows[first], rows[second])
        rows = np.flatnonzero(is_original & ~has_vector)
        if self._weights and len(rows):
            for firsts, seconds, ceilings in self._weights.alike(rows, self._least**2):
                yield firsts, seconds, np.sqrt(ceilings)

    def _high_cells(self, scores: Array, firsts: Array, seconds: Array) -> tuple[Array, Array, Array]:
        near = np.flatnonzero(scores.max(axis=1) >= self._least)
        rows, columns = np.nonzero((scores[near] >= self._least) & (firsts[near, None] < seconds))
        return firsts[near[rows]], seconds[columns], scores[near[rows], columns]

    def confirmed(self, firsts: Array, seconds: Array, ceilings: Array) -> tuple[Array, Array, Array]:
        """The candidates that do reach the least score, with their scores."""
        scores = np.minimum(ceilings, 1)
        if self._weights and len(scores):
            scores = np.minimum(scores, np.sqrt(self._weights.cosines(firsts, seconds)))
        kept = scores >= self._least
        return firsts[kept], seconds[kept], scores[kept]


def duplicate_rows(embedding: Embedding, least: float) -> tuple[Array, Array, Array]:
    """Each pair once, best first. An exact copy is in one pair only, with its earliest copy."""
    comparison = _Comparison(embedding, least)
    copies = np.flatnonzero(comparison.originals != np.arange(len(comparison.originals)))
    found = [(comparison.originals[copies], copies, np.ones(len(copies)))]
    total = 0
    for candidates in comparison.candidates():
        found.append(comparison.confirmed(*candidates))
        total += len(found[-1][0])
        if total > MOST_PAIRS:
            raise DataError(f"{embedding.name}: has over {MOST_PAIRS:,} such pairs; add --groups, or raise --min-score")
    firsts, seconds, scores = map(np.concatenate, zip(*found))
    order = np.lexsort((seconds, firsts, -scores.round(6)))
    return firsts[order], seconds[order], scores[order]


def _linked(leaders: Array, firsts: Array, seconds: Array) -> Array:
    """`leaders` has the earliest document of each document's group. So has the result, once the pairs link groups."""
    leaders = leaders.copy()
    while (leaders[firsts] != leaders[seconds]).any():
        ends = np.sort([leaders[firsts], leaders[seconds]], axis=0)
        np.minimum.at(leaders, ends[1], ends[0])  # the later leader follows the earlier
        while (leaders[leaders] != leaders).any():
            leaders = leaders[leaders]
    return leaders


def group_rows(embedding: Embedding, least: float) -> tuple[Array, Array]:
    """Each member's group and row. A group is all that pairs link; groups and members stand in the documents' order."""
    comparison = _Comparison(embedding, least)
    leaders = comparison.originals
    for firsts, seconds, ceilings in comparison.candidates():
        for start, stop in spans(len(firsts), 16 * _BLOCK):  # in pieces, since a pair within a group needs no score
            apart = start + np.flatnonzero(leaders[firsts[start:stop]] != leaders[seconds[start:stop]])
            earlier, later, _ = comparison.confirmed(firsts[apart], seconds[apart], ceilings[apart])
            if len(earlier):
                leaders = _linked(leaders, earlier, later)
    rows = np.flatnonzero(np.bincount(leaders)[leaders] > 1)
    rows = rows[np.argsort(leaders[rows], kind="stable")]
    return np.unique(leaders[rows], return_inverse=True)[1] + 1, rows


def duplicates(embedding: Embedding, least: float) -> list[Pair]:
    keys = list(embedding.require_documents().keys)
    return [
        Pair(keys[a], keys[b], score)
        for a, b, score in zip(*(part.tolist() for part in duplicate_rows(embedding, least)))
    ]


def duplicate_groups(embedding: Embedding, least: float) -> list[Member]:
    groups, rows = group_rows(embedding, least)
    return list(map(Member, groups.tolist(), embedding.require_documents().keys.take(rows)))
