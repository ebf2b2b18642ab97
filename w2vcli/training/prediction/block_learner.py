"""A learner for `--negatives-per block`: it lays out the tables and the text that the block kernels read.

They are given addresses, not arrays. So every array that they read is an attribute here, to keep it alive.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vcli.kernels.addresses import locate, locate_members, locate_noise
from w2vcli.kernels.block_sgd import RUN, document_sgd
from w2vcli.kernels.block_step import HEIGHT, TILE
from w2vcli.kernels.block_text import MEMBERS_AHEAD, BlockText, Tables
from w2vcli.kernels.simd import vectors_in
from w2vcli.runtime.arrays import Array, aligned_zeros, offsets_of, padded, row_addresses
from w2vcli.training.prediction.hot_rows import HotRows
from w2vcli.training.prediction.learner import Chunk, Learner
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.weights import Weights, row_bytes
from w2vcli.training.trainer import LossSum

OVERRUN = 8  # addresses past the end of a list, since the kernel copies them a whole vector at a time
_ENDLESS_REUSE = 62  # as `Tables.reuse`: one cycle of noise words serves 2^62 blocks


def _document_noise_rows(network: Network) -> int:
    """How many noise words a document's block has. They stand for --negative draws for each of its predictions.

    Their number is rounded up, so that the block's pairs fill whole vectors. Fewer would cost accuracy.
    """
    draws = network.output_layer.negative
    return draws + -(RUN + draws) % TILE


class NoiseCycle(NamedTuple):
    """Noise words are used several times, since their rows are then still in the cache."""

    blocks: int  # after which the same noise words come again
    uses: int  # of those words, before others are drawn


_DOCUMENT_NOISE_CYCLE = NoiseCycle(blocks=64, uses=8)  # tuned on speed at equal scores


def _document_block_weights(noise: int, negative: int) -> Array:
    """Row n has the signed weights of a block in which a document predicts n words: its targets', then its noise's."""
    words = np.arange(RUN + 1)[:, None]
    of_targets = np.arange(RUN) < words
    of_noise = np.repeat(-negative * words / noise, noise, axis=1)
    return np.hstack([of_targets, of_noise]).astype(np.float32)


def address_in(array: Array, index: int = 0) -> int:
    return int(array.ctypes.data) + index * array.strides[0]


class Members(NamedTuple):
    """The rows whose mean is each position's input: its word's, and its n-grams'."""

    ends: Array  # by position: where its entries of the two lists start
    read: Array  # the rows' addresses
    written: Array  # the same, with the spare row in place of each frozen one


_NO_ADDRESSES = np.zeros(1, np.int64)
_NO_MEMBERS = Members(_NO_ADDRESSES, _NO_ADDRESSES, _NO_ADDRESSES)


