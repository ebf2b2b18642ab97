"""The arithmetic of a skip-gram block, in which each row learns at a rate of its own.

`block_step.py` defines a pair's weight, its loss and its coefficient g. Here an input o with the rate factor a gets
a g h, and a row h with the factor b gets b g o. So there are two tables of coefficients, and a pass over the rows for
each. One pass for both would have to hold inputs and gradients at once, and leave registers for only a third as much
of each row.
"""

from collections.abc import Sequence
from typing import NamedTuple

from llvmlite import ir
from numba import types

from w2vcli.kernels.block_step import EXP_DEGREE, HEIGHT
from w2vcli.kernels.jit import LANES
from w2vcli.kernels.logistic import odds_against
from w2vcli.kernels.rows import RowList
from w2vcli.kernels.simd import FLOAT, FLOAT_BYTES, Argument, Code, Value, Variable, primitive

_ROWS_PER_VECTOR = LANES // HEIGHT  # of coefficients
_GRADIENT_EXP_DEGREE = 3  # which is right to a thousandth
_SPANS = (4, 3, 2, 1) if LANES == 16 else (3, 2, 1)  # vectors of each input that stay in registers during a pass

Span = list[Value]


class BandBlock(NamedTuple):
    """What one step learns from."""

    inputs: Argument  # the address of a list of their HEIGHT addresses
    rows: RowList
    weights: Argument  # their address
    rate: Argument


class NewRows(NamedTuple):
    """The rows of a later block that are fetched meanwhile. The first three are the addresses of lists."""

    inputs: Argument  # HEIGHT of them
    targets: Argument  # HEIGHT of them
    noise: Argument
    noise_count: Argument


class BlockFactors(NamedTuple):
    """The addresses of a block's rate factors, which are float32."""

    inputs: Argument
    rows: Argument


class Coefficients(NamedTuple):
    """The addresses of room for a block's two tables."""

    for_inputs: Argument
    for_rows: Argument


def _block_loss(code: Code, block: BandBlock, scores: Value) -> Value:
    loss = Variable(code.zero())
    for offset in code.offsets(block.rows.length / _ROWS_PER_VECTOR):
        weight = code.load(block.weights + offset)
        sign = weight.sign()
        odds = odds_against(code, code.load(scores + offset), sign, EXP_DEGREE)
        loss.add_product(weight * sign, code.log(odds + 1.0))
    return code.total(loss.value)


block_loss = primitive(_block_loss, types.float32)


def _store_coefficients(code: Code, block: BandBlock, factors: BlockFactors, coefficients: Coefficients) -> None:
    """Turn the scores in `coefficients.for_rows` into both tables."""
    input_factors = code.load(factors.inputs, ir.VectorType(FLOAT, HEIGHT))
    rate = block.rate.spread()
    input_rates = rate * input_factors.shuffle(input_factors, [lane % HEIGHT for lane in range(LANES)])
    for offset in code.offsets(block.rows.length / _ROWS_PER_VECTOR):
        row_factors = code.load(factors.rows + offset / HEIGHT, ir.VectorType(FLOAT, _ROWS_PER_VECTOR))
        row_factors = row_factors.shuffle(row_factors, [lane // HEIGHT for lane in range(LANES)])
        weight = code.load(block.weights + offset)
        odds_for = odds_against(code, code.load(coefficients.for_rows + offset), -weight.sign(), _GRADIENT_EXP_DEGREE)
        coefficient = weight / (odds_for + 1.0)
        code.store(coefficients.for_inputs + offset, coefficient * input_rates)
        code.store(coefficients.for_rows + offset, coefficient * row_factors * rate)


def _coefficient(code: Code, table: Value, row: Value, which_input: int) -> Value:
    return code.load(table + row * (FLOAT_BYTES * HEIGHT) + FLOAT_BYTES * which_input, FLOAT).spread()


def _update_inputs(code: Code, block: BandBlock, table: Value, offsets: Sequence[Value]) -> list[Span]:
    """Add the rows to a span of each input, and return those spans as they were."""
    gradients = [code.zeros(len(offsets)) for _ in range(HEIGHT)]
    for index in code.loop(block.rows.length):
        row = code.load_span(code.address_at(block.rows.start, index), offsets)
        for which, gradient in enumerate(gradients):
            coefficient = _coefficient(code, table, index, which)
            for total, vector in zip(gradient, row):
                total.add_product(coefficient, vector)

    before = []
    for address, gradient in zip(code.addresses(block.inputs, HEIGHT), gradients):
        span = code.load_span(address, offsets)  # after the last store, since a word may stand twice among the inputs
        code.store_span(address, offsets, [vector + total.value for vector, total in zip(span, gradient)])
        before.append(span)
    return before


def _update_rows(code: Code, rows: RowList, table: Value, inputs: Sequence[Span], offsets: Sequence[Value]) -> None:
    """Add the inputs to a span of each row."""
    for index in code.loop(rows.length):
        address = code.address_at(rows.start, index)
        row = code.load_span(address, offsets)
        for which, span in enumerate(inputs):
            coefficient = _coefficient(code, table, index, which)
            row = [code.multiply_add(coefficient, vector, total) for vector, total in zip(span, row)]
        code.store_span(address, offsets, row)


@primitive
def skipgram_step(
    code: Code, block: BandBlock, factors: BlockFactors, coefficients: Coefficients, new_rows: NewRows
) -> None:
    """Learn a block whose scores are in `coefficients.for_rows`."""
    _store_coefficients(code, block, factors, coefficients)
    for offsets in code.spans(block.rows.vectors, _SPANS):
        code.prefetch_span(code.addresses(new_rows.inputs, HEIGHT), offsets)
        for index in code.loop(new_rows.noise_count):
            code.prefetch_span([code.address_at(new_rows.noise, index)], offsets)
        inputs = _update_inputs(code, block, coefficients.for_inputs, offsets)
        code.prefetch_span(code.addresses(new_rows.targets, HEIGHT), offsets)
        _update_rows(code, block.rows, coefficients.for_rows, inputs, offsets)
