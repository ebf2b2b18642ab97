"""Byte-level scanning for the tokenizers."""

import numpy as np

from w2vcli.arrays import Array
from w2vcli.kernels.jit import kernel
from w2vcli.kernels.table import UNKNOWN

_NEWLINE, _SPACE, _APOSTROPHE = 10, 32, 39


@kernel
def find_tokens(data: Array, size: int, in_token: Array, edges: Array) -> np.int64:
    """Write each token's start and end to `edges`, and -1, -1 for each newline. Returns the number of pairs."""
    count, inside = np.uint64(0), np.uint8(0)
    for index in range(np.uint64(size)):
        byte = data[index]
        edges[count] = index  # written always and kept only at an edge: a branch could not be predicted
        count += np.uint64(in_token[byte] ^ inside)
        inside = in_token[byte]
        if byte == _NEWLINE:
            edges[count] = edges[count + np.uint64(1)] = -1
            count += np.uint64(2)
    edges[count] = size
    return (np.int64(count) + 1) // 2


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
def find_joins(tokens: Array, open_word: int, starts: Array, seconds: Array, joins: Array) -> int:
    """Mark each token that ends a phrase. `seconds[starts[w]:starts[w + 1]]` are the words that may follow w, in order.

    `open_word` is the token before these if it can still start a phrase, else negative; its next value is returned.
    """
    for index in range(len(tokens)):
        word, joined = tokens[index], False
        if open_word >= 0:
            low, high = starts[open_word], starts[open_word + 1]
            while low < high and not joined:
                middle = (low + high) >> 1
                joined = seconds[middle] == word
                low, high = (middle + 1, high) if seconds[middle] < word else (low, middle)
        joins[index] = joined
        open_word = -1 if joined else word
    return open_word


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
