"""Array layouts that the kernels expect, and small operations on rows."""

import mmap
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from w2vcli.runtime import system

Array = np.ndarray[Any, Any]
LINE_FLOATS = 16  # one cache line
_HUGE_PAGE = 2 << 20


def padded(width: int) -> int:
    """The floats in a row that starts and ends on a cache line."""
    return -(-width // LINE_FLOATS) * LINE_FLOATS


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    """Zeros on pages of their own, huge ones where the system has them: rows are visited at random."""
    count = int(np.prod(shape))
    size = max(count * np.dtype(dtype).itemsize, 1)
    wants_huge_pages = size >= _HUGE_PAGE // 4
    slack = 2 * _HUGE_PAGE if wants_huge_pages else 0  # room to start and end on a huge page
    pages = mmap.mmap(-1, size + slack, access=mmap.ACCESS_COPY)
    start = 0
    if wants_huge_pages:
        start = -np.frombuffer(pages, np.uint8).ctypes.data % _HUGE_PAGE
        system.ask_for_huge_pages(pages)
    return np.frombuffer(pages, dtype, count, start).reshape(shape)


def aligned_rows(rows: Array) -> Array:
    """A padded, aligned, writable copy of a matrix."""
    copy = aligned_zeros((len(rows), padded(rows.shape[1])))
    copy[:, : rows.shape[1]] = rows
    return copy


def offsets_of(lengths: Array | Sequence[int]) -> Array:
    """Where each of some consecutive runs starts, and then where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def valid_offsets(offsets: Array, total: int) -> bool:
    """Whether `offsets` cuts exactly `total` items into consecutive runs."""
    return len(offsets) > 0 and offsets[0] == 0 and offsets[-1] == total and bool((offsets[1:] >= offsets[:-1]).all())


def run_indices(starts: Array, lengths: Array) -> Array:
    """The indices of several runs, one run after another."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def without_constant_tail(values: Array) -> Array:
    """The values up to the first of those that end the array and are equal.

    Rare words often have one value. A table without them stays in the CPU's cache, where the whole one would not.
    """
    different = np.flatnonzero(values != values[-1:])
    tail_start = different[-1] + 1 if len(different) else 0
    return values[: tail_start + 1]


def within(values: Array, low: int, high: int) -> bool:
    """Whether low <= every value < high."""
    return values.size == 0 or bool(values.min() >= low and values.max() < high)


def all_finite(values: Array) -> bool:
    """Whether there is no NaN or infinity, without an array of flags as large as `values`."""
    return values.size == 0 or bool(np.isfinite(values.min()) and np.isfinite(values.max()))


def row_dots(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->i", left, right)


def row_norms(rows: Array) -> Array:
    """Each row's length, summed in float64 so that large numbers do not overflow."""
    return np.sqrt(np.einsum("...i,...i->...", rows, rows, dtype=np.float64)).astype(np.float32)


def unit(rows: Array) -> Array:
    """Rows of length 1. A zero row stays zero."""
    norms = row_norms(rows)
    return rows / np.where(norms > 0, norms, np.float32(1))[..., None]


def centre_of(vectors: Array) -> Array:
    """The mean, unless there are so few vectors that taking it away would leave nothing."""
    if len(vectors) <= 2:
        return np.zeros(vectors.shape[1], np.float32)
    return vectors.mean(axis=0, dtype=np.float64).astype(np.float32)


def row_addresses(matrix: Array, rows: Array) -> Array:
    """The addresses in memory of some rows, which is how kernels are told of them."""
    return int(matrix.ctypes.data) + rows.astype(np.int64) * matrix.strides[0]
