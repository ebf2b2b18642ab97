"""Matrix products and the exact softmax, on panels of 16 inputs.

An input has a lane of its own and is summed in a fixed order, so its result is the same bits whatever else is in
the batch and however many threads run. A BLAS promises neither, and brings threads of its own.
"""

import math
from typing import NamedTuple

import numpy as np
from llvmlite import ir

from w2vcli.kernels.jit import LANES, Compiled, helper, kernel
from w2vcli.kernels.simd import FLOAT, Code, Value, Variable, address_of, primitive
from w2vcli.runtime.arrays import Array, aligned_zeros

PANEL = 16
_STRIP = ir.VectorType(FLOAT, PANEL)
_STRIP_BYTES = 4 * PANEL
# A tile's sums stay in registers. With two strips, a number that is loaded serves two multiply-adds.
_TILE_ROWS, _STRIPS = (6, 1) if LANES == 8 else (8, 2)
WORD_BLOCK = 48  # rows of the weights that stay in the first-level cache while every panel meets them
_SHIFT, _PEAK, _SUM = 0, 1, 2
_SAFE_PEAK = 20.0
Strides = tuple[int, int, int]  # a matrix's address, and the bytes between its rows and between its columns or strips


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


def _tile(strips: int) -> Compiled:
    """C (up to `_TILE_ROWS`, strips × 16) += A B. Each step of the depth also prefetches one address."""

    def tile(
        code: Code, c: Value, c_row: Value, c_strip: Value, a: Value, a_row: Value, a_step: Value, b: Value,
        b_step: Value, b_strip: Value, rows: Value, depth: Value, ahead: Value, ahead_step: Value,
    ) -> None:  # fmt: skip
        # Past the last row the tile repeats it: the same sum is stored twice.
        indices = [(rows - 1).at_most(index) for index in range(_TILE_ROWS)]
        places = [[c + index * c_row + c_strip * strip for strip in range(strips)] for index in indices]
        sums = [[Variable(code.load(place, _STRIP)) for place in row] for row in places]
        starts = [a + index * a_row for index in indices]
        for k in code.loop(depth):
            code.prefetch(ahead + k * ahead_step)
            pieces = [code.load(b + k * b_step + b_strip * strip, _STRIP) for strip in range(strips)]
            for totals, start in zip(sums, starts):
                factor = code.load(start + k * a_step, FLOAT).spread(_STRIP)
                for total, piece in zip(totals, pieces):
                    total.add_product(factor, piece)
        for totals, row in zip(sums, places):
            for total, place in zip(totals, row):
                code.store(place, total.value)

    return primitive(tile)


_wide_tile, _narrow_tile = _tile(_STRIPS), _tile(1)


@helper
def _add_product(
    c: Strides, a: Strides, b: Strides, rows: int, depth: int, strips: int, ahead: tuple[int, int]
) -> None:
    """C (rows, strips × 16) += A (rows, depth) B, while `ahead`, an address and a count of bytes, is prefetched."""
    fetch, step = ahead[0], ahead[1] // (-(-rows // _TILE_ROWS) * depth) + 1
    for row in range(0, rows, _TILE_ROWS):
        own_c, own_a = (c[0] + row * c[1], c[1], c[2]), (a[0] + row * a[1], a[1], a[2])
        arguments = own_c + own_a + b + (rows - row, depth, fetch, step)
        if strips == _STRIPS:
            _wide_tile(*arguments)
        else:
            _narrow_tile(*arguments)
        fetch += depth * step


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
        code.prefetch(address + WORD_BLOCK * _STRIP_BYTES)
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
        share = -(-WORD_BLOCK * row_bytes * _STRIPS // panels)  # of the next block's rows, for each turn to fetch
        for first in range(0, panels, _STRIPS):
            strips, block = min(_STRIPS, panels - first), address_of(exponentials[first]) + start * _STRIP_BYTES
            scores = (block, _STRIP_BYTES, exponentials.strides[0])
            for strip in range(strips):
                _fill(block + strip * scores[2], address_of(bias) + 4 * start, count)
            given = (address_of(inputs[first]), _STRIP_BYTES, inputs.strides[0])
            ahead = (rows + WORD_BLOCK * row_bytes + first // _STRIPS * share, share)
            _add_product(scores, (rows, row_bytes, 4), given, count, width, strips, ahead)
            for panel in range(first, first + strips):
                _exponentiate(block + (panel - first) * scores[2], count, lanes[panel])
                for lane in range(PANEL):
                    normalisers[panel, 0, lane] += lanes[panel, _SUM, lane]
            if expectations:
                result = (address_of(expected[first]), _STRIP_BYTES, expected.strides[0])
                _add_product(result, (rows, 4, row_bytes), scores, width, count, strips, (rows, 0))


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
    share = WORD_BLOCK * _STRIP_BYTES // -(-row_bytes // (_STRIPS * _STRIP_BYTES))  # of the next panel's scores
    for start in range(0, words, WORD_BLOCK):
        count, rows = min(WORD_BLOCK, words - start), address_of(destination) + start * row_bytes
        for panel in range(len(exponentials)):
            scores = address_of(exponentials[panel]) + (first_word + start) * _STRIP_BYTES
            inputs = address_of(scaled) + panel * PANEL * row_bytes
            for column in range(0, row_bytes, _STRIPS * _STRIP_BYTES):
                result, given = (rows + column, row_bytes, _STRIP_BYTES), (inputs + column, row_bytes, _STRIP_BYTES)
                strips = min(_STRIPS, (row_bytes - column) // _STRIP_BYTES)
                ahead = (scores + exponentials.strides[0] + column // (_STRIPS * _STRIP_BYTES) * share, share)
                _add_product(result, (scores, _STRIP_BYTES, 4), given, count, PANEL, strips, ahead)
            _add_dots(
                address_of(destination_bias) + 4 * start, scores, address_of(scales) + panel * _STRIP_BYTES, count
            )


@primitive
def _add_dots(code: Code, totals: Value, scores: Value, scales: Value, count: Value) -> None:
    strip = code.load(scales, _STRIP)
    for word in code.loop(count):
        dot = code.total(code.load(scores + word * _STRIP_BYTES, _STRIP) * strip)
        code.store(totals + word * 4, code.load(totals + word * 4, FLOAT) + dot)
