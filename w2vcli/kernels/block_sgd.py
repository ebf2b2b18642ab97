"""The SGD kernels of `--negatives-per block`, in which a few words share one set of noise words.

A block's output rows are listed while the block before it learns, so that they can be fetched meanwhile. Each kernel
learns a chunk, and returns its summed loss and its predictions.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vcli.kernels.block_step import (
    HEIGHT,
    Band,
    Block,
    Positions,
    context_step,
    gather_positional,
    logistic_step,
    scatter_positional,
    weigh,
)
from w2vcli.kernels.branchless import one_if
from w2vcli.kernels.copies import MERGE_INTERVAL, Copies, merge_due
from w2vcli.kernels.jit import helper, specialised
from w2vcli.kernels.plan import copy_addresses
from w2vcli.kernels.random import below, mix
from w2vcli.kernels.rows import RowList, copy_row, gathering, scattering, subtract_row
from w2vcli.kernels.simd import (
    ADDRESS_BYTES,
    FLOAT_BYTES,
    INT_BYTES,
    LONG_BYTES,
    address_of,
    read_int,
    read_long,
    write_long,
)
from w2vcli.runtime.arrays import Array

STRETCH = HEIGHT * HEIGHT  # words whose contexts CBOW sums before it learns from any
RUN = 8  # words that a document predicts at once
MEMBERS_AHEAD = 24  # entries between the n-gram row that is read and the one that is fetched
_gather_one = gathering(1)
_scatter_one = scattering(1)
_gather_block = gathering(HEIGHT)
_scatter_block = scattering(HEIGHT)
LossSum = tuple[float, float]


class BlockText(NamedTuple):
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
    ones: int  # float32 ones, which serve as weights and scales that change nothing
    lists: int  # room for two lists of output rows
    list_bytes: int
    weights: int  # room for a block's weights; for documents, the weights for each number of words
    coefficients: int  # room for a block's coefficients, `list_bytes` twice over; and then for each band's weights
    # The rest is for CBOW.
    least_reach: int
    mean: bool  # neighbours are combined by their mean, not their sum
    hidden: int  # the addresses of a stretch's contexts and gradients: by position, then step by step
    places: int  # for `--combine positional`, the vector of offset 0
    position_rate_factor: float  # the learning rate of those vectors, as a share of the rows'


@helper
def _entry(addresses: int, index: int) -> int:
    """Where a list of addresses goes on from this index."""
    return addresses + ADDRESS_BYTES * index


@helper
def _document_entry(text: BlockText, position: int) -> int:
    return text.documents + INT_BYTES * position


@helper
def _document_at(text: BlockText, position: int) -> int:
    return int(read_int(_document_entry(text, position)))


@helper
def _rate_at(text: BlockText, position: int) -> float:
    return text.rate + text.slope * position


@helper
def _list_noise(destination: int, block: int, text: BlockText, tables: Tables) -> None:
    """Copy the addresses of a block's noise words. A cycle of sets is used several times before the next one."""
    noise_set = (block >> tables.reuse) * tables.cycle + (block & (tables.cycle - 1))
    copy_addresses(destination, _entry(text.noise, tables.noise * noise_set), tables.noise)


@helper
def _members(text: BlockText, tables: Tables, addresses: int, position: int) -> RowList:
    """The rows whose mean is a position's input, from `text.read` or `text.written`."""
    first = read_long(text.ends + LONG_BYTES * position)
    stop = read_long(text.ends + LONG_BYTES * (position + 1))
    return RowList(_entry(addresses, first), stop - first, tables.vectors)


@helper
def _open_slots(text: BlockText, tables: Tables, scale: Array, start: int, stop: int) -> None:
    """Put the mean of each position's rows in its slot, and a copy of it in the row after."""
    for position in range(max(start, 0), min(stop, text.size)):
        rows = _members(text, tables, text.read, position)
        listed_slot = _entry(text.inputs, position)
        scale[0] = 1 / rows.length
        _gather_one(listed_slot, scale, rows, tables.ones, _entry(rows.start, MEMBERS_AHEAD))
        slot = read_long(listed_slot)
        copy_row(slot + tables.row_bytes, slot, tables.vectors)


@helper
def _close_slots(text: BlockText, tables: Tables, start: int, stop: int) -> None:
    """Add what each position's slot has learnt to each of its rows."""
    for position in range(max(start, 0), min(stop, text.size)):
        listed_slot = _entry(text.inputs, position)
        slot = read_long(listed_slot)
        subtract_row(slot, slot + tables.row_bytes, tables.vectors)
        _scatter_one(listed_slot, _members(text, tables, text.written, position), tables.ones)


