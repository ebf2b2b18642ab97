"""The SGD kernels of `--negatives-per block`, in which a few words share one set of noise words.

A block's output rows are listed while the block before it learns, so that they can be fetched meanwhile. Each kernel
learns a chunk, and returns its summed loss and its predictions.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vcli.kernels.block_step import HEIGHT, gathering, logistic_step, positional, scattering, weigh
from w2vcli.kernels.copies import MERGE_INTERVAL, Copies, merge_due
from w2vcli.kernels.jit import helper, specialised
from w2vcli.kernels.plan import copy_addresses
from w2vcli.kernels.random import below, mix
from w2vcli.kernels.rows import copy_row, subtract_row
from w2vcli.kernels.simd import address_of, read_int, read_long, write_long
from w2vcli.runtime.arrays import Array

STRETCH = HEIGHT * HEIGHT  # words whose contexts CBOW sums before it learns from any
RUN = 8  # words that a document predicts at once
MEMBERS_AHEAD = 24  # entries between the n-gram row that is read and the one that is fetched
_gather_one, _scatter_one = gathering(1), scattering(1)
LossSum = tuple[float, float]


class Text(NamedTuple):
    """The addresses of a chunk's arrays. Those by position go on past both ends, with rows that count for nothing."""

    size: int
    learnt: int  # words that this thread has learnt before
    documents: int  # int32 by position
    inputs: int  # by position: the address of its word's row, of its slot, or of its document's vector
    targets: int  # by position: the address of its output row
    noise: int  # the addresses of noise words' rows
    apart: bool  # every document starts with the same noise words, so that it learns the same in any batch
    key: int  # of the windows' reaches
    rate: float  # at a position it is rate + slope * position
    slope: float
    # With slots, an input is the mean of several rows. It stays in a slot while blocks use it, and a copy of it in the
    # next row, so that what it has learnt can then be added to each of them.
    ends: int  # by position: where its entries of the next two lists start
    read: int  # the addresses of those rows
    written: int  # the same, with a spare row for each frozen one


class Tables(NamedTuple):
    """Numbers, and the addresses of one thread's constant tables and scratch memory."""

    vectors: int  # in a row
    row_bytes: int
    window: int
    negative: float
    noise: int  # rows in a block
    cycle: int  # blocks after which the same noise words come again: a power of 2
    reuse: int  # the base 2 logarithm of the blocks that one cycle of noise words serves
    profiles: int  # for each reach, a neighbour's weight by how far it stands before a word; this is 0 for a reach of 0
    profile_bytes: int
    ones: int  # float32
    lists: int  # room for two lists of output rows
    list_bytes: int
    weights: int  # room for a block's weights; for documents, the weights for each number of words
    coefficients: int  # room for a block's coefficients, `list_bytes` twice over; and then for each band's weights
    # The rest is for CBOW.
    least_reach: int
    mean: bool  # neighbours are combined by their mean, not their sum
    hidden: int  # the addresses of a stretch's contexts and gradients: by position, then step by step
    places: int  # the vector of offset 0
    pace: float  # of those vectors' learning, as a share of the rate


@helper
def _add_noise(listed: int, block: int, text: Text, tables: Tables) -> None:
    place = (block >> tables.reuse) * tables.cycle + (block & (tables.cycle - 1))
    copy_addresses(listed, text.noise + 8 * tables.noise * place, tables.noise)


@helper
def _open_slots(text: Text, tables: Tables, scale: Array, start: int, stop: int) -> None:
    for position in range(max(start, 0), min(stop, text.size)):
        first, slot = read_long(text.ends + 8 * position), text.inputs + 8 * position
        count, rows = read_long(text.ends + 8 * position + 8) - first, text.read + 8 * first
        scale[0] = 1 / count
        _gather_one(slot, scale, rows, rows + 8 * MEMBERS_AHEAD, count, tables.vectors, tables.ones)
        copy_row(read_long(slot) + tables.row_bytes, read_long(slot), tables.vectors)


@helper
def _close_slots(text: Text, tables: Tables, start: int, stop: int) -> None:
    for position in range(max(start, 0), min(stop, text.size)):
        first, slot = read_long(text.ends + 8 * position), text.inputs + 8 * position
        subtract_row(read_long(slot), read_long(slot) + tables.row_bytes, tables.vectors)
        count = read_long(text.ends + 8 * position + 8) - first
        _scatter_one(slot, text.written + 8 * first, count, tables.vectors, tables.ones)


@helper
def _merge(inputs: Copies, outputs: Copies, text: Text, start: int, stop: int) -> None:
    turn = (text.learnt + start) // MERGE_INTERVAL
    if turn < (text.learnt + min(stop, text.size)) // MERGE_INTERVAL:
        merge_due(inputs, turn)
        merge_due(outputs, turn)


