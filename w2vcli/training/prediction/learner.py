"""One thread's share of a prediction model: it subsamples a chunk of tokens, and hands it to an SGD kernel."""

import abc
import dataclasses
from typing import NamedTuple

import numpy as np

from w2vcli.kernels.copies import merge_copies
from w2vcli.kernels.sampling import empty_sample, keep_thresholds, subsample
from w2vcli.runtime.arrays import Array, without_constant_tail
from w2vcli.training.prediction.hot_rows import HotRows
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.weights import Weights
from w2vcli.training.trainer import LossSum

_KEEP_EVERY_WORD = keep_thresholds(counts=np.ones(1), sample=0)


class Chunk(NamedTuple):
    """A stretch of the corpus."""

    tokens: Array
    documents: Array = np.zeros(0, np.int64)  # the address of each of its documents' vectors, if those are inputs
    repeated: bool = False  # it is one document again and again, so each time must get different random draws


class Learner(abc.ABC):
    """With `inferring`, only the documents' vectors change. `hot` has the rows to keep copies of, by matrix."""

    def __init__(self, network: Network, weights: Weights, inferring: bool, hot: dict[str, HotRows]) -> None:
        if inferring:
            network = dataclasses.replace(network, inputs=network.inputs.for_inference())
        self._network = network
        self._weights = weights
        self._inferring = inferring
        self._thresholds = without_constant_tail(network.input_layer.thresholds)
        self._sample = empty_sample(0)
        self._learnt = 0  # words so far, by which the kernels time their merges

        hot_inputs = hot.get("input", HotRows())
        hot_outputs = hot.get("output", HotRows())
        self._input_copies, self._input_memory = hot_inputs.copy(weights["input"])
        self._output_copies, self._output_memory = hot_outputs.copy(weights["output"])
        both = [(hot_inputs, self._input_copies), (hot_outputs, self._output_copies)]
        self._hot = [(rows, copies) for rows, copies in both if len(rows.order)]

    @abc.abstractmethod
    def _learn(self, chunk: Chunk, size: int, seed: np.uint64, rate: float, slope: float) -> LossSum:
        """Learn the first `size` words of the sample. At a position, the learning rate is rate + slope * position."""

    def _draws_by_document(self, chunk: Chunk) -> bool:
        """Whether the random draws start afresh with each document, so that it gets the same vector in any batch."""
        return self._inferring and not chunk.repeated

    def learn(self, chunk: Chunk, seed: np.uint64, rate: float, final_rate: float, subsampled: bool = True) -> LossSum:
        """The learning rate falls linearly over the chunk, from `rate` to `final_rate`."""
        if len(self._sample.words) <= len(chunk.tokens):
            self._sample = empty_sample(len(chunk.tokens))
        thresholds = self._thresholds if subsampled else _KEEP_EVERY_WORD
        size = subsample(chunk.tokens, thresholds, seed, self._draws_by_document(chunk), self._sample)

        for rows, copies in self._hot:
            copies.shares[:] = rows.shares(rate)
        slope = (final_rate - rate) / max(size, 1)
        loss = self._learn(chunk, size, seed, rate, slope)
        self._learnt += size
        return loss

    def merge(self) -> None:
        """Bring the shared rows and this thread's copies of them up to date with each other."""
        for _, copies in self._hot:
            merge_copies(copies, 0, len(copies.order), 1)
