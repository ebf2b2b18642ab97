"""The documents' vectors as a search compares them with a query's."""

import functools

import numpy as np

from w2vcli.runtime.arrays import Array, all_finite, unit
from w2vcli.search.whitening import fitted_whitening
from w2vcli.vectors.best import checked_cosines, not_finite
from w2vcli.vectors.store import VectorStore

_FITTED_DOCUMENTS = 4096  # enough for a whitening, and few enough to fit it as a search starts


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


class WhitenedSpace(SearchSpace):
    """For a static model, whose documents are stored as it gives them. Directions are whitened to the collection."""

    def __init__(self, store: VectorStore) -> None:
        sample = store.rows(np.arange(0, len(store), 1 + len(store) // _FITTED_DOCUMENTS))
        if not all_finite(sample):
            raise not_finite()
        whitening = fitted_whitening(unit(sample[sample.any(axis=1)]))
        super().__init__(store, metric=whitening[:-1])
        self._centre = whitening[-1]

    def directions(self, vectors: Array) -> Array:
        """A zero vector stays zero."""
        centred = np.where(vectors.any(axis=-1, keepdims=True), unit(vectors) - self._centre, 0)
        return super().directions(centred)
