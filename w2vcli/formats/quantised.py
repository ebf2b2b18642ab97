"""Compact matrices: under product quantisation (Jégou et al., 2011) as in fastText's `.ftz` files, or in a subspace."""

from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array

CENTROIDS = 256  # so that a centroid's number is one byte


class Quantised(NamedTuple):
    """A row is cut into parts of equal width, and each part is the number of a centroid. The last may be narrower."""

    codes: Array  # uint8 (rows, parts)
    centroids: Array  # float32 (parts, CENTROIDS, width), with zeros past the row's end
    dimension: int
    norm_codes: Array  # uint8 (rows,): which of the `norms` multiplies each row; or empty
    norms: Array  # float32 (CENTROIDS,)

    def rows(self, which: Array | slice) -> Array:
        """These rows as float32."""
        codes = self.codes[which]
        parts, _, width = self.centroids.shape
        pieces = self.centroids[np.arange(parts), codes]
        rows = pieces.reshape(len(codes), parts * width)[:, : self.dimension]
        if not len(self.norm_codes):
            return rows
        return rows * self.norms[self.norm_codes[which], None]


class InSubspace(NamedTuple):
    """Rows that are sums of a few basis vectors. It lives in memory only: a file gets the whole rows."""

    coordinates: Array  # float32 (rows, basis vectors)
    basis: Array  # float32 (basis vectors, dimension)

    def rows(self, which: Array | slice) -> Array:
        return self.coordinates[which] @ self.basis


AnyMatrix = Array | Quantised | InSubspace


def rows_of(matrix: AnyMatrix, which: Array | slice = slice(None)) -> Array:
    """Some rows, or all, of a matrix that may be compact."""
    return matrix.rows(which) if isinstance(matrix, Quantised | InSubspace) else matrix[which]


def row_count(matrix: AnyMatrix) -> int:
    if isinstance(matrix, InSubspace):
        return len(matrix.coordinates)
    return len(matrix.codes if isinstance(matrix, Quantised) else matrix)
