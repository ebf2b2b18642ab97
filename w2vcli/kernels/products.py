"""Matrix products and the exact softmax, on panels of 16 inputs.

An input has a lane of its own and is summed in a fixed order, so its result is the same bits whatever else is in
the batch and however many threads run. A BLAS promises neither, and brings threads of its own.
"""

import math
from typing import NamedTuple

import numpy as np
from llvmlite import ir

from w2vcli.arrays import Array, aligned_zeros
from w2vcli.kernels.jit import LANES, helper, kernel
from w2vcli.kernels.simd import FLOAT, Code, Value, Variable, address_of, primitive

PANEL = 16
_STRIP = ir.VectorType(FLOAT, PANEL)
_STRIP_BYTES = 4 * PANEL
_TILE_ROWS = 6 if LANES == 8 else 12  # twelve accumulators either way
WORD_BLOCK = 48  # rows of the weights that stay in the first-level cache while every panel meets them
_SHIFT, _PEAK, _SUM = 0, 1, 2
_SAFE_PEAK = 20.0


class Panels(NamedTuple):
    inputs: Array  # float32 (panels, padded width, 16)
    exponentials: Array  # float32 (panels, V, 16): exp(s - the lane's shift), with s = bias + weights·input
    expected: Array  # as `inputs`: the rows of the weights, summed with those factors
    lanes: Array  # float32 (panels, 3, 16): the shift, the largest s, and a block's sum
    normalisers: Array  # float64 (panels, 2, 16): the sum of the exponentials, and log Σ exp(s)


