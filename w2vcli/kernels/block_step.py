"""The arithmetic of a block: a few inputs against one list of rows, as small matrix products.

Each pair of an input o and a row h has a signed weight w: how often h counts as o's target, or, below zero, as its
noise. With t = exp(-sign(w) h·o), the pair's loss is |w| log(1 + t), and its coefficient is g = rate w t / (1 + t).
Then o gets g h, and h gets g o.

Weights and coefficients lie row after row, `height` floats for each.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from llvmlite import ir
from numba import types

from w2vcli.kernels.jit import LANES, Compiled
from w2vcli.kernels.logistic import STEEPEST
from w2vcli.kernels.simd import FLOAT, INT, LONG, VECTOR_BYTES, Code, Value, Variable, primitive

HEIGHT = 4  # words in a block
TILE = 16  # a block's pairs are a multiple of this
_SIGN_BIT = -(1 << 31)
# Vectors of each input that are updated at once, by height: as many as the registers hold, and then the rest.
_SPANS = {HEIGHT: (2, 1) if LANES == 16 else (1,), 1: (4, 2, 1)}


class _Listed(NamedTuple):
    """A block's rows. With `own`, the list opens with one row for each input, which meets that input alone. Together
    those count as one row, and have one row's weights."""

    start: Value  # the address of their addresses
    length: Value
    vectors: Value  # in a row
    own: bool = False


def _logistic(code: Code, scores: Value, weights: Value, pairs: Value, rate: Value) -> Value:
    """Turn scores into coefficients, in place, and return the loss."""
    loss = Variable(code.zero())
    for (offset,) in code.spans(pairs / LANES, [1]):
        weight = code.load(weights + offset)
        sign = ((weight.bits_as(INT) & _SIGN_BIT) | 0x3F800000).bits_as(FLOAT)
        # A NaN score becomes the worst one, so that divergence shows in the loss.
        t = code.exp((code.load(scores + offset) * (sign * -1.0)).at_most(STEEPEST).at_least(-STEEPEST), degree=4)
        loss.add_product(weight * sign, code.log(t + 1.0))
        code.store(scores + offset, weight * rate.spread() * t / (t + 1.0))
    return code.total(loss.value)


logistic = primitive(_logistic, types.float32)


def _score(code: Code, inputs: Sequence[Value], rows: _Listed, scores: Value) -> None:
    """The dot products of all pairs, a vector of them at a time."""
    height, across = len(inputs), LANES // len(inputs)

    def tile(pairs: list[list[Value]], destination: Value) -> None:
        sums = [[Variable(code.zero()) for _ in inputs] for _ in pairs]
        for (offset,) in code.spans(rows.vectors, [1]):
            pieces = [code.load(row + offset) for row in inputs]
            for met, totals in zip(pairs, sums):
                for piece, row, total in zip(pieces, met, totals):
                    total.add_product(piece, code.load(row + offset))
        flat = [total.value for totals in sums for total in totals]
        code.store(destination, code.totals(*(flat[first : first + 8] for first in range(0, LANES, 8))))

    start, tiles = rows.start, rows.length / across
    if rows.own:
        listed = code.addresses(start, height + across - 1)
        tile([listed[:height], *([row] * height for row in listed[height:])], scores)
        start, tiles, scores = start + 8 * len(listed), tiles - 1, scores + VECTOR_BYTES
    for index in code.loop(tiles):
        listed = code.addresses(start + index * (8 * across), across)
        tile([[row] * height for row in listed], scores + index * VECTOR_BYTES)


@primitive
def score(code: Code, inputs: Value, listed: Value, count: Value, vectors: Value, scores: Value) -> None:
    _score(code, code.addresses(inputs, HEIGHT), _Listed(listed, count, vectors), scores)


def _products(
    code: Code, rows: _Listed, coefficients: Value, *, sources: Sequence[Value] = (), sinks: Sequence[Value] = (),
    scales: Value | None = None, later: Value | None = None, upcoming: Sequence[Value] = (),
) -> None:  # fmt: skip
    """One pass over the rows, for either or both of two products.

    Each row gets its coefficients times the `sources`. Each of the `sinks` gets its coefficients times the rows: added
    to it, or, with `scales`, scaled and in its place. The pass prefetches the rows of a `later` list, and the
    `upcoming` ones.
    """
    height = len(sources or sinks)
    for offsets in code.spans(rows.vectors, _SPANS[height]):
        code.prefetch_span(upcoming, offsets)
        pieces = [[code.load(source + offset) for offset in offsets] for source in sources]
        sums = [[Variable(code.zero()) for _ in offsets] for _ in sinks]

        alone: list[tuple[Value | int, Value, Sequence[int]]] = [
            (own, coefficients, [own]) for own in range(height * rows.own)
        ]
        shared = (
            (index + height * rows.own, coefficients + (index + int(rows.own)) * (4 * height), range(height))
            for index in code.loop(rows.length - int(rows.own))
        )
        for entry, first, inputs in itertools.chain(alone, shared):
            if later is not None:
                code.prefetch_span([code.load(later + entry * 8, LONG)], offsets)
            row = code.load(rows.start + entry * 8, LONG)
            factors = {own: code.load(first + 4 * own, FLOAT).spread() for own in inputs}
            for part, offset in enumerate(offsets):
                after = before = code.load(row + offset)
                for own, factor in factors.items():
                    if sinks:
                        sums[own][part].add_product(factor, before)
                    if sources:
                        after = code.multiply_add(factor, pieces[own][part], after)
                if sources:
                    code.store(row + offset, after)
        for own, (sink, totals) in enumerate(zip(sinks, sums)):
            for offset, total in zip(offsets, totals):
                if scales is None:  # read again, since a word may stand twice in a block
                    code.store(sink + offset, code.load(sink + offset) + total.value)
                else:
                    code.store(sink + offset, total.value * code.load(scales + 4 * own, FLOAT).spread())


