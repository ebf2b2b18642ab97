"""What the block learners of skip-gram and CBOW share: beside the address of each row, they list its rate factor."""

import functools

import numpy as np

from w2vcli.kernels.addresses import locate_with_factors
from w2vcli.kernels.block_text import FactorLists
from w2vcli.kernels.random import draw_many
from w2vcli.runtime.arrays import Array, without_constant_tail
from w2vcli.training.prediction.block_learner import BlockLearner, address_in
from w2vcli.training.prediction.learner import Chunk
from w2vcli.training.prediction.rate_factors import RateFactors


class WindowLearner(BlockLearner):
    @functools.cached_property
    def _word_factors(self) -> RateFactors:
        """The last entry of each table serves all later words."""
        factors = self._network.rate_factors
        return RateFactors(without_constant_tail(factors.inputs), without_constant_tail(factors.outputs))

    def _make_room(self, positions: int) -> None:
        super()._make_room(positions)
        self._input_factors = np.ones(positions, np.float32)
        self._target_factors = np.ones(positions, np.float32)

    def _locate_outputs(self, words: Array, addresses: Array, factors: Array) -> None:
        locate_with_factors(self._output_copies.rows, 0, words, self._word_factors.outputs, addresses, factors)

    def _locate_targets(self, words: Array, addresses: Array) -> None:
        self._locate_outputs(words, addresses, self._target_factors[self._margin :])

    def _locate_inputs(self, chunk: Chunk, size: int) -> None:
        words = self._sample.words[:size]
        word_factors = self._word_factors.inputs
        factors = self._input_factors[self._margin :]
        if self._has_slots:  # a word's n-grams learn at its rate
            factors[:size] = word_factors.take(words, mode="clip")
            return
        addresses = self._input_addresses[self._margin :]
        first_word = self._network.input_layer.first_word
        locate_with_factors(self._input_copies.rows, first_word, words, word_factors, addresses, factors)
        addresses[size : size + self._margin] = address_in(self._spare)

    def _draw_noise_words(self, count: int, seed: np.uint64) -> None:
        words = np.empty(count, np.int32)
        draw_many(self._network.output_layer.alias, ~seed, words)
        self._noise = np.empty(count, np.int64)
        self._noise_factors = np.empty(count, np.float32)
        self._locate_outputs(words, self._noise, self._noise_factors)

    def _factor_lists(self) -> FactorLists:
        return FactorLists(
            inputs=address_in(self._input_factors, self._margin),
            targets=address_in(self._target_factors, self._margin),
            noise=address_in(self._noise_factors),
        )
