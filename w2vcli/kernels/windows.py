"""The contexts of a stretch of adjacent words, and the way back for their gradients, by running sums.

With P[j] as the sum of the rows before position j, the window [low, high) around word i holds P[high] - P[low] - x[i].
That costs the same for any width. On the way back, a word's gradient is added to a table at `low` and subtracted at
`high`. The table's running sum at a position is then the sum of the gradients of all windows that hold it.

Positions count from the stretch's first word, so those of the neighbours before it are below zero.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llvmlite import ir
from numba import types

from w2vcli.kernels.jit import Compiled
from w2vcli.kernels.simd import (
    FLOAT_BYTES,
    INT,
    INT_BYTES,
    LONG,
    OCTET,
    VECTOR_BYTES,
    Argument,
    Code,
    Value,
    Variable,
    primitive,
)

BATCH = 8  # positions whose windows are found at once
_INTEGERS = ir.VectorType(INT, BATCH)
_SPANS = (7, 3, 1)  # vectors of a row that one pass takes
SUM_BYTES = _SPANS[0] * VECTOR_BYTES  # of one position's running sum


class Stretch(NamedTuple):
    """Adjacent words whose contexts are all summed before any of them is learnt."""

    words: Argument
    before: Argument  # how far a window reaches at most
    after: Argument
    # These four are addresses of position 0's entries.
    reaches: Argument  # int32: how far this word's window reaches
    documents: Argument  # int32
    inputs: Argument  # the addresses of the rows
    rate_factors: Argument  # float32: how fast each of those rows learns
    document_vector: Argument  # its address, where it is part of every context


class Windows(NamedTuple):
    """Scratch memory by position: the addresses of position 0's entries."""

    lows: Argument  # int32: a window's first position
    highs: Argument  # int32: one past its last
    weights: Argument  # float32: 1 for a word that has a context, and otherwise 0
    scales: Argument  # float32: from a context's sum to the context
    sums: Argument  # SUM_BYTES each
    differences: Argument  # SUM_BYTES each, and all zero between stretches
    contexts: Argument  # rows
    gradients: Argument  # rows, which may be the contexts' rows. Those before position 0 are zero.
    row_bytes: Argument
    vectors: Argument  # in a row


def _integers(number: Value) -> Value:
    return number.converted("trunc", INT).spread(_INTEGERS)


def _batches(code: Code, start: Value, stop: Value) -> Iterator[Value]:
    """A loop over the first position of each batch."""
    for batch in code.loop((stop - start + (BATCH - 1)) / BATCH):
        yield start + batch * BATCH


def _positions(code: Code, first: Value) -> Value:
    return _integers(first) + Value(code.builder, ir.Constant(_INTEGERS, list(range(BATCH))))


def _neighbours(code: Code, stretch: Stretch, first: Value, most: Value, direction: int) -> Value:
    """For a batch of positions, how many of the next ones in a direction are within reach, and in the same document."""
    entry = stretch.documents + first * INT_BYTES
    documents = code.load(entry, _INTEGERS)
    count = Variable(code.zero(_INTEGERS))
    for index in code.loop(most):
        others = code.load(entry + (index + 1) * (direction * INT_BYTES), _INTEGERS)
        count.value = code.choose(others, "==", documents, count.value + 1, count.value)
    reaches = code.load(stretch.reaches + first * INT_BYTES, _INTEGERS)
    return code.choose(count.value, "<", reaches, count.value, reaches)


def _bound_at(code: Code, bounds: Value, position: Value | int) -> Value:
    return code.load(bounds + position * INT_BYTES, INT).converted("sext", LONG)


def _find_windows(code: Code, stretch: Stretch, windows: Windows, other_inputs: Value, mean: Value) -> Value:
    """Write each word's bounds, weight and scale, and return how many words have a context.

    A context has `other_inputs` besides the neighbours. The weights go on to the end of a batch, with zeros.
    """
    zero = code.zero(_INTEGERS)
    ones = code.zero(OCTET).like(1.0)
    predictions = Variable(code.zero(OCTET))
    for first in _batches(code, code.zero(LONG), stretch.words):
        positions = _positions(code, first)
        before = _neighbours(code, stretch, first, stretch.before, -1)
        after = _neighbours(code, stretch, first, stretch.after, 1)
        code.store(windows.lows + first * INT_BYTES, positions - before)
        code.store(windows.highs + first * INT_BYTES, positions + after + 1)

        members = code.choose(positions, "<", _integers(stretch.words), before + after + _integers(other_inputs), zero)
        count = members.converted("sitofp", OCTET)
        weights = count.at_most(1.0)
        code.store(windows.weights + first * FLOAT_BYTES, weights)
        scales = code.choose(mean, "!=", code.zero(LONG), ones / count.at_least(1.0), ones)
        code.store(windows.scales + first * FLOAT_BYTES, scales)
        predictions.value += weights
    return code.total(predictions.value)


find_windows = primitive(_find_windows, types.float32)


