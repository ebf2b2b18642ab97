"""PV-DBOW's kernel under `--negatives-per block`, in which a few words share one set of noise words.

A block's output rows are listed while the block before it learns, so that they can be fetched meanwhile. The kernel
learns a chunk, and returns its summed loss and its predictions.
"""

from collections.abc import Callable

from w2vcli.kernels.block_step import Block, document_step
from w2vcli.kernels.block_text import BlockText, LossSum, Tables, document_at, entry, list_noise, merge_if_due, rate_at
from w2vcli.kernels.copies import Copies
from w2vcli.kernels.jit import helper, specialised
from w2vcli.kernels.plan import copy_addresses
from w2vcli.kernels.rows import RowList
from w2vcli.kernels.simd import FLOAT_BYTES
from w2vcli.runtime.arrays import Array

RUN = 8  # words that a document predicts at once


@helper
def _list_run(destination: int, start: int, block: int, text: BlockText, tables: Tables) -> None:
    """List the output rows of a document's block: RUN words from `start`, and then its noise."""
    copy_addresses(destination, entry(text.targets, start), RUN)
    list_noise(entry(destination, RUN), block, text, tables)


@specialised
def document_sgd(frozen: bool) -> Callable[..., LossSum]:
    """A document predicts a run of its words. `frozen` output rows are only read."""
    step = document_step(frozen)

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
