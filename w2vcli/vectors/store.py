"""The one owner of how vectors are stored. Other code asks it for rows, dot products or the best k."""

import functools
from collections.abc import Callable

import numpy as np

from w2vcli.arrays import Array, all_finite, row_norms
from w2vcli.formats.native import NativeFile
from w2vcli.vectors.best import best_in_tiles, not_finite

Scoring = Callable[[Array], Array]  # cosines (questions, probes, rows) -> scores (questions, rows)
TILE_SCORES = 1 << 21  # cosines that are held at once, however many rows there are


class VectorStore:
    """A float32 matrix, in memory or mapped from a file. Whatever the storage, every answer is float32."""

    def __init__(self, matrix: Array, norms: Array | None = None) -> None:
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
        return row_norms(self._matrix)

    def rows(self, which: int | list[int] | slice | Array) -> Array:
        return self._matrix[which]

    def matrix(self) -> Array:
        """All rows at once, for a job that needs every number, such as k-means or an export."""
        return self._matrix

    def finite_matrix(self) -> Array:
        if not all_finite(self._matrix):
            raise not_finite()
        return self._matrix

    def select(self, which: slice | Array) -> "VectorStore":
        return VectorStore(self._matrix[which])

    def mean(self) -> Array:
        return self._matrix.mean(axis=0)

    def dots(self, probe: Array) -> Array:
        """Each row's dot product with one vector."""
        return self._matrix @ probe

    def _cosines(self, probes: Array, span: slice) -> Array:
        """(probes, rows). The norms divide whichever is smaller: the rows, or the result."""
        rows, norms = self._matrix[span], self.norms[span]
        scale = 1 / np.where(norms > 0, norms, np.float32(np.inf))
        return probes @ (rows * scale[:, None]).T if len(probes) > self.dimension else (probes @ rows.T) * scale

    def best(self, probes: Array, k: int, scoring: Scoring, among: int) -> Array:
        """For each question, the k best of the first `among` rows. `probes` is (questions, probes, d), of length 1."""
        flat = probes.reshape(-1, self.dimension)
        size = max(TILE_SCORES // len(flat), k)
        tiles = (self._cosines(flat, slice(start, min(start + size, among))) for start in range(0, among, size))
        return best_in_tiles((scoring(cosines.reshape(*probes.shape[:2], -1)) for cosines in tiles), k)

    def tensors(self, name: str) -> dict[str, Array]:
        return {f"{name}.vectors": self._matrix, f"{name}.norms": self.norms}

    @classmethod
    def stored_in(cls, file: NativeFile, name: str, count: int, dimension: int) -> "VectorStore":
        matrix = file.tensor(f"{name}.vectors", np.float32, count, dimension)
        return cls(matrix, file.tensor(f"{name}.norms", np.float32, count))
