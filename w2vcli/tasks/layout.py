"""Vectors as points in a plane, for pages and plots."""

import warnings

import numpy as np

from w2vcli.arrays import Array, all_finite, unit
from w2vcli.errors import import_extra
from w2vcli.parallel import library_threads
from w2vcli.vectors.best import not_finite

MOST_POINTS = 2000
_FEW = 40  # t-SNE needs neighbourhoods; a handful of points is shown by its principal components


def sampled(count: int, seed: int) -> Array:
    """The rows to draw."""
    return np.sort(np.random.default_rng(seed).permutation(count)[:MOST_POINTS])


def flatten(vectors: Array, seed: int) -> Array:
    """(rows, 2), within 0..1."""
    if not all_finite(vectors):
        raise not_finite()
    points = unit(vectors).astype(np.float64)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if len(points) > _FEW and points.shape[1] > 2 and np.ptp(points, axis=0).any():
            tsne = import_extra("sklearn.manifold", "analysis").TSNE
            with library_threads(1):
                points = tsne(perplexity=min(30, len(points) / 8), random_state=seed % 2**32).fit_transform(points)
        else:
            components = import_extra("sklearn.decomposition", "analysis").PCA(min(2, *points.shape), svd_solver="full")
            points = np.pad(components.fit_transform(points), ((0, 0), (0, 2)))[:, :2]
    points -= (points.max(axis=0) + points.min(axis=0)) / 2
    return points / (np.ptp(points, axis=0).max() or 1) + 0.5
