"""The one place that knows how vectors are stored: as float32, or as the shorter numbers of `formats/packed.py`.

Other code asks a store for rows, dot products or the best k, and always gets float32.
"""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from w2vcli.formats.native import NativeFile
from w2vcli.formats.packed import MatrixRows, Packed, packed, row_tensors, selected, stored_rows
from w2vcli.formats.pieces import in_memory, joined_rows
from w2vcli.runtime.arrays import Array, all_finite, row_norms
from w2vcli.runtime.parallel import spans
from w2vcli.vectors.best import best_in_tiles, not_finite

Scoring = Callable[[Array], Array]  # cosines (questions, probes, rows) -> scores (questions, rows)
DTYPES = ("float32", "float16", "int8")  # from the most exact to the smallest
TILE_SCORES = 1 << 21  # cosines that are held at once, however many rows there are
_UNPACKED_ROWS = 4096  # rows that are held as float32 at once, to take their norms


class VectorStore:
    """A float32, float16 or int8 matrix, in memory or mapped from a file."""

    def __init__(self, matrix: MatrixRows, norms: Array | None = None) -> None:
        self._matrix = matrix
        if norms is not None:
            self.norms = norms

    def __len__(self) -> int:
        return len(self._matrix)

    @property
    def dimension(self) -> int:
        return int(self._matrix.shape[1])

    @functools.cached_property
    def norms(self) -> Array:
        """The length of each row. A file stores these, so that a query need not compute them."""
        norms = np.empty(len(self), np.float32)
        for start, stop in spans(len(self), _UNPACKED_ROWS):
            norms[start:stop] = row_norms(in_memory(self._matrix[start:stop]))
        return norms

    def rows(self, which: int | list[int] | slice | Array) -> Array:
        return self._matrix[which]

    def matrix(self) -> Array:
        """All rows at once, for a job that needs every number, such as k-means or an export."""
        return np.asarray(self._matrix)

    def finite_matrix(self) -> Array:
        matrix = self.matrix()
        if not all_finite(matrix):
            raise not_finite()
        return matrix

    def select(self, which: slice | Array) -> "VectorStore":
        """Some of the rows, stored as before."""
        return VectorStore(selected(self._matrix, which))

    def followed_by(self, new: Array, kept: Array, folder: str) -> "VectorStore":
        """The rows that are `kept`, by a flag for each, and then the new ones, all stored as before."""
        added = VectorStore(new).stored_as(self.dtype)
        norms = np.concatenate([self.norms[kept], added.norms])
        if isinstance(self._matrix, Packed) and isinstance(added._matrix, Packed):
            codes = joined_rows(self._matrix.codes, kept, added._matrix.codes, folder)
            return VectorStore(Packed(codes, np.concatenate([self._matrix.scales[kept], added._matrix.scales])), norms)
        return VectorStore(joined_rows(self.matrix(), kept, new, folder), norms)

    def mean(self) -> Array:
        return self.matrix().mean(axis=0)

    def dots(self, probe: Array) -> Array:
        """Each row's dot product with one vector, or with each column of a matrix."""
        return self._matrix @ probe

    def _cosines(self, probes: Array, span: slice) -> Array:
        """(probes, rows). The norms divide whichever is smaller: the rows, or the result."""
        rows = selected(self._matrix, span)
        norms = self.norms[span]
        scales = 1 / np.where(norms > 0, norms, np.float32(np.inf))
        if len(probes) > self.dimension:
            return probes @ (rows[:] * scales[:, None]).T
        if isinstance(rows, Packed):
            return (rows @ probes.T).T * scales
        return (probes @ rows.T) * scales

    def _score_tiles(self, probes: Array, k: int, scoring: Scoring, among: int) -> Iterator[Array]:
        questions, probes_each, _ = probes.shape
        all_probes = probes.reshape(-1, self.dimension)
        rows_in_tile = max(TILE_SCORES // len(all_probes), k)
        for start, stop in spans(among, rows_in_tile):
            cosines = self._cosines(all_probes, slice(start, stop))
            yield scoring(cosines.reshape(questions, probes_each, -1))

    def best(self, probes: Array, k: int, scoring: Scoring, among: int) -> Array:
        """For each question, the k best of the first `among` rows. `probes` is (questions, probes, d), of length 1."""
        return best_in_tiles(self._score_tiles(probes, k, scoring, among), k)

    # Storage.

    @property
    def dtype(self) -> str:
        return self._matrix.dtype.name

    @property
    def is_packed(self) -> bool:
        """Whether its numbers were shortened to save room."""
        return isinstance(self._matrix, Packed)

    def bytes_per_row(self) -> int:
        """In a file, without the row's norm."""
        first_row = row_tensors(selected(self._matrix, slice(1)), "")
        return sum(tensor.nbytes for tensor in first_row.values())

    def as_stored(self) -> MatrixRows:
        """The rows, not unpacked, for `Ngrams.rows`. They read like a float32 matrix."""
        return self._matrix

    def stored_as(self, dtype: str) -> "VectorStore":
        if not all_finite(self.norms):
            raise not_finite()
        return VectorStore(packed(self._matrix, dtype))

    def tensors(self, name: str) -> dict[str, Array]:
        return row_tensors(self._matrix, name)

    @classmethod
    def stored_in(
        cls, file: NativeFile, name: str, count: int, dimension: int, norms: Array | None = None
    ) -> "VectorStore":
        return cls(stored_rows(file, name, count, dimension), norms)
