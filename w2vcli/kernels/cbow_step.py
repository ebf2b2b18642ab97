"""One step of CBOW: some contexts, each with a target of its own, meet one group of noise words.

A step takes every COLUMNS-th word of a stretch. With adjacent words, each input row would meet the same few noise
words again and again. `block_step.py` explains weights and coefficients.

Each word has eight floats of scores, which become its coefficients: one for its target, one for each noise word, and
then the target's once more, times the factor on that row's rate.
"""

from collections.abc import Sequence
from typing import NamedTuple

from llvmlite import ir
from numba import types

from w2vcli.kernels.jit import Compiled
from w2vcli.kernels.logistic import odds_against
from w2vcli.kernels.simd import FLOAT, FLOAT_BYTES, OCTET, Argument, Code, Value, Variable, primitive
from w2vcli.kernels.windows import Windows

COLUMNS = 4
NOISE_GROUP = 5  # so many rows and their changes fit into the sixteen registers of AVX2
WORD_FLOATS = 8
_TARGET_UPDATE = 1 + NOISE_GROUP  # its place among a word's floats
_PAIR = ir.VectorType(FLOAT, 2 * WORD_FLOATS)
_LOSS_EXP_DEGREE = 4  # as exact as the logarithm that follows it
_GRADIENT_EXP_DEGREE = 3  # which is right to a thousandth


class Column(NamedTuple):
    """What one step learns from. The lists by position start with the stretch's first word."""

    first: Argument  # its first word's position
    pairs: Argument  # of words; those past the stretch's end weigh nothing
    targets: Argument  # by position: the address of the output row
    rate_factors: Argument  # by position, float32: how fast that row learns
    later_inputs: Argument  # by position: the addresses of rows to fetch meanwhile
    later_targets: Argument
    rate: Argument
    coefficients: Argument  # room for WORD_FLOATS for each word


class Noise(NamedTuple):
    """A group of noise words."""

    rows: Argument  # a list of their addresses
    rate_factors: Argument  # a list of float32
    later_rows: Argument  # a later group's, which are fetched meanwhile
    weight: Argument  # of each, below zero


def _position(column: Column, word: Value) -> Value:
    return column.first + word * COLUMNS


def _coefficients(column: Column, word: Value) -> Value:
    return column.coefficients + word * (WORD_FLOATS * FLOAT_BYTES)


def _score(code: Code, column: Column, windows: Windows, noise_rows: Sequence[Value]) -> None:
    """Store the dot products, for two words at a time."""
    for pair in code.loop(column.pairs):
        positions = [_position(column, pair * 2 + which) for which in range(2)]
        contexts = [windows.contexts + position * windows.row_bytes for position in positions]
        targets = [code.address_at(column.targets, position) for position in positions]
        later = [code.address_at(column.later_inputs, position) for position in positions]
        sums = [code.zeros(1 + NOISE_GROUP) for _ in positions]
        for offset in code.offsets(windows.vectors):
            code.prefetch_span(later, [offset])
            pieces = [code.load(context + offset) for context in contexts]
            for place, rows in enumerate([targets, *([row, row] for row in noise_rows)]):
                for piece, row, of_word in zip(pieces, rows, sums):
                    of_word[place].add_product(piece, code.load(row + offset))
        octets = [[total.value for total in of_word] for of_word in sums]
        code.store(_coefficients(column, pair * 2), code.totals(*octets))


def _row_weights(code: Code, noise: Noise, with_targets: bool) -> Value:
    """The signed weights of the floats of two words, if both have a context."""
    unused = [0.0] * (WORD_FLOATS - 1 - NOISE_GROUP)
    of_target = Value(code.builder, ir.Constant(_PAIR, 2 * [1.0, *[0.0] * NOISE_GROUP, *unused]))
    of_noise = Value(code.builder, ir.Constant(_PAIR, 2 * [0.0, *[1.0] * NOISE_GROUP, *unused]))
    weights = of_noise * noise.weight.spread(_PAIR)
    return weights + of_target if with_targets else weights


