"""The contexts of `--combine positional`, for a block of HEIGHT adjacent words and the band of their neighbours."""

from collections.abc import Sequence
from typing import NamedTuple

from w2vcli.kernels.block_step import HEIGHT
from w2vcli.kernels.rows import RowList
from w2vcli.kernels.simd import Argument, Code, Value, Variable, primitive


class Positions(NamedTuple):
    """The vectors of `--combine positional`: one for each offset of a neighbour from its word, in that order."""

    first: Argument  # the address of the vector for a band's first row and its block's first word
    row_bytes: Argument
    rate_factor: Argument  # their learning rate, as a share of the usual one


class _PositionWindow:
    """The position vectors under which the block's words see one row. Each further row slides them on by one."""

    def __init__(self, code: Code, positions: Positions, offset: Value) -> None:
        self._code = code
        self._first = positions.first + offset
        self._row_bytes = positions.row_bytes
        self.carried = [Variable(code.load(self.address(-word))) for word in range(1, HEIGHT)]

    def address(self, index: Value | int) -> Value:
        return self._first + self._row_bytes * index

    def vectors(self, index: Value) -> list[Value]:
        return [self._code.load(self.address(index)), *(vector.value for vector in self.carried)]

    def slide(self, vectors: Sequence[Value]) -> None:
        for carried, vector in zip(self.carried, vectors):
            carried.value = vector


@primitive
def gather_positional(
    code: Code, sinks: Value, scales: Value, rows: RowList, weights: Value, positions: Positions
) -> None:
    """Each sink becomes its scale times a weighted sum of the rows, each multiplied by the vector of its offset."""
    contexts = code.addresses(sinks, HEIGHT)
    for offset in code.offsets(rows.vectors):
        window = _PositionWindow(code, positions, offset)
        totals = code.zeros(HEIGHT)
        for index in code.loop(rows.length):
            row = code.load(code.address_at(rows.start, index) + offset)
            factors = window.vectors(index)
            for word, total in enumerate(totals):
                weight = code.float_at(weights, index * HEIGHT + word).spread()
                total.add_product(weight * row, factors[word])
            window.slide(factors)
        for word, context in enumerate(contexts):
            code.store(context + offset, totals[word].value * code.float_at(scales, word).spread())


@primitive
def scatter_positional(
    code: Code, sources: Value, rows: RowList, weights: Value, positions: Positions, row_factors: Value
) -> None:
    """The way back from `gather_positional`. Each row has a factor on its rate, and the position vectors learn too."""
    addresses = code.addresses(sources, HEIGHT)
    for offset in code.offsets(rows.vectors):
        window = _PositionWindow(code, positions, offset)
        gradients = [code.load(address + offset) for address in addresses]
        for index in code.loop(rows.length):
            address = code.address_at(rows.start, index) + offset
            row = code.load(address)
            factors = window.vectors(index)
            scaled_row = row * positions.rate_factor.spread()
            change = code.zero()
            for word, gradient in enumerate(gradients):
                weighted = code.float_at(weights, index * HEIGHT + word).spread() * gradient
                change = code.multiply_add(weighted, factors[word], change)
                factors[word] = code.multiply_add(weighted, scaled_row, factors[word])
            window.slide(factors)
            code.store(address, code.multiply_add(change, code.float_at(row_factors, index).spread(), row))
            code.store(window.address(index - (HEIGHT - 1)), factors[-1])  # the vector that slides out
        for back, vector in enumerate(window.carried, start=1):
            code.store(window.address(rows.length - back), vector.value)
