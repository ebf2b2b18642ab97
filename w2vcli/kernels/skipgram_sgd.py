"""Skip-gram's kernel under `--negatives-per block`. It learns a chunk, and returns its summed loss and its predictions.

Adjacent words meet the band of all their neighbours, each weighted by its chance to fall in a window, and a few noise
words. Those are a stretch of one long list, which moves on a little with each block: most of a block's noise rows are
then still in the cache, and the few new ones are fetched while earlier blocks learn.
"""

from collections.abc import Callable
from typing import NamedTuple

from w2vcli.kernels.block_step import HEIGHT, weigh
from w2vcli.kernels.block_text import (
    BlockText,
    LossSum,
    Tables,
    band_of,
    close_slots,
    entry,
    merge_if_due,
    open_slots,
    rate_at,
)
from w2vcli.kernels.copies import Copies
from w2vcli.kernels.jit import helper, specialised
from w2vcli.kernels.plan import copy_addresses
from w2vcli.kernels.rows import RowList
from w2vcli.kernels.simd import FLOAT_BYTES, OCTET, Code, Value, primitive
from w2vcli.kernels.skipgram_step import BandBlock, BlockFactors, Coefficients, NewRows, skipgram_step
from w2vcli.runtime.arrays import Array

_FETCHED_AHEAD = 2 * HEIGHT  # positions from the block that learns to the one whose rows are fetched


class TextFactors(NamedTuple):
    """The addresses of float32 factors, by which rows learn faster or slower than the text's rate."""

    inputs: int  # by position
    targets: int  # by position
    noise: int  # beside `BlockText.noise`
    listed: int  # room for those of a block's rows


@primitive
def _copy_floats(code: Code, destination: Value, source: Value, count: Value) -> None:
    """Like `copy_addresses`, it copies eight at a time, and so some too many."""
    for turn in code.loop((count + (OCTET.count - 1)) / OCTET.count):
        offset = turn * (OCTET.count * FLOAT_BYTES)
        code.store(destination + offset, code.load(source + offset, OCTET))


@helper
def _first_noise(tables: Tables, start: int) -> int:
    """Where the noise words of the block from `start` begin in the list of them all."""
    return (start // HEIGHT * tables.noise) >> tables.reuse


@helper
def _list_rows(destination: int, text: BlockText, tables: Tables, start: int) -> None:
    """List the output rows of the block from `start`: its band, and then its noise."""
    neighbours = HEIGHT + 2 * tables.window
    copy_addresses(destination, entry(text.targets, start - tables.window), neighbours)
    copy_addresses(entry(destination, neighbours), entry(text.noise, _first_noise(tables, start)), tables.noise)


@helper
def _list_factors(factors: TextFactors, tables: Tables, start: int) -> BlockFactors:
    neighbours = HEIGHT + 2 * tables.window
    of_band = factors.targets + FLOAT_BYTES * (start - tables.window)
    of_noise = factors.noise + FLOAT_BYTES * _first_noise(tables, start)
    _copy_floats(factors.listed, of_band, neighbours)
    _copy_floats(factors.listed + FLOAT_BYTES * neighbours, of_noise, tables.noise)
    return BlockFactors(factors.inputs + FLOAT_BYTES * start, factors.listed)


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


@specialised
def skipgram_sgd(slots: bool) -> Callable[..., LossSum]:
    def learn(
        text: BlockText, tables: Tables, sums: Array, inputs: Copies, outputs: Copies, factors: TextFactors
    ) -> LossSum:
        loss = 0.0
        predictions = 0.0
        row_count = HEIGHT + 2 * tables.window + tables.noise
        coefficients = Coefficients(tables.coefficients, tables.coefficients + 2 * tables.list_bytes)
        rows = RowList(tables.lists, row_count, tables.vectors)
        for start in range(0, text.size, HEIGHT):
            stop = start + HEIGHT
            _list_rows(rows.start, text, tables, start)
            block_factors = _list_factors(factors, tables, start)
            if slots:
                open_slots(text, tables, sums, start, stop)
            band = band_of(text, start, tables.window, tables.profiles)
            predictions += weigh(band, tables.noise, tables.negative, tables.weights, sums)
            block = BandBlock(entry(text.inputs, start), rows, tables.weights, rate_at(text, start))
            loss += skipgram_step(block, block_factors, coefficients, _new_rows(text, tables, start + _FETCHED_AHEAD))
            if slots:
                close_slots(text, tables, start, stop)
            merge_if_due(inputs, outputs, text, start, stop)
        return loss, predictions

    return learn
