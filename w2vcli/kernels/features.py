"""From a document's tokens to the rows of its features: words, and hashed n-grams of characters and of words.

The hashes are fastText's, so that one definition serves its models and ours.
"""

import math
from typing import NamedTuple

import numpy as np

from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.table import END
from w2vcli.runtime.arrays import Array

_START, _PRIME, _WORDS_FACTOR = 2166136261, 16777619, 116049371
_OPENING, _CLOSING = 60, 62  # < and >
LINE_END = b"</s>"


class Hashing(NamedTuple):
    word_ngrams: int
    shortest: int  # of character n-grams; none if `longest` is 0
    longest: int
    buckets: int
    bucket_rows: Array  # int32: for each bucket its row + 1, or 0 if it has none
    line_end: int  # the row of fastText's token for a line's end; -1 if it has none, and END if there is no such token
    counts_missing: bool  # a bucket without a row counts in the mean, as a row of zeros


class Features(NamedTuple):
    """Those of several documents."""

    rows: Array  # int32
    weights: Array  # float32, beside `rows`
    ends: Array  # int64: where each document's entries start, and the last one's end
    totals: Array  # int64: each document's number of features, by which a mean divides


@helper
def _hashed(bits: int, byte: int) -> int:
    """One step of 32-bit FNV-1a, on a signed byte."""
    return ((bits ^ int(np.int8(byte))) * _PRIME) & 0xFFFFFFFF


@helper
def _add_bucket(hashing: Hashing, bits: np.uint64, rows: Array, used: int) -> int:
    rows[np.uint64(used)] = hashing.bucket_rows[bits % np.uint64(hashing.buckets)] - 1
    return used + 1


@helper
def _add_character_ngrams(hashing: Hashing, data: Array, start: int, stop: int, rows: Array, used: int) -> int:
    for first in range(start - 1, stop + 1):
        if start <= first < stop and data[np.uint64(first)] & 0xC0 == 0x80:
            continue
        bits, length = _START, 0
        for place in range(first, stop + 1):
            bits = _hashed(bits, _OPENING if place < start else _CLOSING if place == stop else data[np.uint64(place)])
            if start <= place < stop - 1 and data[np.uint64(place + 1)] & 0xC0 == 0x80:
                continue
            length += 1
            if length >= hashing.shortest and (length > 1 or start <= place < stop):
                used = _add_bucket(hashing, np.uint64(bits), rows, used)
            if length == hashing.longest:
                break
    return used


@kernel
def list_features(data: Array, spans: Array, words: Array, hashing: Hashing, hashes: Array, found: Features) -> None:
    """`words` has each span's own row, or -1, or END. `hashes` has room for a number for each span."""
    used = document = length = 0
    for token in range(len(words)):
        start, stop, row, bits = spans[token, 0], spans[token, 1], words[token], _START
        if row == END:
            for byte in (_OPENING, 47, 115, _CLOSING):  # </s>
                bits = _hashed(bits, byte)
        else:
            for place in range(start, stop if hashing.word_ngrams > 1 else start):
                bits = _hashed(bits, data[np.uint64(place)])
            if hashing.longest and start < stop:
                used = _add_character_ngrams(hashing, data, start, stop, found.rows, used)
        if row != END or hashing.line_end != END:
            hashes[length], length = np.int32(bits), length + 1
            found.rows[used] = hashing.line_end if row == END else row
            used += found.rows[used] >= 0
        if row != END:
            continue
        for first in range(length):
            bits = hashes[first]
            for last in range(first + 1, min(first + hashing.word_ngrams, length)):
                bits = bits * _WORDS_FACTOR + hashes[last]
                used = _add_bucket(hashing, np.uint64(bits), found.rows, used)
        kept = found.ends[document]
        for entry in range(np.uint64(kept), np.uint64(used)):
            found.rows[np.uint64(kept)] = found.rows[entry]
            kept += found.rows[entry] >= 0
        found.totals[document] = (used if hashing.counts_missing else kept) - found.ends[document]
        used, document, length = kept, document + 1, 0
        found.ends[document] = used


@kernel
def weigh_features(found: Features, rarities: Array, places: Array) -> None:
    """List each document's rows once, with weights. `places` has room for four times the longest document's entries.

    With `rarities`, a row that occurs n times weighs (1 + log n) times its rarity, and the weights have length 1.
    Without, it weighs n over the document's total.
    """
    used = start = 0
    for document in range(len(found.totals)):
        first, stop, size = used, found.ends[document + 1], 2
        while size < 2 * (stop - start):
            size *= 2
        for place in range(np.uint64(size)):
            places[place] = -1
        for entry in range(np.uint64(start), np.uint64(stop)):
            row = found.rows[entry]
            slot = (row * 0x9E3779B1 >> 16) & (size - 1)
            while places[np.uint64(slot)] >= 0 and found.rows[np.uint64(places[np.uint64(slot)])] != row:
                slot = (slot + 1) & (size - 1)
            if places[np.uint64(slot)] < 0:
                places[np.uint64(slot)], found.rows[np.uint64(used)], found.weights[np.uint64(used)] = used, row, 0
                used += 1
            found.weights[np.uint64(places[np.uint64(slot)])] += 1
        squares = 0.0
        for entry in range(np.uint64(first), np.uint64(used if len(rarities) else first)):
            count = found.weights[entry]
            found.weights[entry] = (1 + math.log(count) if count > 1 else 1) * rarities[np.uint64(found.rows[entry])]
            squares += found.weights[entry] ** 2
        scale = 1 / max(math.sqrt(squares), 1e-30) if len(rarities) else 1 / max(found.totals[document], 1)
        for entry in range(np.uint64(first), np.uint64(used)):
            found.weights[entry] *= scale
        start, found.ends[document + 1] = stop, used
