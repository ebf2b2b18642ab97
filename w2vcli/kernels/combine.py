"""The rule that makes one row of the copies that workers have trained apart.

With Δ a copy's change, the row moves by ΣΔ min(1, B Σ|Δ|² / |ΣΔ|²). Changes at right angles correct different
errors, and add up, as they would have on one machine. Equal changes correct one error several times over, and give B
times their mean. `training/exchange.py` derives each row's boost B.
"""

from w2vcli.kernels.jit import kernel
from w2vcli.kernels.simd import LONG, VECTOR_BYTES, Code, Value, Variable, address_of, prefetch, primitive
from w2vcli.runtime.arrays import Array


@primitive
def _combine(code: Code, row: Value, size: Value, copies: Value, count: Value, boost: Value, total: Value) -> None:
    apart, together = Variable(code.zero()), Variable(code.zero())
    for vector in code.loop(size / VECTOR_BYTES):
        offset = vector * VECTOR_BYTES
        before, changes = code.load(row + offset), Variable(code.zero())
        for copy in code.loop(count):
            change = code.load(code.load(copies + copy * 8, LONG) + offset) - before
            changes.value += change
            apart.add_product(change, change)
        together.add_product(changes.value, changes.value)
        code.store(total + offset, changes.value)
    scale = (boost * code.total(apart.value) / (code.total(together.value) + 1e-30)).at_most(1.0).spread()
    for vector in code.loop(size / VECTOR_BYTES):
        offset = vector * VECTOR_BYTES
        code.store(row + offset, code.multiply_add(code.load(total + offset), scale, code.load(row + offset)))


@primitive
def _copy(code: Code, destination: Value, source: Value, size: Value) -> None:
    for vector in code.loop(size / VECTOR_BYTES):
        code.store(destination + vector * VECTOR_BYTES, code.load(source + vector * VECTOR_BYTES))


@kernel
def combine_rows(weights: Array, rows: Array, copies: Array, boosts: Array, total: Array) -> None:
    """Into `weights`, and back into each copy. `copies` is (rows, workers): the address of each copy of a row."""
    size, workers = weights.strides[0], copies.shape[1]
    for index in range(len(rows)):
        later = min(index + 2, len(rows) - 1)
        for offset in range(0, min(size, 1024), 64):
            prefetch(address_of(weights) + rows[later] * size + offset)
            for worker in range(workers):
                prefetch(copies[later, worker] + offset)
        row = address_of(weights) + rows[index] * size
        _combine(row, size, address_of(copies) + 8 * workers * index, workers, boosts[rows[index]], total)
        for worker in range(workers):
            _copy(copies[index, worker], row, size)
