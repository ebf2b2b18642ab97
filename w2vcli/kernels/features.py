"""From a document's tokens to the rows of its features: words, and hashed n-grams of characters and of words.

The hashes are fastText's, so that one definition serves its models and ours.
"""

import math
from typing import NamedTuple

import numpy as np

from w2vcli.kernels.branchless import one_if
from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.table import END
from w2vcli.runtime.arrays import Array

LINE_END = b"</s>"
_LINE_END_BYTES = tuple(LINE_END)
_OPENING = ord("<")  # a word's character n-grams are taken with these two around it
_CLOSING = ord(">")
_FNV_START = 2166136261
_FNV_PRIME = 16777619
_WORD_NGRAM_FACTOR = 116049371
_FIBONACCI_FACTOR = 0x9E3779B1  # 2^32 divided by the golden ratio, which spreads rows over a table
_TINY = 1e-30  # keeps a document without weights from dividing by zero


class Hashing(NamedTuple):
    word_ngrams: int
    shortest: int  # of character n-grams; none if `longest` is 0
    longest: int
    buckets: int
    bucket_rows: Array  # int32: for each bucket its row + 1, or 0 if it has none
    line_end: int  # the row of fastText's token for a line's end; -1 if it has none, and END if there is no such token
    counts_missing: bool  # a bucket without a row counts in the mean, as a row of zeros


class Features(NamedTuple):
    """The features of several documents."""

    rows: Array  # int32
    weights: Array  # float32, beside `rows`
    ends: Array  # int64: where each document's entries start, and the last one's end
    totals: Array  # int64: each document's number of features, by which a mean divides


@helper
def _hashed(bits: int, byte: int) -> int:
    """One step of 32-bit FNV-1a, on a signed byte."""
    return ((bits ^ int(np.int8(byte))) * _FNV_PRIME) & 0xFFFFFFFF


@helper
def _hash_word(data: Array, start: int, stop: int) -> int:
    bits = _FNV_START
    for place in range(start, stop):
        bits = _hashed(bits, data[np.uint64(place)])
    return bits


@helper
def _hash_line_end() -> int:
    bits = _FNV_START
    for byte in _LINE_END_BYTES:
        bits = _hashed(bits, byte)
    return bits


@helper
def _add_bucket(hashing: Hashing, bits: np.uint64, rows: Array, used: int) -> int:
    """List the row of a hash's bucket, or -1 if it has none, and return the list's new length."""
    rows[np.uint64(used)] = hashing.bucket_rows[bits % np.uint64(hashing.buckets)] - 1
    return used + 1


@helper
def _is_continuation(data: Array, place: int) -> bool:
    """Whether a byte of UTF-8 belongs to the character before it."""
    return bool(data[np.uint64(place)] & 0xC0 == 0x80)


@helper
def _bracketed_byte(data: Array, start: int, stop: int, place: int) -> int:
    if place < start:
        return _OPENING
    if place == stop:
        return _CLOSING
    return int(data[np.uint64(place)])


@helper
def _add_character_ngrams(hashing: Hashing, data: Array, start: int, stop: int, rows: Array, used: int) -> int:
    """List the n-grams of <word>, whose brackets stand at `start` - 1 and `stop`. A bracket alone is no n-gram."""
    for first in range(start - 1, stop + 1):
        if start <= first < stop and _is_continuation(data, first):
            continue
        bits = _FNV_START
        length = 0
        for place in range(first, stop + 1):
            bits = _hashed(bits, _bracketed_byte(data, start, stop, place))
            if start <= place < stop - 1 and _is_continuation(data, place + 1):
                continue
            length += 1
            if length >= hashing.shortest and (length > 1 or start <= place < stop):
                used = _add_bucket(hashing, np.uint64(bits), rows, used)
            if length == hashing.longest:
                break
    return used


@helper
def _add_word_ngrams(hashing: Hashing, hashes: Array, length: int, rows: Array, used: int) -> int:
    """List the n-grams of a document of `length` words with these hashes."""
    for first in range(length):
        bits = np.int64(hashes[first])
        for last in range(first + 1, min(first + hashing.word_ngrams, length)):
            bits = bits * _WORD_NGRAM_FACTOR + hashes[last]
            used = _add_bucket(hashing, np.uint64(bits), rows, used)
    return used


