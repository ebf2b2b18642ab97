"""GloVe's cells: dealt into blocks, shuffled, and trained with AdaGrad."""

import math
from typing import NamedTuple

import numpy as np
from numba import types

from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.random import below, mix
from w2vcli.kernels.simd import FLOAT_BYTES, Argument, Code, Value, address_of, primitive
from w2vcli.runtime.arrays import Array

GROUPS = 64  # fixed, so that the result does not depend on the number of threads
CELL = np.dtype([("row", np.int32), ("column", np.int32), ("log", np.float32), ("weight", np.float32)])
_SPANS = (2, 1)  # vectors of a row that are handled at once
_AHEAD = 3  # cells whose rows are being fetched
_CLIP = 10.0  # on the weighted error, so that one wild cell cannot wreck a row


@helper
def _block(row: int, column: int) -> int:
    """Blocks are numbered by diagonal, and within it by row group."""
    return (column - row) % GROUPS * GROUPS + row % GROUPS


@kernel
def deal_cells(
    rows: Array, columns: Array, logs: Array, weights: Array, group_size: int, starts: Array, cells: Array
) -> None:
    """Sort cells by block, keeping their order. `starts` has GROUPS² + 2 zeros, and gets the blocks' offsets.

    Ids become places in the weights, where each group's rows lie together.
    """
    for index in range(len(rows)):
        starts[_block(rows[index], columns[index]) + 2] += 1
    for block in range(2, len(starts)):
        starts[block] += starts[block - 1]
    for index in range(len(rows)):
        row = rows[index]
        column = columns[index]
        block = _block(row, column)
        cell = cells[starts[block + 1]]
        starts[block + 1] += 1
        cell.row = row % GROUPS * group_size + row // GROUPS
        cell.column = column % GROUPS * group_size + column // GROUPS
        cell.log = logs[index]
        cell.weight = weights[index]


@kernel
def shuffle_cells(halves: Array, seed: np.uint64) -> None:
    """Shuffle cells, seen as pairs of uint64."""
    for index in range(len(halves) - 1, 0, -1):
        other = below(mix(seed, index), index + 1)
        for half in range(2):
            moved = halves[index, half]
            halves[index, half] = halves[other, half]
            halves[other, half] = moved


@helper
def _step_bias(biases: Array, row: np.uint64, gradient: float) -> None:
    """A step is at most 1: where all counts are large, the first steps would overshoot and feed on each other."""
    step = gradient / math.sqrt(biases[row, 1])
    biases[row, 0] -= min(max(step, np.float32(-1)), np.float32(1))
    biases[row, 1] += gradient * gradient


class _CellRows(NamedTuple):
    """The addresses of a cell's two rows."""

    word: Argument
    context: Argument


def _emit_dot(code: Code, rows: _CellRows, vectors: Value) -> Value:
    sums = code.zeros(2)  # two, so that a multiply-add need not wait for the one before it
    for offsets in code.spans(vectors, _SPANS):
        for total, offset in zip(sums, offsets):
            total.add_product(code.load(rows.word + offset), code.load(rows.context + offset))
    return code.total(sums[0].value + sums[1].value)


_dot = primitive(_emit_dot, types.float32)


@primitive
def _update(
    code: Code, rows: _CellRows, later: _CellRows, to_sums: Value, vectors: Value, descent: Value, shrink: Value
) -> None:
    """Each vector takes an AdaGrad step of `descent` times the other vector plus `shrink` times itself.

    A vector's sums lie `to_sums` bytes after it. The `later` rows are fetched meanwhile.
    """

    def take_step(address: Value, vector: Value, other: Value) -> None:
        step = code.multiply_add(vector, shrink.spread(), descent.spread() * other)
        squares = code.multiply_add(step, step, code.load(address + to_sums))
        code.store(address, code.multiply_add(step, code.inverse_root(squares), vector))
        code.store(address + to_sums, squares)

    for offsets in code.spans(vectors, _SPANS):
        code.prefetch_span([later.word, later.context, later.word + to_sums, later.context + to_sums], offsets)
        for offset in offsets:
            word = code.load(rows.word + offset)
            context = code.load(rows.context + offset)
            take_step(rows.word + offset, word, context)
            take_step(rows.context + offset, context, word)


@helper
def _rows_of(row: int, column: int, words: Array, contexts: Array) -> _CellRows:
    row_bytes = 2 * FLOAT_BYTES * words.shape[-1]
    return _CellRows(address_of(words) + row * row_bytes, address_of(contexts) + column * row_bytes)


@kernel
def learn_cells(
    cells: Array,
    words: Array,
    contexts: Array,
    word_biases: Array,
    context_biases: Array,
    vectors: int,
    rate: float,
    decay: float,
) -> float:
    """One pass over some cells; returns Σ f(x) (u·v + b + b' - log x)² / 2, without the penalty.

    A row of `words` or `contexts` is a padded vector and then its padded AdaGrad sums; a row of biases is the bias
    and its sum. Sums start at 1. A vector's gradient is scaled by the rate before it is squared, and a bias steps
    without the rate, as in Stanford's code. But a vector's step is added to its sums before they divide it, so that
    no step is above 1, and steps that overshoot cannot feed on each other.
    """
    loss = 0.0
    clip = np.float32(_CLIP)
    descent = np.float32(-rate)
    shrink = np.float32(-rate * decay)
    to_sums = FLOAT_BYTES * words.shape[-1]
    for index in range(len(cells)):
        cell = cells[index]
        row = np.uint64(cell.row)
        column = np.uint64(cell.column)
        rows = _rows_of(cell.row, cell.column, words, contexts)
        error = _dot(rows, vectors) + (word_biases[row, 0] + context_biases[column, 0] - cell.log)
        weighted = cell.weight * error
        loss += weighted * error
        weighted = min(max(weighted, -clip), clip)

        later = cells[np.uint64(min(index + _AHEAD, len(cells) - 1))]
        later_rows = _rows_of(later.row, later.column, words, contexts)
        _update(rows, later_rows, to_sums, vectors, descent * weighted, shrink * cell.weight)
        _step_bias(word_biases, row, weighted)
        _step_bias(context_biases, column, weighted)
    return loss / 2
