"""The documents' vectors as a search compares them with a query's."""

import functools

import numpy as np

from w2vcli.runtime.arrays import Array, row_norms, unit
from w2vcli.runtime.parallel import spans
from w2vcli.vectors.best import checked_cosines
from w2vcli.vectors.store import VectorStore

_ROWS_AT_ONCE = 4096  # which bounds the memory for copies


class SearchSpace:
    """With a `metric`, a (d, d) matrix, every vector is multiplied by that first. The stored ones stay as they are."""

    def __init__(self, store: VectorStore, metric: Array | None) -> None:
        self._store = store
        self._metric = metric

    def __len__(self) -> int:
        return len(self._store)

    def directions(self, vectors: Array) -> Array:
        """Vectors from the encoder, as unit vectors of this space."""
        return unit(vectors if self._metric is None else vectors @ self._metric)

    def document_directions(self, rows: Array) -> Array:
        return self.directions(self._store.rows(rows))

    def cosines(self, vector: Array) -> Array:
        """Of a vector of this space with every document."""
        probe = unit(vector)
        if self._metric is not None:
            probe = self._metric @ probe
        return checked_cosines(self._store.dots(probe) / self._norms).astype(np.float64)

    @functools.cached_property
    def _norms(self) -> Array:
        """The documents' lengths in this space, with 1 for a zero vector, so that its cosines are 0."""
        if self._metric is None:
            norms = self._store.norms
        else:
            blocks = (self._store.rows(slice(start, stop)) for start, stop in spans(len(self), _ROWS_AT_ONCE))
            norms = np.concatenate([row_norms(block @ self._metric) for block in blocks])
        return np.where(norms == 0, 1, norms)
