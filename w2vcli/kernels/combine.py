"""The rule that makes one row of the copies that workers have trained apart.

With Δ a copy's change, the row moves by ΣΔ min(1, B Σ|Δ|² / |ΣΔ|²). Changes at right angles correct different
errors, and add up, as they would have on one machine. Equal changes correct one error several times over, and give B
times their mean. `training/copies/exchange.py` derives each row's boost B.
"""

from w2vcli.kernels.jit import kernel
from w2vcli.kernels.rows import RowList, copy_row
from w2vcli.kernels.simd import (
    ADDRESS_BYTES,
    LINE_BYTES,
    VECTOR_BYTES,
    Code,
    Value,
    Variable,
    address_of,
    prefetch,
    primitive,
)
from w2vcli.runtime.arrays import Array

TINY = 1e-30  # keeps the rule from dividing by zero when nothing has changed
PREFETCHED_BYTES = 1024  # of a row; the hardware follows a longer one by itself
_AHEAD = 2  # rows between the one that is combined and the one that is fetched


@primitive
def _combine(code: Code, row: Value, copies: RowList, boost: Value, total: Value) -> None:
    """Move a row by the rule. `total` is room for ΣΔ."""
    apart = Variable(code.zero())  # Σ|Δ|²
    together = Variable(code.zero())  # |ΣΔ|²
    for offset in code.offsets(copies.vectors):
        before = code.load(row + offset)
        changes = Variable(code.zero())
        for copy in code.loop(copies.length):
            change = code.load(code.address_at(copies.start, copy) + offset) - before
            changes.value += change
            apart.add_product(change, change)
        together.add_product(changes.value, changes.value)
        code.store(total + offset, changes.value)
    ratio = boost * code.total(apart.value) / (code.total(together.value) + TINY)
    scale = ratio.at_most(1.0).spread()
    for offset in code.offsets(copies.vectors):
        code.store(row + offset, code.multiply_add(code.load(total + offset), scale, code.load(row + offset)))


@kernel
def combine_rows(weights: Array, rows: Array, copies: Array, boosts: Array, total: Array) -> None:
    """Combine the copies of some rows into `weights`, and write the result back into each copy.

    `copies` is (rows, workers): the address of each copy of a row. `total` is room for a row.
    """
    row_bytes = weights.strides[0]
    vectors = row_bytes // VECTOR_BYTES
    workers = copies.shape[1]
    for index in range(len(rows)):
        later = min(index + _AHEAD, len(rows) - 1)
        for offset in range(0, min(row_bytes, PREFETCHED_BYTES), LINE_BYTES):
            prefetch(address_of(weights) + rows[later] * row_bytes + offset)
            for worker in range(workers):
                prefetch(copies[later, worker] + offset)
        row = address_of(weights) + rows[index] * row_bytes
        listed = RowList(address_of(copies) + ADDRESS_BYTES * workers * index, workers, vectors)
        _combine(row, listed, boosts[rows[index]], total)
        for worker in range(workers):
            copy_row(copies[index, worker], row, vectors)