@specialised
def skipgram_sgd(slots: bool) -> Callable[..., LossSum]:
    """Adjacent words meet the band of all their neighbours, each weighted by its chance to fall in a window."""
    step = logistic_step(HEIGHT)

    def learn(text: Text, tables: Tables, sums: Array, inputs: Copies, outputs: Copies) -> LossSum:
        loss, predictions, window, band = 0.0, 0.0, tables.window, HEIGHT + 2 * tables.window
        listed, later = tables.lists, tables.lists + tables.list_bytes
        for start in range(-HEIGHT, text.size, HEIGHT):
            copy_addresses(later, text.targets + 8 * (start + HEIGHT - window), band)
            _add_noise(later + 8 * band, start // HEIGHT + 1, text, tables)
            if start >= 0:
                if slots:
                    _open_slots(text, tables, sums, start, start + HEIGHT)
                own = text.documents + 4 * start
                predictions += weigh(
                    tables.weights, sums, tables.profiles + 4 * window, own - 4 * window, band, own, tables.noise,
                    tables.negative,
                )  # fmt: skip
                loss += step(
                    text.inputs + 8 * start, 0, listed, later, band + tables.noise, tables.vectors, tables.weights,
                    tables.coefficients, text.rate + text.slope * start,
                )  # fmt: skip
                if slots:
                    _close_slots(text, tables, start, start + HEIGHT)
                _merge(inputs, outputs, text, start, start + HEIGHT)
            listed, later = later, listed
        return loss, predictions

    return learn


@helper
def _reach(text: Text, tables: Tables, start: int) -> int:
    return tables.least_reach + below(mix(text.key, start), tables.window + 1 - tables.least_reach)


@helper
def _list_apart(listed: int, first: int, text: Text, tables: Tables) -> None:
    for word in range(HEIGHT):
        write_long(listed + 8 * word, read_long(text.targets + 8 * (first + HEIGHT * word)))
    _add_noise(listed + 8 * HEIGHT, first // STRETCH * HEIGHT + first % HEIGHT, text, tables)


@specialised
def cbow_sgd(slots: bool, by_offset: bool) -> Callable[..., LossSum]:
    """Adjacent words share a reach, and sum their contexts in one pass. Words HEIGHT apart share noise: with adjacent
    words, each input row would meet the same few noise words again and again."""
    step = logistic_step(HEIGHT, own=True)
    gather, scatter, forward, backward = gathering(HEIGHT), scattering(HEIGHT), positional(False), positional(True)

    def learn(text: Text, tables: Tables, sums: Array, inputs: Copies, outputs: Copies) -> LossSum:
        loss, predictions, window, vectors, size = 0.0, 0.0, tables.window, tables.vectors, tables.row_bytes
        listed, later, bands = tables.lists, tables.lists + tables.list_bytes, 2 * tables.list_bytes
        scales = address_of(sums)
        _list_apart(listed, 0, text, tables)
        for base in range(0, text.size, STRETCH):
            if slots:
                _open_slots(text, tables, sums, base + window if base else 0, base + STRETCH + window)
            for block in range(HEIGHT):
                start, weights = base + HEIGHT * block, tables.coefficients + bands * (block + 1)
                reach, own, hidden = _reach(text, tables, start), text.documents + 4 * start, tables.hidden + 32 * block
                band, count = text.inputs + 8 * (start - reach), HEIGHT + 2 * reach
                profile = tables.profiles + reach * (tables.profile_bytes + 4)
                weigh(weights, sums, profile, own - 4 * reach, count, own, 0, 0.0)
                for word in range(HEIGHT):
                    sums[STRETCH + HEIGHT * word + block] = sums[word] > 0
                    sums[word] = np.float32(1) / max(sums[word], np.float32(1)) if tables.mean else np.float32(1)
                if by_offset:
                    forward(hidden, sums, band, count, vectors, weights, tables.places - reach * size, size, 0.0)
                else:
                    gather(hidden, sums, band, band + 8 * STRETCH, count, vectors, weights)
            for word in range(HEIGHT):
                _list_apart(later, base + (word + 1 if word + 1 < HEIGHT else STRETCH), text, tables)
                live = scales + 4 * (STRETCH + HEIGHT * word)
                predictions += weigh(
                    tables.weights, sums, tables.ones, tables.ones, 1, live, tables.noise, tables.negative
                )
                loss += step(
                    tables.hidden + 16 * (STRETCH + HEIGHT * word), tables.ones, listed, later, 1 + tables.noise,
                    vectors, tables.weights, tables.coefficients, text.rate + text.slope * base,
                )  # fmt: skip
                listed, later = later, listed
            for block in range(HEIGHT):
                start, weights = base + HEIGHT * block, tables.coefficients + bands * (block + 1)
                reach, gradients = _reach(text, tables, start), tables.hidden + 8 * (STRETCH + HEIGHT * block)
                band, count = text.inputs + 8 * (start - reach), HEIGHT + 2 * reach
                if by_offset:
                    places = tables.places - reach * size
                    backward(gradients, sums, band, count, vectors, weights, places, size, tables.pace)
                else:
                    scatter(gradients, band, count, vectors, weights)
            if slots:
                is_last = base + STRETCH >= text.size
                _close_slots(text, tables, base - window, text.size if is_last else base + STRETCH - window)
            _merge(inputs, outputs, text, base, base + STRETCH)
        return loss, predictions

    return learn


@specialised
def document_sgd(frozen: bool) -> Callable[..., LossSum]:
    """A document predicts a run of its words. `frozen` output rows are only read."""
    step = logistic_step(1, frozen)

    def learn(text: Text, tables: Tables, sums: Array, inputs: Copies, outputs: Copies) -> LossSum:
        loss, start, block, count = 0.0, 0, 0, RUN + tables.noise
        listed, later = tables.lists, tables.lists + tables.list_bytes
        copy_addresses(listed, text.targets, RUN)
        _add_noise(listed + 8 * RUN, 0, text, tables)
        while start < text.size:
            document, stop = read_int(text.documents + 4 * start), start + RUN
            while read_int(text.documents + 4 * (stop - 1)) != document:
                stop -= 1
            block = 0 if text.apart and read_int(text.documents + 4 * stop) != document else block + 1
            copy_addresses(later, text.targets + 8 * stop, RUN)
            _add_noise(later + 8 * RUN, block, text, tables)
            loss += step(
                text.inputs + 8 * start, 0, listed, later, count, tables.vectors,
                tables.weights + 4 * count * (stop - start), tables.coefficients, text.rate + text.slope * start,
            )  # fmt: skip
            if not frozen:
                _merge(inputs, outputs, text, start, stop)
            start, listed, later = stop, later, listed
        return loss, float(text.size)

    return learn
