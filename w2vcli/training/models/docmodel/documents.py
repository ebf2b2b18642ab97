"""The documents' half of training the document model, which on a cluster each worker does for its own."""

import functools
import math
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

_DAMPING = 0.7  # the share of a Newton step that is taken
_REACH = 0.5  # the most that a step may spread the words' scores
_PANELS_AT_ONCE = 4  # that a thread takes, at the most
_SETTLED_AT_ONCE = 256  # documents


class Visit(NamedTuple):
    objective: float  # the documents' share of it
    amount: float  # of words in them
    gradients: list[Gradient]  # for each language, at the vectors as they were


class _DocumentBatch(NamedTuple):
    """The documents of one step. Its `vectors` and `scales` are padded with zeros to whole panels."""

    documents: Array  # their numbers
    vectors: Array  # as they were before the step
    bags: list[Bags]  # for each language
    lengths: Array  # (languages, documents): the sums of the weighted counts
    scales: Array  # (languages, documents): what turns a panel's exponentials into -n θ


def _gradient(bags: Bags, exponentials: Array, vectors: Array, scales: Array) -> Gradient:
    """Rᵀ D and R's column sums, with R = X - diag(n) Θ. They are worked out for a few words at a time."""
    scaled = vectors * scales[:, None]

    def gradient(start: int, stop: int) -> tuple[Array, Array]:
        of_weights = np.zeros((stop - start, vectors.shape[1]), np.float32)
        of_bias = np.zeros(stop - start, np.float32)
        add_outer_products(of_weights, of_bias, start, exponentials, scaled, scales)
        add_observed(*bags, vectors, start, of_weights, of_bias)
        return of_weights, of_bias

    return gradient


class DocumentShare:
    """`texts` has each language's counts and idf, and `batch` is the most documents that one visit takes."""

    def __init__(
        self,
        texts: list[tuple[BagFile, Array | None]],
        softmaxes: list[CompiledSoftmax],
        vectors: Array,
        batch: int,
        penalty: float,
        pool: Pool,
    ) -> None:
        self._texts = texts
        self._softmaxes = softmaxes
        self._vectors = vectors
        self._dimension = vectors.shape[1]
        self._penalty = penalty
        self._pool = pool
        self._panels = [empty_panels(batch, softmax.weights) for softmax in softmaxes]

    def _bags(self, documents: Array) -> list[Bags]:
        return [file.take(documents).weighted(idf) for file, idf in self._texts]

    def _batch(self, documents: Array, panel_count: int) -> _DocumentBatch:
        bags = self._bags(documents)
        vectors = np.zeros((panel_count * PANEL, padded(self._dimension)), np.float32)
        vectors[: len(documents), : self._dimension] = self._vectors[documents]
        lengths = np.array([language_bags.totals() for language_bags in bags])
        scales = np.zeros((len(bags), len(vectors)), np.float32)
        return _DocumentBatch(documents, vectors, bags, lengths, scales)

    def _move(self, batch: _DocumentBatch, curvature: Curvature, span: tuple[int, int]) -> Array:
        """A damped Newton step for some of the batch. Returns their objectives before it, without the term Xb."""
        start, stop = span
        points = batch.vectors[start:stop, : self._dimension].astype(np.float64)
        values = -self._penalty / 2 * row_dots(points, points)
        slopes = -self._penalty * points
        for language, softmax in enumerate(self._softmaxes):
            bags = batch.bags[language]
            lengths = batch.lengths[language, start:stop]
            panels = Panels(*(part[start // PANEL :] for part in self._panels[language]))
            observed = softmax.observed(bags._replace(offsets=bags.offsets[start : stop + 1]))
            expected = softmax.fill(panels, points)
            values += row_dots(points, observed) - lengths * expected.normalisers
            slopes += observed - lengths[:, None] * expected.means
            batch.scales[language, start:stop] = -lengths / expected.sums
        totals = batch.lengths[:, start:stop].sum(axis=0)
        steps = _DAMPING * curvature.newton_steps(slopes, totals, self._penalty)
        self._vectors[batch.documents[start:stop]] = points + curvature.within_reach(steps, _REACH)
        return values

    def visit(self, documents: Array, curvature: Curvature) -> Visit:
        """Move each of these documents one step towards its optimum."""
        panel_count = math.ceil(len(documents) / PANEL)
        batch = self._batch(documents, panel_count)
        panels_per_thread = max(math.ceil(panel_count / self._pool.threads), 1)
        block = PANEL * min(panels_per_thread, _PANELS_AT_ONCE)
        values = self._pool.map(functools.partial(self._move, batch, curvature), spans(len(documents), block))
        objective = np.concatenate([[0], *values]).sum()  # a worker may have none of a batch's documents
        gradients = []
        for softmax, panels, bags, scales in zip(self._softmaxes, self._panels, batch.bags, batch.scales):
            objective += np.einsum("i,i", bags.amounts, softmax.bias[bags.words], dtype=np.float64)
            gradients.append(_gradient(bags, panels.exponentials[:panel_count], batch.vectors, scales))
        return Visit(float(objective), float(batch.lengths.sum()), gradients)

    def settle(self, curvature: Curvature) -> None:
        """Give each document the vector that inference would."""

        def settle_span(span: tuple[int, int]) -> int:
            start, stop = span
            texts = list(zip(self._softmaxes, self._bags(np.arange(start, stop))))
            self._vectors[start:stop] = best_vectors(texts, curvature, self._penalty, self._vectors[start:stop])
            return stop - start

        with report.progress("settling", len(self._vectors), " documents") as advance:
            for count in self._pool.stream(settle_span, spans(len(self._vectors), _SETTLED_AT_ONCE)):
                advance(count)
