"""The one owner of how vectors are stored. Other code asks it for rows, dot products or the best k."""

import functools
from collections.abc import Callable

import numpy as np

from w2vcli.formats.native import NativeFile
from w2vcli.formats.packed import Packed, Rows, packed, row_tensors, selected, stored_rows
from w2vcli.runtime.arrays import Array, all_finite, row_norms
from w2vcli.vectors.best import best_in_tiles, not_finite

Scoring = Callable[[Array], Array]  # cosines (questions, probes, rows) -> scores (questions, rows)
TILE_SCORES = 1 << 21  # cosines that are held at once, however many rows there are


class VectorStore:
    """A float32, float16 or int8 matrix, in memory or mapped from a file. Every answer is float32."""

    def __init__(self, matrix: Rows, norms: Array | None = None) -> None:
        self._matrix = matrix
        if norms is not None:
            self.norms = norms

    def __len__(self) -> int:
        return len(self._matrix)

    @property
    def dimension(self) -> int:
        return int(self._matrix.shape[1])

    @property
    def dtype(self) -> str:
        return self._matrix.dtype.name

    @functools.cached_property
    def norms(self) -> Array:
        return np.concatenate(
            [row_norms(self._matrix[start : start + 4096]) for start in range(0, len(self) or 1, 4096)]
        )

    def rows(self, which: int | list[int] | slice | Array) -> Array:
        return self._matrix[which]

    def matrix(self) -> Array:
        """All rows at once, for a job that needs every number, such as k-means or an export."""
        return np.asarray(self._matrix)

    def finite_matrix(self) -> Array:
        if not all_finite(matrix := self.matrix()):
            raise not_finite()
        return matrix

    def stored_as(self, dtype: str) -> "VectorStore":
        if not all_finite(self.norms):
            raise not_finite()
        return VectorStore(packed(self._matrix, dtype))

    def select(self, which: slice | Array) -> "VectorStore":
        return VectorStore(selected(self._matrix, which))

    def mean(self) -> Array:
        return self.matrix().mean(axis=0)

    def dots(self, probe: Array) -> Array:
        """Each row's dot product with one vector, or with each column of a matrix."""
        return self._matrix @ probe

    def _cosines(self, probes: Array, span: slice) -> Array:
        """(probes, rows). The norms divide whichever is smaller: the rows, or the result."""
        rows, norms = selected(self._matrix, span), self.norms[span]
        scale = 1 / np.where(norms > 0, norms, np.float32(np.inf))
        if len(probes) > self.dimension:
            return probes @ (rows[:] * scale[:, None]).T
        return ((rows @ probes.T).T if isinstance(rows, Packed) else probes @ rows.T) * scale

    def best(self, probes: Array, k: int, scoring: Scoring, among: int) -> Array:
        """For each question, the k best of the first `among` rows. `probes` is (questions, probes, d), of length 1."""
        flat = probes.reshape(-1, self.dimension)
        size = max(TILE_SCORES // len(flat), k)
        tiles = (self._cosines(flat, slice(start, min(start + size, among))) for start in range(0, among, size))
        return best_in_tiles((scoring(cosines.reshape(*probes.shape[:2], -1)) for cosines in tiles), k)

    def tensors(self, name: str) -> dict[str, Array]:
        return row_tensors(self._matrix, f"{name}.vectors") | {f"{name}.norms": self.norms}

    @classmethod
    def stored_in(cls, file: NativeFile, name: str, count: int, dimension: int) -> "VectorStore":
        matrix = stored_rows(file, f"{name}.vectors", count, dimension)
        return cls(matrix, file.tensor(f"{name}.norms", np.float32, count))
