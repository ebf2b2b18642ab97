"""GloVe's cells: dealt into blocks, shuffled, and trained with AdaGrad."""

import math

import numpy as np
from numba import types

from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.random import below, mix
from w2vcli.kernels.simd import Code, Value, Variable, address_of, primitive
from w2vcli.runtime.arrays import Array

GROUPS = 64  # fixed, so that the result does not depend on the number of threads
CELL = np.dtype([("row", np.int32), ("column", np.int32), ("log", np.float32), ("weight", np.float32)])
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
        row, column = rows[index], columns[index]
        cell = cells[starts[_block(row, column) + 1]]
        starts[_block(row, column) + 1] += 1
        cell.row = row % GROUPS * group_size + row // GROUPS
        cell.column = column % GROUPS * group_size + column // GROUPS
        cell.log, cell.weight = logs[index], weights[index]


@kernel
def shuffle_cells(halves: Array, seed: np.uint64) -> None:
    """Shuffle cells, seen as pairs of uint64."""
    for index in range(len(halves) - 1, 0, -1):
        other = below(mix(seed, index), index + 1)
        for half in range(2):
            halves[index, half], halves[other, half] = halves[other, half], halves[index, half]


@helper
def _step_bias(biases: Array, row: np.uint64, gradient: float) -> None:
    """By at most 1: where all counts are large, the first steps would overshoot and feed on each other."""
    biases[row, 0] -= min(max(gradient / math.sqrt(biases[row, 1]), np.float32(-1)), np.float32(1))
    biases[row, 1] += gradient * gradient


def _emit_dot(code: Code, word: Value, context: Value, vectors: Value) -> Value:
    sums = [Variable(code.zero()) for _ in range(2)]
    for offsets in code.spans(vectors, (2, 1)):
        for total, offset in zip(sums, offsets):
            total.add_product(code.load(word + offset), code.load(context + offset))
    return code.total(sums[0].value + sums[1].value)


@primitive
def _update(
    code: Code, word: Value, context: Value, next_word: Value, next_context: Value, half: Value, vectors: Value,
    descent: Value, shrink: Value,
) -> None:  # fmt: skip
    for offsets in code.spans(vectors, (2, 1)):
        code.prefetch_span([next_word, next_context, next_word + half, next_context + half], offsets)
        for offset in offsets:
            u, v = code.load(word + offset), code.load(context + offset)
            for row, own, other in ((word, u, v), (context, v, u)):
                step = code.multiply_add(own, shrink.spread(), descent.spread() * other)
                squares = code.multiply_add(step, step, code.load(row + half + offset))
                code.store(row + offset, code.multiply_add(step, code.inverse_root(squares), own))
                code.store(row + half + offset, squares)


_dot = primitive(_emit_dot, types.float32)


@kernel
def learn_cells(
    cells: Array, words: Array, contexts: Array, word_biases: Array, context_biases: Array, vectors: int, rate: float,
    decay: float,
) -> float:  # fmt: skip
    """One pass over some cells; returns Σ f(x) (u·v + b + b' - log x)² / 2, without the penalty.

    A row of `words` or `contexts` is a padded vector and then its padded AdaGrad sums; a row of biases is the bias
    and its sum. Sums start at 1. A vector's gradient is scaled by the rate before it is squared, and a bias steps
    without the rate, as in Stanford's code. But a vector's step is added to its sums before they divide it, so that
    no step is above 1, and steps that overshoot cannot feed on each other.
    """
    loss, clip, descent, shrink = 0.0, np.float32(_CLIP), np.float32(-rate), np.float32(-rate * decay)
    word_base, context_base, half = address_of(words), address_of(contexts), 4 * words.shape[-1]
    for index in range(len(cells)):
        cell, later = cells[index], cells[np.uint64(min(index + _AHEAD, len(cells) - 1))]
        row, column = np.uint64(cell.row), np.uint64(cell.column)
        word, context = word_base + cell.row * 2 * half, context_base + cell.column * 2 * half
        error = _dot(word, context, vectors) + (word_biases[row, 0] + context_biases[column, 0] - cell.log)
        weighted = cell.weight * error
        loss += weighted * error
        weighted = min(max(weighted, -clip), clip)
        next_word, next_context = word_base + later.row * 2 * half, context_base + later.column * 2 * half
        _update(word, context, next_word, next_context, half, vectors, descent * weighted, shrink * cell.weight)
        _step_bias(word_biases, row, weighted)
        _step_bias(context_biases, column, weighted)
    return loss / 2
