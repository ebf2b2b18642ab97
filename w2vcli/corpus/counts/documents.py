"""Documents as bags of words: rows of a `bow` matrix that can be read in any order."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from w2vcli.corpus.corpus import END
from w2vcli.formats.matrix import Cells, Matrix, StoredRows, spool
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array, offsets_of


class RowSource(Protocol):
    """Vectors that can be read by row, however they are stored."""

    @property
    def dimension(self) -> int: ...

    def rows(self, rows: Array, /) -> Array: ...


class Bags(NamedTuple):
    """Some documents in memory, as a sparse matrix of their words' counts or weights."""

    offsets: Array  # int64 (documents + 1,)
    words: Array  # int32
    amounts: Array  # float32

    @classmethod
    def of_tokens(cls, tokens: Array) -> "Bags":
        """Count the words of whole documents, each ended by END."""
        documents = np.cumsum(tokens == END)
        token_keys = (documents << 32) | tokens
        keys, amounts = np.unique(token_keys[tokens >= 0], return_counts=True)
        offsets = np.searchsorted(keys >> 32, np.arange(documents[-1] + 1))
        return cls(offsets, (keys & 0xFFFFFFFF).astype(np.int32), amounts.astype(np.float32))

    @property
    def owners(self) -> Array:
        """For each entry of `words`, the document that it belongs to."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def totals(self) -> Array:
        """For each document, the sum of its amounts."""
        return np.bincount(self.owners, self.amounts, len(self.offsets) - 1)

    def weighted(self, idf: Array | None) -> "Bags":
        """With `idf`, each count x becomes (1 + log x) idf."""
        if idf is None:
            return self
        return self._replace(amounts=tf_idf(self.amounts, idf[self.words]).astype(np.float32))

    def sums(self, vectors: RowSource) -> Array:
        """For each document, the sum of its words' vectors times their amounts."""
        sums = np.zeros((len(self.offsets) - 1, vectors.dimension), np.float32)
        for document, (start, stop) in enumerate(itertools.pairwise(self.offsets.tolist())):
            np.einsum("w,wd->d", self.amounts[start:stop], vectors.rows(self.words[start:stop]), out=sums[document])
        return sums


def tf_idf(counts: Array, idf: Array) -> Array:
    """Sublinear tf-idf. A count below 1 is kept as it is, since its logarithm could turn the weight negative."""
    return np.where(counts < 1, counts, 1 + np.log(counts)) * idf


def _merge_rows(matrix: Matrix, rows: Array) -> Matrix:
    """The matrix with the documents of each tag added together. It is held in memory."""
    keys = [np.zeros(0, np.int64)]
    amounts = [np.zeros(0)]
    for cells in matrix.cells():
        keys.append(rows[cells.rows] << 32 | cells.columns)
        amounts.append(cells.values)
    merged, places = np.unique(np.concatenate(keys), return_inverse=True)
    sums = np.bincount(places, np.concatenate(amounts), len(merged))
    whole = Cells(merged >> 32, (merged & 0xFFFFFFFF).astype(np.int32), sums)
    return dataclasses.replace(matrix, cells=lambda: iter([whole]), row_count=lambda: int(rows.max()) + 1)


class BagFile:
    """A corpus as bags of words. They stay on disk, so memory grows only by an offset for each document."""

    def __init__(self, vocabulary: Vocabulary, stored: StoredRows) -> None:
        self.vocabulary = vocabulary
        self._stored = stored
        self.offsets = stored.offsets.read(0, len(stored.offsets))

    @classmethod
    def of(cls, matrix: Matrix, folder: str, rows: Array | None = None) -> "BagFile":
        """`rows` gives each document's row, where tags make documents share them."""
        if rows is not None:
            matrix = _merge_rows(matrix, rows)
        return cls(matrix.vocabulary, spool(matrix, folder, np.float32))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def cells(self) -> Iterator[Cells]:
        return self._stored.cells()

    def take(self, documents: Array) -> Bags:
        """Read these documents, in this order."""
        starts = self.offsets[documents]
        stops = self.offsets[documents + 1]
        offsets = offsets_of(stops - starts)
        bags = Bags(offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32))
        for place, start, stop in zip(bags.offsets.tolist(), starts.tolist(), stops.tolist()):
            self._stored.columns.read(start, stop, bags.words[place:])
            self._stored.values.read(start, stop, bags.amounts[place:])
        return bags

    def document_frequencies(self) -> Array:
        """For each word, the number of documents that have it."""
        frequencies = np.zeros(self.vocabulary.size, np.int64)
        for cells in self.cells():
            frequencies += np.bincount(cells.columns, minlength=len(frequencies))
        return frequencies
