"""The block learner of skip-gram: it adds the noise and the rate factors that `kernels/skipgram_sgd.py` reads."""

from collections.abc import Callable

import numpy as np

from w2vcli.kernels.addresses import locate
from w2vcli.kernels.block_step import HEIGHT, TILE
from w2vcli.kernels.block_text import BlockText, Tables
from w2vcli.kernels.random import draw_many
from w2vcli.kernels.skipgram_sgd import TextFactors, skipgram_sgd
from w2vcli.training.prediction.block_learner import OVERRUN, BlockLearner, NoiseCycle, address_in
from w2vcli.training.prediction.learner import Chunk
from w2vcli.training.prediction.network import Network
from w2vcli.training.trainer import LossSum

# One noise word stands for several draws, which is its weight. Scores fall beyond either of these limits, and with
# subwords at any weight above 1.
_MOST_NOISE_WEIGHT = 3
_MOST_NOISE_STEP = 0.08  # the weight times the learning rate

# The blocks that a noise word serves. They were tuned on speed at equal scores.
_NOISE_USES = 8
_SUBWORD_NOISE_USES = 4


def skipgram_noise_rows(network: Network) -> int:
    """How many noise words a block has. They are weighted to stand for --negative draws for each of its predictions.

    Their number is rounded up, so that the block's pairs fill whole vectors.
    """
    weight = 1.0
    if not network.inputs.subwords:
        weight = min(max(_MOST_NOISE_STEP / network.settings.lr, 1), _MOST_NOISE_WEIGHT)
    draws = max(round(network.output_layer.negative * network.inputs.predictions / weight), 1)
    neighbours = HEIGHT + 2 * network.inputs.window
    return draws + -(neighbours + draws) % (TILE // HEIGHT)


class SkipGramLearner(BlockLearner):
    def _choose_kernel(self) -> Callable[..., LossSum]:
        return skipgram_sgd(self._has_slots)

    def _noise_layout(self) -> tuple[int, NoiseCycle]:
        uses = _SUBWORD_NOISE_USES if self._network.inputs.subwords else _NOISE_USES
        return skipgram_noise_rows(self._network), NoiseCycle(blocks=1, uses=uses)

    def _make_room(self, positions: int) -> None:
        super()._make_room(positions)
        self._input_factors = np.ones(positions, np.float32)
        self._target_factors = np.ones(positions, np.float32)
        self._listed_factors = np.ones(self._lists.shape[1], np.float32)

    def _locate_rows(self, chunk: Chunk, size: int) -> None:
        super()._locate_rows(chunk, size)
        words = self._sample.words[:size]
        in_text = slice(self._margin, self._margin + size)
        factors = self._network.rate_factors
        factors.inputs.take(words, out=self._input_factors[in_text], mode="clip")
        factors.outputs.take(words, out=self._target_factors[in_text], mode="clip")

    def _draw_noise(self, tables: Tables, size: int, seed: np.uint64) -> None:
        blocks = (size + self._margin) // HEIGHT
        words = np.empty((blocks * tables.noise >> tables.reuse) + tables.noise + OVERRUN, np.int32)
        draw_many(self._network.output_layer.alias, ~seed, words)
        self._noise = np.empty(len(words), np.int64)
        locate(self._output_copies.rows, 0, words, self._noise)
        self._noise_factors = self._network.rate_factors.outputs.take(words, mode="clip")

    def _run_kernel(self, text: BlockText, tables: Tables) -> LossSum:
        factors = TextFactors(
            inputs=address_in(self._input_factors, self._margin),
            targets=address_in(self._target_factors, self._margin),
            noise=address_in(self._noise_factors),
            listed=address_in(self._listed_factors),
        )
        return self._kernel(text, tables, self._sums, self._input_copies, self._output_copies, factors)
