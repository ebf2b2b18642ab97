"""The block learner of CBOW: it adds what `kernels/cbow_sgd.py` needs to combine neighbours."""

from collections.abc import Callable

import numpy as np

from w2vcli.kernels.block_step import HEIGHT, TILE
from w2vcli.kernels.block_text import BlockText, Tables
from w2vcli.kernels.cbow_sgd import STRETCH, Contexts, cbow_sgd
from w2vcli.runtime.arrays import aligned_zeros, padded, row_addresses
from w2vcli.training.prediction.block_learner import BlockLearner, NoiseCycle, address_in
from w2vcli.training.prediction.network import Network
from w2vcli.training.trainer import LossSum

_POSITION_RATE_FACTOR = 0.1  # the vectors of --combine positional learn more slowly, since every word trains them


def context_noise_rows(network: Network) -> int:
    """How many noise words a block has: --negative, rounded up so that the block's pairs fill whole vectors."""
    draws = network.output_layer.negative
    return draws + -(1 + draws) % (TILE // HEIGHT)


class CbowLearner(BlockLearner):
    _words_at_once = STRETCH

    def _choose_kernel(self) -> Callable[..., LossSum]:
        return cbow_sgd(self._has_slots, self._network.inputs.combine == "positional")

    def _slot_count(self) -> int:
        return STRETCH + 2 * self._network.inputs.window

    def _noise_layout(self) -> tuple[int, NoiseCycle]:
        return context_noise_rows(self._network), NoiseCycle(blocks=HEIGHT, uses=4)

    def _allocate_rows(self) -> None:
        super()._allocate_rows()
        inputs = self._network.inputs
        width = padded(self._network.settings.dim)
        farthest_offset = inputs.window + HEIGHT if inputs.combine == "positional" else 0
        self._positions = aligned_zeros((2 * farthest_offset + 1, width))

        self._hidden = aligned_zeros((2 * STRETCH, width))  # a stretch's contexts and their gradients
        by_position = np.arange(2 * STRETCH)
        by_step = by_position.reshape(-1, HEIGHT).T.ravel()
        self._hidden_addresses = row_addresses(self._hidden, np.concatenate([by_position, by_step]))
        self._contexts = Contexts(
            least_reach=inputs.window if inputs.history or inputs.fixed else 1,
            mean=inputs.combine != "sum",
            hidden=address_in(self._hidden_addresses),
            places=address_in(self._positions, len(self._positions) // 2),
            position_rate_factor=_POSITION_RATE_FACTOR,
        )

    def _run_kernel(self, text: BlockText, tables: Tables) -> LossSum:
        """A thread learns the vectors of --combine positional in a copy, which then replaces the shared ones.

        Every word trains them, so one thread's text is enough.
        """
        shared_positions = self._weights.get("positions")
        if shared_positions is not None:
            self._positions[HEIGHT:-HEIGHT] = shared_positions
        loss = self._kernel(text, tables, self._sums, self._input_copies, self._output_copies, self._contexts)
        if shared_positions is not None:
            shared_positions[:] = self._positions[HEIGHT:-HEIGHT]
        return loss
