"""The documents' vectors as a search compares them with a query's."""

import functools

import numpy as np

from w2vcli.runtime.arrays import Array, unit
from w2vcli.vectors.best import checked_cosines
from w2vcli.vectors.store import VectorStore


class SearchSpace:
    """With a `metric`, a (d, d) matrix, a direction is that of a vector multiplied by it."""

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
        """Of a vector from the encoder with every document. They are without the metric, so the stored norms serve."""
        return checked_cosines(self._store.dots(unit(vector).astype(np.float32)) / self._norms)

    @functools.cached_property
    def _norms(self) -> Array:
        """With 1 for a zero vector, so that its cosines are 0."""
        norms = self._store.norms
        return np.where(norms == 0, 1, norms)
