"""The SGD kernels of `--negatives-per block`, in which a few words share one set of noise words.

A block's output rows are listed while the block before it learns, so that they can be fetched meanwhile. Each kernel
learns a chunk, and returns its summed loss and its predictions.
"""

from collections.abc import Callable

from w2vcli.kernels.block_step import HEIGHT, Block, logistic_step, weigh
from w2vcli.kernels.block_text import (
    BlockText,
    LossSum,
    Tables,
    band_of,
    close_slots,
    document_at,
    entry,
    list_noise,
    merge_if_due,
    open_slots,
    rate_at,
)
from w2vcli.kernels.copies import Copies
from w2vcli.kernels.jit import helper, specialised
from w2vcli.kernels.plan import copy_addresses
from w2vcli.kernels.rows import RowList
from w2vcli.kernels.simd import FLOAT_BYTES
from w2vcli.runtime.arrays import Array

RUN = 8  # words that a document predicts at once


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
            copy_addresses(later, entry(text.targets, stop - tables.window), neighbours)
            list_noise(entry(later, neighbours), start // HEIGHT + 1, text, tables)
            if start >= 0:
                if slots:
                    open_slots(text, tables, sums, start, stop)
                band = band_of(text, start, tables.window, tables.profiles)
                predictions += weigh(band, tables.noise, tables.negative, tables.weights, sums)
                rows = RowList(listed, neighbours + tables.noise, tables.vectors)
                block = Block(entry(text.inputs, start), rows, later, tables.weights, rate_at(text, start))
                loss += step(block, tables.coefficients)
                if slots:
                    close_slots(text, tables, start, stop)
                merge_if_due(inputs, outputs, text, start, stop)
            listed, later = later, listed
        return loss, predictions

    return learn


@helper
def _list_run(destination: int, start: int, block: int, text: BlockText, tables: Tables) -> None:
    """List the output rows of a document's block: RUN words from `start`, and then its noise."""
    copy_addresses(destination, entry(text.targets, start), RUN)
    list_noise(entry(destination, RUN), block, text, tables)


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
            document = document_at(text, start)
            stop = start + RUN
            while document_at(text, stop - 1) != document:
                stop -= 1
            starts_afresh = text.apart and document_at(text, stop) != document
            number = 0 if starts_afresh else number + 1
            _list_run(later, stop, number, text, tables)

            rows = RowList(listed, RUN + tables.noise, tables.vectors)
            weights = tables.weights + FLOAT_BYTES * rows.length * (stop - start)
            block = Block(entry(text.inputs, start), rows, later, weights, rate_at(text, start))
            loss += step(block, tables.coefficients)
            if not frozen:
                merge_if_due(inputs, outputs, text, start, stop)
            start = stop
            listed, later = later, listed
        return loss, float(text.size)

    return learn
