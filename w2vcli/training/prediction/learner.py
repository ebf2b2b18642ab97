"""One thread's share of a prediction model: it subsamples a chunk of tokens, and hands it to an SGD kernel."""

import abc
import dataclasses
from typing import NamedTuple

import numpy as np

from w2vcli.kernels.copies import merge_copies
from w2vcli.kernels.sampling import empty_sample, keep_thresholds, subsample
from w2vcli.runtime.arrays import Array
from w2vcli.training.prediction.hot_rows import HotRows
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.weights import Weights
from w2vcli.training.trainer import LossSum


class Chunk(NamedTuple):
    """A stretch of the corpus. The last two have an entry for each document that it reaches."""

    tokens: Array
    documents: Array = np.zeros(0, np.int64)  # the addresses of their vectors, if those are inputs
    labels: Array | None = None  # their targets, if those are not the words
    repeated: bool = False  # they are one document again and again, so each must get draws of its own


class Learner(abc.ABC):
    """With `inferring`, only the documents' vectors change. `hot` has the rows to keep copies of, by matrix."""

    def __init__(self, network: Network, weights: Weights, inferring: bool, hot: dict[str, HotRows] | None) -> None:
        self._network = dataclasses.replace(network, inputs=network.inputs.for_inference()) if inferring else network
        self._weights, self._inferring, self._sample = weights, inferring, empty_sample(0)
        self._learnt = 0
        self._hot = [(hot or {}).get(name, HotRows()) for name in ("input", "output")]
        self._copied = [hot.copy(weights[name]) for hot, name in zip(self._hot, ("input", "output"))]
        self._copies = [copies for copies, _ in self._copied]

    @abc.abstractmethod
    def _learn(self, chunk: Chunk, size: int, targets: Array, seed: np.uint64, rate: float, slope: float) -> LossSum:
        """Learn the first `size` words of the sample. At a position, the learning rate is rate + slope * position."""

    def learn(self, chunk: Chunk, seed: np.uint64, rate: float, final_rate: float, subsampled: bool = True) -> LossSum:
        """The learning rate falls linearly over the chunk, from `rate` to `final_rate`."""
        tokens, layer = chunk.tokens, self._network.input_layer
        if len(self._sample.words) <= len(tokens):
            self._sample = empty_sample(len(tokens))
        thresholds = layer.thresholds if subsampled else keep_thresholds(layer.vocabulary.counts, 0)
        size = subsample(tokens, thresholds, seed, self._inferring and not chunk.repeated, self._sample)
        targets = self._sample.words if chunk.labels is None else chunk.labels[self._sample.documents[:size]]
        for hot, copies in zip(self._hot, self._copies):
            if len(hot.order):
                copies.shares[:] = hot.shares(rate)
        loss = self._learn(chunk, size, targets, seed, rate, (final_rate - rate) / max(size, 1))
        self._learnt += size
        return loss

    def merge(self) -> None:
        """Bring the shared rows and this thread's copies of them up to date with each other."""
        for copies in self._copies:
            if len(copies.order):
                merge_copies(copies, 0, len(copies.order), 1)
