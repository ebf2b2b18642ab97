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
_FEW_POINTS = 40  # t-SNE needs neighbourhoods, so up to this many are shown by their principal components
_SEEDS = 2**32  # that the libraries take
_SMALL_PERPLEXITY = 30  # scikit-learn's default
_POINTS_PER_PERPLEXITY = 8  # at least, or every point would be every other's neighbour
_LARGE_PERPLEXITY = 15
_NEIGHBOURS = 3 * _LARGE_PERPLEXITY  # as t-SNE usually takes
_JITTER = 1e-4  # without which equal rows would have no order as neighbours
_POINTS_AT_ONCE = 1024


def sampled(count: int, seed: int, most: int = MOST_POINTS) -> Array:
    """The rows to draw."""
    return np.sort(np.random.default_rng(seed).permutation(count)[:most])


def _nearest_neighbours(points: Array, threads: int) -> Array:
    store = VectorStore(points)
    batches = []
    with library_threads(threads):
        for start, stop in spans(len(points), _POINTS_AT_ONCE):
            batches.append(store.best(points[start:stop, None], 1 + _NEIGHBOURS, cosine, len(store)))
    return np.concatenate(batches)[:, 1:]  # the nearest is the point itself


def _large_tsne(points: Array, seed: int, threads: int) -> Array:
    """openTSNE's cost grows only as the points do. It gets our exact neighbours, which are quicker than its own."""
    tsne = import_extra("openTSNE", "analysis")
    noise = np.random.default_rng(seed).standard_normal(points.shape, np.float32)
    points = unit(points + _JITTER * noise)
    neighbours = _nearest_neighbours(points, threads)
    distances = np.column_stack([row_norms(points[column] - points) for column in neighbours.T])
    layout = tsne.TSNE(
        perplexity=_LARGE_PERPLEXITY,
        neighbors=tsne.nearest_neighbors.PrecomputedNeighbors(neighbours, distances),
        early_exaggeration_iter=125,
        n_iter=275,
        exaggeration=1.5,
        negative_gradient_method="fft",
        n_jobs=1,
        random_state=seed % _SEEDS,
    )
    with library_threads(1):
        return np.array(layout.fit(points))


def _small_tsne(points: Array, seed: int) -> Array:
    perplexity = min(_SMALL_PERPLEXITY, len(points) / _POINTS_PER_PERPLEXITY)
    layout = import_extra("sklearn.manifold", "analysis").TSNE(perplexity=perplexity, random_state=seed % _SEEDS)
    with library_threads(1):
        return np.asarray(layout.fit_transform(points))


def _principal_components(points: Array) -> Array:
    """The first two. One that the points lack is zero."""
    count = min(2, *points.shape)
    analysis = import_extra("sklearn.decomposition", "analysis").PCA(count, svd_solver="full")
    return np.pad(analysis.fit_transform(points), ((0, 0), (0, 2 - count)))


def _in_unit_square(points: Array) -> Array:
    centred = points - (points.max(axis=0) + points.min(axis=0)) / 2
    return centred / (np.ptp(centred, axis=0).max() or 1) + 0.5


def flatten(vectors: Array, seed: int, threads: int = 1) -> Array:
    """Two coordinates for each row, from 0 to 1."""
    if not all_finite(vectors):
        raise not_finite()
    points = unit(vectors).astype(np.float64)
    needs_flattening = points.shape[1] > 2 and np.ptp(points, axis=0).any()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if not needs_flattening or len(points) <= _FEW_POINTS:
            flat = _principal_components(points)
        elif len(points) <= MOST_POINTS:
            flat = _small_tsne(points, seed)
        else:
            flat = _large_tsne(points.astype(np.float32), seed, threads)
    return _in_unit_square(flat)
