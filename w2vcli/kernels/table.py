"""A hash table from words, as spans of bytes, to ids in order of arrival.

A slot holds a word's first 16 bytes and its count, so that counting most words touches one cache line, and takes no
branch that depends on the word.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.simd import BYTE, LONG, Code, Value, address_of, prefetch, primitive, read_long, write_long
from w2vcli.runtime.arrays import Array

UNKNOWN, END = -1, -2  # in a stream of ids: a word outside the vocabulary, and a document's end
SLACK = 64  # readable bytes that must follow the last word, since bytes are read many at a time
# A slot's columns: two for the bytes, the length << 32 | the id + 1, and the count.
ENTRY, COUNT, COLUMNS = 2, 3, 4
AHEAD = 64  # tokens between fetching a slot and using it


class Table(NamedTuple):
    slots: Array  # int64 (2^n, COLUMNS)
    text: Array  # uint8: the words end to end
    offsets: Array  # int64 (capacity + 1,)
    places: Array  # int64 (capacity,): each word's slot
    totals: Array  # int64: words in the table, and tokens dropped for their length


def _emit_head(code: Code, destination: Value, address: Value, length: Value) -> Value:
    """Write a word's first 16 bytes, with zeros past its end, and return a hash of them."""
    kind, build = ir.VectorType(BYTE, 16), code.builder
    limit = Value(build, build.trunc(length.at_most(16).raw, BYTE)).spread(kind)
    head = code.choose(
        Value(build, ir.Constant(kind, list(range(16)))), "<", limit, code.load(address, kind), code.zero(kind)
    )
    code.store(destination, head)
    halves = Value(build, build.bitcast(head.raw, ir.VectorType(LONG, 2)))
    return halves.lane(0) * 0x1E3779B97F4A7C15 + halves.lane(1) * 0x3F58476D1CE4E5B9


_head = primitive(_emit_head, types.int64)


@helper
def _tail(address: int, offset: int, length: int) -> int:
    """Of a word longer than 16 bytes, the eight from `offset`, or its last eight."""
    return read_long(address + min(offset, length - 8))


@helper
def _key(data: Array, spans: Array, index: np.uint64, head: int) -> int:
    """Write a span's first 16 bytes to `head`, and return its hash. The table uses the high half of that."""
    start = spans[index, 0]
    address, length = address_of(data) + max(start, 0), spans[index, 1] - start if start >= 0 else 0
    bits = _head(head, address, length)
    for offset in range(16, length, 8):
        bits = (bits ^ (bits >> 29) ^ _tail(address, offset, length)) * 0x14D049BB133111EB
    return (bits ^ (bits >> 32)) * 0x14D049BB133111EB


@kernel
def hash_words(data: Array, spans: Array, hashes: Array) -> None:
    """`hashes` has room for two more."""
    for index in range(np.uint64(len(spans))):
        hashes[index] = _key(data, spans, index, address_of(hashes) + 8 * len(spans))


@kernel
def intern(
    table: Table, data: Array, spans: Array, keys: Array, done: int, longest: int, insert: bool, ids: Array
) -> np.int64:
    """Write the id of each span from `done` on. With `insert`, count the words and add the new ones.

    Returns how far it came, which is short of the end when the table is full. A span that starts below 0 is an END.
    `keys` has room for the first bytes and the slot of each of the AHEAD tokens whose slots are being fetched.
    """
    mask, slots, text = len(table.slots) - 1, address_of(table.slots), address_of(table.text)
    fetched = done
    for index in range(np.uint64(done), np.uint64(len(spans))):
        while fetched < min(int(np.int64(index)) + AHEAD, len(spans)):
            key = address_of(keys) + 24 * (fetched & (AHEAD - 1))
            place = (_key(data, spans, np.uint64(fetched), key) >> 32) & mask
            write_long(key + 16, place)
            prefetch(slots + 32 * place)
            fetched += 1
        start = spans[index, 0]
        length = spans[index, 1] - start
        if start < 0 or length > longest:
            ids[index] = END if start < 0 else UNKNOWN
            table.totals[1] += start >= 0
            continue
        key = address_of(keys) + 24 * (np.int64(index) & (AHEAD - 1))
        first, second, place = read_long(key), read_long(key + 8), read_long(key + 16)
        while True:
            slot = slots + 32 * place
            entry = read_long(slot + 8 * ENTRY)
            word = (entry & 0xFFFFFFFF) - 1
            differs = (read_long(slot) ^ first) | (read_long(slot + 8) ^ second) | (entry >> 32 ^ length)
            for offset in range(16, 0 if differs else length, 8):
                differs |= _tail(address_of(data) + start, offset, length) ^ _tail(
                    text + table.offsets[word], offset, length
                )
            if not (differs and entry):
                break
            place = (place + 1) & mask
        if insert:
            if word == UNKNOWN:
                word = table.totals[0]
                used = table.offsets[word]
                if word == len(table.places) or used + length > len(table.text):
                    return np.int64(index)
                for offset in range(length):
                    table.text[np.uint64(used + offset)] = data[np.uint64(start + offset)]
                table.offsets[word + 1], table.places[word], table.totals[0] = used + length, place, word + 1
                write_long(slot, first)
                write_long(slot + 8, second)
                write_long(slot + 8 * ENTRY, (length << 32) | (word + 1))
            write_long(slot + 8 * COUNT, read_long(slot + 8 * COUNT) + 1)
        ids[index] = word
    return np.int64(len(spans))
