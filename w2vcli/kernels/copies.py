"""A thread's own copies of frequent rows, and the merging of what they learn into the shared matrix.

A row that two cores write in turn has to travel between their caches each time. A copy stays put, and only its change
travels, once for many uses.
"""

from typing import NamedTuple

from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.plan import Rows
from w2vcli.kernels.rows import PREFETCHED_LINES
from w2vcli.kernels.simd import LINE_BYTES, VECTOR_BYTES, Code, Value, prefetch, primitive
from w2vcli.runtime.arrays import Array

MERGE_INTERVAL = 512  # words that a thread learns between two rounds of merging
_AHEAD = 2  # rows that are being fetched


class Copies(NamedTuple):
    """The rows of tier t are merged every 2^t merge intervals."""

    rows: Rows
    snapshot_shift: int  # from a row's address to where it is kept as it was last merged
    order: Array  # int64: the copied rows, tier after tier
    tier_starts: Array  # int64: offsets into `order`
    shares: Array  # float32, beside `order`: how much of a copy's change the shared row takes


@primitive
def _merge_row(code: Code, row: Value, copy: Value, snapshot: Value, size: Value, share: Value) -> None:
    """The shared row takes its share of what the copy has learnt since the snapshot, and both start afresh from it."""
    for offset in code.offsets(size / VECTOR_BYTES):
        change = code.load(copy + offset) - code.load(snapshot + offset)
        merged = code.multiply_add(change, share.spread(), code.load(row + offset))
        for address in (row, copy, snapshot):
            code.store(address + offset, merged)


@helper
def _merge_range(copies: Copies, start: int, stop: int, stride: int) -> None:
    """Merge the rows `order[start:stop:stride]`."""
    rows = copies.rows
    for index in range(start, stop, stride):
        later = rows.base + copies.order[min(index + _AHEAD * stride, stop - 1)] * rows.size
        for offset in range(0, min(rows.size, PREFETCHED_LINES * LINE_BYTES), LINE_BYTES):
            prefetch(later + offset)
        row = rows.base + copies.order[index] * rows.size
        _merge_row(row, row + rows.copy_shift, row + copies.snapshot_shift, rows.size, copies.shares[index])


@kernel
def merge_copies(copies: Copies, start: int, stop: int, stride: int) -> None:
    _merge_range(copies, start, stop, stride)


@helper
def merge_due(copies: Copies, turn: int) -> None:
    """Merge the rows whose turn it is. A tier's rows take turns, so that every turn costs the same."""
    for tier in range(len(copies.tier_starts) - 1):
        stride = 1 << tier
        _merge_range(copies, copies.tier_starts[tier] + turn % stride, copies.tier_starts[tier + 1], stride)
