"""The contexts of a stretch of adjacent words, and the way back for their gradients, by running sums.

With P[j] as the sum of the rows before position j, the window [low, high) around word i holds P[high] - P[low] - x[i].
That costs the same for any width. All words of a stretch have one reach, so the words whose windows hold a row are a
window too, and running sums of the gradients give each row's update in the same way.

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
    before: Argument  # how far each word's window reaches
    after: Argument
    # These three are addresses of position 0's entries.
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
    contexts: Argument  # rows
    gradients: Argument  # rows, which may be the contexts' own. Those before position 0 are zero.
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


def _neighbours(code: Code, stretch: Stretch, first: Value, reach: Value, direction: int) -> Value:
    """For a batch of positions, how many of the `reach` next ones in a direction are in the same document."""
    entry = stretch.documents + first * INT_BYTES
    documents = code.load(entry, _INTEGERS)
    count = Variable(code.zero(_INTEGERS))
    for index in code.loop(reach):
        others = code.load(entry + (index + 1) * (direction * INT_BYTES), _INTEGERS)
        count.value = code.choose(others, "==", documents, count.value + 1, count.value)
    return count.value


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
    return _bound_at(code, windows.lows, 0), _bound_at(code, windows.highs, stretch.words - 1)


class _RunningSums:
    """The running sums of a few vectors of each row, from the position `start` on."""

    def __init__(self, code: Code, windows: Windows, offsets: Sequence[Value], start: Value) -> None:
        self._code = code
        self._windows = windows
        self._offsets = offsets
        self.totals = code.zeros(len(offsets))
        self._store(start)

    def _addresses(self, position: Value) -> list[Value]:
        entry = self._windows.sums + position * SUM_BYTES
        return [entry + part * VECTOR_BYTES for part in range(len(self._offsets))]

    def _store(self, position: Value) -> None:
        for address, total in zip(self._addresses(position), self.totals):
            self._code.store(address, total.value)

    def add(self, position: Value, row: Value) -> None:
        for total, vector in zip(self.totals, self._code.load_span(row, self._offsets)):
            total.value += vector
        self._store(position + 1)

    def around(self, position: Value, row: Value) -> list[Value]:
        """The sum of a position's window, without its own row."""
        code = self._code
        lows = self._addresses(_bound_at(code, self._windows.lows, position))
        highs = self._addresses(_bound_at(code, self._windows.highs, position))
        centres = code.load_span(row, self._offsets)
        return [code.load(high) - code.load(low) - centre for low, high, centre in zip(lows, highs, centres)]


def summing_contexts(with_document: bool) -> Compiled:
    """Write each word's context. It needs what `find_windows` writes."""

    def sum_contexts(code: Code, stretch: Stretch, windows: Windows) -> None:
        start, stop = _rows_reached(code, stretch, windows)
        for offsets in code.spans(windows.vectors, _SPANS):
            sums = _RunningSums(code, windows, offsets, start)
            for index in code.loop(stop - start):
                sums.add(start + index, code.address_at(stretch.inputs, start + index))
            document = code.load_span(stretch.document_vector, offsets) if with_document else []
            for word in code.loop(stretch.words):
                totals = sums.around(word, code.address_at(stretch.inputs, word))
                if with_document:
                    totals = [total + vector for total, vector in zip(totals, document)]
                scale = code.float_at(windows.scales, word).spread()
                code.store_span(
                    windows.contexts + word * windows.row_bytes, offsets, [total * scale for total in totals]
                )

    return primitive(sum_contexts)


def _reverse_windows(code: Code, stretch: Stretch, windows: Windows, start: Value, stop: Value) -> None:
    """For each of these positions, write the bounds of the stretch's words whose windows hold it."""
    zero = code.zero(_INTEGERS)
    words = _integers(stretch.words)
    for first in _batches(code, start, stop):
        positions = _positions(code, first)
        low = positions - _neighbours(code, stretch, first, stretch.after, -1)
        high = positions + _neighbours(code, stretch, first, stretch.before, 1) + 1
        for bounds, bound in ((windows.lows, low), (windows.highs, high)):
            not_before = code.choose(bound, "<", zero, zero, bound)
            code.store(bounds + first * INT_BYTES, code.choose(not_before, ">", words, words, not_before))


def spreading_gradients(with_document: bool) -> Compiled:
    """Add each context's gradient to all of its inputs."""

    def spread_gradients(code: Code, stretch: Stretch, windows: Windows) -> None:
        start, stop = _rows_reached(code, stretch, windows)
        _reverse_windows(code, stretch, windows, start, stop)
        for offsets in code.spans(windows.vectors, _SPANS):
            sums = _RunningSums(code, windows, offsets, code.zero(LONG))
            for word in code.loop(stretch.words):
                sums.add(word, windows.gradients + word * windows.row_bytes)
            if with_document:
                for offset, total in zip(offsets, sums.totals):
                    code.add_to(stretch.document_vector + offset, total.value)
            for index in code.loop(stop - start):
                position = start + index
                row = code.address_at(stretch.inputs, position)
                factor = code.float_at(stretch.rate_factors, position).spread()
                gradient_row = code.choose(position, "<", stretch.words, position, position.like(-1))
                changes = sums.around(position, windows.gradients + gradient_row * windows.row_bytes)
                before = code.load_span(row, offsets)
                after = [code.multiply_add(change, factor, vector) for change, vector in zip(changes, before)]
                code.store_span(row, offsets, after)

    return primitive(spread_gradients)
