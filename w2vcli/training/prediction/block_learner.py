"""A learner for `--negatives-per block`: it lays out the tables and the text that `kernels/block_sgd.py` reads."""

import numpy as np

from w2vcli.kernels.addresses import locate, locate_members, locate_noise
from w2vcli.kernels.block_sgd import MEMBERS_AHEAD, RUN, STRETCH, Tables, Text, cbow_sgd, document_sgd, skipgram_sgd
from w2vcli.kernels.block_step import HEIGHT, TILE
from w2vcli.kernels.simd import vectors_in
from w2vcli.runtime.arrays import Array, aligned_zeros, offsets_of, padded, row_addresses
from w2vcli.training.prediction.hot_rows import HotRows
from w2vcli.training.prediction.learner import Chunk, Learner
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.weights import Weights
from w2vcli.training.trainer import LossSum

# In skip-gram one noise word stands for several draws. Its weight times the learning rate is at most the first of
# these, and its weight at most the second: beyond them, and at any weight above 1 with subwords, scores fall.
_NOISE_STEP, _HEAVIEST = 0.08, 3
_OFFSETS_PACE = 0.1  # of the rate, for the vectors of --combine positional, which every word trains


def noise_rows(network: Network) -> int:
    """The noise words of a block. They are weighted to stand for --negative draws for each of its predictions, and
    rounded up so that the block's pairs fill whole vectors. Fewer cost accuracy."""
    inputs, negative = network.inputs, network.output_layer.negative
    if not inputs.window:
        own, least, multiple = RUN, negative, TILE
    elif inputs.combine:
        own, least, multiple = 1, negative, TILE // HEIGHT
    else:
        weight = 1 if inputs.subwords else min(max(_NOISE_STEP / network.settings.lr, 1), _HEAVIEST)
        own, multiple = HEIGHT + 2 * inputs.window, TILE // HEIGHT
        least = max(round(negative * inputs.predictions / weight), 1)
    return least + -(own + least) % multiple


def _noise_cycle(network: Network) -> tuple[int, int]:
    """The blocks after which the same noise words come again, and how often they come before others are drawn.

    A reused noise word's row is still in the cache. The counts were tuned on speed at equal scores.
    """
    if not network.inputs.window:
        return 64, 8
    return (HEIGHT, 4) if network.inputs.combine else (1, 4 if network.inputs.subwords else 8)


def _profiles(network: Network) -> Array:
    """For each reach, the weight of a neighbour by how far it stands before the word. The middle column is 0 before.

    Skip-gram has one row, with the chance that a window of a drawn reach holds that neighbour.
    """
    inputs, window = network.inputs, network.inputs.window
    before = np.arange(-window - HEIGHT, window + HEIGHT + 1)
    counted = before > 0 if inputs.history else before != 0
    if inputs.combine or inputs.history or inputs.fixed:
        reaches = np.arange(window + 1) if inputs.combine else np.array([window])
        return (counted & (abs(before) <= reaches[:, None])).astype(np.float32)
    return (counted * np.maximum(window + 1 - abs(before), 0) / window).astype(np.float32)[None]


def _run_weights(noise: int, negative: int) -> Array:
    """For a document's block of 0 to RUN words."""
    words = np.arange(RUN + 1)[:, None]
    return np.hstack([np.arange(RUN) < words, np.repeat(-negative * words / noise, noise, axis=1)]).astype(np.float32)


def _address(array: Array, index: int = 0) -> int:
    return int(array.ctypes.data) + index * array.strides[0]


