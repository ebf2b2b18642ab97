"""Changes of rows in 8 bits, as workers exchange them: each is a scale times a row of int8 codes.

Every row has a scale, which is 0 for no change. Only the other rows have codes. `combine.py` states the rule.
"""

import numpy as np
from llvmlite import ir
from numba import types

from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.simd import (
    BYTE,
    INT,
    LANES,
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
_LEAST = 1e-20  # a smaller change counts as none


def _decoded(code: Code, codes: Value, vector: Value, scale: Value) -> Value:
    return (
        Value(code.builder, code.builder.sitofp(code.load(codes + vector * LANES, _CODES).raw, VECTOR)) * scale.spread()
    )


def _encode(code: Code, row: Value, start: Value, width: Value, codes: Value) -> Value:
    """Of row - start. Returns the scale."""

    def change(vector: Value) -> Value:
        return code.load(row + vector * VECTOR_BYTES) - code.load(start + vector * VECTOR_BYTES)

    peaks = Variable(code.zero())
    for vector in code.loop(width / LANES):
        own = change(vector)
        peaks.value = peaks.value.at_least(own).at_least(own * -1.0)
    peak = peaks.value
    for step in range(LANES.bit_length() - 1):
        peak = peak.at_least(peak.shuffle(peak, [lane ^ 1 << step for lane in range(LANES)]))
    factor = peak.like(127.0) / peak.at_least(_LEAST)
    for vector in code.loop(width / LANES):
        rounded = code.multiply_add(change(vector), factor, 1.5 * 2**23).bits_as(INT)  # the integer is in the low bits
        code.store(codes + vector * LANES, Value(code.builder, code.builder.trunc(rounded.raw, _CODES)))
    return peak.lane(0) / 127.0


def _add(code: Code, row: Value, codes: Value, width: Value, scale: Value) -> Value:
    """Add a change to a row, and return the change's squared length."""
    squares = Variable(code.zero())
    for vector in code.loop(width / LANES):
        change, place = _decoded(code, codes, vector, scale), row + vector * VECTOR_BYTES
        code.store(place, code.load(place) + change)
        squares.add_product(change, change)
    return code.total(squares.value)


def _clear(code: Code, row: Value, width: Value) -> Value:
    """Set a row to zero, and return the squared length that it had."""
    squares = Variable(code.zero())
    for vector in code.loop(width / LANES):
        values = code.load(row + vector * VECTOR_BYTES)
        squares.add_product(values, values)
        code.store(row + vector * VECTOR_BYTES, code.zero())
    return code.total(squares.value)


encode, add, clear = (primitive(function, types.float32) for function in (_encode, _add, _clear))


@helper
def _prefetch_rows(weights: Array, base: Array, rows: Array, index: int) -> None:
    start = rows[min(index + 4, len(rows) - 1)] * weights.strides[0]
    for offset in range(start, start + min(weights.strides[0], 1024), 64):
        prefetch(address_of(weights) + offset)
        prefetch(address_of(base) + offset)


@kernel
def take_changes(weights: Array, base: Array, rows: Array, scales: Array, codes: Array) -> int:
    """Encode `weights` - `base` for some rows, and return how many have changed."""
    count, width = 0, codes.shape[1]
    for index in range(len(rows)):
        _prefetch_rows(weights, base, rows, index)
        start = 4 * width * rows[index]
        scale = encode(address_of(weights) + start, address_of(base) + start, width, address_of(codes) + count * width)
        scales[index] = scale if scale > _LEAST else 0
        count += scale > _LEAST
    return count


@kernel
def combine_changes(given_scales: Array, given: Array, boosts: Array, scales: Array, codes: Array, zeros: Array) -> int:
    """`given_scales` is (workers, rows), and `given` has the address of each worker's codes. `zeros` is two rows."""
    count, width, total = 0, codes.shape[1], address_of(zeros)
    for index in range(len(scales)):
        apart = np.float32(0)
        for worker in range(len(given)):
            if given_scales[worker, index] != 0:
                apart += add(total, given[worker], width, given_scales[worker, index])
                given[worker] += width
        scale = encode(total, total + 4 * width, width, address_of(codes) + count * width)
        scale *= min(boosts[index] * apart / (clear(total, width) + np.float32(1e-30)), np.float32(1))
        scales[index] = scale if scale > _LEAST else 0
        count += scale > _LEAST
    return count


@kernel
def apply_changes(
    weights: Array, base: Array, rows: Array, scales: Array, codes: Array, own_scales: Array, own_codes: Array
) -> None:
    """Add the combined change to both. `weights` has the worker's own part of it already, so that is taken out."""
    width, change, own = codes.shape[1], address_of(codes), address_of(own_codes)
    for index in range(len(rows)):
        _prefetch_rows(weights, base, rows, index)
        start = 4 * width * rows[index]
        if own_scales[index] != 0:
            add(address_of(weights) + start, own, width, -own_scales[index])
            own += width
        if scales[index] != 0:
            add(address_of(weights) + start, change, width, scales[index])
            add(address_of(base) + start, change, width, scales[index])
            change += width
