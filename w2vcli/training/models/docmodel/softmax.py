"""The document model's softmax for one language, on the compiled matrix products."""

import functools

import numpy as np

from w2vcli.corpus.counts.documents import Bags
from w2vcli.kernels.bags import sum_word_rows
from w2vcli.kernels.products import PANEL, Panels, empty_panels, softmax_panels
from w2vcli.runtime.arrays import Array, aligned_rows
from w2vcli.runtime.parallel import PerThread, spans

DOCUMENTS_AT_ONCE = 64


class CompiledSoftmax:
    def __init__(self, weights: Array, bias: Array, dimension: int) -> None:
        self.weights, self.bias, self.dimension = weights, bias, dimension
        self._block = 64 if len(weights) < 200_000 else PANEL
        self._panels = PerThread(functools.partial(empty_panels, self._block, weights))

    @classmethod
    def of(cls, vectors: Array, bias: Array) -> "CompiledSoftmax":
        return cls(aligned_rows(vectors), np.array(bias), vectors.shape[1])

    def observed(self, bags: Bags) -> Array:
        sums = np.zeros((len(bags.offsets) - 1, self.weights.shape[1]), np.float32)
        sum_word_rows(*bags, self.weights, sums)
        return sums[:, : self.dimension]

    def fill(self, panels: Panels, documents: Array, expectations: bool = True) -> tuple[Array, Array, Array]:
        """Leave the documents' exponentials in `panels`; return their sums, log Σ exp(b + E d), and θE."""
        count, used = len(documents), -(-len(documents) // PANEL)
        lanes = np.zeros((used * PANEL, self.dimension), np.float32)
        lanes[:count] = documents
        panels.inputs[:used, : self.dimension] = lanes.reshape(used, PANEL, self.dimension).transpose(0, 2, 1)
        softmax_panels(self.weights, self.bias, self.dimension, panels, used, expectations)
        sums, normalisers = (panels.normalisers[:used, row].flatten()[:count] for row in range(2))
        weighted = panels.expected[:used, : self.dimension].transpose(0, 2, 1).reshape(-1, self.dimension)[:count]
        return sums, normalisers, np.ascontiguousarray(weighted) / sums[:, None]

    def expected(self, documents: Array) -> tuple[Array, Array]:
        blocks = [
            self.fill(self._panels.get(), documents[start:stop]) for start, stop in spans(len(documents), self._block)
        ]
        return np.concatenate([block[1] for block in blocks]), np.concatenate([block[2] for block in blocks])