class BlockLearner(Learner):
    """By itself it learns documents that predict their words. `WindowLearner` adds words as inputs."""

    _words_at_once = 4 * HEIGHT  # at most; it sizes the margins and the scratch memory

    def __init__(self, network: Network, weights: Weights, inferring: bool, hot: dict[str, HotRows]) -> None:
        super().__init__(network, weights, inferring, hot)
        inputs = network.inputs
        # An input that is the mean of several rows, or may be frozen, is learnt in a slot and then written back.
        self._has_slots = bool(inputs.window and (inputs.subwords or network.has_frozen_rows))
        # The positions past each end of the text that the kernel may read.
        self._margin = inputs.window + 3 * self._words_at_once
        self._member_counts = 1 + np.diff(network.input_layer.ngram_offsets) if inputs.subwords else np.ones(1, int)

        # By position, margins included. They grow with the longest chunk.
        self._documents = np.zeros(0, np.int32)
        self._input_addresses = np.zeros(0, np.int64)
        self._target_addresses = np.zeros(0, np.int64)
        self._noise = np.zeros(0, np.int64)

        self._allocate_rows()
        self._tables = self._new_tables()
        self._kernel = self._choose_kernel()

    def _choose_kernel(self) -> Callable[..., LossSum]:
        return document_sgd(self._inferring)

    def _slot_count(self) -> int:
        return HEIGHT

    def _noise_layout(self) -> tuple[int, NoiseCycle]:
        """How many noise words a block has, and when they come again."""
        return _document_noise_rows(self._network), _DOCUMENT_NOISE_CYCLE

    def _allocate_rows(self) -> None:
        """The kernel's working vectors."""
        width = padded(self._network.settings.dim)
        self._sums = np.zeros(2 * self._words_at_once, np.float32)
        self._spare = aligned_zeros((1, width))  # takes the updates that count for nothing

        slots = self._slot_count()
        self._slots = aligned_zeros((2 * slots if self._has_slots else 0, width))  # each is followed by its snapshot

    def _new_tables(self) -> Tables:
        network = self._network
        inputs = network.inputs
        negative = network.output_layer.negative
        noise, cycle = self._noise_layout()

        longest_list = padded(RUN + 2 * inputs.window + noise + OVERRUN)
        self._lists = np.zeros((2, longest_list), np.int64)
        self._coefficients = aligned_zeros((HEIGHT + 2, HEIGHT * longest_list))
        self._block_weights = self._coefficients[-1] if inputs.window else _document_block_weights(noise, negative)
        self._ones = np.ones(HEIGHT + self._member_counts.max(), np.float32)
        return Tables(
            vectors=vectors_in(network.settings.dim),
            row_bytes=row_bytes(network),
            window=inputs.window,
            negative=float(negative),
            noise=noise,
            cycle=cycle.blocks,
            reuse=(cycle.blocks * cycle.uses).bit_length() - 1,
            profiles=0,  # a document has no neighbours
            profile_bytes=0,
            ones=address_in(self._ones),
            lists=address_in(self._lists),
            list_bytes=self._lists.strides[0],
            weights=address_in(self._block_weights),
            coefficients=address_in(self._coefficients),
        )

    def _make_room(self, positions: int) -> None:
        """Each position in a margin is a document by itself, so that no window reaches it."""
        self._documents = -1 - np.arange(positions, dtype=np.int32)
        self._target_addresses = np.full(positions, address_in(self._spare))
        if self._has_slots:  # the positions take the slots in turn
            slots = row_addresses(self._slots, np.arange(0, len(self._slots), 2))
            self._input_addresses = np.resize(slots, positions)
        else:
            self._input_addresses = self._target_addresses.copy()

    def _locate_targets(self, words: Array, addresses: Array) -> None:
        locate(self._output_copies.rows, 0, words, addresses)

    def _locate_inputs(self, chunk: Chunk, size: int) -> None:
        addresses = self._input_addresses[self._margin : self._margin + size]
        chunk.documents.take(self._sample.documents[:size], out=addresses, mode="clip")

    def _locate_rows(self, chunk: Chunk, size: int) -> None:
        """Write down each position's document, and the addresses of its input and its target."""
        margin = self._margin
        if len(self._documents) < size + 2 * margin:
            self._make_room(len(chunk.tokens) + 2 * margin)
        words = self._sample.words[:size]
        documents = self._sample.documents[:size]
        in_text = slice(margin, margin + size)
        after_text = slice(margin + size, 2 * margin + size)

        self._documents[in_text] = documents
        self._documents[after_text] = self._documents[:margin]
        self._locate_targets(words, self._target_addresses[margin:])
        self._target_addresses[after_text] = address_in(self._spare)
        self._locate_inputs(chunk, size)

    def _locate_members(self, words: Array) -> Members:
        layer = self._network.input_layer
        rows = self._input_copies.rows
        ends = offsets_of(self._member_counts.take(words, mode="clip"))
        read = np.zeros(ends[-1] + MEMBERS_AHEAD, np.int64)
        locate_members(rows, layer.first_word, layer.ngram_offsets, layer.ngram_rows, words, ends, read)
        if not self._network.has_frozen_rows:
            return Members(ends, read, read)
        is_frozen = self._network.frozen.take((read - rows.base) // rows.size, mode="clip")
        return Members(ends, read, np.where(is_frozen, address_in(self._spare), read))

    def _draw_noise(self, tables: Tables, size: int, seed: np.uint64) -> None:
        documents = int(self._sample.documents[size - 1]) + 1
        blocks = size // RUN + documents  # each document may end in a short block
        cycles = (blocks >> tables.reuse) + 1
        self._noise = np.empty(cycles * tables.cycle * tables.noise + OVERRUN, np.int64)
        locate_noise(self._output_copies.rows, self._network.output_layer.alias, ~seed, self._noise)

    def _run_kernel(self, text: BlockText, tables: Tables) -> LossSum:
        return self._kernel(text, tables, self._sums, self._input_copies, self._output_copies)

    def _learn(self, chunk: Chunk, size: int, seed: np.uint64, rate: float, slope: float) -> LossSum:
        if not size:
            return 0.0, 0.0
        by_document = self._draws_by_document(chunk)
        tables = self._tables._replace(reuse=_ENDLESS_REUSE) if by_document else self._tables
        self._locate_rows(chunk, size)
        self._draw_noise(tables, size, seed)
        members = self._locate_members(self._sample.words[:size]) if self._has_slots else _NO_MEMBERS
        text = BlockText(
            size=size,
            learnt=self._learnt,
            documents=address_in(self._documents, self._margin),
            inputs=address_in(self._input_addresses, self._margin),
            targets=address_in(self._target_addresses, self._margin),
            noise=address_in(self._noise),
            apart=by_document,
            key=int(seed) >> 1,  # as a signed number
            rate=rate,
            slope=slope,
            ends=address_in(members.ends),
            read=address_in(members.read),
            written=address_in(members.written),
        )
        return self._run_kernel(text, tables)
