"""The block learner of CBOW and PV-DM: it adds what `kernels/cbow_sgd.py` needs to combine inputs."""

import math
from collections.abc import Callable

import numpy as np

from w2vcli.kernels.block_step import HEIGHT
from w2vcli.kernels.block_text import BlockText, Tables
from w2vcli.kernels.cbow_sgd import PAIR_WORDS, STRETCH, Contexts, cbow_sgd
from w2vcli.kernels.cbow_step import COLUMNS, NOISE_GROUP
from w2vcli.kernels.simd import FLOAT_BYTES, vectors_in
from w2vcli.kernels.windows import BATCH, SUM_BYTES, Windows
from w2vcli.runtime.arrays import Array, aligned_zeros, padded, row_addresses
from w2vcli.training.prediction.block_learner import NoiseCycle, address_in
from w2vcli.training.prediction.examples import Inputs
from w2vcli.training.prediction.input_layer import TINY
from w2vcli.training.prediction.learner import Chunk
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.window_learner import WindowLearner
from w2vcli.training.trainer import LossSum

POSITION_RATE_FACTOR = 0.1  # the vectors of --combine positional learn more slowly, since every word trains them

# These were tuned on speed at equal scores. A row must not meet the same noise words too soon again.
_WORD_NOISE_CYCLE = NoiseCycle(blocks=32, uses=4)
_DOCUMENT_NOISE_CYCLE = NoiseCycle(blocks=64, uses=4)

# A stretch takes all of its gradients at the same weights, so it overshoots if they add up to too long a step. These
# limit the rate times its words. At four times either of them, training was seen to diverge.
_LONGEST_OUTPUT_STEP = 1.6
_LONGEST_INPUT_STEP = 0.3  # with each word weighted by how much its inputs overlap with another's
_LONGEST_SUBWORD_STRETCH = 16  # different words overlap too, in their n-grams
# A position vector multiplies a row on its way into a context, and its gradient on the way back, so a step grows by the
# vector's square. Those of the nearest neighbours grow from ones to about twos.
_POSITIONAL_STEP_GAIN = 4


def longest_stretch(network: Network) -> int:
    """How many words' contexts are summed before any of them is learnt: fewer at a high rate, or with few words."""
    inputs = network.inputs
    commonest_factor = float(network.rate_factors.inputs.min())  # above 1 only in a small corpus
    rate = network.settings.lr * max(commonest_factor, 1)
    if inputs.combine == "positional":
        rate *= _POSITIONAL_STEP_GAIN
    shares = network.input_layer.kept / max(network.kept_share, TINY)
    same_word_chance = float(np.square(shares).sum())
    documents = 1 if inputs.document else 0
    overlap = inputs.neighbours**2 * same_word_chance + documents  # the pairs of equal inputs in two contexts
    if inputs.combine != "sum":
        overlap /= inputs.neighbours + documents

    most = _LONGEST_SUBWORD_STRETCH if inputs.subwords else STRETCH
    longest_step = min(_LONGEST_OUTPUT_STEP, _LONGEST_INPUT_STEP / max(overlap, TINY))
    words = int(min(most, longest_step / max(rate, TINY)))
    return max(words - words % PAIR_WORDS, COLUMNS)


def context_noise_rows(network: Network) -> int:
    """How many noise words a step has: --negative, rounded up to whole groups. Their weights add up to --negative."""
    return NOISE_GROUP * math.ceil(network.output_layer.negative / NOISE_GROUP)


def _least_reach(inputs: Inputs) -> int:
    return inputs.window if inputs.history or inputs.fixed else 1


def _reaches(inputs: Inputs) -> Array:
    """For `Contexts.reaches`. Under --combine positional they limit nothing, since a whole stretch has one reach."""
    least = inputs.window if inputs.combine == "positional" else _least_reach(inputs)
    return np.resize(np.arange(least, inputs.window + 1, dtype=np.int32), inputs.window + STRETCH)


def _neighbour_weights(network: Network) -> Array:
    """The weight of a neighbour by how far it stands before the word. The middle column is the word itself.

    There is a row for each reach of the window.
    """
    window = network.inputs.window
    distances = np.arange(-window - HEIGHT, window + HEIGHT + 1)
    is_neighbour = distances > 0 if network.inputs.history else distances != 0
    is_within_reach = abs(distances) <= np.arange(window + 1)[:, None]
    return (is_neighbour & is_within_reach).astype(np.float32)


