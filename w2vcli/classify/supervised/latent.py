"""Vectors for documents from their features alone, in which texts with related words lie close together."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vcli.classify.supervised.listing import read_only
from w2vcli.kernels.features import Features
from w2vcli.kernels.labels import sum_rows
from w2vcli.runtime.arrays import Array, offsets_of, unit
from w2vcli.runtime.parallel import spans
from w2vcli.vectors.best import best_of

_DIMENSION = 256
_MOST_FEATURES = 1 << 16  # the most frequent ones, which bounds the memory
_WORD_DIMENSION = 128
_MOST_WORDS = 2048  # whose co-occurrences are counted in a square matrix
_CONTEXT_POWER = 0.75  # of a context's count, as in word2vec
_COLUMNS_AT_ONCE = 256
_POWER_STEPS = 2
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
    if not rows.any():
        return np.zeros((len(rows), 1), np.float32), np.zeros(1)
    precise = rows.astype(np.float64)
    eigenvalues, eigenvectors = np.linalg.eigh(precise.T @ precise)
    is_kept = eigenvalues > _LEAST_EIGENVALUE**2 * eigenvalues[-1]
    singular_values = np.sqrt(eigenvalues[is_kept])
    return rows @ (eigenvectors[:, is_kept] / singular_values).astype(np.float32), singular_values


def _leading_axes(times_gram: Callable[[Array], Array], shape: tuple[int, int], seed: int) -> tuple[Array, Array]:
    """The same for a matrix M, by subspace iteration. `times_gram` multiplies by M Mᵀ."""
    axes = np.random.default_rng([seed, _START_STREAM]).standard_normal(shape, np.float32)
    for _ in range(_POWER_STEPS):
        axes, squared_values = _principal_axes(times_gram(axes))
    return axes, np.sqrt(squared_values).astype(np.float32)


class _Cells(NamedTuple):
    """Of a matrix with a row for each document, and a column for each of some features."""

    documents: Array
    columns: Array
    weights: Array
    width: int


def _frequent_cells(features: Features, feature_count: int, most: int) -> _Cells:
    """Of the `most` frequent features below `feature_count` that two or more documents have."""
    frequencies = np.bincount(features.rows, minlength=feature_count)
    frequent = best_of(frequencies[:feature_count], most)
    frequent = frequent[frequencies[frequent] > 1]
    column_of = np.full(len(frequencies), -1, np.int32)
    column_of[frequent] = np.arange(len(frequent))
    is_kept = column_of[features.rows] >= 0
    documents = np.repeat(np.arange(len(features.totals)), np.diff(features.ends))
    return _Cells(documents[is_kept], column_of[features.rows[is_kept]], features.weights[is_kept], len(frequent))


def centred_directions(vectors: Array) -> Array:
    vectors = unit(vectors)
    return unit(vectors - vectors.mean(axis=0))


def latent_vectors(features: Features, feature_count: int, seed: int) -> Array:
    """A centred unit vector for each document, by latent semantic analysis of its features below `feature_count`."""
    count = len(features.totals)
    documents, columns, weights, width = _frequent_cells(features, feature_count, _MOST_FEATURES)
    matrix = sparse_rows(documents, columns, weights, count)
    transposed = sparse_rows(columns, documents, weights, width)
    axes, values = _leading_axes(lambda axes: times(matrix, times(transposed, axes)), (count, _DIMENSION), seed)
    return centred_directions(axes * values)


def _cooccurrences(cells: _Cells, document_count: int) -> Array:
    """How many documents have each two of the features."""
    transposed = sparse_rows(cells.columns, cells.documents, np.ones(len(cells.columns)), cells.width)
    counts = np.empty((cells.width, cells.width), np.float32)
    for first, last in spans(cells.width, _COLUMNS_AT_ONCE):
        is_inside = (first <= cells.columns) & (cells.columns < last)
        block = np.zeros((document_count, last - first), np.float32)
        block[cells.documents[is_inside], cells.columns[is_inside] - first] = 1
        counts[:, first:last] = times(transposed, block)
    return counts


def mean_word_vectors(features: Features, word_count: int, seed: int) -> Array:
    """A centred unit vector for each document, from word vectors that factorise the words' positive PMI."""
    count = len(features.totals)
    cells = _frequent_cells(features, word_count, _MOST_WORDS)
    counts = _cooccurrences(cells, count)
    totals = counts.sum(axis=1)
    contexts = totals**_CONTEXT_POWER
    pmi = np.log(np.maximum(counts * contexts.sum() / np.outer(totals, contexts), 1))
    axes, values = _leading_axes(lambda axes: pmi @ (pmi.T @ axes), (cells.width, _WORD_DIMENSION), seed)
    matrix = sparse_rows(cells.documents, cells.columns, cells.weights, count)
    return centred_directions(times(matrix, unit(axes * np.sqrt(values))))