def logistic_step(height: int, frozen: bool = False, own: bool = False) -> Compiled:
    """Learn a block, and return its loss. `frozen` rows are only read.

    `inputs` is a list of addresses, which goes on with the next block's. With `own` (see `_Listed`), it goes on with
    where to put the inputs' gradients, times `scales`, and the inputs stay as they are.
    """

    def step(
        code: Code, inputs: Value, scales: Value, listed: Value, later: Value, count: Value, vectors: Value,
        weights: Value, coefficients: Value, rate: Value,
    ) -> Value:  # fmt: skip
        these, following = code.addresses(inputs, height), code.addresses(inputs + 8 * height, height)
        rows = _Listed(listed, count, vectors, own)
        _score(code, these, rows, coefficients)
        loss = _logistic(code, coefficients, weights, count * height, rate)
        _products(
            code, rows, coefficients, sources=() if frozen else these, sinks=following if own else these,
            scales=scales if own else None, later=later, upcoming=following if height > 1 and not own else (),
        )  # fmt: skip
        return loss

    return primitive(step, types.float32)


def gathering(height: int) -> Compiled:
    """Each of `height` sinks becomes its scale times a weighted sum of the rows."""

    def gather(
        code: Code,
        sinks: Value,
        scales: Value,
        listed: Value,
        later: Value,
        count: Value,
        vectors: Value,
        weights: Value,
    ) -> None:
        rows = _Listed(listed, count, vectors)
        _products(code, rows, weights, sinks=code.addresses(sinks, height), scales=scales, later=later)

    return primitive(gather)


def scattering(height: int) -> Compiled:
    """Each row gets a weighted sum of `height` sources."""

    def scatter(code: Code, sources: Value, listed: Value, count: Value, vectors: Value, weights: Value) -> None:
        _products(code, _Listed(listed, count, vectors), weights, sources=code.addresses(sources, height))

    return primitive(scatter)


def positional(backward: bool) -> Compiled:
    """Gathering, or scattering, in which a row is first multiplied by the vector of its offset from the block's word.

    `places` is the address of the vector for the first row and the block's first word. The vectors lie `size` bytes
    apart, in the order of their offsets. Going backward they learn too, at `pace` times the rows' rate.
    """

    def walk(
        code: Code, hidden: Value, scales: Value, rows: Value, count: Value, vectors: Value, weights: Value,
        places: Value, size: Value, pace: Value,
    ) -> None:  # fmt: skip
        own = code.addresses(hidden, HEIGHT)
        for (offset,) in code.spans(vectors, [1]):
            held = [Variable(code.load(places + offset - size * back)) for back in range(1, HEIGHT)]
            totals = [Variable(code.load(row + offset) if backward else code.zero()) for row in own]
            for index in code.loop(count):
                row, place = code.load(rows + index * 8, LONG) + offset, places + offset + index * size
                after = before = code.load(row)
                factors, paced = [code.load(place), *(vector.value for vector in held)], before * pace.spread()
                for word, total in enumerate(totals):
                    weight = code.load(weights + (index * HEIGHT + word) * 4, FLOAT).spread()
                    if backward:
                        after = code.multiply_add(weight * total.value, factors[word], after)
                        factors[word] = code.multiply_add(weight * total.value, paced, factors[word])
                    else:
                        total.add_product(weight * before, factors[word])
                for vector, factor in zip(held, factors):
                    vector.value = factor
                if backward:
                    code.store(row, after)
                    code.store(place - size * (HEIGHT - 1), factors[-1])
            for back, vector in enumerate(held if backward else (), 1):
                code.store(places + offset + size * (count - back), vector.value)
            for word, (row, total) in enumerate(zip(() if backward else own, totals)):
                code.store(row + offset, total.value * code.load(scales + 4 * word, FLOAT).spread())

    return primitive(walk)


def _weigh(
    code: Code, weights: Value, sums: Value, profile: Value, documents: Value, count: Value, own: Value, noise: Value,
    negative: Value,
) -> Value:  # fmt: skip
    """Write the weights of `count` neighbours and of the `noise` rows after them, and return the neighbours' sum.

    Neighbour j has the weight profile[i - j] for input i, if its entry of `documents` is the input's entry of `own`.
    An input's noise weighs `negative` times as much as its neighbours. `sums` gets each input's sum.
    """
    kind, whole = ir.VectorType(FLOAT, HEIGHT), ir.VectorType(INT, HEIGHT)
    inputs, total = code.load(own, whole), Variable(code.zero(kind))
    for index in code.loop(count):
        document = code.load(documents + index * 4, INT).spread(whole)
        weight = code.choose(document, "==", inputs, code.load(profile - index * 4, kind), code.zero(kind))
        code.store(weights + index * (4 * HEIGHT), weight)
        total.value += weight
    code.store(sums, total.value)
    share = total.value * (negative * -1.0 / code.as_float(noise.at_least(1))).spread(kind)
    for index in code.loop(noise):
        code.store(weights + (count + index) * (4 * HEIGHT), share)
    return code.total(total.value)


weigh = primitive(_weigh, types.float32)