def empty_panels(inputs: int, weights: Array) -> Panels:
    count = -(-inputs // PANEL)
    across = (count, weights.shape[1], PANEL)
    exponentials, lanes = aligned_zeros((count, len(weights), PANEL)), aligned_zeros((count, 3, PANEL))
    return Panels(aligned_zeros(across), exponentials, aligned_zeros(across), lanes, np.zeros((count, 2, PANEL)))


@primitive
def add_row(code: Code, destination: Value, source: Value, columns: Value, scale: Value) -> None:
    """destination += scale * source, for padded rows of any width."""
    for strip in code.loop(columns >> 4):
        place = destination + strip * _STRIP_BYTES
        added = code.load(source + strip * _STRIP_BYTES, _STRIP)
        code.store(place, code.multiply_add(added, scale.spread(_STRIP), code.load(place, _STRIP)))


@primitive
def _tile(
    code: Code, c: Value, c_row: Value, a: Value, a_row: Value, a_step: Value, b: Value, b_step: Value, rows: Value,
    depth: Value,
) -> None:  # fmt: skip
    # Past the last row the tile repeats it: the same sum is stored twice.
    indices = [(rows - 1).at_most(index) for index in range(_TILE_ROWS)]
    sums = [Variable(code.load(c + index * c_row, _STRIP)) for index in indices]
    starts = [a + index * a_row for index in indices]
    for k in code.loop(depth):
        strip = code.load(b + k * b_step, _STRIP)
        for total, start in zip(sums, starts):
            total.add_product(code.load(start + k * a_step, FLOAT).spread(_STRIP), strip)
    for total, index in zip(sums, indices):
        code.store(c + index * c_row, total.value)


@helper
def _add_product(
    c: int, c_row: int, a: int, a_row: int, a_step: int, b: int, b_step: int, rows: int, depth: int
) -> None:
    """C (rows, 16) += A (rows, depth) B (depth, 16), given as addresses and strides in bytes."""
    for row in range(0, rows, _TILE_ROWS):
        _tile(c + row * c_row, c_row, a + row * a_row, a_row, a_step, b, b_step, rows - row, depth)


@primitive
def _fill(code: Code, scores: Value, bias: Value, count: Value) -> None:
    for word in code.loop(count):
        code.store(scores + word * _STRIP_BYTES, code.load(bias + word * 4, FLOAT).spread(_STRIP))


@primitive
def _exponentiate(code: Code, scores: Value, count: Value, lanes: Value) -> None:
    shift, peak = code.load(lanes + _SHIFT * _STRIP_BYTES, _STRIP), lanes + _PEAK * _STRIP_BYTES
    highest, total = Variable(code.load(peak, _STRIP)), Variable(code.zero(_STRIP))
    for word in code.loop(count):
        address = scores + word * _STRIP_BYTES
        score = code.load(address, _STRIP)
        highest.value = highest.value.at_least(score)
        value = code.exp((score - shift).at_least(-50.0), degree=6)
        code.store(address, value)
        total.value += value
    code.store(peak, highest.value)
    code.store(lanes + _SUM * _STRIP_BYTES, total.value)


@helper
def _sweep(weights: Array, bias: Array, width: int, state: Panels, panels: int, expectations: bool) -> None:
    """One pass over the weights, with the lanes' present shifts."""
    inputs, exponentials, expected, lanes, normalisers = state
    words, row_bytes = len(weights), weights.strides[0]
    for panel in range(panels):
        for lane in range(PANEL):
            lanes[panel, _PEAK, lane], normalisers[panel, 0, lane] = -np.inf, 0.0
            for column in range(width):
                expected[panel, column, lane] = 0.0
    for start in range(0, words, WORD_BLOCK):
        count, rows = min(WORD_BLOCK, words - start), address_of(weights) + start * row_bytes
        for panel in range(panels):
            scores, given = address_of(exponentials[panel]) + start * _STRIP_BYTES, address_of(inputs[panel])
            _fill(scores, address_of(bias) + 4 * start, count)
            _add_product(scores, _STRIP_BYTES, rows, row_bytes, 4, given, _STRIP_BYTES, count, width)
            _exponentiate(scores, count, lanes[panel])
            for lane in range(PANEL):
                normalisers[panel, 0, lane] += lanes[panel, _SUM, lane]
            if expectations:
                result = address_of(expected[panel])
                _add_product(result, _STRIP_BYTES, rows, 4, row_bytes, scores, _STRIP_BYTES, width, count)


@kernel
def softmax_panels(weights: Array, bias: Array, width: int, state: Panels, panels: int, expectations: bool) -> None:
    """Fill in the first `panels` panels from their inputs; `expected` only if asked.

    The largest score is rarely far from 0, so the usual pass to find it is made only where the first attempt shows it.
    """
    lanes, normalisers = state.lanes, state.normalisers
    for panel in range(panels):
        for lane in range(PANEL):
            lanes[panel, _SHIFT, lane] = 0
    for _ in range(2):
        _sweep(weights, bias, width, state, panels, expectations)
        safe = True
        for panel in range(panels):
            for lane in range(PANEL):
                if abs(lanes[panel, _PEAK, lane] - lanes[panel, _SHIFT, lane]) > _SAFE_PEAK:
                    lanes[panel, _SHIFT, lane], safe = lanes[panel, _PEAK, lane], False
                normalisers[panel, 1, lane] = lanes[panel, _SHIFT, lane] + math.log(normalisers[panel, 0, lane])
        if safe:
            break


@kernel
def add_outer_products(
    destination: Array, destination_bias: Array, first_word: int, exponentials: Array, scaled: Array, scales: Array
) -> None:
    """For the words from `first_word`: destination += exponentials·scaled, and its bias += exponentials·scales.

    `scaled` is (panels * 16, padded width), and `scales` is (panels * 16,).
    """
    words, row_bytes = len(destination), destination.strides[0]
    for start in range(0, words, WORD_BLOCK):
        count, rows = min(WORD_BLOCK, words - start), address_of(destination) + start * row_bytes
        for panel in range(len(exponentials)):
            scores = address_of(exponentials[panel]) + (first_word + start) * _STRIP_BYTES
            inputs = address_of(scaled) + panel * PANEL * row_bytes
            for column in range(0, row_bytes, _STRIP_BYTES):
                _add_product(
                    rows + column, row_bytes, scores, _STRIP_BYTES, 4, inputs + column, row_bytes, count, PANEL
                )
            _add_dots(
                address_of(destination_bias) + 4 * start, scores, address_of(scales) + panel * _STRIP_BYTES, count
            )


@primitive
def _add_dots(code: Code, totals: Value, scores: Value, scales: Value, count: Value) -> None:
    strip = code.load(scales, _STRIP)
    for word in code.loop(count):
        dot = code.total(code.load(scores + word * _STRIP_BYTES, _STRIP) * strip)
        code.store(totals + word * 4, code.load(totals + word * 4, FLOAT) + dot)
