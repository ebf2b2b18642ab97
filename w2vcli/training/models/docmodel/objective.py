"""Documents' vectors for fixed E and b: the optimum of a concave objective, found by L-BFGS."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from w2vcli.corpus.counts.documents import Bags
from w2vcli.runtime.arrays import Array, row_dots
from w2vcli.training.models.docmodel.lbfgs import maximise
from w2vcli.vectors.store import VectorStore

TOLERANCE, _MOST_STEPS = 0.01, 60
_REACH = 1.0  # the spread of the changes to the words' scores that one step may make


class Softmax(Protocol):
    def observed(self, bags: Bags) -> Array:
        """XE"""

    def expected(self, documents: Array) -> tuple[Array, Array]:
        """log Σ exp(b + E d), and θE."""


class PlainSoftmax(NamedTuple):
    """In NumPy, for a search: one short text is done before the kernels would have loaded."""

    weights: Array
    bias: Array

    def observed(self, bags: Bags) -> Array:
        return bags.sums(VectorStore(self.weights))

    def expected(self, documents: Array) -> tuple[Array, Array]:
        scores = documents.astype(np.float32) @ self.weights.T + self.bias
        peaks = scores.max(axis=1)
        exponentials = np.exp(scores - peaks[:, None])
        sums = exponentials.sum(axis=1, dtype=np.float64)
        return peaks + np.log(sums), exponentials @ self.weights / sums[:, None]


class Curvature(NamedTuple):
    """The covariance of E's rows under the unigram distribution, by its eigenvectors.

    A document's Hessian is -(n Cov_θ(E) + λ), so this one matrix is a fair guess for them all.
    """

    basis: Array  # (d, d)
    variances: Array  # (d,)

    def newton_steps(self, gradients: Array, totals: Array, penalty: float) -> Array:
        rotated = np.einsum("ij,jk->ik", gradients, self.basis) / (totals[:, None] * self.variances + penalty)
        return np.einsum("ik,jk->ij", rotated, self.basis)

    def within_reach(self, steps: Array, reach: float = _REACH) -> Array:
        rotated = np.einsum("ij,jk->ik", steps, self.basis)
        return steps / np.maximum(np.sqrt(row_dots(rotated * self.variances, rotated)) / reach, 1)[:, None]


def best_vectors(texts: Sequence[tuple[Softmax, Bags]], curvature: Curvature, penalty: float, start: Array) -> Array:
    """The optimum for each document, given its weighted words in one or more languages."""
    observed = sum((softmax.observed(bags) for softmax, bags in texts), np.zeros(start.shape))
    lengths = [bags.totals() for _, bags in texts]
    totals = np.sum(lengths, axis=0)

    def objective(rows: Array, points: Array) -> tuple[Array, Array]:
        values, gradients = row_dots(observed[rows] - penalty / 2 * points, points), observed[rows] - penalty * points
        for (softmax, _), length in zip(texts, lengths):
            normalisers, means = softmax.expected(points)
            values, gradients = values - length[rows] * normalisers, gradients - length[rows, None] * means
        return values, gradients

    def guess(rows: Array, gradients: Array) -> Array:
        return curvature.newton_steps(gradients, totals[rows], penalty)

    start = start * (totals > 0)[:, None]
    return maximise(objective, guess, start, curvature.within_reach, TOLERANCE, _MOST_STEPS).astype(np.float32)
