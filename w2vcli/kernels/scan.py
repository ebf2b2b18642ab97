"""Byte-level scanning for the tokenizers."""

import numpy as np
from llvmlite import ir
from numba import types

from w2vcli.kernels.jit import kernel
from w2vcli.kernels.simd import BYTE, LONG, Code, Value, Variable, address_of, count_bits, primitive
from w2vcli.kernels.table import UNKNOWN
from w2vcli.runtime.arrays import Array

_TAB, _NEWLINE, _SPACE, _APOSTROPHE = 9, 10, 32, 39


def _bytes_from(code: Code, address: Value, low: Value, count: Value) -> Value:
    """A bit for each of 64 bytes, set if the byte is one of `count` values from `low` on."""
    kind, build = ir.VectorType(BYTE, 64), code.builder
    low, count = (Value(build, build.trunc(number.raw, BYTE)).spread(kind) for number in (low, count))
    return Value(build, build.bitcast(build.icmp_unsigned("<", (code.load(address, kind) - low).raw, count.raw), LONG))


def _list_bits(code: Code, destination: Value, first: Value, bits: Value) -> Value:
    """Write `first` + the place of each set bit to every other int64, and return their count. It writes a few at a
    time, and so some too many: a loop of exactly that count would end in a wrong prediction."""
    count, left = code.count_bits(bits), Variable(bits)
    for turn in code.loop((count + 15) >> 4):
        for index in range(16):
            code.store(destination + turn * 256 + index * 16, first + code.trailing_zeros(left.value))
            left.value &= left.value - 1
    return count


bytes_from, list_bits = primitive(_bytes_from, types.int64), primitive(_list_bits, types.int64)


@kernel
def find_tokens(data: Array, size: int, given: bool, edges: Array) -> np.int64:
    """Write each token's start and end to `edges`, and return the number of pairs. A newline starts at -1.

    Tokens are cut at NUL and newlines and, unless they are `given`, at white space. `data` has SLACK further bytes.
    """
    starts = ends = was_inside = was_newline = np.int64(0)
    for first in range(0, size + 1, 64):
        address, present = address_of(data) + first, -1 if size - first >= 64 else (1 << (size - first)) - 1
        newlines = bytes_from(address, _NEWLINE, 1) & present
        between = newlines | bytes_from(address, 0, 1)
        if not given:
            between |= bytes_from(address, _TAB, 5) | bytes_from(address, _SPACE, 1)
        inside = ~between & present
        follows = (inside << 1) | was_inside
        opening = (inside & ~follows) | newlines
        ends += list_bits(address_of(edges) + 16 * ends + 8, first, (follows & ~inside) | (newlines << 1) | was_newline)
        was_inside, was_newline = (inside >> 63) & 1, (newlines >> 63) & 1
        place, starts = starts, starts + list_bits(address_of(edges) + 16 * starts, first, opening)
        while newlines:
            edges[2 * (place + count_bits(opening & ((newlines & -newlines) - 1)))] = -1
            newlines &= newlines - 1
    return starts


@kernel
def extract_foreign(data: Array, size: int, spans: Array, extracted: Array) -> tuple[int, int]:
    """Copy out, a line each, the stretches between spaces and control characters that are not all ASCII."""
    count = used = index = 0
    while index < size:
        if data[np.uint64(index)] >= 128:
            start = index
            while start > 0 and data[start - 1] > _SPACE:
                start -= 1
            while index < size and data[index] > _SPACE:
                index += 1
            spans[2 * count], spans[2 * count + 1] = start, index
            count += 1
            for source in range(start, index):
                extracted[used] = data[source]
                used += 1
            extracted[used] = _NEWLINE
            used += 1
        index += 1
    return count, used


@kernel
def fold_words(
    data: Array, size: int, spans: Array, count: int, replacements: Array, folding: Array, out: Array
) -> np.int64:
    """Map bytes through `folding`, with a line of `replacements` for each span, and blank outer apostrophes."""
    used = np.uint64(1)
    out[0] = _SPACE
    start = taken = 0
    for span in range(count + 1):
        for index in range(np.uint64(start), np.uint64(spans[2 * span] if span < count else size)):
            out[used] = folding[data[index]]
            used += np.uint64(1)
        if span < count:
            while replacements[taken] != _NEWLINE:
                out[used] = replacements[taken]
                used += np.uint64(1)
                taken += 1
            taken += 1
            start = spans[2 * span + 1]
    out[used] = _SPACE
    for index in range(np.uint64(1), used):
        # After folding, every byte of a word is above the apostrophe.
        if out[index] == _APOSTROPHE and min(out[index - np.uint64(1)], out[index + np.uint64(1)]) <= _APOSTROPHE:
            out[index] = _SPACE
    return np.int64(used)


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
            out[used] = 95 if joins[index] else _SPACE
            used += open_line
            for source in range(offsets[word], offsets[word + 1]):
                out[np.uint64(used)] = text[np.uint64(source)]
                used += 1
        open_line = word >= 0
    return used


@kernel
def find_joins(tokens: Array, starts: Array, words: Array, children: Array, final: Array, joins: Array) -> int:
    """Mark each token that joins the one before it. From left to right, the longest phrase wins.

    The phrases are a trie whose first nodes are the words. `words[starts[n]:starts[n + 1]]` may follow node n, in
    order, and lead to the `children` at the same places. Returns how many tokens no further ones can affect.
    """
    first = 0
    while first < len(tokens):
        node, place, end = np.int64(tokens[first]), first + 1, first + 1
        while node >= 0 and starts[node] < starts[node + 1]:
            if place == len(tokens):
                return first
            low, high, node = starts[node], starts[node + 1], np.int64(-1)
            while low < high and node < 0:
                middle = (low + high) >> 1
                node = children[middle] if words[middle] == tokens[place] else node
                low, high = (middle + 1, high) if words[middle] < tokens[place] else (low, middle)
            place += 1
            end = place if node >= 0 and final[node] else end
        for index in range(first, end):
            joins[index] = index > first
        first = end
    return first


@kernel
def join_spans(data: Array, spans: Array, joins: Array, out: Array, joined: Array) -> int:
    """Copy the tokens to `out`, with `_` within a phrase. Write their new spans to `joined`, and return their count."""
    used = count = 0
    for index in range(len(spans)):
        if joins[index]:
            out[used] = 95
            used += 1
        else:
            joined[count, 0] = -1 if spans[index, 0] < 0 else used
            count += 1
        for source in range(spans[index, 0], spans[index, 1] if spans[index, 0] >= 0 else -1):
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
            marks[np.uint64(token)] = marks[np.uint64(previous)] = True
        previous = previous if token == UNKNOWN else int(token)
    return previous