class CbowLearner(WindowLearner):
    _words_at_once = STRETCH

    def _has_much_noise(self) -> bool:
        return context_noise_rows(self._network) > NOISE_GROUP

    def _choose_kernel(self) -> Callable[..., LossSum]:
        inputs = self._network.inputs
        positional = inputs.combine == "positional"
        return cbow_sgd(self._has_slots, positional, inputs.document, self._has_much_noise())

    def _slot_count(self) -> int:
        return STRETCH + 2 * self._network.inputs.window

    def _noise_layout(self) -> tuple[int, NoiseCycle]:
        cycle = _DOCUMENT_NOISE_CYCLE if self._network.inputs.document else _WORD_NOISE_CYCLE
        return context_noise_rows(self._network), cycle

    def _allocate_rows(self) -> None:
        super()._allocate_rows()
        self._windows = self._new_windows()
        self._contexts = self._new_contexts()

    def _new_windows(self) -> Windows:
        """Every array has room for the neighbours on both sides of a stretch."""
        dimension = self._network.settings.dim
        window = self._network.inputs.window
        positions = STRETCH + 2 * window + BATCH
        self._bounds = np.zeros((2, positions), np.int32)
        self._word_weights = np.zeros((2, STRETCH), np.float32)
        self._running_sums = aligned_zeros((positions, SUM_BYTES // FLOAT_BYTES))
        self._differences = aligned_zeros(self._running_sums.shape)
        self._context_rows = aligned_zeros((positions, padded(dimension)))
        self._gradient_rows = self._context_rows  # a context that only one step reads can make way for its gradient
        if self._has_much_noise():
            self._gradient_rows = aligned_zeros(self._context_rows.shape)
        return Windows(
            lows=address_in(self._bounds[0], window),
            highs=address_in(self._bounds[1], window),
            weights=address_in(self._word_weights, 0),
            scales=address_in(self._word_weights, 1),
            sums=address_in(self._running_sums, window),
            differences=address_in(self._differences, window),
            contexts=address_in(self._context_rows, window),
            gradients=address_in(self._gradient_rows, window),
            row_bytes=self._context_rows.strides[0],
            vectors=vectors_in(dimension),
        )

    def _new_contexts(self) -> Contexts:
        inputs = self._network.inputs
        farthest_offset = inputs.window + HEIGHT if inputs.combine == "positional" else 0
        self._positions = aligned_zeros((2 * farthest_offset + 1, padded(self._network.settings.dim)))
        in_stretch = inputs.window + np.arange(STRETCH)
        self._listed_contexts = row_addresses(self._context_rows, in_stretch)
        self._listed_gradients = row_addresses(self._gradient_rows, in_stretch)
        self._reaches = _reaches(inputs)
        return Contexts(
            longest_stretch=longest_stretch(self._network),
            least_reach=_least_reach(inputs),
            reaches=address_in(self._reaches),
            history=inputs.history,
            mean=inputs.combine != "sum",
            document_vectors=0,
            listed_contexts=address_in(self._listed_contexts),
            listed_gradients=address_in(self._listed_gradients),
            places=address_in(self._positions, farthest_offset),
            position_rate_factor=POSITION_RATE_FACTOR,
        )

    def _new_tables(self) -> Tables:
        self._neighbour_weights = _neighbour_weights(self._network)
        middle = address_in(self._neighbour_weights[0], self._network.inputs.window + HEIGHT)
        return super()._new_tables()._replace(profiles=middle, profile_bytes=self._neighbour_weights.strides[0])

    def _locate_rows(self, chunk: Chunk, size: int) -> None:
        super()._locate_rows(chunk, size)
        self._document_vectors = np.ascontiguousarray(chunk.documents, np.int64)

    def _draw_noise(self, tables: Tables, size: int, seed: np.uint64) -> None:
        stretches = size // self._contexts.longest_stretch + 1
        if self._network.inputs.document:  # each document may end in a short stretch
            stretches += int(self._sample.documents[size - 1])
        cycles = (stretches * COLUMNS >> tables.reuse) + 1
        self._draw_noise_words(cycles * tables.cycle * tables.noise, seed)

    def _run_kernel(self, text: BlockText, tables: Tables) -> LossSum:
        """A thread learns the vectors of --combine positional in a copy, which then replaces the shared ones.

        Every word trains them, so one thread's text is enough.
        """
        contexts = self._contexts._replace(document_vectors=address_in(self._document_vectors))
        factors = self._factor_lists()
        shared_positions = self._weights.get("positions")
        if shared_positions is not None:
            self._positions[HEIGHT:-HEIGHT] = shared_positions
        loss = self._kernel(
            text, tables, self._sums, self._input_copies, self._output_copies, contexts, self._windows, factors
        )
        if shared_positions is not None:
            shared_positions[:] = self._positions[HEIGHT:-HEIGHT]
        return loss
