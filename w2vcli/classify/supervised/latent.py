"""Latent semantic analysis of documents' tf-idf features, in which texts with related words lie close together."""

import numpy as np

from w2vcli.classify.supervised.listing import read_only
from w2vcli.kernels.features import Features
from w2vcli.kernels.labels import sum_rows
from w2vcli.runtime.arrays import Array, offsets_of, unit
from w2vcli.vectors.best import best_of

_DIMENSION = 256
_MOST_FEATURES = 1 << 16  # the most frequent ones, which bounds the memory
_POWER_STEPS = 2
_SINGULAR_POWER = 0.3  # below 1, so that the few strongest directions do not drown the others
_LEAST_EIGENVALUE = 1e-6  # of the largest; what lies below is rounding
_START_STREAM = 8


def sparse_rows(rows: Array, columns: Array, weights: Array, row_count: int) -> Features:
    """A sparse matrix from its cells, in the form that `times` takes."""
    order = np.argsort(rows, kind="stable")
    lengths = np.bincount(rows, minlength=row_count)
    return Features(columns[order].astype(np.int32), weights[order].astype(np.float32), offsets_of(lengths), lengths)


def times(sparse: Features, dense: Array) -> Array:
    product = np.zeros((len(sparse.totals), dense.shape[1]), np.float32)
    sum_rows(sparse, read_only(np.ascontiguousarray(dense, np.float32)), product)
    return product


def _principal_axes(rows: Array) -> tuple[Array, Array]:
    """The left singular vectors of a tall matrix, and its singular values."""
    precise = rows.astype(np.float64)
    eigenvalues, eigenvectors = np.linalg.eigh(precise.T @ precise)
    is_kept = eigenvalues > _LEAST_EIGENVALUE**2 * eigenvalues[-1]
    singular_values = np.sqrt(eigenvalues[is_kept])
    return rows @ (eigenvectors[:, is_kept] / singular_values).astype(np.float32), singular_values


def latent_vectors(features: Features, feature_count: int, seed: int) -> Array:
    """A centred unit vector for each document, from its features below `feature_count`, by subspace iteration."""
    count = len(features.totals)
    frequencies = np.bincount(features.rows, minlength=feature_count)
    frequent = best_of(frequencies[:feature_count], _MOST_FEATURES)
    frequent = frequent[frequencies[frequent] > 1]
    if not len(frequent):
        return np.zeros((count, 1), np.float32)
    column_of = np.full(len(frequencies), -1)
    column_of[frequent] = np.arange(len(frequent))
    is_kept = column_of[features.rows] >= 0
    documents = np.repeat(np.arange(count), np.diff(features.ends))[is_kept]
    columns = column_of[features.rows[is_kept]]
    matrix = sparse_rows(documents, columns, features.weights[is_kept], count)
    transposed = sparse_rows(columns, documents, features.weights[is_kept], len(frequent))

    axes = np.random.default_rng([seed, _START_STREAM]).standard_normal((count, _DIMENSION), np.float32)
    for _ in range(1 + _POWER_STEPS):
        axes, squared_values = _principal_axes(times(matrix, times(transposed, axes)))
    vectors = unit(axes * (squared_values ** (_SINGULAR_POWER / 2)).astype(np.float32))
    return unit(vectors - vectors.mean(axis=0))
