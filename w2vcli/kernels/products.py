"""Matrix products and the exact softmax, on panels of 16 inputs.

An input has a lane of its own and is summed in a fixed order, so its result is the same bits whatever else is in
the batch and however many threads run. A BLAS promises neither, and brings threads of its own.
"""

import math
from typing import NamedTuple

import numpy as np
from llvmlite import ir

from w2vcli.kernels.jit import LANES, Compiled, helper, kernel
from w2vcli.kernels.simd import FLOAT, FLOAT_BYTES, Argument, Code, Value, Variable, address_of, primitive
from w2vcli.runtime.arrays import Array, aligned_zeros

PANEL = 16
# A strip is one number for each input of a panel.
_STRIP = ir.VectorType(FLOAT, PANEL)
_STRIP_BYTES = FLOAT_BYTES * PANEL
# A tile's sums stay in registers. With two strips, a number that is loaded serves two multiply-adds.
_TILE_ROWS = 6 if LANES == 8 else 8
_STRIPS = 1 if LANES == 8 else 2
WORD_BLOCK = 48  # rows of the weights that stay in the first-level cache while every panel meets them
_SHIFT, _PEAK, _SUM = range(3)  # the rows of a panel's `lanes`
TOTAL, LOG_TOTAL = range(2)  # the rows of a panel's `normalisers`
_SAFE_PEAK = 20.0  # how far the largest score may be from the shift, for float32 to hold the sum of the exponentials
_LOWEST_POWER = -50.0  # of e: anything less adds nothing to such a sum
_EXP_DEGREE = 6


class _Strided(NamedTuple):
    """A matrix in memory."""

    address: Argument
    row_bytes: Argument
    column_bytes: Argument  # between its columns, or between its strips


class _Fetch(NamedTuple):
    """Memory to prefetch while a product is computed."""

    address: Argument
    size: Argument


class Panels(NamedTuple):
    """A batch of inputs, and what the softmax finds for them. The last axis is always the input's lane."""

    inputs: Array  # float32 (panels, padded width, 16)
    exponentials: Array  # float32 (panels, V, 16): exp(s - the lane's shift), with s = bias + weights·input
    expected: Array  # as `inputs`: the rows of the weights, summed with those factors
    lanes: Array  # float32 (panels, 3, 16): the shift, the largest s, and a block's sum
    normalisers: Array  # float64 (panels, 2, 16): the sum of the exponentials, and log Σ exp(s)