@helper
def _finish_document(hashing: Hashing, found: Features, document: int, used: int) -> int:
    """Drop the buckets that have no row, note the document's total and its end, and return that end."""
    start = found.ends[document]
    kept = start
    for entry in range(np.uint64(start), np.uint64(used)):
        found.rows[np.uint64(kept)] = found.rows[entry]
        kept += one_if(found.rows[entry] >= 0)
    found.totals[document] = (used if hashing.counts_missing else kept) - start
    found.ends[document + 1] = kept
    return int(kept)


@kernel
def list_features(data: Array, spans: Array, words: Array, hashing: Hashing, hashes: Array, found: Features) -> None:
    """Fill in `found`, but for its weights.

    `words` has each span's own row, or -1, or END. `hashes` has room for a number for each span.
    """
    used = 0
    document = 0
    length = 0  # the document's words so far
    for token in range(len(words)):
        ends_document = words[token] == END
        if ends_document:
            row = hashing.line_end
            bits = _hash_line_end()
        else:
            row = words[token]
            start = spans[token, 0]
            stop = spans[token, 1]
            bits = _hash_word(data, start, stop) if hashing.word_ngrams > 1 else _FNV_START
            if hashing.longest and start < stop:
                used = _add_character_ngrams(hashing, data, start, stop, found.rows, used)
        if row != END:
            hashes[length] = np.int32(bits)
            length += 1
            found.rows[used] = row
            used += one_if(row >= 0)
        if ends_document:
            used = _add_word_ngrams(hashing, hashes, length, found.rows, used)
            used = _finish_document(hashing, found, document, used)
            document += 1
            length = 0


@helper
def _count_rows(found: Features, start: int, stop: int, used: int, places: Array) -> int:
    """List the rows of entries start..stop once each from `used` on, with their counts. Returns where they end.

    `places` becomes a hash table, at most half full, that leads from a row to its new entry.
    """
    size = 2
    while size < 2 * (stop - start):
        size *= 2
    for place in range(np.uint64(size)):
        places[place] = -1
    mask = np.uint64(size - 1)
    for entry in range(np.uint64(start), np.uint64(stop)):
        row = found.rows[entry]
        slot = np.uint64((row * _FIBONACCI_FACTOR) >> 16) & mask
        while places[slot] >= 0 and found.rows[np.uint64(places[slot])] != row:
            slot = (slot + np.uint64(1)) & mask
        if places[slot] < 0:
            places[slot] = used
            found.rows[np.uint64(used)] = row
            found.weights[np.uint64(used)] = 0
            used += 1
        found.weights[np.uint64(places[slot])] += 1
    return used


@helper
def _to_tf_idf(found: Features, start: int, stop: int, idf: Array) -> float:
    """Turn some entries' counts into tf-idf weights, and return their Euclidean length."""
    squares = 0.0
    for entry in range(np.uint64(start), np.uint64(stop)):
        count = found.weights[entry]
        term_frequency = 1 + math.log(count) if count > 1 else 1
        found.weights[entry] = term_frequency * idf[np.uint64(found.rows[entry])]
        squares += found.weights[entry] ** 2
    return math.sqrt(squares)


@kernel
def weigh_features(found: Features, idf: Array, places: Array) -> None:
    """List each document's rows once, with weights. `places` has room for four times the longest document's entries.

    With `idf`, a row that occurs n times weighs (1 + log n) times its idf, and the weights have length 1. If `idf` is
    empty, it weighs n over the document's total.
    """
    start = 0  # of a document's entries as they were
    used = 0
    for document in range(len(found.totals)):
        stop = found.ends[document + 1]
        first = used
        used = _count_rows(found, start, stop, first, places)
        divisor = max(_to_tf_idf(found, first, used, idf), _TINY) if len(idf) else max(found.totals[document], 1)
        scale = 1 / divisor
        for entry in range(np.uint64(first), np.uint64(used)):
            found.weights[entry] *= scale
        found.ends[document + 1] = used
        start = stop