def _rows_reached(code: Code, stretch: Stretch, windows: Windows) -> tuple[Value, Value]:
    """The first position in any word's window, and one past the last."""
    start = Variable(code.zero(LONG))
    stop = Variable(stretch.words)
    for word in code.loop(stretch.words.at_most(stretch.before)):
        start.value = start.value.at_most(_bound_at(code, windows.lows, word))
        stop.value = stop.value.at_least(_bound_at(code, windows.highs, stretch.words - 1 - word))
    return start.value, stop.value


def _entries(table: Value, position: Value, offsets: Sequence[Value]) -> list[Value]:
    """The addresses of a position's vectors in the table of sums or of differences, one for each of `offsets`."""
    return [table + position * SUM_BYTES + part * VECTOR_BYTES for part in range(len(offsets))]


def _store_running_sums(
    code: Code, stretch: Stretch, windows: Windows, start: Value, stop: Value, offsets: Sequence[Value]
) -> None:
    totals = code.zeros(len(offsets))
    for entry in _entries(windows.sums, start, offsets):
        code.store(entry, code.zero())
    for index in code.loop(stop - start):
        position = start + index
        row = code.load_span(code.address_at(stretch.inputs, position), offsets)
        for total, vector, entry in zip(totals, row, _entries(windows.sums, position + 1, offsets)):
            total.value += vector
            code.store(entry, total.value)


def summing_contexts(with_document: bool) -> Compiled:
    """Write each word's context. It needs what `find_windows` writes."""

    def sum_contexts(code: Code, stretch: Stretch, windows: Windows) -> None:
        start, stop = _rows_reached(code, stretch, windows)
        for offsets in code.spans(windows.vectors, _SPANS):
            _store_running_sums(code, stretch, windows, start, stop, offsets)
            document = code.load_span(stretch.document_vector, offsets) if with_document else []
            for word in code.loop(stretch.words):
                lows = _entries(windows.sums, _bound_at(code, windows.lows, word), offsets)
                highs = _entries(windows.sums, _bound_at(code, windows.highs, word), offsets)
                centre = code.load_span(code.address_at(stretch.inputs, word), offsets)
                totals = [code.load(high) - code.load(low) - vector for low, high, vector in zip(lows, highs, centre)]
                if with_document:
                    totals = [total + vector for total, vector in zip(totals, document)]
                scale = code.float_at(windows.scales, word).spread()
                context = [total * scale for total in totals]
                code.store_span(windows.contexts + word * windows.row_bytes, offsets, context)

    return primitive(sum_contexts)


def _store_differences(code: Code, stretch: Stretch, windows: Windows, offsets: Sequence[Value]) -> list[Value]:
    """Enter each word's gradient at the two ends of its window, and return the sum of the gradients."""
    totals = code.zeros(len(offsets))
    for word in code.loop(stretch.words):
        lows = _entries(windows.differences, _bound_at(code, windows.lows, word), offsets)
        highs = _entries(windows.differences, _bound_at(code, windows.highs, word), offsets)
        gradient = code.load_span(windows.gradients + word * windows.row_bytes, offsets)
        for total, vector, low, high in zip(totals, gradient, lows, highs):
            total.value += vector
            code.add_to(low, vector)
            code.store(high, code.load(high) - vector)
    return [total.value for total in totals]


def _update_inputs(
    code: Code, stretch: Stretch, windows: Windows, start: Value, stop: Value, offsets: Sequence[Value]
) -> None:
    """Add the differences' running sum to each row, without its word's gradient, and leave the differences at zero."""
    totals = code.zeros(len(offsets))
    for index in code.loop(stop - start):
        position = start + index
        row = code.address_at(stretch.inputs, position)
        factor = code.float_at(stretch.rate_factors, position).spread()
        zero_row = position.like(-1)
        gradient_row = code.choose(position, "<", stretch.words, position, zero_row)
        gradient = code.load_span(windows.gradients + gradient_row * windows.row_bytes, offsets)
        entries = _entries(windows.differences, position, offsets)
        for total, entry in zip(totals, entries):
            total.value += code.load(entry)
            code.store(entry, code.zero())
        changes = [total.value - vector for total, vector in zip(totals, gradient)]
        before = code.load_span(row, offsets)
        after = [code.multiply_add(change, factor, vector) for change, vector in zip(changes, before)]
        code.store_span(row, offsets, after)
    for entry in _entries(windows.differences, stop, offsets):
        code.store(entry, code.zero())


def spreading_gradients(with_document: bool) -> Compiled:
    """Add each context's gradient to all of its inputs."""

    def spread_gradients(code: Code, stretch: Stretch, windows: Windows) -> None:
        start, stop = _rows_reached(code, stretch, windows)
        for offsets in code.spans(windows.vectors, _SPANS):
            totals = _store_differences(code, stretch, windows, offsets)
            if with_document:
                for offset, total in zip(offsets, totals):
                    code.add_to(stretch.document_vector + offset, total)
            _update_inputs(code, stretch, windows, start, stop, offsets)

    return primitive(spread_gradients)
