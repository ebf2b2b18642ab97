"""Documents as bags of words: rows of a `bow` matrix that can be read in any order."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.corpus import END
from w2vcli.formats.matrix import Cells, Matrix, StoredRows, spool
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array, offsets_of, run_indices
from w2vcli.search.word_index import Index
from w2vcli.vectors.store import VectorStore


class Bags(NamedTuple):
    offsets: Array  # int64 (documents + 1,)
    words: Array  # int32
    amounts: Array  # float32

    @classmethod
    def of_tokens(cls, tokens: Array) -> "Bags":
        """From whole documents, each ended by END."""
        documents = np.cumsum(tokens == END)
        keys, amounts = np.unique((documents << 32 | tokens)[tokens >= 0], return_counts=True)
        offsets = np.searchsorted(keys >> 32, np.arange(documents[-1] + 1))
        return cls(offsets, (keys & 0xFFFFFFFF).astype(np.int32), amounts.astype(np.float32))

    @property
    def owners(self) -> Array:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def totals(self) -> Array:
        return np.bincount(self.owners, self.amounts, len(self.offsets) - 1)

    def weighted(self, idf: Array | None) -> "Bags":
        """With `idf`, each count x becomes (1 + log x) idf."""
        return self if idf is None else self._replace(amounts=tf_idf(self.amounts, idf[self.words]).astype(np.float32))

    def sums(self, vectors: VectorStore) -> Array:
        """For each document, the sum of its words' vectors times their amounts."""
        sums = np.zeros((len(self.offsets) - 1, vectors.dimension), np.float32)
        for document, (start, stop) in enumerate(zip(self.offsets.tolist(), self.offsets[1:].tolist())):
            np.einsum("w,wd->d", self.amounts[start:stop], vectors.rows(self.words[start:stop]), out=sums[document])
        return sums


def tf_idf(counts: Array, idf: Array) -> Array:
    return np.where(counts < 1, counts, 1 + np.log(counts)) * idf


def _merge_rows(matrix: Matrix, rows: Array) -> Matrix:
    """The matrix with the documents of each tag added together. It is held in memory."""
    keys, amounts = [np.zeros(0, np.int64)], [np.zeros(0)]
    for cells in matrix.cells():
        keys.append(rows[cells.rows] << 32 | cells.columns)
        amounts.append(cells.values)
    merged, places = np.unique(np.concatenate(keys), return_inverse=True)
    whole = Cells(
        merged >> 32, (merged & 0xFFFFFFFF).astype(np.int32), np.bincount(places, np.concatenate(amounts), len(merged))
    )
    return dataclasses.replace(matrix, cells=lambda: iter([whole]), row_count=lambda: int(rows.max()) + 1)


class BagFile:
    """The rows stay on disk, so memory grows only by an offset for each document."""

    def __init__(self, vocabulary: Vocabulary, stored: StoredRows) -> None:
        self.vocabulary, self._stored = vocabulary, stored
        self.offsets = stored.offsets.read(0, len(stored.offsets))

    @classmethod
    def of(cls, matrix: Matrix, folder: str, rows: Array | None = None) -> "BagFile":
        """`rows` gives each document's row, where tags make documents share them."""
        return cls(matrix.vocabulary, spool(matrix if rows is None else _merge_rows(matrix, rows), folder, np.float32))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def cells(self) -> Iterator[Cells]:
        return self._stored.cells()

    def take(self, documents: Array) -> Bags:
        starts, stops = self.offsets[documents], self.offsets[documents + 1]
        bags = Bags(
            offsets_of(stops - starts), *(np.empty((stops - starts).sum(), dtype) for dtype in (np.int32, np.float32))
        )
        for place, start, stop in zip(bags.offsets.tolist(), starts.tolist(), stops.tolist()):
            self._stored.columns.read(start, stop, bags.words[place:])
            self._stored.values.read(start, stop, bags.amounts[place:])
        return bags

    def document_frequencies(self) -> Array:
        size = self.vocabulary.size
        return sum((np.bincount(cells.columns, minlength=size) for cells in self.cells()), np.zeros(size, np.int64))

    def index(self) -> Index:
        frequencies = self.document_frequencies()
        offsets = offsets_of(frequencies)
        index = Index(
            offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32), np.zeros(len(self), np.float32)
        )
        filled = offsets[:-1].copy()
        for rows, words, amounts in self.cells():
            order, added = np.argsort(words, kind="stable"), np.bincount(words, minlength=len(frequencies))
            places = run_indices(filled, added)
            index.documents[places], index.counts[places] = rows[order], amounts[order]
            index.lengths[rows[0] : rows[-1] + 1] += np.bincount(rows - rows[0], amounts)
            filled += added
        return index