def _word_weights(code: Code, column: Column, windows: Windows, pair: Value) -> Value:
    """For the floats of two words: 1 where the word has a context, and otherwise 0."""
    first = code.float_at(windows.weights, _position(column, pair * 2)).spread(OCTET)
    second = code.float_at(windows.weights, _position(column, pair * 2 + 1)).spread(OCTET)
    return first.shuffle(second, range(2 * WORD_FLOATS))


def _loss(code: Code, column: Column, windows: Windows, row_weights: Value, pairs: Value) -> Value:
    """Of the scores of so many pairs of words."""
    signs = row_weights.sign()
    loss = Variable(code.zero(_PAIR))
    for pair in code.loop(pairs):
        scores = code.load(_coefficients(column, pair * 2), _PAIR)
        odds = odds_against(code, scores, signs, _LOSS_EXP_DEGREE)
        loss.add_product(_word_weights(code, column, windows, pair) * row_weights * signs, code.log(odds + 1.0))
    return code.total(loss.value)


def _store_coefficients(code: Code, column: Column, windows: Windows, row_weights: Value) -> None:
    """Turn the scores into coefficients."""
    row_rates = row_weights * column.rate.spread(_PAIR)
    opposite_signs = -row_weights.sign()
    for pair in code.loop(column.pairs):
        scores = _coefficients(column, pair * 2)
        odds_for = odds_against(code, code.load(scores, _PAIR), opposite_signs, _GRADIENT_EXP_DEGREE)
        coefficients = _word_weights(code, column, windows, pair) * row_rates / (odds_for + 1.0)
        code.store(scores, coefficients)
        for which in range(2):
            word = pair * 2 + which
            factor = code.float_at(column.rate_factors, _position(column, word))
            target_update = coefficients.lane(which * WORD_FLOATS) * factor
            code.store(_coefficients(column, word) + _TARGET_UPDATE * FLOAT_BYTES, target_update)


def _update(code: Code, column: Column, windows: Windows, noise: Noise, with_targets: bool) -> None:
    """One vector of every row at a time. The noise words' vectors and their changes stay in registers."""
    for offset in code.offsets(windows.vectors):
        code.prefetch_span(code.addresses(noise.later_rows, NOISE_GROUP), [offset])
        noise_vectors = [code.load(row + offset) for row in code.addresses(noise.rows, NOISE_GROUP)]
        changes = code.zeros(NOISE_GROUP)
        for word in code.loop(column.pairs * 2):
            position = _position(column, word)
            place = position * windows.row_bytes + offset
            coefficients = _coefficients(column, word)
            context = code.load(windows.contexts + place)
            if with_targets:
                code.prefetch(code.address_at(column.later_targets, position) + offset)
                address = code.address_at(column.targets, position) + offset
                target = code.load(address)
                gradient = code.float_at(coefficients, 0).spread() * target
                target_update = code.float_at(coefficients, _TARGET_UPDATE).spread()
                code.store(address, code.multiply_add(target_update, context, target))
            else:
                gradient = code.load(windows.gradients + place)
            for index, (vector, change) in enumerate(zip(noise_vectors, changes)):
                coefficient = code.float_at(coefficients, 1 + index).spread()
                gradient = code.multiply_add(coefficient, vector, gradient)
                change.add_product(coefficient, context)
            code.store(windows.gradients + place, gradient)
        for index, change in enumerate(changes):
            address = code.address_at(noise.rows, index) + offset  # read again, since a word may be drawn twice
            factor = code.float_at(noise.rate_factors, index).spread()
            code.store(address, code.multiply_add(change.value, factor, code.load(address)))


def context_step(with_targets: bool) -> Compiled:
    """Learn a column against a group of noise words, and return the loss if it `is_measured`, or else 0.

    A column's first step is `with_targets`, and sets the contexts' gradients. Any further ones add to them.
    """

    def step(code: Code, column: Column, windows: Windows, noise: Noise, is_measured: Value) -> Value:
        _score(code, column, windows, code.addresses(noise.rows, NOISE_GROUP))
        row_weights = _row_weights(code, noise, with_targets)
        measured_pairs = code.choose(is_measured, "!=", is_measured.like(0), column.pairs, column.pairs.like(0))
        loss = _loss(code, column, windows, row_weights, measured_pairs)
        _store_coefficients(code, column, windows, row_weights)
        _update(code, column, windows, noise, with_targets)
        return loss

    return primitive(step, types.float32)
