"""Count a matrix row by row.

A row is a list of positions in the text. Its neighbours are added into one dense row of sums, which stays in the
cache, and read out in column order, so cells come out sorted and merged without ever being sorted.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.simd import address_of, prefetch, trailing_zeros
from w2vcli.runtime.arrays import Array


class Neighbours(NamedTuple):
    """What a position adds to its row. A negative token ends the reach in its direction."""

    before: Array  # int64: the weight at each distance back, from 1
    after: Array  # int64: the same forwards
    itself: bool
    binary: bool  # a cell is 1, however often it is hit


class DenseRow(NamedTuple):
    """All zero between rows."""

    sums: Array  # int64 (V,)
    touched: Array  # int32 (V + 1,)
    bits: Array  # uint64: one for each column
    summary: Array  # uint64: one for each word of `bits`


def dense_row(columns: int) -> DenseRow:
    return DenseRow(
        np.zeros(columns, np.int64),
        np.zeros(columns + 1, np.int32),
        np.zeros(columns // 64 + 1, np.uint64),
        np.zeros(columns // 4096 + 1, np.uint64),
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
def _add(row: DenseRow, count: int, column: int, weight: int) -> int:
    before = row.sums[np.uint64(column)]
    row.touched[np.uint64(count)] = column
    row.sums[np.uint64(column)] = before + weight
    return count + (before == 0)


@kernel
def count_rows(
    tokens: Array, starts: Array, positions: Array, neighbours: Neighbours, first_row: int, column_bits: int,
    row: DenseRow, keys: Array, values: Array,
) -> int:  # fmt: skip
    """Write the cells of the rows that `starts` marks in `positions`, as row << column_bits | column and a sum.

    `tokens` must begin and end with a negative token.
    """
    cells, one = 0, np.uint64(1)
    for index in range(len(starts) - 1):
        count = 0
        for entry in range(starts[index], starts[index + 1]):
            ahead = address_of(tokens) + 4 * np.int64(positions[min(entry + 8, len(positions) - 1)])
            prefetch(ahead - 32)
            prefetch(ahead + 32)
            position = positions[entry]
            if neighbours.itself:
                count = _add(row, count, tokens[position], 1)
            for distance in range(len(neighbours.before)):
                column = tokens[np.uint64(position - 1 - distance)]
                if column < 0:
                    break
                count = _add(row, count, column, neighbours.before[distance])
            for distance in range(len(neighbours.after)):
                column = tokens[np.uint64(position + 1 + distance)]
                if column < 0:
                    break
                count = _add(row, count, column, neighbours.after[distance])
        for hit in range(count):
            place = np.uint64(row.touched[hit])
            row.bits[place >> np.uint64(6)] |= one << (place & np.uint64(63))
            row.summary[place >> np.uint64(12)] |= one << ((place >> np.uint64(6)) & np.uint64(63))
        for top in range(len(row.summary) if count else 0):
            groups, row.summary[top] = row.summary[top], 0
            while groups:
                group = top * 64 + trailing_zeros(groups)
                groups &= groups - one
                bits, row.bits[group] = row.bits[group], 0
                while bits:
                    found = group * 64 + trailing_zeros(bits)
                    bits &= bits - one
                    keys[np.uint64(cells)] = ((first_row + index) << column_bits) | found
                    values[np.uint64(cells)] = 1 if neighbours.binary else row.sums[np.uint64(found)]
                    row.sums[np.uint64(found)] = 0
                    cells += 1
    return cells
