"""Rows whose sums point where the teacher's vectors do.

Let s = xE be a text's sum of rows, where x counts its tokens, and let t be the teacher's unit vector. The loss is

    sum over texts of weight * |s/|s| - t|^2  +  sum over rows of ridge * |E_i - start_i|^2

Only a sum's direction counts, so the rows are free to learn how much each token weighs. A round holds each |s| fixed,
which makes the loss quadratic (Gauss-Newton), and takes a few steps of conjugate gradients on that.

Most rows are in few texts, and those of other languages in none. So between rounds, what the rows have learnt in
common, as a linear map of their first values, becomes part of every row's start.
"""

import time
from typing import NamedTuple

import numpy as np
from scipy import sparse

from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, row_norms
from w2vcli.runtime.parallel import Pool, spans

_RIDGE = 0.5  # chosen by the agreement with the teacher on other domains than the fitted one
_MAP_RIDGE = 10.0  # in rows; it keeps the map small if few rows are in any text
_HALF_TRUST_TEXTS = 5  # a row in so many texts counts half for the map
_ROUNDS = 5
_STEPS = 4  # of conjugate gradients in a round
_TEXTS_AT_ONCE = 16_384
_SHORTEST_SUM = 0.3  # where a usual token's row has length 1; below it a text of light tokens would weigh too much


class Examples(NamedTuple):
    bags: sparse.csr_array  # float32 (texts, rows)
    targets: Array  # float32 (texts, dimension), of length 1
    weights: Array  # float32 (texts,)


class _Linearised(NamedTuple):
    """Some texts' part of a round's least squares."""

    scaled_bags: sparse.csr_array  # x/|s|, times the root of the weight
    descent: Array  # half the loss's gradient, negated


def _linearised(examples: Examples, rows: Array) -> _Linearised:
    sums = examples.bags @ rows
    lengths = np.maximum(np.linalg.norm(sums, axis=1), 1e-6)
    directions = sums / lengths[:, None]
    cosines = np.einsum("ij,ij->i", directions, examples.targets)
    scales = np.sqrt(examples.weights) / np.maximum(lengths, _SHORTEST_SUM)
    errors = (examples.targets - cosines[:, None] * directions) * (lengths * scales)[:, None]
    scaled_bags = sparse.diags_array(scales) @ examples.bags
    return _Linearised(scaled_bags, scaled_bags.T @ errors)


def _improve(rows: Array, start: Array, parts: list[Examples], pool: Pool) -> None:
    """One round."""
    residual = _RIDGE * (start - rows)
    diagonal = np.full(len(rows), _RIDGE, np.float32)
    matrices = []
    for part in pool.stream(lambda examples: _linearised(examples, rows), parts):
        residual += part.descent
        diagonal += part.scaled_bags.power(2).sum(axis=0)
        matrices.append(part.scaled_bags)

    def curvature_along(direction: Array) -> Array:
        total = _RIDGE * direction
        for product in pool.stream(lambda matrix: matrix.T @ (matrix @ direction), matrices):
            total += product
        return total

    direction = residual / diagonal[:, None]
    size = np.vdot(residual, direction)
    for _ in range(_STEPS):
        if size <= 0:
            return
        curved = curvature_along(direction)
        step = size / np.vdot(direction, curved)
        rows += step * direction
        residual -= step * curved
        preconditioned = residual / diagonal[:, None]
        former_size = size
        size = np.vdot(residual, preconditioned)
        direction = preconditioned + size / former_size * direction


def _features(rows: Array) -> Array:
    """With its length, a map can move a row by a shift that is in proportion to its weight."""
    return np.column_stack([rows, row_norms(rows)])


def _common_change(first_rows: Array, rows: Array, text_counts: Array) -> Array:
    """The linear map from the `_features` of the first rows to their changes."""
    features = _features(first_rows)
    trust = (text_counts / (text_counts + _HALF_TRUST_TEXTS)).astype(np.float32)
    weighted = features * trust[:, None]
    gram = weighted.T @ features + _MAP_RIDGE * np.eye(features.shape[1])
    return np.linalg.solve(gram, weighted.T @ (rows - first_rows)).astype(np.float32)


def fitted_rows(examples: Examples, first_rows: Array, pool: Pool, deadline: float) -> Array:
    """No round but the first runs past the `deadline`."""
    text_counts = np.bincount(examples.bags.indices, minlength=len(first_rows))
    used = np.flatnonzero(text_counts)
    bags = examples.bags[:, used]
    parts = [
        Examples(bags[first:stop], examples.targets[first:stop], examples.weights[first:stop])
        for first, stop in spans(len(examples.targets), _TEXTS_AT_ONCE)
    ]
    first_used = first_rows[used]
    start = first_used
    rows = first_used.copy()
    with report.progress("fitting", _ROUNDS, " rounds") as advance:
        for _ in range(_ROUNDS):
            began = time.monotonic()
            _improve(rows, start, parts, pool)
            change = _common_change(first_used, rows, text_counts[used])
            start = first_used + _features(first_used) @ change
            advance(1)
            ended = time.monotonic()
            if ended + (ended - began) > deadline:
                break
    table = first_rows + _features(first_rows) @ change
    table[used] = rows
    return table
