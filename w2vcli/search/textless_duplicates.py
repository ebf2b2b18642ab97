"""Duplicates among documents whose texts are not stored: those of a trained model, and inferred vectors.

A pair's score is the lower of its vectors' cosine and the root of its tf-idf cosine, since a vector hardly shows a word
that its model does not know. Without an index the score is the first alone.

Exact copies are set aside first, and the earliest of them stands for all. Many copies then cost no more than one.
"""

import hashlib
import itertools
from collections.abc import Iterator

import numpy as np

from w2vcli.runtime.arrays import Array, row_dots, unit
from w2vcli.runtime.parallel import spans
from w2vcli.search.collection import Collection
from w2vcli.search.partitions import random_partition
from w2vcli.search.scored_pairs import ScoredPairs
from w2vcli.search.tf_idf import TfIdfRows

_BEST_OF_DIFFERENT = 0.999  # so that only copies score 1, though vectors and tf-idf are blind to order and punctuation
_BLOCK = 2048  # documents, whose cosines with as many others are taken at once
# Up to so many documents, comparing all pairs misses none and is about as quick: with tf-idf rows, and without.
_MOST_ROWS_FOR_ALL_PAIRS = 2000
_MOST_VECTORS_FOR_ALL_PAIRS = 20_000
_PARTITIONS = 24
_PART = 256  # vectors at most
_PAIRS_AT_ONCE = 32_768  # few enough that pairs within a group, which need no score, are soon known as such
_ROUNDING = 1e-6  # by which a float32 cosine may fall short of the true one


class TextlessFinder:
    def __init__(self, collection: Collection, min_score: float) -> None:
        index = collection.index()
        self._least = min_score - _ROUNDING
        self._vectors = unit(collection.documents.store.finite_matrix())
        self._tf_idf = None if index is None else TfIdfRows(index)
        self.originals = self._earliest_copies()

    def _content(self, document: int) -> bytes:
        """The most that the file knows of a document's text. It is empty if that is nothing."""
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
        """In pieces, the pairs of originals that may reach the least score, each once, with their vectors' cosines."""
        rows = np.flatnonzero(self.originals == np.arange(len(self.originals)))
        parts: Iterator[ScoredPairs]
        if self._tf_idf is not None and len(rows) > _MOST_ROWS_FOR_ALL_PAIRS:
            parts = itertools.starmap(self._near_among, self._tf_idf.likely_pairs(rows, self._least**2))
        elif len(rows) > _MOST_VECTORS_FOR_ALL_PAIRS:
            parts = self._near_in_partitions(rows)
        else:
            blocks = [rows[start:stop] for start, stop in spans(len(rows), _BLOCK)]
            parts = itertools.starmap(self._near_in_blocks, itertools.combinations_with_replacement(blocks, 2))
        for part in parts:
            for start, stop in spans(len(part.scores), _PAIRS_AT_ONCE):
                yield part.take(np.arange(start, stop))

    def _near_in_blocks(self, firsts: Array, seconds: Array) -> ScoredPairs:
        cosines = self._vectors[firsts] @ self._vectors[seconds].T
        rows, columns = np.divmod(np.flatnonzero(cosines >= self._least), len(seconds))
        pairs = ScoredPairs(firsts[rows], seconds[columns], cosines[rows, columns])
        return pairs.take(pairs.firsts < pairs.seconds)

    def _near_in_partitions(self, rows: Array) -> Iterator[ScoredPairs]:
        """A pair is given in the first partition in which it shares a part."""
        generator = np.random.default_rng(0)
        part_numbers = np.zeros((len(self._vectors), _PARTITIONS), np.int32)
        for turn in range(_PARTITIONS):
            for number, part in enumerate(random_partition(self._vectors, rows, _PART, generator)):
                part_numbers[part, turn] = number
                pairs = self._near_in_blocks(part, part)
                met_before = part_numbers[pairs.firsts, :turn] == part_numbers[pairs.seconds, :turn]
                yield pairs.take(~met_before.any(axis=1))

    def _near_among(self, firsts: Array, seconds: Array) -> ScoredPairs:
        cosines = row_dots(self._vectors[firsts], self._vectors[seconds])
        return ScoredPairs(firsts, seconds, cosines).take(cosines >= self._least)

    def confirmed(self, candidates: ScoredPairs) -> ScoredPairs:
        """The candidates that do reach the least score, with their scores."""
        scores = np.minimum(candidates.scores, _BEST_OF_DIFFERENT)
        if self._tf_idf is not None and len(scores):
            scores = np.minimum(scores, np.sqrt(self._tf_idf.cosines(candidates.firsts, candidates.seconds)))
        return candidates._replace(scores=scores).take(scores >= self._least)
