"""The block learner of skip-gram: it adds the band of neighbours and the noise that `kernels/skipgram_sgd.py` reads."""

from collections.abc import Callable

import numpy as np

from w2vcli.kernels.block_step import HEIGHT, TILE
from w2vcli.kernels.block_text import BlockText, Tables
from w2vcli.kernels.skipgram_sgd import skipgram_sgd
from w2vcli.runtime.arrays import Array
from w2vcli.training.prediction.block_learner import OVERRUN, NoiseCycle, address_in
from w2vcli.training.prediction.examples import Inputs
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.window_learner import WindowLearner
from w2vcli.training.trainer import LossSum

# One noise word stands for several draws, which is its weight. Scores fall beyond either of these limits, and with
# subwords at any weight above 1.
_MOST_NOISE_WEIGHT = 3
_MOST_NOISE_STEP = 0.08  # the weight times the learning rate

# The blocks that a noise word serves. They were tuned on speed at equal scores.
_NOISE_USES = 8
_SUBWORD_NOISE_USES = 4


def band_reach(inputs: Inputs) -> int:
    """How far a block's band of neighbours goes on past its first and its last word.

    The outer rows of a whole band would each meet only a word or two of the block, and with little weight. Those are
    left out, as long as every distance in the window is still met.
    """
    if inputs.fixed:
        return inputs.window
    return max(inputs.window - (HEIGHT - 1), 1)


def _band_weights(inputs: Inputs) -> Array:
    """The weight of a neighbour by how far it stands before the word. The middle entry is the word itself.

    It is the chance that a window holds the neighbour, over the chance that the band does. It is never above 1, so the
    band draws the neighbours no more coarsely than a window of random width does.
    """
    window = inputs.window
    reach = band_reach(inputs)
    distances = abs(np.arange(1 - HEIGHT - reach, HEIGHT + reach))
    widths_that_reach = np.maximum(window + 1 - distances, 0)
    in_window = np.minimum(widths_that_reach, 1) if inputs.fixed else widths_that_reach / window
    in_band = np.minimum((HEIGHT + reach - distances) / HEIGHT, 1)
    return np.where(distances > 0, in_window / in_band, 0).astype(np.float32)


def skipgram_noise_rows(network: Network) -> int:
    """How many noise words a block has. They are weighted to stand for --negative draws for each of its predictions.

    Their number is rounded up, so that the block's pairs fill whole vectors.
    """
    weight = 1.0
    if not network.inputs.subwords:
        weight = min(max(_MOST_NOISE_STEP / network.settings.lr, 1), _MOST_NOISE_WEIGHT)
    draws = max(round(network.output_layer.negative * network.inputs.predictions / weight), 1)
    neighbours = HEIGHT + 2 * band_reach(network.inputs)
    return draws + -(neighbours + draws) % (TILE // HEIGHT)


class SkipGramLearner(WindowLearner):
    def _choose_kernel(self) -> Callable[..., LossSum]:
        return skipgram_sgd(self._has_slots)

    def _noise_layout(self) -> tuple[int, NoiseCycle]:
        uses = _SUBWORD_NOISE_USES if self._network.inputs.subwords else _NOISE_USES
        return skipgram_noise_rows(self._network), NoiseCycle(blocks=1, uses=uses)

    def _new_tables(self) -> Tables:
        inputs = self._network.inputs
        self._band_weights = _band_weights(inputs)
        middle = address_in(self._band_weights, len(self._band_weights) // 2)
        return super()._new_tables()._replace(window=band_reach(inputs), profiles=middle)

    def _draw_noise(self, tables: Tables, size: int, seed: np.uint64) -> None:
        blocks = (size + self._margin) // HEIGHT
        self._draw_noise_words((blocks * tables.noise >> tables.reuse) + tables.noise + OVERRUN, seed)

    def _run_kernel(self, text: BlockText, tables: Tables) -> LossSum:
        return self._kernel(text, tables, self._sums, self._input_copies, self._output_copies, self._factor_lists())
