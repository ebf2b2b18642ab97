"""Byte-level scanning for the tokenizers."""

import numpy as np
from llvmlite import ir
from numba import types

from w2vcli.kernels.branchless import one_if
from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.simd import BYTE, LONG, LONG_BYTES, Code, Value, Variable, address_of, count_bits, primitive
from w2vcli.kernels.table import UNKNOWN
from w2vcli.runtime.arrays import Array

_NUL, _TAB, _NEWLINE, _SPACE, _UNDERSCORE = b"\0\t\n _"
_WHITE_CONTROLS = len(b"\t\n\v\f\r")  # they have consecutive codes
_FIRST_NON_ASCII = 128
_STEP = 64  # bytes that are scanned at once, with a bit for each in an int64
_SPAN_BYTES = 2 * LONG_BYTES  # a token's start and end
_LISTED_AT_ONCE = 16


def _emit_bytes_from(code: Code, address: Value, low: Value, count: Value) -> Value:
    """A bit for each of 64 bytes, set if the byte is one of `count` values from `low` on."""
    kind = ir.VectorType(BYTE, _STEP)
    distances = code.load(address, kind) - low.converted("trunc", BYTE).spread(kind)
    limits = count.converted("trunc", BYTE).spread(kind)
    is_within = Value(code.builder, code.builder.icmp_unsigned("<", distances.raw, limits.raw))
    return is_within.converted("bitcast", LONG)


def _emit_list_bits(code: Code, destination: Value, first: Value, bits: Value) -> Value:
    """Write `first` + the place of each set bit to every other int64, and return their count.

    It writes a few at a time, and so some too many: a loop of exactly that count would end in a wrong prediction.
    """
    count = code.count_bits(bits)
    left = Variable(bits)
    for turn in code.loop((count + (_LISTED_AT_ONCE - 1)) / _LISTED_AT_ONCE):
        for index in range(_LISTED_AT_ONCE):
            place = destination + (turn * _LISTED_AT_ONCE + index) * _SPAN_BYTES
            code.store(place, first + code.trailing_zeros(left.value))
            left.value &= left.value - 1  # clears the lowest bit
    return count


bytes_from = primitive(_emit_bytes_from, types.int64)
_list_bits = primitive(_emit_list_bits, types.int64)


@kernel
def find_tokens(data: Array, size: int, given: bool, edges: Array) -> np.int64:
    """Write each token's start and end to `edges`, and return the number of pairs. A newline starts at -1.

    Tokens are cut at NUL and newlines and, unless they are `given`, at white space. `data` has SLACK further bytes.
    Most variables here are masks, with a bit for each byte of one step.
    """
    starts = np.int64(0)
    ends = np.int64(0)
    was_inside = np.int64(0)  # these two carry the last bit of the step before
    was_newline = np.int64(0)
    for first in range(0, size + 1, _STEP):
        address = address_of(data) + first
        present = -1 if size - first >= _STEP else (1 << (size - first)) - 1
        newlines = bytes_from(address, _NEWLINE, 1) & present
        between = newlines | bytes_from(address, _NUL, 1)
        if not given:
            between |= bytes_from(address, _TAB, _WHITE_CONTROLS) | bytes_from(address, _SPACE, 1)
        inside = ~between & present
        follows_token = (inside << 1) | was_inside
        follows_newline = (newlines << 1) | was_newline
        opening = (inside & ~follows_token) | newlines
        closing = (follows_token & ~inside) | follows_newline
        was_inside = (inside >> (_STEP - 1)) & 1
        was_newline = (newlines >> (_STEP - 1)) & 1

        first_token = starts
        ends += _list_bits(address_of(edges) + _SPAN_BYTES * ends + LONG_BYTES, first, closing)
        starts += _list_bits(address_of(edges) + _SPAN_BYTES * starts, first, opening)
        while newlines:
            before_newline = (newlines & -newlines) - 1
            token = first_token + count_bits(opening & before_newline)
            edges[2 * token] = -1
            newlines &= newlines - 1
    return starts


