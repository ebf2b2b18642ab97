"""Count a matrix row by row.

A row is a list of positions in the text. Its neighbours are added into one dense row of sums, which stays in the
cache, and read out in column order, so cells come out sorted and merged without ever being sorted.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.branchless import one_if
from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.simd import INT_BYTES, LINE_BYTES, address_of, prefetch, trailing_zeros
from w2vcli.runtime.arrays import Array

_AHEAD = 8  # positions between the one that is counted and the one whose neighbours are fetched
_BITS = 64  # in a uint64


class Neighbours(NamedTuple):
    """What a position adds to its row. A negative token ends the reach in its direction."""

    before: Array  # int64: the weight at each distance back, from 1
    after: Array  # int64: the same forwards
    itself: bool
    binary: bool  # a cell is 1, however often it is hit


class DenseRow(NamedTuple):
    """Room to add up one row. It is all zero between rows."""

    sums: Array  # int64 (V,)
    touched: Array  # int32 (V + 1,): the columns whose sums are not zero
    bits: Array  # uint64: a bit for each column
    summary: Array  # uint64: a bit for each number of `bits`


def dense_row(columns: int) -> DenseRow:
    return DenseRow(
        np.zeros(columns, np.int64),
        np.zeros(columns + 1, np.int32),
        np.zeros(columns // _BITS + 1, np.uint64),
        np.zeros(columns // _BITS**2 + 1, np.uint64),
    )


@kernel
def list_positions(tokens: Array, start: int, stop: int, starts: Array, positions: Array) -> None:
    """Group the positions start..stop by their word. `starts` has V + 2 zeros, and gets the groups' offsets."""
    for position in range(start, stop):
        if tokens[position] >= 0:
            starts[tokens[position] + 2] += 1
    for word in range(2, len(starts)):
        starts[word] += starts[word - 1]
    for position in range(start, stop):
        if tokens[position] >= 0:
            positions[starts[tokens[position] + 1]] = position
            starts[tokens[position] + 1] += 1


@helper
def _add(row: DenseRow, touched: int, column: int, weight: int) -> int:
    """Add to one column, and return the new number of touched columns."""
    before = row.sums[np.uint64(column)]
    row.touched[np.uint64(touched)] = column
    row.sums[np.uint64(column)] = before + weight
    return int(touched + one_if(before == 0))


@helper
def _add_side(row: DenseRow, touched: int, tokens: Array, position: int, direction: int, weights: Array) -> int:
    """Add the neighbours on one side of a position. `direction` is -1 or 1."""
    for index in range(len(weights)):
        column = tokens[np.uint64(position + direction * (index + 1))]
        if column < 0:
            break
        touched = _add(row, touched, column, weights[index])
    return touched


@helper
def _set_bit(bits: Array, index: np.uint64) -> None:
    bits[index // np.uint64(_BITS)] |= np.uint64(1) << (index % np.uint64(_BITS))


@helper
def _read_out(row: DenseRow, row_key: int, binary: bool, keys: Array, values: Array, cells: int) -> int:
    """Append the row's cells in the order of their columns, clear it, and return the new number of cells."""
    for top in range(len(row.summary)):
        groups = row.summary[top]
        row.summary[top] = 0
        while groups:
            group = top * _BITS + trailing_zeros(groups)
            groups &= groups - np.uint64(1)  # clears the lowest bit
            bits = row.bits[group]
            row.bits[group] = 0
            while bits:
                column = group * _BITS + trailing_zeros(bits)
                bits &= bits - np.uint64(1)
                keys[np.uint64(cells)] = row_key | column
                values[np.uint64(cells)] = 1 if binary else row.sums[np.uint64(column)]
                row.sums[np.uint64(column)] = 0
                cells += 1
    return cells


@kernel
def count_rows(
    tokens: Array,
    starts: Array,
    positions: Array,
    neighbours: Neighbours,
    first_row: int,
    column_bits: int,
    row: DenseRow,
    keys: Array,
    values: Array,
) -> int:
    """Write the cells of the rows that `starts` marks in `positions`, as row << column_bits | column and a sum.

    `tokens` must begin and end with a negative token. Returns the number of cells.
    """
    cells = 0
    for index in range(len(starts) - 1):
        touched = 0
        for entry in range(starts[index], starts[index + 1]):
            later = np.int64(positions[min(entry + _AHEAD, len(positions) - 1)])
            prefetch(address_of(tokens) + INT_BYTES * later - LINE_BYTES // 2)
            prefetch(address_of(tokens) + INT_BYTES * later + LINE_BYTES // 2)
            position = positions[entry]
            if neighbours.itself:
                touched = _add(row, touched, tokens[position], 1)
            touched = _add_side(row, touched, tokens, position, -1, neighbours.before)
            touched = _add_side(row, touched, tokens, position, 1, neighbours.after)
        for hit in range(touched):
            column = np.uint64(row.touched[hit])
            _set_bit(row.bits, column)
            _set_bit(row.summary, column // np.uint64(_BITS))
        if touched:
            cells = _read_out(row, (first_row + index) << column_bits, neighbours.binary, keys, values, cells)
    return cells