def empty_panels(inputs: int, weights: Array) -> Panels:
    count = -(-inputs // PANEL)
    words, width = weights.shape
    return Panels(
        inputs=aligned_zeros((count, width, PANEL)),
        exponentials=aligned_zeros((count, words, PANEL)),
        expected=aligned_zeros((count, width, PANEL)),
        lanes=aligned_zeros((count, 3, PANEL)),
        normalisers=np.zeros((count, 2, PANEL)),
    )


@primitive
def add_columns(code: Code, destination: Value, source: Value, columns: Value, scale: Value) -> None:
    """destination += scale * source, in the first `columns` of padded rows."""
    for strip in code.loop(columns / PANEL):
        place = destination + strip * _STRIP_BYTES
        added = code.load(source + strip * _STRIP_BYTES, _STRIP)
        code.store(place, code.multiply_add(added, scale.spread(_STRIP), code.load(place, _STRIP)))


def _tile(strips: int) -> Compiled:
    """C (up to `_TILE_ROWS`, strips × 16) += A B. Each step of the depth also prefetches `fetch.size` bytes further."""

    def tile(code: Code, c: _Strided, a: _Strided, b: _Strided, rows: Value, depth: Value, fetch: _Fetch) -> None:
        # Past the last row the tile repeats it: the same sum is stored twice.
        indices = [(rows - 1).at_most(index) for index in range(_TILE_ROWS)]
        a_rows = [a.address + index * a.row_bytes for index in indices]
        places = {}
        for row, index in enumerate(indices):
            for strip in range(strips):
                places[row, strip] = c.address + index * c.row_bytes + c.column_bytes * strip
        sums = {key: Variable(code.load(place, _STRIP)) for key, place in places.items()}
        for k in code.loop(depth):
            code.prefetch(fetch.address + k * fetch.size)
            b_row = b.address + k * b.row_bytes
            pieces = [code.load(b_row + b.column_bytes * strip, _STRIP) for strip in range(strips)]
            for row, a_row in enumerate(a_rows):
                factor = code.load(a_row + k * a.column_bytes, FLOAT).spread(_STRIP)
                for strip, piece in enumerate(pieces):
                    sums[row, strip].add_product(factor, piece)
        for key, place in places.items():
            code.store(place, sums[key].value)

    return primitive(tile)


_wide_tile = _tile(_STRIPS)
_narrow_tile = _tile(1)


@helper
def _divided_up(total: int, parts: int) -> int:
    """total / parts, rounded up."""
    return -(-total // parts)


@helper
def _from_row(matrix: _Strided, row: int) -> _Strided:
    return _Strided(matrix.address + row * matrix.row_bytes, matrix.row_bytes, matrix.column_bytes)


@helper
def _from_panel(array: Array, panel: int, row: int) -> _Strided:
    """An array of `Panels` from this panel and row on, as a matrix whose strips are the panels."""
    return _Strided(address_of(array[panel]) + row * _STRIP_BYTES, _STRIP_BYTES, array.strides[0])


@helper
def _add_product(c: _Strided, a: _Strided, b: _Strided, rows: int, depth: int, strips: int, ahead: _Fetch) -> None:
    """C (rows, strips × 16) += A (rows, depth) B, while the memory `ahead` is prefetched in even steps."""
    step = ahead.size // (_divided_up(rows, _TILE_ROWS) * depth) + 1
    address = ahead.address
    for row in range(0, rows, _TILE_ROWS):
        if strips == _STRIPS:
            _wide_tile(_from_row(c, row), _from_row(a, row), b, rows - row, depth, _Fetch(address, step))
        else:
            _narrow_tile(_from_row(c, row), _from_row(a, row), b, rows - row, depth, _Fetch(address, step))
        address += depth * step


@primitive
def _fill(code: Code, scores: Value, bias: Value, count: Value) -> None:
    """Start some words' scores at their biases."""
    for word in code.loop(count):
        code.store(scores + word * _STRIP_BYTES, code.float_at(bias, word).spread(_STRIP))


@primitive
def _exponentiate(code: Code, scores: Value, count: Value, lanes: Value) -> None:
    """Replace some words' scores by exp(score - shift), and note the largest score and the sum in `lanes`."""
    shift = code.load(lanes + _SHIFT * _STRIP_BYTES, _STRIP)
    peak = Variable(code.load(lanes + _PEAK * _STRIP_BYTES, _STRIP))
    total = Variable(code.zero(_STRIP))
    for word in code.loop(count):
        address = scores + word * _STRIP_BYTES
        code.prefetch(address + WORD_BLOCK * _STRIP_BYTES)
        score = code.load(address, _STRIP)
        peak.value = peak.value.at_least(score)
        value = code.exp((score - shift).at_least(_LOWEST_POWER), _EXP_DEGREE)
        code.store(address, value)
        total.value += value
    code.store(lanes + _PEAK * _STRIP_BYTES, peak.value)
    code.store(lanes + _SUM * _STRIP_BYTES, total.value)


@helper
def _clear_sums(state: Panels, panels: int, width: int) -> None:
    for panel in range(panels):
        for lane in range(PANEL):
            state.lanes[panel, _PEAK, lane] = -np.inf
            state.normalisers[panel, TOTAL, lane] = 0.0
            for column in range(width):
                state.expected[panel, column, lane] = 0.0


@helper
def _sweep(weights: Array, bias: Array, width: int, state: Panels, panels: int, expectations: bool) -> None:
    """One pass over the weights, with the lanes' present shifts."""
    _clear_sums(state, panels, width)
    row_bytes = weights.strides[0]
    block_bytes = WORD_BLOCK * row_bytes
    share = _divided_up(block_bytes * _STRIPS, panels)  # of the next block of weights, for each turn to fetch
    for start in range(0, len(weights), WORD_BLOCK):
        count = min(WORD_BLOCK, len(weights) - start)
        block = _Strided(address_of(weights) + start * row_bytes, row_bytes, FLOAT_BYTES)
        for first in range(0, panels, _STRIPS):
            strips = min(_STRIPS, panels - first)
            scores = _from_panel(state.exponentials, first, start)
            for strip in range(strips):
                _fill(scores.address + strip * scores.column_bytes, address_of(bias) + FLOAT_BYTES * start, count)
            ahead = _Fetch(block.address + block_bytes + first // _STRIPS * share, share)
            _add_product(scores, block, _from_panel(state.inputs, first, 0), count, width, strips, ahead)
            for strip in range(strips):
                panel = first + strip
                _exponentiate(scores.address + strip * scores.column_bytes, count, state.lanes[panel])
                for lane in range(PANEL):
                    state.normalisers[panel, TOTAL, lane] += state.lanes[panel, _SUM, lane]
            if expectations:
                expected = _from_panel(state.expected, first, 0)
                transposed = _Strided(block.address, FLOAT_BYTES, row_bytes)
                _add_product(expected, transposed, scores, width, count, strips, _Fetch(block.address, 0))


@kernel
def softmax_panels(weights: Array, bias: Array, width: int, state: Panels, panels: int, expectations: bool) -> None:
    """Fill in the first `panels` panels from their inputs; `expected` only if asked.

    The largest score is rarely far from 0, so the usual pass to find it is made only where the first attempt shows it.
    """
    lanes = state.lanes
    normalisers = state.normalisers
    for panel in range(panels):
        for lane in range(PANEL):
            lanes[panel, _SHIFT, lane] = 0
    for _ in range(2):
        _sweep(weights, bias, width, state, panels, expectations)
        safe = True
        for panel in range(panels):
            for lane in range(PANEL):
                if abs(lanes[panel, _PEAK, lane] - lanes[panel, _SHIFT, lane]) > _SAFE_PEAK:
                    lanes[panel, _SHIFT, lane] = lanes[panel, _PEAK, lane]
                    safe = False
                total = normalisers[panel, TOTAL, lane]
                normalisers[panel, LOG_TOTAL, lane] = lanes[panel, _SHIFT, lane] + math.log(total)
        if safe:
            break


@primitive
def _add_dots(code: Code, totals: Value, scores: Value, scales: Value, count: Value) -> None:
    """Add to each word's total the dot product of its strip of `scores` with the strip `scales`."""
    strip = code.load(scales, _STRIP)
    for word in code.loop(count):
        dot = code.total(code.load(scores + word * _STRIP_BYTES, _STRIP) * strip)
        code.add_to(totals + word * FLOAT_BYTES, dot)


@kernel
def add_outer_products(
    destination: Array, destination_bias: Array, first_word: int, exponentials: Array, scaled: Array, scales: Array
) -> None:
    """For the words from `first_word`: destination += exponentials·scaled, and its bias += exponentials·scales.

    `scaled` is (panels * 16, padded width), and `scales` is (panels * 16,).
    """
    row_bytes = destination.strides[0]
    tile_bytes = _STRIPS * _STRIP_BYTES
    share = WORD_BLOCK * _STRIP_BYTES // _divided_up(row_bytes, tile_bytes)  # of the next panel, for each turn to fetch
    for start in range(0, len(destination), WORD_BLOCK):
        count = min(WORD_BLOCK, len(destination) - start)
        rows = address_of(destination) + start * row_bytes
        biases = address_of(destination_bias) + FLOAT_BYTES * start
        for panel in range(len(exponentials)):
            scores = address_of(exponentials[panel]) + (first_word + start) * _STRIP_BYTES
            factors = _Strided(scores, _STRIP_BYTES, FLOAT_BYTES)
            panel_inputs = address_of(scaled) + panel * PANEL * row_bytes
            for offset in range(0, row_bytes, tile_bytes):
                result = _Strided(rows + offset, row_bytes, _STRIP_BYTES)
                inputs = _Strided(panel_inputs + offset, row_bytes, _STRIP_BYTES)
                strips = min(_STRIPS, (row_bytes - offset) // _STRIP_BYTES)
                ahead = _Fetch(scores + exponentials.strides[0] + offset // tile_bytes * share, share)
                _add_product(result, factors, inputs, count, PANEL, strips, ahead)
            _add_dots(biases, scores, address_of(scales) + panel * _STRIP_BYTES, count)
