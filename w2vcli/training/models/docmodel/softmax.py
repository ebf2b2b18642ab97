"""The document model's softmax for one language, on the compiled matrix products."""

import functools
import math
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.counts.documents import Bags
from w2vcli.kernels.bags import sum_word_rows
from w2vcli.kernels.products import PANEL, Panels, empty_panels, softmax_panels
from w2vcli.runtime.arrays import Array, aligned_rows
from w2vcli.runtime.parallel import PerThread, spans

DOCUMENTS_AT_ONCE = 64  # for each of which a thread holds a score of every word
_MANY_WORDS = 200_000  # from which a thread takes only one panel of documents, to save memory


class Expectations(NamedTuple):
    """Each has a row for each document."""

    sums: Array  # of the exponentials, as they are left in the panels
    normalisers: Array  # log Σ exp(b + E d)
    means: Array  # θE


class CompiledSoftmax:
    """`weights` is E, with its rows padded beyond `dimension`, and `bias` is b."""

    def __init__(self, weights: Array, bias: Array, dimension: int) -> None:
        self.weights = weights
        self.bias = bias
        self.dimension = dimension
        self._block = DOCUMENTS_AT_ONCE if len(weights) < _MANY_WORDS else PANEL
        self._panels = PerThread(functools.partial(empty_panels, self._block, weights))

    @classmethod
    def of(cls, vectors: Array, bias: Array) -> "CompiledSoftmax":
        return cls(aligned_rows(vectors), np.array(bias), vectors.shape[1])

    def observed(self, bags: Bags) -> Array:
        sums = np.zeros((len(bags.offsets) - 1, self.weights.shape[1]), np.float32)
        sum_word_rows(*bags, self.weights, sums)
        return sums[:, : self.dimension]

    def fill(self, panels: Panels, documents: Array) -> Expectations:
        """Score every word for these documents, and leave the exponentials in `panels` for the gradient."""
        count = len(documents)
        used = math.ceil(count / PANEL)
        dimension = self.dimension
        # A panel holds its documents side by side, one in each lane.
        whole_panels = np.zeros((used * PANEL, dimension), np.float32)
        whole_panels[:count] = documents
        panels.inputs[:used, :dimension] = whole_panels.reshape(used, PANEL, dimension).transpose(0, 2, 1)
        softmax_panels(self.weights, self.bias, dimension, panels, used, True)
        sums = panels.normalisers[:used, 0].flatten()[:count]
        normalisers = panels.normalisers[:used, 1].flatten()[:count]
        weighted = panels.expected[:used, :dimension].transpose(0, 2, 1).reshape(-1, dimension)[:count]
        return Expectations(sums, normalisers, np.ascontiguousarray(weighted) / sums[:, None])

    def expected(self, documents: Array) -> tuple[Array, Array]:
        panels = self._panels.get()
        blocks = [self.fill(panels, documents[start:stop]) for start, stop in spans(len(documents), self._block)]
        normalisers = np.concatenate([block.normalisers for block in blocks])
        means = np.concatenate([block.means for block in blocks])
        return normalisers, means
