"""The documents' half of training the document model, which on a cluster each worker does for its own."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.counts.documents import BagFile, Bags
from w2vcli.kernels.bags import add_observed
from w2vcli.kernels.products import PANEL, Panels, add_outer_products, empty_panels
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, padded, row_dots
from w2vcli.runtime.parallel import Pool, spans
from w2vcli.training.models.docmodel.objective import Curvature, best_vectors
from w2vcli.training.models.docmodel.softmax import CompiledSoftmax

Gradient = Callable[[int, int], tuple[Array, Array]]  # of E and b, for the words start..stop
# Of a Newton step: the share that is taken, and the most that it may spread the words' scores.
_DAMPING, _REACH = 0.7, 0.5


class Visit(NamedTuple):
    objective: float  # the documents' share of it
    amount: float  # of words in them
    gradients: list[Gradient]  # for each language, at the vectors as they were


class DocumentShare:
    """`texts` has each language's counts and idf."""

    def __init__(
        self, texts: list[tuple[BagFile, Array | None]], softmaxes: list[CompiledSoftmax], vectors: Array, batch: int,
        penalty: float, pool: Pool,
    ) -> None:  # fmt: skip
        self._texts = texts
        self._softmaxes = softmaxes
        self._vectors = vectors
        self._penalty = penalty
        self._pool = pool
        self._panels = [empty_panels(batch, softmax.weights) for softmax in softmaxes]

    def _bags(self, documents: Array) -> list[Bags]:
        return [file.take(documents).weighted(idf) for file, idf in self._texts]

    def _gradient(self, bags: Bags, exponentials: Array, vectors: Array, scales: Array) -> Gradient:
        scaled = vectors * scales[:, None]

        def gradient(start: int, stop: int) -> tuple[Array, Array]:
            of_weights = np.zeros((stop - start, vectors.shape[1]), np.float32)
            of_bias = np.zeros(stop - start, np.float32)
            add_outer_products(of_weights, of_bias, start, exponentials, scaled, scales)
            add_observed(*bags, vectors, start, of_weights, of_bias)
            return of_weights, of_bias

        return gradient

    def visit(self, documents: Array, curvature: Curvature) -> Visit:
        """Move each of these documents one step towards its optimum."""
        texts, dimension, used = self._bags(documents), self._vectors.shape[1], -(-len(documents) // PANEL)
        lengths = np.array([bags.totals() for bags in texts])
        vectors = np.zeros((used * PANEL, padded(dimension)), np.float32)
        vectors[: len(documents), :dimension] = self._vectors[documents]
        scales = np.zeros((len(texts), used * PANEL), np.float32)

        def move(span: tuple[int, int]) -> Array:
            start, stop = span
            points = vectors[start:stop, :dimension].astype(np.float64)
            values, slopes = -self._penalty / 2 * row_dots(points, points), -self._penalty * points
            for softmax, panels, bags, length, scale in zip(self._softmaxes, self._panels, texts, lengths, scales):
                observed = softmax.observed(bags._replace(offsets=bags.offsets[start : stop + 1]))
                sums, normalisers, means = softmax.fill(Panels(*(part[start // PANEL :] for part in panels)), points)
                values += row_dots(points, observed) - length[start:stop] * normalisers
                slopes += observed - length[start:stop, None] * means
                scale[start:stop] = -length[start:stop] / sums
            steps = curvature.newton_steps(slopes, lengths[:, start:stop].sum(axis=0), self._penalty)
            self._vectors[documents[start:stop]] = points + curvature.within_reach(_DAMPING * steps, _REACH)
            return values

        block = PANEL * min(4, max(-(-used // self._pool.threads), 1))
        objective = np.concatenate([[0], *self._pool.map(move, spans(len(documents), block))]).sum()
        gradients = []
        for softmax, panels, bags, scale in zip(self._softmaxes, self._panels, texts, scales):
            objective += np.einsum("i,i", bags.amounts, softmax.bias[bags.words], dtype=np.float64)
            gradients.append(self._gradient(bags, panels.exponentials[:used], vectors, scale))
        return Visit(float(objective), float(lengths.sum()), gradients)

    def settle(self, curvature: Curvature) -> None:
        """Give each document the vector that inference would."""

        def settle(span: tuple[int, int]) -> int:
            texts, vectors = list(zip(self._softmaxes, self._bags(np.arange(*span)))), self._vectors[slice(*span)]
            vectors[:] = best_vectors(texts, curvature, self._penalty, vectors)
            return len(vectors)

        with report.progress("settling", len(self._vectors), " documents") as advance:
            for count in self._pool.stream(settle, spans(len(self._vectors), 256)):
                advance(count)
