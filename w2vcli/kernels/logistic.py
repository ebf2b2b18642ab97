"""The logistic step of a plan, which negative sampling and the hierarchical softmax share.

An input o meets a group of up to eight target rows h, each with a sign γ: +1 for a row that should score high,
-1 for one that should score low, and 0 for an empty place. With t = exp(-γ h·o), a pair's loss is log(1 + t) and
its coefficient is g = rate γ t / (1 + t); then o gets g h and h gets g o.

A logarithm for each pair would cost as much as its dot product, so a `tally` holds the running product of the
1 + t instead, as sixteen mantissas and sixteen exponents, and `tallied_loss` takes its logarithm once.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from llvmlite import ir

from w2vcli.kernels.jit import Compiled, helper
from w2vcli.kernels.plan import PLACES
from w2vcli.kernels.rows import MANY_INPUTS_SPANS, RowList
from w2vcli.kernels.simd import BYTE, FLOAT_BYTES, INT, OCTET, Argument, Code, Value, Variable, primitive
from w2vcli.runtime.arrays import Array

TALLY_LANES = 16
_STEEPEST = 30.0  # scores are cut off here, so that their exponentials stay finite
_EXP_DEGREE = 5


class Group(NamedTuple):
    """A group of targets in a plan. All but the rate are addresses."""

    rows: Argument  # a list of the targets' addresses
    later_rows: Argument  # the same of a later group, whose rows are fetched meanwhile
    signs: Argument  # int8
    rate: Argument
    coefficients: Argument  # room for PLACES floats for each input
    tally: Argument


def odds_against(code: Code, scores: Value, signs: Value, degree: int) -> Value:
    """t = exp(-sign × score). A NaN score becomes the worst one, so that divergence shows in the loss."""
    return code.exp((scores * -signs).at_most(_STEEPEST).at_least(-_STEEPEST), degree)


def dot_products(code: Code, pairs: Sequence[tuple[Value, Value]], vectors: Value) -> list[Value]:
    """For each pair of rows, a vector whose lanes add up to their dot product. All are found in one pass."""
    sums = code.zeros(len(pairs))
    for offset in code.offsets(vectors):
        for (left, right), total in zip(pairs, sums):  # LLVM loads a row once, however many pairs have it
            total.add_product(code.load(left + offset), code.load(right + offset))
    return [total.value for total in sums]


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
    """Turns the scores of one or two inputs into coefficients, and keeps the tally in registers until `close`."""

    def __init__(self, code: Code, group: Group, inputs: int) -> None:
        lanes = PLACES * inputs
        signs = code.load(group.signs, ir.VectorType(BYTE, PLACES)).converted("sitofp", OCTET)
        self.signs = signs.shuffle(signs, range(lanes))
        self._code = code
        self._rate = group.rate.spread(self.signs.raw.type)
        self._mantissas_address = group.tally
        self._exponents_address = group.tally + FLOAT_BYTES * TALLY_LANES
        self._mantissas = Variable(code.load(self._mantissas_address, self.signs.raw.type))
        self._exponents = Variable(code.load(self._exponents_address, ir.VectorType(INT, lanes)))

    def coefficients(self, scores: Value, signs: Value) -> Value:
        odds = odds_against(self._code, scores, signs, _EXP_DEGREE)
        factor = self._code.multiply_add(odds, signs * signs, 1.0)  # 1 + t, or 1 for an empty place
        product = self._mantissas.value * factor
        self._exponents.value += product.exponent()
        self._mantissas.value = product.mantissa()
        return signs * self._rate * odds / factor

    def close(self) -> None:
        self._code.store(self._mantissas_address, self._mantissas.value)
        self._code.store(self._exponents_address, self._exponents.value)


def _scores(code: Code, inputs: Sequence[Value], targets: Sequence[Value], vectors: Value) -> Value:
    """For each input, eight lanes with its dot products with the targets."""
    pairs = []
    for target in targets:
        pairs += [(one_input, target) for one_input in inputs]
    sums = dot_products(code, pairs, vectors)
    by_input = [sums[which :: len(inputs)] for which in range(len(inputs))]
    return code.totals(*by_input)


def _store_coefficients(code: Code, inputs: RowList, targets: Sequence[Value], group: Group) -> None:
    """Score two inputs at a time. An odd input out is paired with itself, under signs of 0."""
    logistic = _Logistic(code, group, inputs=2)
    first_half_and_zeros = [*range(PLACES), *range(2 * PLACES, 3 * PLACES)]
    half_empty = logistic.signs.shuffle(logistic.signs.like(0.0), first_half_and_zeros)
    for pair in code.loop((inputs.length + 1) >> 1):
        first = pair * 2
        second = (first + 1).at_most(inputs.length - 1)
        rows = [code.address_at(inputs.start, first), code.address_at(inputs.start, second)]
        scores = _scores(code, rows, targets, inputs.vectors)
        signs = code.choose(first, "<", second, logistic.signs, half_empty)
        code.store(group.coefficients + first * (PLACES * FLOAT_BYTES), logistic.coefficients(scores, signs))
    logistic.close()


def _update_span(
    code: Code, inputs: RowList, targets: Sequence[Value], coefficients: Value, offsets: Sequence[Value]
) -> None:
    """Update the same few vectors of all inputs and targets. The targets and their changes stay in registers."""
    target_spans = [code.load_span(row, offsets) for row in targets]
    target_changes = [code.zeros(len(offsets)) for _ in targets]
    for which in code.loop(inputs.length):
        row = code.address_at(inputs.start, which)
        before = code.load_span(row, offsets)
        after = list(before)
        for place, changes in enumerate(target_changes):
            coefficient = code.float_at(coefficients, which * PLACES + place).spread()
            for part, change in enumerate(changes):
                after[part] = code.multiply_add(coefficient, target_spans[place][part], after[part])
                change.add_product(coefficient, before[part])
        for offset, value in zip(offsets, after):
            code.store(row + offset, value)
    for row, changes in zip(targets, target_changes):
        for offset, change in zip(offsets, changes):
            code.add_to(row + offset, change.value)  # reads the row again, since a noise word may be drawn twice


def many_inputs_step(places: int) -> Compiled:
    """Several inputs against a group of this many targets, as small matrix products: each row is written once."""

    def step(code: Code, inputs: RowList, group: Group) -> None:
        targets = code.addresses(group.rows, places)
        _store_coefficients(code, inputs, targets, group)
        for offsets in code.spans(inputs.vectors, MANY_INPUTS_SPANS):
            code.prefetch_span(code.addresses(group.later_rows, places), offsets)
            _update_span(code, inputs, targets, group.coefficients, offsets)

    return primitive(step)


def one_input_step(places: int, frozen: bool, first: bool) -> Compiled:
    """One input against one group. Its gradient is set (`first`) or added to; `frozen` targets are only read."""

    def step(code: Code, hidden: Value, gradient: Value, vectors: Value, group: Group) -> None:
        targets = code.addresses(group.rows, places)
        logistic = _Logistic(code, group, inputs=1)
        octet = logistic.coefficients(_scores(code, [hidden], targets, vectors), logistic.signs)
        logistic.close()
        code.store(group.coefficients, octet)
        coefficients = [coefficient.spread() for coefficient in code.floats(group.coefficients, places)]
        for offset in code.offsets(vectors):
            code.prefetch_span(code.addresses(group.later_rows, places), [offset])
            piece = code.load(hidden + offset)
            total = code.zero() if first else code.load(gradient + offset)
            for row, coefficient in zip(targets, coefficients):
                target = code.load(row + offset)
                total = code.multiply_add(coefficient, target, total)
                if not frozen:
                    code.store(row + offset, code.multiply_add(coefficient, piece, target))
            code.store(gradient + offset, total)

    return primitive(step)