class BlockLearner(Learner):
    def __init__(
        self, network: Network, weights: Weights, inferring: bool = False, hot: dict[str, HotRows] | None = None
    ) -> None:
        super().__init__(network, weights, inferring, hot)
        inputs, row, noise = network.inputs, padded(network.settings.dim), noise_rows(network)
        window, by_offset = inputs.window, inputs.combine == "positional"
        self._has_slots = bool(window and (inputs.subwords or len(network.frozen)))
        if not window:
            self._run = document_sgd(inferring)
        else:
            self._run = cbow_sgd(self._has_slots, by_offset) if inputs.combine else skipgram_sgd(self._has_slots)
        self._margin = window + 3 * STRETCH  # positions past each end of the text
        self._documents, self._addresses = np.zeros(0, np.int32), np.zeros((2, 0), np.int64)
        self._member_counts = 1 + np.diff(network.input_layer.ngram_offsets) if inputs.subwords else np.ones(1, int)
        self._sums, self._spare = np.zeros(2 * STRETCH, np.float32), aligned_zeros((1, row))
        self._slots = aligned_zeros((2 * (STRETCH + 2 * window if inputs.combine else HEIGHT) * self._has_slots, row))
        self._places = aligned_zeros((2 * (window + HEIGHT) * by_offset + 1, row))

        cycle, uses = _noise_cycle(network)
        longest = padded(RUN + 2 * window + noise + 8)
        lists, scratch = np.zeros((2, longest), np.int64), aligned_zeros((HEIGHT + 2, HEIGHT * longest))
        ones, profiles = np.ones(HEIGHT + self._member_counts.max(), np.float32), _profiles(network)
        block_weights = scratch[-1] if window else _run_weights(noise, network.output_layer.negative)
        rows, places = aligned_zeros((2 * STRETCH, row)), np.arange(2 * STRETCH)
        hidden = row_addresses(rows, np.concatenate([places, places.reshape(-1, HEIGHT).T.ravel()]))
        self._kept = lists, scratch, ones, profiles, block_weights, rows, hidden  # the kernel has only their addresses
        self._tables = Tables(
            vectors=vectors_in(network.settings.dim),
            row_bytes=4 * row,
            window=window,
            negative=float(network.output_layer.negative),
            noise=noise,
            cycle=cycle,
            reuse=(cycle * uses).bit_length() - 1,
            profiles=_address(profiles[0], window + HEIGHT),
            profile_bytes=profiles.strides[0],
            ones=_address(ones),
            lists=_address(lists),
            list_bytes=lists.strides[0],
            weights=_address(block_weights),
            coefficients=_address(scratch),
            least_reach=window if inputs.history or inputs.fixed else 1,
            mean=inputs.combine != "sum",
            hidden=_address(hidden),
            places=_address(self._places, len(self._places) // 2),
            pace=_OFFSETS_PACE,
        )

    def _members(self, words: Array) -> tuple[Array, Array, Array]:
        layer, rows = self._network.input_layer, self._copies[0].rows
        ends = offsets_of(self._member_counts.take(words, mode="clip"))
        read = written = np.zeros(ends[-1] + MEMBERS_AHEAD, np.int64)
        locate_members(rows, layer.first_word, layer.ngram_offsets, layer.ngram_rows, words, ends, read)
        if len(frozen := self._network.frozen):
            written = np.where(frozen.take((read - rows.base) // rows.size, mode="clip"), _address(self._spare), read)
        return ends, read, written

    def _locate(self, chunk: Chunk, size: int, targets: Array) -> None:
        """Find each position's rows. Each position past an end is a document of its own."""
        sample, margin, spare = self._sample, self._margin, _address(self._spare)
        if len(self._documents) < size + 2 * margin:
            room = len(chunk.tokens) + 2 * margin
            self._documents, self._addresses = -1 - np.arange(room, dtype=np.int32), np.full((2, room), spare)
            if self._has_slots:
                self._addresses[0] = np.resize(row_addresses(self._slots, np.arange(0, len(self._slots), 2)), room)
        inputs, outputs = self._addresses[0, margin:], self._addresses[1, margin:]
        self._documents[margin : margin + size] = sample.documents[:size]
        self._documents[margin + size : 2 * margin + size] = self._documents[:margin]
        locate(self._copies[1].rows, 0, targets[:size], outputs)
        outputs[size : size + margin] = spare
        if not self._network.inputs.window:
            chunk.documents.take(sample.documents[:size], out=inputs[:size], mode="clip")
        elif not self._has_slots:
            locate(self._copies[0].rows, self._network.input_layer.first_word, sample.words[:size], inputs)
            inputs[size : size + margin] = spare

    def _learn(self, chunk: Chunk, size: int, targets: Array, seed: np.uint64, rate: float, slope: float) -> LossSum:
        """A thread learns the offsets' vectors in a copy, which then replaces the shared ones: every word trains them,
        so one thread's text is enough."""
        if not size:
            return 0.0, 0.0
        self._locate(chunk, size, targets)
        apart, margin = self._inferring and not chunk.repeated, self._margin
        tables = self._tables._replace(reuse=62) if apart else self._tables
        blocks = (size + margin) // HEIGHT if tables.window else size // RUN + int(self._sample.documents[size - 1]) + 1
        noise = self._noise = np.empty(((blocks >> tables.reuse) + 1) * tables.cycle * tables.noise + 8, np.int64)
        locate_noise(self._copies[1].rows, self._network.output_layer.alias, ~seed, noise)
        ends, read, written = self._members(self._sample.words[:size]) if self._has_slots else (noise, noise, noise)
        text = Text(
            size=size,
            learnt=self._learnt,
            documents=_address(self._documents, margin),
            inputs=_address(self._addresses[0], margin),
            targets=_address(self._addresses[1], margin),
            noise=_address(noise),
            apart=apart,
            key=int(seed) >> 1,
            rate=rate,
            slope=slope,
            ends=_address(ends),
            read=_address(read),
            written=_address(written),
        )
        if (places := self._weights.get("positions")) is not None:
            self._places[HEIGHT:-HEIGHT] = places
        loss = self._run(text, tables, self._sums, *self._copies)
        if places is not None:
            places[:] = self._places[HEIGHT:-HEIGHT]
        return loss
