"""The document model: the exact softmax over each document's words (the subspace multinomial model).

With X the weighted `bow` matrix, n its row sums and θ_i = softmax(b + E d_i), the objective is
Σ x_ik log θ_ik - λ/2 (|E|² + |D|²). With R = X - diag(n) Θ, its gradients are RᵀD - λE, RE - λD and R's column sums.
Each language has its own E (V, d) and b (V,), and the translations of a document share one row of D (N, d).

This file finds documents' vectors for fixed E and b; `docmodel_trainer.py` finds E and b.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from w2vcli.arrays import Array
from w2vcli.counts.documents import Bags
from w2vcli.models.base import Inferrer, Job, Trainer
from w2vcli.models.concave import dots, maximise
from w2vcli.settings import Settings
from w2vcli.vectors.embedding import Embedding, tagged

TOLERANCE, _MOST_STEPS = 0.01, 60
_REACH = 1.0  # the spread of the changes to the words' scores that one step may make


def needs(settings: Settings) -> str:
    return "bow"


def defaults(given: dict[str, Any]) -> dict[str, Any]:
    own = {"dim": 100, "epochs": None, "lr": None, "weighting": "tfidf", "l2": None}
    return own | {"no_index": False, "seed": 1, "deterministic": False}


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
        return bags.sums(self.weights)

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
        return steps / np.maximum(np.sqrt(dots(rotated * self.variances, rotated)) / reach, 1)[:, None]


def best_vectors(texts: Sequence[tuple[Softmax, Bags]], curvature: Curvature, penalty: float, start: Array) -> Array:
    """The optimum for each document, given its weighted words in one or more languages."""
    observed = sum((softmax.observed(bags) for softmax, bags in texts), np.zeros(start.shape))
    lengths = [bags.totals() for _, bags in texts]
    totals = np.sum(lengths, axis=0)

    def objective(rows: Array, points: Array) -> tuple[Array, Array]:
        values, gradients = dots(observed[rows] - penalty / 2 * points, points), observed[rows] - penalty * points
        for (softmax, _), length in zip(texts, lengths):
            normalisers, means = softmax.expected(points)
            values, gradients = values - length[rows] * normalisers, gradients - length[rows, None] * means
        return values, gradients

    def guess(rows: Array, gradients: Array) -> Array:
        return curvature.newton_steps(gradients, totals[rows], penalty)

    start = start * (totals > 0)[:, None]
    return maximise(objective, guess, start, curvature.within_reach, TOLERANCE, _MOST_STEPS).astype(np.float32)


def trainer(job: Job) -> Trainer:
    from w2vcli.models.docmodel_trainer import DocumentTrainer

    return DocumentTrainer(job)


def inferrer(embedding: Embedding, language: str, light: bool) -> Inferrer:
    settings, words, dimension = Settings.of(embedding.settings), embedding.words[language], embedding.dimension
    bias = embedding.weight(tagged("bias", language), len(words))
    idf = embedding.weight(tagged("idf", language), len(words)) if settings.weighting == "tfidf" else None
    variances = np.abs(embedding.weight("variances", dimension)).astype(np.float64)
    curvature = Curvature(embedding.weight("basis", dimension, dimension).astype(np.float64), variances)
    softmax: Softmax = PlainSoftmax(words.vectors, bias)
    if not light:
        from w2vcli.models.docmodel_softmax import CompiledSoftmax

        softmax = CompiledSoftmax.of(words.vectors, bias)

    def infer(tokens: Array) -> Array:
        bags = Bags.of_tokens(tokens).weighted(idf)
        return best_vectors([(softmax, bags)], curvature, settings.l2, np.zeros((len(bags.offsets) - 1, dimension)))

    return infer
