"""Documents' vectors for fixed E and b: the optimum of a concave objective, found by L-BFGS."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from w2vcli.corpus.counts.documents import Bags
from w2vcli.runtime.arrays import Array, row_dots
from w2vcli.training.models.docmodel.lbfgs import maximise
from w2vcli.vectors.store import VectorStore

TOLERANCE = 0.01  # the error of a vector, as a share of its length
_MOST_STEPS = 60
_REACH = 1.0  # the spread of the changes to the words' scores that one step may make


class Softmax(Protocol):
    def observed(self, bags: Bags) -> Array:
        """XE: for each document, the weighted sum of its words' rows."""

    def expected(self, documents: Array) -> tuple[Array, Array]:
        """For each document d: log Σ exp(b + E d), and θE, the mean row under its softmax."""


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
        """`totals` has each document's n."""
        rotated = np.einsum("ij,jk->ik", gradients, self.basis)
        curvatures = totals[:, None] * self.variances + penalty
        return np.einsum("ik,jk->ij", rotated / curvatures, self.basis)

    def within_reach(self, steps: Array, reach: float = _REACH) -> Array:
        """Each step, shortened until its changes to the words' scores have a standard deviation of at most `reach`."""
        rotated = np.einsum("ij,jk->ik", steps, self.basis)
        spreads = np.sqrt(row_dots(rotated * self.variances, rotated))
        return steps / np.maximum(spreads / reach, 1)[:, None]


def best_vectors(texts: Sequence[tuple[Softmax, Bags]], curvature: Curvature, penalty: float, start: Array) -> Array:
    """The optimum for each document, given its weighted words in one or more languages."""
    observed = np.zeros(start.shape)
    for softmax, bags in texts:
        observed += softmax.observed(bags)
    lengths = [bags.totals() for _, bags in texts]
    totals = np.sum(lengths, axis=0)

    def objective(rows: Array, points: Array) -> tuple[Array, Array]:
        values = row_dots(observed[rows] - penalty / 2 * points, points)
        gradients = observed[rows] - penalty * points
        for (softmax, _), length in zip(texts, lengths):
            normalisers, means = softmax.expected(points)
            values -= length[rows] * normalisers
            gradients -= length[rows, None] * means
        return values, gradients

    def guess(rows: Array, gradients: Array) -> Array:
        return curvature.newton_steps(gradients, totals[rows], penalty)

    has_words = totals > 0
    start = np.where(has_words[:, None], start, 0)  # the optimum of an empty document is exactly zero
    best = maximise(objective, guess, start, curvature.within_reach, TOLERANCE, _MOST_STEPS)
    return best.astype(np.float32)
