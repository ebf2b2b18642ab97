"""A hash table from words, as spans of bytes, to ids in order of arrival.

A slot holds a word's first 16 bytes and its count, so that counting most words touches one cache line, and takes no
branch that depends on the word.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.simd import (
    BYTE,
    LONG,
    LONG_BYTES,
    Code,
    Value,
    address_of,
    prefetch,
    primitive,
    read_long,
    write_long,
)
from w2vcli.runtime.arrays import Array

# In a stream of ids, these stand for a word outside the vocabulary and for a document's end.
UNKNOWN = -1
END = -2
SLACK = 64  # readable bytes that must follow the last word, since bytes are read many at a time
AHEAD = 64  # tokens between fetching a slot and using it

# A slot is four int64: two for the word's head, then its entry, and then its count. The entry is the word's
# length << 32 | its id + 1, and is 0 in an empty slot.
_ENTRY = 2
COUNT = 3
COLUMNS = 4
_SLOT_BYTES = COLUMNS * LONG_BYTES
_HEAD_BYTES = 16
_KEY_BYTES = _HEAD_BYTES + LONG_BYTES  # a waiting token's head and its slot's number
_WORDS, _DROPPED = range(2)  # the entries of `Table.totals`

# Odd factors that mix bits well: those of SplitMix64, cut to fit an int64.
_FIRST_FACTOR = 0x1E3779B97F4A7C15
_SECOND_FACTOR = 0x3F58476D1CE4E5B9
_TAIL_FACTOR = 0x14D049BB133111EB


class Table(NamedTuple):
    slots: Array  # int64 (2^n, COLUMNS)
    text: Array  # uint8: the words end to end
    offsets: Array  # int64 (capacity + 1,)
    places: Array  # int64 (capacity,): each word's slot
    totals: Array  # int64: words in the table, and tokens dropped for their length


def _emit_head(code: Code, destination: Value, address: Value, length: Value) -> Value:
    """Write a word's first 16 bytes, with zeros past its end, and return a hash of them."""
    kind = ir.VectorType(BYTE, _HEAD_BYTES)
    places = Value(code.builder, ir.Constant(kind, list(range(_HEAD_BYTES))))
    limit = length.at_most(_HEAD_BYTES).converted("trunc", BYTE).spread(kind)
    head = code.choose(places, "<", limit, code.load(address, kind), code.zero(kind))
    code.store(destination, head)
    halves = head.converted("bitcast", ir.VectorType(LONG, 2))
    return halves.lane(0) * _FIRST_FACTOR + halves.lane(1) * _SECOND_FACTOR


_head = primitive(_emit_head, types.int64)


@helper
def _tail(address: int, offset: int, length: int) -> int:
    """Of a word longer than 16 bytes, the eight from `offset`, or its last eight."""
    return read_long(address + min(offset, length - LONG_BYTES))


@helper
def _key(data: Array, spans: Array, index: np.uint64, head: int) -> int:
    """Write a span's first 16 bytes to `head`, and return its hash. The table uses the high half of that."""
    start = spans[index, 0]
    address = address_of(data) + max(start, 0)
    length = spans[index, 1] - start if start >= 0 else 0
    bits = _head(head, address, length)
    for offset in range(_HEAD_BYTES, length, LONG_BYTES):
        bits = (bits ^ (bits >> 29) ^ _tail(address, offset, length)) * _TAIL_FACTOR
    return (bits ^ (bits >> 32)) * _TAIL_FACTOR


@kernel
def hash_words(data: Array, spans: Array, hashes: Array) -> None:
    """Write each span's hash. `hashes` has room for two more numbers, in which a head is put together."""
    for index in range(np.uint64(len(spans))):
        hashes[index] = _key(data, spans, index, address_of(hashes) + LONG_BYTES * len(spans))


@helper
def _waiting_key(keys: Array, index: int) -> int:
    """The address of a token's key in the ring `keys`."""
    address: int = address_of(keys) + _KEY_BYTES * (np.int64(index) & (AHEAD - 1))
    return address


@helper
def _slot_address(table: Table, place: int) -> int:
    address: int = address_of(table.slots) + _SLOT_BYTES * place
    return address


@helper
def _fetch_slot(table: Table, data: Array, spans: Array, keys: Array, index: int) -> None:
    """Write a token's key, and prefetch the slot where the search for it will start."""
    key = _waiting_key(keys, index)
    place = (_key(data, spans, np.uint64(index), key) >> 32) & (len(table.slots) - 1)
    write_long(key + _HEAD_BYTES, place)
    prefetch(_slot_address(table, place))


@helper
def _find(table: Table, key: int, address: int, length: int) -> tuple[int, int]:
    """The slot and the id of the word at `address`; or the empty slot where it belongs, and UNKNOWN."""
    first = read_long(key)
    second = read_long(key + LONG_BYTES)
    place = read_long(key + _HEAD_BYTES)
    while True:
        slot = _slot_address(table, place)
        entry = read_long(slot + LONG_BYTES * _ENTRY)
        word = (entry & 0xFFFFFFFF) - 1
        differs = (read_long(slot) ^ first) | (read_long(slot + LONG_BYTES) ^ second) | ((entry >> 32) ^ length)
        if not differs:
            for offset in range(_HEAD_BYTES, length, LONG_BYTES):
                stored = address_of(table.text) + table.offsets[word]
                differs |= _tail(address, offset, length) ^ _tail(stored, offset, length)
        if not differs or not entry:
            return place, word
        place = (place + 1) & (len(table.slots) - 1)


@helper
def _add_word(table: Table, place: int, key: int, data: Array, start: int, length: int) -> int:
    """Put a new word in an empty slot, and return its id; or UNKNOWN if the table is full."""
    word: int = table.totals[_WORDS]
    used = table.offsets[word]
    if word == len(table.places) or used + length > len(table.text):
        return UNKNOWN
    for offset in range(length):
        table.text[np.uint64(used + offset)] = data[np.uint64(start + offset)]
    table.offsets[word + 1] = used + length
    table.places[word] = place
    table.totals[_WORDS] = word + 1
    slot = _slot_address(table, place)
    write_long(slot, read_long(key))
    write_long(slot + LONG_BYTES, read_long(key + LONG_BYTES))
    write_long(slot + LONG_BYTES * _ENTRY, (length << 32) | (word + 1))
    return word


@kernel
def intern(
    table: Table, data: Array, spans: Array, keys: Array, done: int, longest: int, insert: bool, ids: Array
) -> np.int64:
    """Write the id of each span from `done` on. With `insert`, count the words and add the new ones.

    Returns how far it came, which is short of the end when the table is full. A span that starts below 0 is an END.
    `keys` has room for the first bytes and the slot of each of the AHEAD tokens whose slots are being fetched.
    """
    fetched = done
    for index in range(np.uint64(done), np.uint64(len(spans))):
        while fetched < min(np.int64(index) + AHEAD, np.int64(len(spans))):
            _fetch_slot(table, data, spans, keys, fetched)
            fetched += 1
        start = spans[index, 0]
        length = spans[index, 1] - start
        if start < 0:
            ids[index] = END
            continue
        if length > longest:
            ids[index] = UNKNOWN
            table.totals[_DROPPED] += 1
            continue
        key = _waiting_key(keys, index)
        place, word = _find(table, key, address_of(data) + start, length)
        if insert:
            if word == UNKNOWN:
                word = _add_word(table, place, key, data, start, length)
                if word == UNKNOWN:
                    return np.int64(index)
            count = _slot_address(table, place) + LONG_BYTES * COUNT
            write_long(count, read_long(count) + 1)
        ids[index] = word
    return np.int64(len(spans))