@helper
def _merge_if_due(inputs: Copies, outputs: Copies, text: BlockText, start: int, stop: int) -> None:
    """Merge this thread's copies of frequent rows, if a merge interval ends within these positions."""
    turn = (text.learnt + start) // MERGE_INTERVAL
    if turn < (text.learnt + min(stop, text.size)) // MERGE_INTERVAL:
        merge_due(inputs, turn)
        merge_due(outputs, turn)


@helper
def _band(text: BlockText, start: int, reach: int, profile: int) -> Band:
    """The neighbours of the block from `start`. `profile` is the address of the weight for a distance of 0."""
    return Band(
        length=HEIGHT + 2 * reach,
        profile=profile + FLOAT_BYTES * reach,
        documents=_document_entry(text, start - reach),
        word_documents=_document_entry(text, start),
    )


@specialised
def skipgram_sgd(slots: bool) -> Callable[..., LossSum]:
    """Adjacent words meet the band of all their neighbours, each weighted by its chance to fall in a window."""
    step = logistic_step(HEIGHT)

    def learn(text: BlockText, tables: Tables, sums: Array, inputs: Copies, outputs: Copies) -> LossSum:
        loss = 0.0
        predictions = 0.0
        neighbours = HEIGHT + 2 * tables.window
        listed = tables.lists
        later = tables.lists + tables.list_bytes
        for start in range(-HEIGHT, text.size, HEIGHT):  # the first turn only lists the first block's rows
            stop = start + HEIGHT
            copy_addresses(later, _entry(text.targets, stop - tables.window), neighbours)
            _list_noise(_entry(later, neighbours), start // HEIGHT + 1, text, tables)
            if start >= 0:
                if slots:
                    _open_slots(text, tables, sums, start, stop)
                band = _band(text, start, tables.window, tables.profiles)
                predictions += weigh(band, tables.noise, tables.negative, tables.weights, sums)
                rows = RowList(listed, neighbours + tables.noise, tables.vectors)
                block = Block(_entry(text.inputs, start), rows, later, tables.weights, _rate_at(text, start))
                loss += step(block, tables.coefficients)
                if slots:
                    _close_slots(text, tables, start, stop)
                _merge_if_due(inputs, outputs, text, start, stop)
            listed, later = later, listed
        return loss, predictions

    return learn


# CBOW sees a stretch as a square. Each line is a block of HEIGHT adjacent words, whose contexts are summed together.
# Each column is a step, whose words learn together. After its first STRETCH numbers, `sums` has a flag for each word,
# column by column, that says whether the word has a context at all.


@helper
def _reach(text: BlockText, tables: Tables, start: int) -> int:
    """How far the windows of the block from `start` reach: drawn at random, and the same each time that it is asked."""
    return tables.least_reach + below(mix(text.key, start), tables.window + 1 - tables.least_reach)


@helper
def _context_rows(text: BlockText, tables: Tables, start: int, reach: int) -> RowList:
    return RowList(_entry(text.inputs, start - reach), HEIGHT + 2 * reach, tables.vectors)


@helper
def _context_weights(tables: Tables, line: int) -> int:
    """Where a block's weights are kept, from when its contexts are gathered until their gradients are scattered."""
    return tables.coefficients + 2 * tables.list_bytes * (line + 1)


@helper
def _positions(tables: Tables, reach: int) -> Positions:
    return Positions(tables.places - reach * tables.row_bytes, tables.row_bytes)


@helper
def _weigh_contexts(text: BlockText, tables: Tables, sums: Array, start: int, reach: int, line: int) -> None:
    """Write a block's weights and its words' flags. `sums` then starts with the scale of each word's context."""
    band = _band(text, start, reach, tables.profiles + reach * tables.profile_bytes)
    weigh(band, 0, 0.0, _context_weights(tables, line), sums)
    one = np.float32(1)
    for column in range(HEIGHT):
        sums[STRETCH + HEIGHT * column + line] = one_if(sums[column] > 0)
        sums[column] = one / max(sums[column], one) if tables.mean else one


@helper
def _list_column(destination: int, first: int, text: BlockText, tables: Tables) -> None:
    """List the output rows of the column that starts at position `first`: its words', and then its noise."""
    for line in range(HEIGHT):
        write_long(_entry(destination, line), read_long(_entry(text.targets, first + HEIGHT * line)))
    step = first // STRETCH * HEIGHT + first % HEIGHT
    _list_noise(_entry(destination, HEIGHT), step, text, tables)


@helper
def _weigh_column(tables: Tables, sums: Array, column: int) -> float:
    """Give weight 1 to the target of each word that has a context, and return how many do.

    The targets are weighed as a band of one neighbour whose "document" is 1.0, which only the flags of 1.0 match.
    """
    flags = address_of(sums) + FLOAT_BYTES * (STRETCH + HEIGHT * column)
    band = Band(length=1, profile=tables.ones, documents=tables.ones, word_documents=flags)
    predictions: float = weigh(band, tables.noise, tables.negative, tables.weights, sums)
    return predictions


@specialised
def cbow_sgd(slots: bool, positional: bool) -> Callable[..., LossSum]:
    """Adjacent words share a reach, and sum their contexts in one pass.

    Words HEIGHT apart share noise: with adjacent words, each input row would meet the same few noise words again and
    again.
    """

    @helper
    def gather_contexts(text: BlockText, tables: Tables, sums: Array, base: int) -> None:
        for line in range(HEIGHT):
            start = base + HEIGHT * line
            reach = _reach(text, tables, start)
            _weigh_contexts(text, tables, sums, start, reach, line)
            contexts = _entry(tables.hidden, HEIGHT * line)
            rows = _context_rows(text, tables, start, reach)
            weights = _context_weights(tables, line)
            if positional:
                gather_positional(contexts, sums, rows, weights, _positions(tables, reach))
            else:
                _gather_block(contexts, sums, rows, weights, _entry(rows.start, STRETCH))

    @helper
    def scatter_gradients(text: BlockText, tables: Tables, base: int) -> None:
        for line in range(HEIGHT):
            start = base + HEIGHT * line
            reach = _reach(text, tables, start)
            gradients = _entry(tables.hidden, STRETCH + HEIGHT * line)
            rows = _context_rows(text, tables, start, reach)
            weights = _context_weights(tables, line)
            if positional:
                scatter_positional(gradients, rows, weights, _positions(tables, reach), tables.position_rate_factor)
            else:
                _scatter_block(gradients, rows, weights)

    def learn(text: BlockText, tables: Tables, sums: Array, inputs: Copies, outputs: Copies) -> LossSum:
        loss = 0.0
        predictions = 0.0
        listed = tables.lists
        later = tables.lists + tables.list_bytes
        _list_column(listed, 0, text, tables)
        for base in range(0, text.size, STRETCH):
            stop = base + STRETCH
            if slots:
                _open_slots(text, tables, sums, base + tables.window if base else 0, stop + tables.window)
            gather_contexts(text, tables, sums, base)
            for column in range(HEIGHT):
                next_column = base + column + 1 if column + 1 < HEIGHT else stop
                _list_column(later, next_column, text, tables)
                predictions += _weigh_column(tables, sums, column)
                contexts = _entry(tables.hidden, 2 * (STRETCH + HEIGHT * column))
                rows = RowList(listed, 1 + tables.noise, tables.vectors)
                block = Block(contexts, rows, later, tables.weights, _rate_at(text, base))
                loss += context_step(block, tables.coefficients, tables.ones)
                listed, later = later, listed
            scatter_gradients(text, tables, base)
            if slots:
                still_needed = text.size if stop >= text.size else stop - tables.window
                _close_slots(text, tables, base - tables.window, still_needed)
            _merge_if_due(inputs, outputs, text, base, stop)
        return loss, predictions

    return learn


@helper
def _list_run(destination: int, start: int, block: int, text: BlockText, tables: Tables) -> None:
    """List the output rows of a document's block: RUN words from `start`, and then its noise."""
    copy_addresses(destination, _entry(text.targets, start), RUN)
    _list_noise(_entry(destination, RUN), block, text, tables)


@specialised
def document_sgd(frozen: bool) -> Callable[..., LossSum]:
    """A document predicts a run of its words. `frozen` output rows are only read."""
    step = logistic_step(1, frozen)

    def learn(text: BlockText, tables: Tables, sums: Array, inputs: Copies, outputs: Copies) -> LossSum:
        loss = 0.0
        start = 0
        number = 0  # of the block, which decides its noise words
        listed = tables.lists
        later = tables.lists + tables.list_bytes
        _list_run(listed, start, number, text, tables)
        while start < text.size:
            document = _document_at(text, start)
            stop = start + RUN
            while _document_at(text, stop - 1) != document:
                stop -= 1
            starts_afresh = text.apart and _document_at(text, stop) != document
            number = 0 if starts_afresh else number + 1
            _list_run(later, stop, number, text, tables)

            rows = RowList(listed, RUN + tables.noise, tables.vectors)
            weights = tables.weights + FLOAT_BYTES * rows.length * (stop - start)
            block = Block(_entry(text.inputs, start), rows, later, weights, _rate_at(text, start))
            loss += step(block, tables.coefficients)
            if not frozen:
                _merge_if_due(inputs, outputs, text, start, stop)
            start = stop
            listed, later = later, listed
        return loss, float(text.size)

    return learn
