"""The SGD kernel of CBOW under `--negatives-per block`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vcli.kernels.block_step import HEIGHT, Band, Block, weigh
from w2vcli.kernels.block_text import (
    BlockText,
    LossSum,
    Tables,
    band_of,
    close_slots,
    entry,
    list_noise,
    merge_if_due,
    open_slots,
    rate_at,
)
from w2vcli.kernels.branchless import one_if
from w2vcli.kernels.cbow_step import Positions, context_step, gather_positional, scatter_positional
from w2vcli.kernels.copies import Copies
from w2vcli.kernels.jit import helper, specialised
from w2vcli.kernels.random import below, mix
from w2vcli.kernels.rows import RowList, gathering, scattering
from w2vcli.kernels.simd import FLOAT_BYTES, address_of, read_long, write_long
from w2vcli.runtime.arrays import Array

STRETCH = HEIGHT * HEIGHT  # words whose contexts CBOW sums before it learns from any
_gather_block = gathering(HEIGHT)
_scatter_block = scattering(HEIGHT)


class Contexts(NamedTuple):
    """How neighbours are combined into contexts, and where those are kept."""

    least_reach: int
    mean: bool  # neighbours are combined by their mean, not their sum
    hidden: int  # the addresses of a stretch's contexts and gradients: by position, then step by step
    places: int  # for `--combine positional`, the vector of offset 0
    position_rate_factor: float  # the learning rate of those vectors, as a share of the rows'


# CBOW sees a stretch as a square. Each line is a block of HEIGHT adjacent words, whose contexts are summed together.
# Each column is a step, whose words learn together. After its first STRETCH numbers, `sums` has a flag for each word,
# column by column, that says whether the word has a context at all.


@helper
def _reach(text: BlockText, tables: Tables, contexts: Contexts, start: int) -> int:
    """How far the windows of the block from `start` reach: drawn at random, and the same each time that it is asked."""
    return contexts.least_reach + below(mix(text.key, start), tables.window + 1 - contexts.least_reach)


@helper
def _context_rows(text: BlockText, tables: Tables, start: int, reach: int) -> RowList:
    return RowList(entry(text.inputs, start - reach), HEIGHT + 2 * reach, tables.vectors)


@helper
def _context_weights(tables: Tables, line: int) -> int:
    """Where a block's weights are kept, from when its contexts are gathered until their gradients are scattered."""
    return tables.coefficients + 2 * tables.list_bytes * (line + 1)


@helper
def _positions(tables: Tables, contexts: Contexts, reach: int) -> Positions:
    return Positions(contexts.places - reach * tables.row_bytes, tables.row_bytes)


@helper
def _weigh_contexts(
    text: BlockText, tables: Tables, contexts: Contexts, sums: Array, start: int, reach: int, line: int
) -> None:
    """Write a block's weights and its words' flags. `sums` then starts with the scale of each word's context."""
    band = band_of(text, start, reach, tables.profiles + reach * tables.profile_bytes)
    weigh(band, 0, 0.0, _context_weights(tables, line), sums)
    one = np.float32(1)
    for column in range(HEIGHT):
        sums[STRETCH + HEIGHT * column + line] = one_if(sums[column] > 0)
        sums[column] = one / max(sums[column], one) if contexts.mean else one


@helper
def _list_column(destination: int, first: int, text: BlockText, tables: Tables) -> None:
    """List the output rows of the column that starts at position `first`: its words', and then its noise."""
    for line in range(HEIGHT):
        write_long(entry(destination, line), read_long(entry(text.targets, first + HEIGHT * line)))
    step = first // STRETCH * HEIGHT + first % HEIGHT
    list_noise(entry(destination, HEIGHT), step, text, tables)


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
    def gather_contexts(text: BlockText, tables: Tables, contexts: Contexts, sums: Array, base: int) -> None:
        for line in range(HEIGHT):
            start = base + HEIGHT * line
            reach = _reach(text, tables, contexts, start)
            _weigh_contexts(text, tables, contexts, sums, start, reach, line)
            hidden = entry(contexts.hidden, HEIGHT * line)
            rows = _context_rows(text, tables, start, reach)
            weights = _context_weights(tables, line)
            if positional:
                gather_positional(hidden, sums, rows, weights, _positions(tables, contexts, reach))
            else:
                _gather_block(hidden, sums, rows, weights, entry(rows.start, STRETCH))

    @helper
    def scatter_gradients(text: BlockText, tables: Tables, contexts: Contexts, base: int) -> None:
        for line in range(HEIGHT):
            start = base + HEIGHT * line
            reach = _reach(text, tables, contexts, start)
            gradients = entry(contexts.hidden, STRETCH + HEIGHT * line)
            rows = _context_rows(text, tables, start, reach)
            weights = _context_weights(tables, line)
            if positional:
                scatter_positional(
                    gradients, rows, weights, _positions(tables, contexts, reach), contexts.position_rate_factor
                )
            else:
                _scatter_block(gradients, rows, weights)

    def learn(
        text: BlockText, tables: Tables, sums: Array, inputs: Copies, outputs: Copies, contexts: Contexts
    ) -> LossSum:
        loss = 0.0
        predictions = 0.0
        listed = tables.lists
        later = tables.lists + tables.list_bytes
        _list_column(listed, 0, text, tables)
        for base in range(0, text.size, STRETCH):
            stop = base + STRETCH
            if slots:
                open_slots(text, tables, sums, base + tables.window if base else 0, stop + tables.window)
            gather_contexts(text, tables, contexts, sums, base)
            for column in range(HEIGHT):
                next_column = base + column + 1 if column + 1 < HEIGHT else stop
                _list_column(later, next_column, text, tables)
                predictions += _weigh_column(tables, sums, column)
                hidden = entry(contexts.hidden, 2 * (STRETCH + HEIGHT * column))
                rows = RowList(listed, 1 + tables.noise, tables.vectors)
                block = Block(hidden, rows, later, tables.weights, rate_at(text, base))
                loss += context_step(block, tables.coefficients, tables.ones)
                listed, later = later, listed
            scatter_gradients(text, tables, contexts, base)
            if slots:
                still_needed = text.size if stop >= text.size else stop - tables.window
                close_slots(text, tables, base - tables.window, still_needed)
            merge_if_due(inputs, outputs, text, base, stop)
        return loss, predictions

    return learn