@kernel
def extract_foreign(data: Array, size: int, spans: Array, extracted: Array) -> tuple[int, int]:
    """Copy out, a line each, the stretches between spaces and control characters that are not all ASCII.

    `spans` gets where each stood. Returns their number, and the bytes copied. `data` has SLACK further NULs.
    """
    count = 0
    used = 0
    index = 0
    while index < size:
        foreign = bytes_from(address_of(data) + index, _FIRST_NON_ASCII, _FIRST_NON_ASCII)
        index += count_bits((foreign & -foreign) - 1)  # the ASCII bytes before the first other, or the whole step
        if foreign:
            start = index
            while start > 0 and data[start - 1] > _SPACE:
                start -= 1
            while index < size and data[index] > _SPACE:
                index += 1
            spans[2 * count] = start
            spans[2 * count + 1] = index
            count += 1
            for source in range(start, index):
                extracted[used] = data[source]
                used += 1
            extracted[used] = _NEWLINE
            used += 1
    return count, used


@kernel
def spell(tokens: Array, joins: Array, text: Array, offsets: Array, open_line: bool, out: Array) -> int:
    """Write ids as text: `_` before a token that joins the last, a space between others, a newline for an END."""
    used = 0
    for index in range(len(tokens)):
        word = tokens[index]
        if word < 0:
            out[used] = _NEWLINE
            used += 1
        else:
            out[used] = _UNDERSCORE if joins[index] else _SPACE
            used += one_if(open_line)
            for source in range(offsets[word], offsets[word + 1]):
                out[np.uint64(used)] = text[np.uint64(source)]
                used += 1
        open_line = word >= 0
    return used


@helper
def _child(words: Array, children: Array, low: int, high: int, word: int) -> np.int64:
    """The child for a word among `words[low:high]`, by binary search, or -1."""
    while low < high:
        middle = (low + high) >> 1
        if words[middle] == word:
            return np.int64(children[middle])
        if words[middle] < word:
            low = middle + 1
        else:
            high = middle
    return np.int64(-1)


@kernel
def find_joins(tokens: Array, starts: Array, words: Array, children: Array, final: Array, joins: Array) -> int:
    """Mark each token that joins the one before it. From left to right, the longest phrase wins.

    The phrases are a trie whose first nodes are the words. `words[starts[n]:starts[n + 1]]` may follow node n, in
    order, and lead to the `children` at the same places. Returns how many tokens no further ones can affect.
    """
    first = 0
    while first < len(tokens):
        node = np.int64(tokens[first])
        place = first + 1
        end = first + 1  # of the longest phrase so far
        while node >= 0 and starts[node] < starts[node + 1]:
            if place == len(tokens):
                return first
            node = _child(words, children, starts[node], starts[node + 1], tokens[place])
            place += 1
            if node >= 0 and final[node]:
                end = place
        for index in range(first, end):
            joins[index] = index > first
        first = end
    return first


@kernel
def join_spans(data: Array, spans: Array, joins: Array, out: Array, joined: Array) -> int:
    """Copy the tokens to `out`, with `_` within a phrase. Write their new spans to `joined`, and return their count."""
    used = 0
    count = 0
    for index in range(len(spans)):
        is_newline = spans[index, 0] < 0
        if joins[index]:
            out[used] = _UNDERSCORE
            used += 1
        else:
            joined[count, 0] = -1 if is_newline else used
            count += 1
        if not is_newline:
            for source in range(spans[index, 0], spans[index, 1]):
                out[np.uint64(used)] = data[np.uint64(source)]
                used += 1
        joined[count - 1, 1] = used
    return count


@kernel
def mark_neighboured(tokens: Array, previous: int, marks: Array) -> int:
    """Mark the words that have a known word before or after them in their document.

    `previous` is the last known word before these tokens, or END. Its next value is returned.
    """
    for token in tokens:
        if token >= 0 and previous >= 0 and not (marks[np.uint64(token)] & marks[np.uint64(previous)]):
            marks[np.uint64(token)] = True
            marks[np.uint64(previous)] = True
        if token != UNKNOWN:
            previous = int(token)
    return previous
