"""The arithmetic of a block: a few inputs against one list of rows, as small matrix products.

Each pair of an input o and a row h has a signed weight w: how often h counts as o's target, or, below zero, as its
noise. With t = exp(-sign(w) h·o), the pair's loss is |w| log(1 + t), and its coefficient is g = rate w t / (1 + t).
Then o gets g h, and h gets g o.

Weights and coefficients lie row after row, with a float for each input. A block's height is its number of inputs.
"""

from collections.abc import Sequence
from typing import NamedTuple

from llvmlite import ir
from numba import types

from w2vcli.kernels.jit import LANES, Compiled
from w2vcli.kernels.logistic import dot_products, odds_against
from w2vcli.kernels.rows import Products, RowList, multiply_rows
from w2vcli.kernels.simd import (
    ADDRESS_BYTES,
    FLOAT,
    FLOAT_BYTES,
    INT,
    INT_BYTES,
    VECTOR_BYTES,
    Argument,
    Code,
    Value,
    Variable,
    primitive,
)

HEIGHT = 4  # words in a block
TILE = 16  # a block's pairs are a multiple of this
EXP_DEGREE = 4  # as exact as the logarithm that follows it


class Block(NamedTuple):
    """What one step learns from."""

    inputs: Argument  # the address of a list of their addresses
    rows: RowList
    later_rows: Argument  # the address of the next block's list of rows, which are fetched meanwhile
    weights: Argument  # their address
    rate: Argument


def write_logistic(code: Code, scores: Value, weights: Value, pairs: Value, rate: Value) -> Value:
    """Turn scores into coefficients, in place, and return the loss."""
    loss = Variable(code.zero())
    for offset in code.offsets(pairs / LANES):
        weight = code.load(weights + offset)
        sign = weight.sign()
        odds = odds_against(code, code.load(scores + offset), sign, EXP_DEGREE)
        loss.add_product(weight * sign, code.log(odds + 1.0))
        code.store(scores + offset, weight * rate.spread() * odds / (odds + 1.0))
    return code.total(loss.value)


logistic = primitive(write_logistic, types.float32)


def write_scores(code: Code, inputs: Sequence[Value], rows: RowList, scores: Value, paired: bool = False) -> None:
    """Store the dot products of all pairs, a vector of them at a time. `Products` explains `paired`."""
    height = len(inputs)
    rows_per_vector = LANES // height

    def store_vector(destination: Value, shared_rows: Sequence[Value], paired_rows: Sequence[Value] = ()) -> None:
        pairs = list(zip(inputs, paired_rows))
        for row in shared_rows:
            pairs += [(one_input, row) for one_input in inputs]
        sums = dot_products(code, pairs, rows.vectors)
        octets = [sums[first : first + 8] for first in range(0, LANES, 8)]
        code.store(destination, code.totals(*octets))

    start = rows.start
    count = rows.length / rows_per_vector
    if paired:
        listed = code.addresses(start, height + rows_per_vector - 1)
        store_vector(scores, listed[height:], paired_rows=listed[:height])
        start += ADDRESS_BYTES * len(listed)
        scores += VECTOR_BYTES
        count -= 1
    for index in code.loop(count):
        listed = code.addresses(start + index * (ADDRESS_BYTES * rows_per_vector), rows_per_vector)
        store_vector(scores + index * VECTOR_BYTES, listed)


@primitive
def score(code: Code, inputs: Value, rows: RowList, scores: Value) -> None:
    """Store the dot products of HEIGHT listed inputs with the rows."""
    write_scores(code, code.addresses(inputs, HEIGHT), rows, scores)


def document_step(frozen: bool) -> Compiled:
    """Learn a block whose one input meets all of its rows, and return its loss. `frozen` rows are only read."""

    def step(code: Code, block: Block, coefficients: Value) -> Value:
        inputs = code.addresses(block.inputs, 1)
        write_scores(code, inputs, block.rows, coefficients)
        loss = write_logistic(code, coefficients, block.weights, block.rows.length, block.rate)
        products = Products(coefficients, sources=[] if frozen else inputs, sinks=inputs)
        multiply_rows(code, block.rows, products, block.later_rows)
        return loss

    return primitive(step, types.float32)


class Band(NamedTuple):
    """The run of positions that holds all neighbours of a block's words."""

    length: Argument
    # These three are addresses. Neighbour j has the weight profile[i - j] for word i, if they have one document.
    profile: Argument
    documents: Argument  # int32, for each neighbour
    word_documents: Argument  # int32, for each word


def _weigh(code: Code, band: Band, noise: Value, negative: Value, weights: Value, sums: Value) -> Value:
    """Write the weights of a band's neighbours and of the `noise` rows after them, and return the neighbours' sum.

    A word's noise weighs `negative` times as much as its neighbours. `sums` gets each word's sum.
    """
    floats = ir.VectorType(FLOAT, HEIGHT)
    integers = ir.VectorType(INT, HEIGHT)
    word_documents = code.load(band.word_documents, integers)
    total = Variable(code.zero(floats))
    for index in code.loop(band.length):
        document = code.load(band.documents + index * INT_BYTES, INT).spread(integers)
        by_distance = code.load(band.profile - index * FLOAT_BYTES, floats)
        weight = code.choose(document, "==", word_documents, by_distance, code.zero(floats))
        code.store(weights + index * (FLOAT_BYTES * HEIGHT), weight)
        total.value += weight
    code.store(sums, total.value)
    share = -negative / code.as_float(noise.at_least(1))
    noise_weight = total.value * share.spread(floats)
    for index in code.loop(noise):
        code.store(weights + (band.length + index) * (FLOAT_BYTES * HEIGHT), noise_weight)
    return code.total(total.value)


weigh = primitive(_weigh, types.float32)
