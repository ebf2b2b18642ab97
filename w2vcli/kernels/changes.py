"""Changes of rows in 8 bits, as workers exchange them: each is a scale times a row of int8 codes.

Every row has a scale, which is 0 for no change. Only the other rows have codes. `combine.py` states the rule.
"""

import numpy as np
from llvmlite import ir
from numba import types

from w2vcli.kernels.branchless import one_if
from w2vcli.kernels.combine import PREFETCHED_BYTES, TINY
from w2vcli.kernels.jit import LANES, helper, kernel
from w2vcli.kernels.simd import (
    BYTE,
    FLOAT_BYTES,
    INT,
    LINE_BYTES,
    ROUNDER,
    VECTOR,
    VECTOR_BYTES,
    Code,
    Value,
    Variable,
    address_of,
    prefetch,
    primitive,
)
from w2vcli.runtime.arrays import Array

_CODES = ir.VectorType(BYTE, LANES)
_LARGEST_CODE = 127.0
_LEAST = 1e-20  # a smaller change counts as none
_AHEAD = 4  # rows between the one that is read and the one that is fetched


def _largest_lane(vector: Value) -> Value:
    """The largest of a vector's lanes, in every lane."""
    for step in range(LANES.bit_length() - 1):
        partners = [lane ^ (1 << step) for lane in range(LANES)]
        vector = vector.at_least(vector.shuffle(vector, partners))
    return vector


def _emit_encode(code: Code, row: Value, base: Value, width: Value, codes: Value) -> Value:
    """Write the codes of row - base, and return their scale."""

    def change_at(vector: Value) -> Value:
        return code.load(row + vector * VECTOR_BYTES) - code.load(base + vector * VECTOR_BYTES)

    peaks = Variable(code.zero())
    for vector in code.loop(width / LANES):
        change = change_at(vector)
        peaks.value = peaks.value.at_least(change).at_least(-change)
    peak = _largest_lane(peaks.value)
    factor = peak.like(_LARGEST_CODE) / peak.at_least(_LEAST)
    for vector in code.loop(width / LANES):
        rounded = code.multiply_add(change_at(vector), factor, ROUNDER).bits_as(INT)
        code.store(codes + vector * LANES, rounded.converted("trunc", _CODES))
    return peak.lane(0) / _LARGEST_CODE


def _emit_add(code: Code, row: Value, codes: Value, width: Value, scale: Value) -> Value:
    """Add a change to a row, and return the change's squared length."""
    squares = Variable(code.zero())
    for vector in code.loop(width / LANES):
        change = code.load(codes + vector * LANES, _CODES).converted("sitofp", VECTOR) * scale.spread()
        code.add_to(row + vector * VECTOR_BYTES, change)
        squares.add_product(change, change)
    return code.total(squares.value)


def _emit_clear(code: Code, row: Value, width: Value) -> Value:
    """Set a row to zero, and return the squared length that it had."""
    squares = Variable(code.zero())
    for offset in code.offsets(width / LANES):
        values = code.load(row + offset)
        squares.add_product(values, values)
        code.store(row + offset, code.zero())
    return code.total(squares.value)


_encode = primitive(_emit_encode, types.float32)
_add = primitive(_emit_add, types.float32)
_clear = primitive(_emit_clear, types.float32)


@helper
def _prefetch_rows(weights: Array, base: Array, rows: Array, index: int) -> None:
    start = rows[min(index + _AHEAD, len(rows) - 1)] * weights.strides[0]
    for offset in range(start, start + min(weights.strides[0], PREFETCHED_BYTES), LINE_BYTES):
        prefetch(address_of(weights) + offset)
        prefetch(address_of(base) + offset)


@kernel
def take_changes(weights: Array, base: Array, rows: Array, scales: Array, codes: Array) -> int:
    """Encode `weights` - `base` for some rows, and return how many have changed."""
    count = 0
    width = codes.shape[1]
    for index in range(len(rows)):
        _prefetch_rows(weights, base, rows, index)
        start = FLOAT_BYTES * width * rows[index]
        scale = _encode(address_of(weights) + start, address_of(base) + start, width, address_of(codes) + count * width)
        scales[index] = scale if scale > _LEAST else 0
        count += one_if(scale > _LEAST)
    return count


@kernel
def combine_changes(given_scales: Array, given: Array, boosts: Array, scales: Array, codes: Array, zeros: Array) -> int:
    """Make one change for each row of the workers' changes, and return how many rows have one.

    `given_scales` is (workers, rows), and `given` has the address of each worker's codes. `zeros` is two rows.
    """
    count = 0
    width = codes.shape[1]
    total = address_of(zeros)
    zero_row = total + FLOAT_BYTES * width
    for index in range(len(scales)):
        apart = np.float32(0)
        for worker in range(len(given)):
            if given_scales[worker, index] != 0:
                apart += _add(total, given[worker], width, given_scales[worker, index])
                given[worker] += width
        scale = _encode(total, zero_row, width, address_of(codes) + count * width)
        together = _clear(total, width)
        scale *= min(boosts[index] * apart / (together + np.float32(TINY)), np.float32(1))
        scales[index] = scale if scale > _LEAST else 0
        count += one_if(scale > _LEAST)
    return count


@kernel
def apply_changes(
    weights: Array, base: Array, rows: Array, scales: Array, codes: Array, sent_scales: Array, sent_codes: Array
) -> None:
    """Add the combined change to `weights` and `base`. What this worker sent is in `weights`, and is taken out."""
    width = codes.shape[1]
    combined = address_of(codes)
    sent = address_of(sent_codes)
    for index in range(len(rows)):
        _prefetch_rows(weights, base, rows, index)
        start = FLOAT_BYTES * width * rows[index]
        if sent_scales[index] != 0:
            _add(address_of(weights) + start, sent, width, -sent_scales[index])
            sent += width
        if scales[index] != 0:
            _add(address_of(weights) + start, combined, width, scales[index])
            _add(address_of(base) + start, combined, width, scales[index])
            combined += width
