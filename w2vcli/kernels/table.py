"""A hash table from words, as spans of bytes, to ids in order of arrival."""

from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Array
from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.random import mix
from w2vcli.kernels.simd import address_of, prefetch, read_long

UNKNOWN, END = -1, -2  # in a stream of ids: a word outside the vocabulary, and a document's end
SLACK = 8  # readable bytes that must follow the last word, which is read eight bytes at a time
_AHEAD = 8  # tokens between a lookup's stages


class Table(NamedTuple):
    slots: Array  # uint64 (2^n, 2): the word's key, and its length << 32 | its id + 1
    text: Array  # uint8: the words end to end
    offsets: Array  # int64 (capacity + 1,)
    counts: Array  # int64 (capacity,)
    totals: Array  # int64: words in the table, and tokens dropped for their length


@helper
def _piece(address: int, remaining: int) -> np.uint64:
    """Up to eight bytes as a number."""
    return read_long(address) & (np.uint64(0xFFFFFFFFFFFFFFFF) >> np.uint64(64 - 8 * min(remaining, 8)))


@helper
def _key(address: int, length: int) -> np.uint64:
    """A short word is its own key, so most lookups never touch the stored text."""
    key = _piece(address, length) if length else np.uint64(0)
    for offset in range(8, length, 8):
        key = mix(key, offset) ^ _piece(address + offset, length - offset)
    return key


@helper
def _same(first: int, second: int, length: int) -> bool:
    difference = np.uint64(0)
    for offset in range(0, length, 8):
        difference |= _piece(first + offset, length - offset) ^ _piece(second + offset, length - offset)
    return difference == 0


@helper
def _first_slot(keys: Array, index: int, mask: np.uint64) -> int:
    return int(np.int64(mix(keys[np.uint64(min(index, len(keys) - 1))], 0) & mask))


@helper
def _fetch_ahead(table: Table, keys: Array, index: int, mask: np.uint64) -> None:
    """A later token's slot; and for a nearer one, whose slot has come, what that most likely leads to."""
    prefetch(address_of(table.slots) + 16 * _first_slot(keys, index + 2 * _AHEAD, mask))
    word = np.int64(table.slots[np.uint64(_first_slot(keys, index + _AHEAD, mask)), 1] & np.uint64(0xFFFFFFFF)) - 1
    prefetch(address_of(table.counts) + 8 * word)
    prefetch(address_of(table.offsets) + 8 * word)


@kernel
def find_keys(data: Array, spans: Array, keys: Array) -> None:
    """An END has no length, and so reads nothing."""
    for index in range(np.uint64(len(spans))):
        keys[index] = _key(address_of(data) + spans[index, 0], spans[index, 1] - spans[index, 0])


@kernel
def intern(
    table: Table, data: Array, spans: Array, keys: Array, done: int, longest: int, insert: bool, ids: Array
) -> np.int64:
    """Write the id of each span from `done` on. With `insert`, count the words and add the new ones.

    Returns how far it came, which is short of the end when the table is full. A span that starts below 0 is an END.
    """
    mask, text = np.uint64(len(table.slots) - 1), address_of(table.text)
    for index in range(np.uint64(done), np.uint64(len(spans))):
        _fetch_ahead(table, keys, np.int64(index), mask)
        start = spans[index, 0]
        length = spans[index, 1] - start
        if start < 0 or length > longest:
            ids[index] = END if start < 0 else UNKNOWN
            table.totals[1] += start >= 0
            continue
        address, key = address_of(data) + start, keys[index]
        slot, word = mix(key, 0) & mask, np.int64(UNKNOWN)
        while table.slots[slot, 1]:
            entry = table.slots[slot, 1]
            if table.slots[slot, 0] == key and np.int64(entry >> np.uint64(32)) == length:
                found = np.int64(entry & np.uint64(0xFFFFFFFF)) - 1
                if length <= 8 or _same(address, text + table.offsets[found], length):
                    word = found
                    break
            slot = (slot + np.uint64(1)) & mask
        if insert:
            if word == UNKNOWN:
                word = table.totals[0]
                used = table.offsets[word]
                if word == len(table.counts) or used + length + SLACK > len(table.text):
                    return np.int64(index)
                for offset in range(length):
                    table.text[used + offset] = data[start + offset]
                table.offsets[word + 1] = used + length
                table.slots[slot, 0], table.slots[slot, 1] = key, (length << 32) | (word + 1)
                table.totals[0] += 1
            table.counts[np.uint64(word)] += 1
        ids[index] = word
    return np.int64(len(spans))


@kernel
def hash_words(data: Array, spans: Array, hashes: Array) -> None:
    """A hash of each word that is independent of its slot in a table."""
    for index in range(len(spans)):
        hashes[index] = mix(_key(address_of(data) + spans[index, 0], spans[index, 1] - spans[index, 0]), 1)
