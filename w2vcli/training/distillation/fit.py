"""Rows whose sums point where the teacher's vectors do.

Let s = xE be a text's sum of rows, where x counts its tokens, and let t be the teacher's unit vector. The loss is

    sum over texts of |s/|s| - t|^2  +  sum over rows of ridge * |E_i - start_i|^2

Only a sum's direction counts, so the rows are free to learn how much each token weighs. A round holds each |s| fixed,
which makes the loss quadratic (Gauss-Newton), and takes a few steps of conjugate gradients on that.
"""

import time
from typing import NamedTuple

import numpy as np
from scipy import sparse

from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.parallel import Pool, spans

RIDGE = 0.1
_ROUNDS = 4
_STEPS = 4  # of conjugate gradients in a round
_TEXTS_AT_ONCE = 16_384
_SHORTEST_SUM = 0.3  # where a usual token's row has length 1; below it a text of light tokens would weigh too much


class Examples(NamedTuple):
    bags: sparse.csr_array  # float32 (texts, rows)
    targets: Array  # float32 (texts, dimension), of length 1


class _Linearised(NamedTuple):
    """Some texts' part of a round's least squares."""

    scaled_bags: sparse.csr_array  # x/|s|
    descent: Array  # half the loss's gradient, negated


def _linearised(examples: Examples, rows: Array) -> _Linearised:
    sums = examples.bags @ rows
    lengths = np.maximum(np.linalg.norm(sums, axis=1), 1e-6)
    directions = sums / lengths[:, None]
    cosines = np.einsum("ij,ij->i", directions, examples.targets)
    scales = 1 / np.maximum(lengths, _SHORTEST_SUM)
    errors = (examples.targets - cosines[:, None] * directions) * (lengths * scales)[:, None]
    scaled_bags = sparse.diags_array(scales) @ examples.bags
    return _Linearised(scaled_bags, scaled_bags.T @ errors)


def _improve(rows: Array, start: Array, parts: list[Examples], pool: Pool) -> None:
    """One round."""
    residual = RIDGE * (start - rows)
    diagonal = np.full(len(rows), RIDGE, np.float32)
    matrices = []
    for part in pool.stream(lambda examples: _linearised(examples, rows), parts):
        residual += part.descent
        diagonal += part.scaled_bags.power(2).sum(axis=0)
        matrices.append(part.scaled_bags)

    def curvature_along(direction: Array) -> Array:
        total = RIDGE * direction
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


def fitted_rows(examples: Examples, start: Array, pool: Pool, deadline: float) -> Array:
    """A row that no example has stays at its `start`. No round but the first runs past the `deadline`."""
    used = np.unique(examples.bags.indices)
    bags = examples.bags[:, used]
    parts = [
        Examples(bags[first:stop], examples.targets[first:stop])
        for first, stop in spans(len(examples.targets), _TEXTS_AT_ONCE)
    ]
    used_start = start[used]
    rows = used_start.copy()
    with report.progress("fitting", _ROUNDS, " rounds") as advance:
        for _ in range(_ROUNDS):
            began = time.monotonic()
            _improve(rows, used_start, parts, pool)
            advance(1)
            ended = time.monotonic()
            if ended + (ended - began) > deadline:
                break
    table = start.copy()
    table[used] = rows
    return table
