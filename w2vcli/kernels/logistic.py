"""The logistic step that negative sampling and the hierarchical softmax share.

An input o meets a group of up to eight target rows h, each with a sign γ: +1 for a row that should score high,
-1 for one that should score low, and 0 for an empty place. With t = exp(-γ h·o), a pair's loss is log(1 + t) and
its coefficient is g = rate γ t / (1 + t); then o gets g h and h gets g o.

A logarithm for each pair would cost as much as its dot product, so a `tally` holds the running product of the
1 + t instead, as sixteen mantissas and sixteen exponents, and `tallied_loss` takes its logarithm once.
"""

import math
from collections.abc import Sequence

import numpy as np
from llvmlite import ir

from w2vcli.kernels.jit import LANES, Compiled, helper
from w2vcli.kernels.simd import BYTE, FLOAT, INT, LONG, OCTET, Code, Value, Variable, primitive
from w2vcli.runtime.arrays import Array

STEEPEST = 30.0
TALLY_LANES = 16
_SPANS = (
    (2, 1) if LANES == 16 else (1,)
)  # vectors of each target that are updated at once: as many as the registers hold


@helper
def clear_tally(mantissas: Array, exponents: Array) -> None:
    for lane in range(TALLY_LANES):
        mantissas[lane] = 1.0
        exponents[lane] = 0


@helper
def tallied_loss(mantissas: Array, exponents: Array) -> float:
    loss = 0.0
    for lane in range(TALLY_LANES):
        loss += math.log(np.float64(mantissas[lane])) + exponents[lane] * math.log(2.0)
    return loss


class _Logistic:
    """Turns scores into coefficients, and keeps the tally in registers until `close`."""

    def __init__(self, code: Code, signs: Value, rate: Value, tally: Value, inputs: int) -> None:
        self.code, self.tally = code, tally
        octet = Value(code.builder, code.builder.sitofp(code.load(signs, ir.VectorType(BYTE, 8)).raw, OCTET))
        self.signs = octet.shuffle(octet, range(8 * inputs))
        self.rate = rate.spread(self.signs.raw.type)
        self.product = Variable(code.load(tally, self.signs.raw.type))
        self.exponents = Variable(code.load(tally + 4 * TALLY_LANES, ir.VectorType(INT, 8 * inputs)))

    def coefficients(self, scores: Value, signs: Value) -> Value:
        # A NaN score becomes the worst one, so that divergence shows in the loss.
        t = self.code.exp((scores * (signs * -1.0)).at_most(STEEPEST).at_least(-STEEPEST))
        factor = self.code.multiply_add(t, signs * signs, 1.0)
        bits = (self.product.value * factor).bits_as(INT)
        self.exponents.value += (bits >> 23) - 127
        self.product.value = ((bits & 0x007FFFFF) | 0x3F800000).bits_as(FLOAT)
        return signs * self.rate * t / factor

    def close(self) -> None:
        self.code.store(self.tally, self.product.value)
        self.code.store(self.tally + 4 * TALLY_LANES, self.exponents.value)


def _dots(code: Code, vectors: Value, inputs: Sequence[Value], targets: Sequence[Value]) -> Value:
    """For each input, an octet of its dot products with the targets, from one pass over the rows."""
    sums = [[Variable(code.zero()) for _ in targets] for _ in inputs]
    for (offset,) in code.spans(vectors, [1]):
        pieces = [code.load(row + offset) for row in inputs]
        for place, row in enumerate(targets):
            target = code.load(row + offset)
            for piece, totals in zip(pieces, sums):
                totals[place].add_product(piece, target)
    return code.totals(*([total.value for total in totals] for totals in sums))


def many_inputs_step(group: int) -> Compiled:
    """Several inputs against one group, as three small matrix products: each target row is written once.

    The primitive takes the addresses of: the inputs' addresses (and their count), the targets' addresses, those of
    a later group to prefetch, the signs, (the rate,) room for an octet for each input, and the tally; and last the
    number of vectors in a row.
    """

    def step(
        code: Code, inputs: Value, count: Value, targets: Value, upcoming: Value, signs: Value, rate: Value,
        scratch: Value, tally: Value, vectors: Value,
    ) -> None:  # fmt: skip
        rows = code.addresses(targets, group)
        logistic = _Logistic(code, signs, rate, tally, inputs=2)
        half_empty = logistic.signs.shuffle(logistic.signs.like(0.0), [*range(8), *range(16, 24)])
        for pair in code.loop((count + 1) >> 1):  # an odd input out is paired with itself, under signs of 0
            first, second = pair * 2, (pair * 2 + 1).at_most(count - 1)
            scores = _dots(code, vectors, [code.load(inputs + which * 8, LONG) for which in (first, second)], rows)
            own_signs = code.choose(first, "<", second, logistic.signs, half_empty)
            code.store(scratch + pair * 64, logistic.coefficients(scores, own_signs))
        logistic.close()

        for offsets in code.spans(vectors, _SPANS):
            code.prefetch_span(code.addresses(upcoming, group), offsets)
            pieces = [[code.load(row + offset) for offset in offsets] for row in rows]
            changes = [[Variable(code.zero()) for _ in offsets] for _ in rows]
            for which in code.loop(count):
                address = code.load(inputs + which * 8, LONG)
                before = [code.load(address + offset) for offset in offsets]
                after = list(before)
                for place in range(group):
                    coefficient = code.load(scratch + which * 32 + place * 4, FLOAT).spread()
                    for part, change in enumerate(changes[place]):
                        after[part] = code.multiply_add(coefficient, pieces[place][part], after[part])
                        change.add_product(coefficient, before[part])
                for offset, value in zip(offsets, after):
                    code.store(address + offset, value)
            for row, own in zip(rows, changes):  # read again, since a noise word may be drawn twice
                for offset, change in zip(offsets, own):
                    code.store(row + offset, code.load(row + offset) + change.value)

    return primitive(step)


def one_input_step(group: int, frozen: bool, first: bool) -> Compiled:
    """One input against one group. Its gradient is set (`first`) or added to; `frozen` targets are only read."""

    def step(
        code: Code, hidden: Value, gradient: Value, targets: Value, upcoming: Value, signs: Value, rate: Value,
        scratch: Value, tally: Value, vectors: Value,
    ) -> None:  # fmt: skip
        rows = code.addresses(targets, group)
        logistic = _Logistic(code, signs, rate, tally, inputs=1)
        octet = logistic.coefficients(_dots(code, vectors, [hidden], rows), logistic.signs)
        logistic.close()
        code.store(scratch, octet)
        coefficients = [code.load(scratch + 4 * place, FLOAT).spread() for place in range(group)]
        for (offset,) in code.spans(vectors, [1]):
            code.prefetch_span(code.addresses(upcoming, group), [offset])
            piece = code.load(hidden + offset)
            total = code.zero() if first else code.load(gradient + offset)
            for row, coefficient in zip(rows, coefficients):
                target = code.load(row + offset)
                total = code.multiply_add(coefficient, target, total)
                if not frozen:
                    code.store(row + offset, code.multiply_add(coefficient, piece, target))
            code.store(gradient + offset, total)

    return primitive(step)
