"""Vectors as points in a plane, for pages and plots."""

import warnings

import numpy as np

from w2vcli.runtime.arrays import Array, all_finite, row_norms, unit
from w2vcli.runtime.errors import import_extra
from w2vcli.runtime.parallel import library_threads, spans
from w2vcli.vectors.best import not_finite
from w2vcli.vectors.ranking import cosine
from w2vcli.vectors.store import VectorStore

MOST_POINTS = 2000  # in a plot, and for scikit-learn's t-SNE
_PERPLEXITY = 15
_FEW = 40  # t-SNE needs neighbourhoods; a handful of points is shown by its principal components


def sampled(count: int, seed: int, most: int = MOST_POINTS) -> Array:
    """The rows to draw."""
    return np.sort(np.random.default_rng(seed).permutation(count)[:most])


def _large_tsne(points: Array, seed: int, threads: int) -> Array:
    """openTSNE's cost grows only as the points do. It gets our exact neighbours, which are quicker than its own."""
    tsne, random = import_extra("openTSNE", "analysis"), np.random.default_rng(seed)
    points = unit(points + 1e-4 * random.standard_normal(points.shape, np.float32))  # equal rows would have no order
    store = VectorStore(points)
    with library_threads(threads):
        batches = [
            store.best(points[start:stop, None], 3 * _PERPLEXITY + 1, cosine, len(store))
            for start, stop in spans(len(points), 1024)
        ]
    near = np.concatenate(batches)[:, 1:]
    distances = np.column_stack([row_norms(points[column] - points) for column in near.T])
    neighbours = tsne.nearest_neighbors.PrecomputedNeighbors(near, distances)
    layout = tsne.TSNE(
        perplexity=_PERPLEXITY, neighbors=neighbours, early_exaggeration_iter=125, n_iter=275, exaggeration=1.5,
        negative_gradient_method="fft", n_jobs=1, random_state=seed % 2**32,
    )  # fmt: skip
    with library_threads(1):
        return np.array(layout.fit(points))


def flatten(vectors: Array, seed: int, threads: int = 1) -> Array:
    """(rows, 2), within 0..1."""
    if not all_finite(vectors):
        raise not_finite()
    points = unit(vectors).astype(np.float64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        has_shape = points.shape[1] > 2 and np.ptp(points, axis=0).any()
        if has_shape and len(points) > MOST_POINTS:
            points = _large_tsne(points.astype(np.float32), seed, threads)
        elif has_shape and len(points) > _FEW:
            tsne = import_extra("sklearn.manifold", "analysis").TSNE
            with library_threads(1):
                points = tsne(perplexity=min(30, len(points) / 8), random_state=seed % 2**32).fit_transform(points)
        else:
            components = import_extra("sklearn.decomposition", "analysis").PCA(min(2, *points.shape), svd_solver="full")
            points = np.pad(components.fit_transform(points), ((0, 0), (0, 2)))[:, :2]
    points -= (points.max(axis=0) + points.min(axis=0)) / 2
    return points / (np.ptp(points, axis=0).max() or 1) + 0.5
