"""Skip-gram's kernel under `--negatives-per block`. It learns a chunk, and returns its summed loss and its predictions.

Adjacent words meet a band of their neighbours, which goes on for `Tables.window` positions on each side. The first
block starts at random, up to three positions before the text, so that a word has each place in a block equally often.

A block also meets a few noise words. Those are a stretch of one long list, which moves on a little with each block:
most of a block's noise rows are then still in the cache, and the few new ones are fetched while earlier blocks learn.
"""

from collections.abc import Callable

from w2vcli.kernels.block_step import HEIGHT, score, weigh
from w2vcli.kernels.block_text import (
    BlockText,
    FactorLists,
    LossSum,
    Tables,
    band_of,
    close_slots,
    document_entry,
    entry,
    loss_stride,
    merge_if_due,
    open_slots,
    rate_at,
)
from w2vcli.kernels.copies import Copies
from w2vcli.kernels.jit import helper, specialised
from w2vcli.kernels.plan import copy_addresses
from w2vcli.kernels.rows import RowList
from w2vcli.kernels.simd import FLOAT_BYTES, OCTET, Code, Value, prefetch, primitive
from w2vcli.kernels.skipgram_step import BandBlock, BlockFactors, Coefficients, NewRows, block_loss, skipgram_step
from w2vcli.runtime.arrays import Array

_FETCHED_AHEAD = 2 * HEIGHT  # positions from the block that learns to the one whose rows are fetched
_LIST_BYTES_AHEAD = 256  # from where a list is read to where it is fetched


@primitive
def _copy_floats(code: Code, destination: Value, source: Value, count: Value) -> None:
    """Like `copy_addresses`, it copies eight at a time, and so some too many."""
    for turn in code.loop((count + (OCTET.count - 1)) / OCTET.count):
        offset = turn * (OCTET.count * FLOAT_BYTES)
        code.store(destination + offset, code.load(source + offset, OCTET))


@helper
def _first_noise(tables: Tables, start: int) -> int:
    """Where the noise words of the block from `start` begin in the list of them all."""
    block = (start + HEIGHT - 1) // HEIGHT
    return (block * tables.noise) >> tables.reuse


@helper
def _list_rows(destination: int, text: BlockText, tables: Tables, start: int) -> None:
    """List the output rows of the block from `start`: its band, and then its noise."""
    neighbours = HEIGHT + 2 * tables.window
    copy_addresses(destination, entry(text.targets, start - tables.window), neighbours)
    copy_addresses(entry(destination, neighbours), entry(text.noise, _first_noise(tables, start)), tables.noise)


@helper
def _list_factors(destination: int, factors: FactorLists, tables: Tables, start: int) -> BlockFactors:
    neighbours = HEIGHT + 2 * tables.window
    of_band = factors.targets + FLOAT_BYTES * (start - tables.window)
    of_noise = factors.noise + FLOAT_BYTES * _first_noise(tables, start)
    _copy_floats(destination, of_band, neighbours)
    _copy_floats(destination + FLOAT_BYTES * neighbours, of_noise, tables.noise)
    return BlockFactors(factors.inputs + FLOAT_BYTES * start, destination)


@helper
def _new_rows(text: BlockText, tables: Tables, start: int) -> NewRows:
    """The rows that the block from `start` has, and the one before it has not."""
    most_new_noise = ((tables.noise - 1) >> tables.reuse) + 1
    return NewRows(
        inputs=entry(text.inputs, start),
        targets=entry(text.targets, start + tables.window),
        noise=entry(text.noise, _first_noise(tables, start) + tables.noise - most_new_noise),
        noise_count=most_new_noise,
    )


@helper
def _fetch_lists(text: BlockText, tables: Tables, factors: FactorLists, start: int) -> None:
    """Among so many scattered rows, the hardware does not see that these are read in order."""
    noise = _first_noise(tables, start) + tables.noise
    prefetch(entry(text.inputs, start) + _LIST_BYTES_AHEAD)
    prefetch(entry(text.targets, start) + _LIST_BYTES_AHEAD)
    prefetch(entry(text.noise, noise) + _LIST_BYTES_AHEAD)
    prefetch(document_entry(text, start) + _LIST_BYTES_AHEAD)
    prefetch(factors.inputs + FLOAT_BYTES * start + _LIST_BYTES_AHEAD)
    prefetch(factors.targets + FLOAT_BYTES * start + _LIST_BYTES_AHEAD)
    prefetch(factors.noise + FLOAT_BYTES * noise + _LIST_BYTES_AHEAD)


@specialised
def skipgram_sgd(slots: bool) -> Callable[..., LossSum]:
    def learn(
        text: BlockText, tables: Tables, sums: Array, inputs: Copies, outputs: Copies, factors: FactorLists
    ) -> LossSum:
        loss = 0.0
        predictions = 0.0
        row_count = HEIGHT + 2 * tables.window + tables.noise
        coefficients = Coefficients(tables.coefficients, tables.coefficients + 2 * tables.list_bytes)
        rows = RowList(tables.lists, row_count, tables.vectors)
        listed_factors = tables.lists + tables.list_bytes  # in the room for a second list
        stride = loss_stride(text)
        until_measured = 0
        for start in range(-(text.key % HEIGHT), text.size, HEIGHT):
            stop = start + HEIGHT
            _fetch_lists(text, tables, factors, start)
            _list_rows(rows.start, text, tables, start)
            block_factors = _list_factors(listed_factors, factors, tables, start)
            if slots:
                open_slots(text, tables, sums, start, stop)
            band = band_of(text, start, tables.window, tables.profiles)
            predictions += weigh(band, tables.noise, tables.negative, tables.weights, sums)
            block = BandBlock(entry(text.inputs, start), rows, tables.weights, rate_at(text, start))
            score(block.inputs, rows, coefficients.for_rows)
            if until_measured == 0:
                loss += stride * block_loss(block, coefficients.for_rows)
                until_measured = stride
            until_measured -= 1
            skipgram_step(block, block_factors, coefficients, _new_rows(text, tables, start + _FETCHED_AHEAD))
            if slots:
                close_slots(text, tables, start, stop)
            merge_if_due(inputs, outputs, text, max(start, 0), stop)
        return loss, predictions

    return learn
