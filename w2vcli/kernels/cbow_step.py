"""The arithmetic of CBOW's blocks. `block_step.py` explains weights and coefficients."""

from collections.abc import Sequence
from typing import NamedTuple

from numba import types

from w2vcli.kernels.block_step import HEIGHT, Block, write_logistic, write_scores
from w2vcli.kernels.rows import Products, RowList, multiply_rows
from w2vcli.kernels.simd import ADDRESS_BYTES, Argument, Code, Value, Variable, primitive


def _context_step(code: Code, block: Block, coefficients: Value, scales: Value) -> Value:
    """Learn a block of HEIGHT contexts, each with a target row of its own, and return its loss.

    The contexts stay as they are. Their list goes on with where to put their gradients, times `scales`.
    """
    contexts = code.addresses(block.inputs, HEIGHT)
    gradients = code.addresses(block.inputs + ADDRESS_BYTES * HEIGHT, HEIGHT)
    write_scores(code, contexts, block.rows, coefficients, paired=True)
    loss = write_logistic(code, coefficients, block.weights, block.rows.length * HEIGHT, block.rate)
    products = Products(
        coefficients, sources=contexts, sinks=gradients, scales=code.floats(scales, HEIGHT), paired=True
    )
    multiply_rows(code, block.rows, products, block.later_rows)
    return loss


context_step = primitive(_context_step, types.float32)


class Positions(NamedTuple):
    """The vectors of `--combine positional`: one for each offset of a neighbour from its word, in that order."""

    first: Argument  # the address of the vector for a band's first row and its block's first word
    row_bytes: Argument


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
    """Gather as `gathering(HEIGHT)` does, with each row first multiplied by the vector of its offset from the word."""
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
    code: Code, sources: Value, rows: RowList, weights: Value, positions: Positions, rate_factor: Value
) -> None:
    """The way back from `gather_positional`. The position vectors learn too, at `rate_factor` times the rows' rate."""
    addresses = code.addresses(sources, HEIGHT)
    for offset in code.offsets(rows.vectors):
        window = _PositionWindow(code, positions, offset)
        gradients = [code.load(address + offset) for address in addresses]
        for index in code.loop(rows.length):
            address = code.address_at(rows.start, index) + offset
            row = code.load(address)
            factors = window.vectors(index)
            scaled_row = row * rate_factor.spread()
            for word, gradient in enumerate(gradients):
                weighted = code.float_at(weights, index * HEIGHT + word).spread() * gradient
                row = code.multiply_add(weighted, factors[word], row)
                factors[word] = code.multiply_add(weighted, scaled_row, factors[word])
            window.slide(factors)
            code.store(address, row)
            code.store(window.address(index - (HEIGHT - 1)), factors[-1])  # the vector that slides out
        for back, vector in enumerate(window.carried, start=1):
            code.store(window.address(rows.length - back), vector.value)
