"""Character n-grams, cut and hashed as fastText does. One definition serves its files, training and queries."""

import numpy as np

from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, offsets_of

BUCKETS = 2_000_000
_WORDS_AT_ONCE = 50_000
_SUMS_AT_ONCE = 2048  # so many rows stay in the cache while their n-grams are added
_FNV_START = 2166136261  # the two constants of the 32-bit FNV-1a hash
_FNV_PRIME = 16777619
_END_OF_LINE = b"</s>"  # fastText's word for a newline, which has no n-grams


def spelt_ngrams(word: str, shortest: int, longest: int) -> list[str]:
    """The n-grams of `<word>` as text, for showing. `<` or `>` alone is no n-gram."""
    marked = f"<{word}>"
    ngrams = []
    for start in range(len(marked) - 1):
        for stop in range(start + max(shortest, 1), start + longest + 1):
            if 1 < stop <= len(marked):
                ngrams.append(marked[start:stop])
    return ngrams


def ngram_hash(ngram: bytes) -> int:
    """FNV-1a, on bytes that are signed, as fastText's are."""
    bits = _FNV_START
    for byte in np.frombuffer(ngram, np.int8).tolist():
        bits = (bits ^ byte) * _FNV_PRIME % 2**32
    return bits


def _hash_ngrams(words: list[bytes], shortest: int, longest: int) -> tuple[Array, Array]:
    """For each n-gram of each `<word>`, the word's index and the `ngram_hash`.

    An n-gram starts at every character. All of them grow together, by a character in each round.
    """
    marked = Strings.of_bytes([b"" if word == _END_OF_LINE else b"<%b>" % word for word in words])
    text = np.append(marked.text, np.uint8(0))
    signed_bytes = text.view(np.int8).astype(np.uint32)
    is_continuation = (text & 0xC0) == 0x80  # a byte of UTF-8 that is not the first of its character
    positions = np.flatnonzero(~is_continuation[:-1])  # of the next byte of each n-gram
    word_indices = np.searchsorted(marked.offsets, positions, "right") - 1
    hashes = np.full(len(positions), _FNV_START, np.uint32)
    found_words = []
    found_hashes = []
    for length in range(1, longest + 1):
        at_start = positions == marked.offsets[word_indices]
        growing = np.arange(len(positions))
        while len(growing):  # one more character, a byte at a time
            hashes[growing] = (hashes[growing] ^ signed_bytes[positions[growing]]) * np.uint32(_FNV_PRIME)
            positions[growing] += 1
            growing = growing[is_continuation[positions[growing]]]
        unfinished = positions < marked.offsets[word_indices + 1]
        if length >= shortest:
            wanted = unfinished & ~at_start if length == 1 else slice(None)  # `<` or `>` alone is no n-gram
            found_words.append(word_indices[wanted])
            found_hashes.append(hashes[wanted])
        positions = positions[unfinished]
        word_indices = word_indices[unfinished]
        hashes = hashes[unfinished]
    return np.concatenate(found_words), np.concatenate(found_hashes)


def bucket_lists(words: Strings, shortest: int, longest: int, buckets: int) -> tuple[Array, Array]:
    """Each word's n-gram buckets, as offsets and one int32 list."""
    encoded = words.encoded()
    lengths = []
    lists = []
    for start in range(0, len(encoded), _WORDS_AT_ONCE):
        batch = encoded[start : start + _WORDS_AT_ONCE]
        word_indices, hashes = _hash_ngrams(batch, shortest, longest)
        by_word = hashes[np.argsort(word_indices, kind="stable")]
        lengths.append(np.bincount(word_indices, minlength=len(batch)))
        lists.append((by_word % np.uint32(buckets)).astype(np.int32))
    return offsets_of(np.concatenate(lengths)), np.concatenate(lists)


def mean_rows(word_rows: Array, ngram_rows: Array, offsets: Array, listed: Array) -> Array:
    """For each word i, the mean of its own row and of the rows `listed[offsets[i] : offsets[i + 1]]` of its n-grams."""
    sums = np.array(word_rows)
    lengths = np.diff(offsets)
    for start in range(0, len(sums), _SUMS_AT_ONCE):
        words = np.arange(start, min(start + _SUMS_AT_ONCE, len(sums)))
        for rank in range(int(lengths[words].max())):
            words = words[lengths[words] > rank]
            sums[words] += ngram_rows[listed[offsets[words] + rank]]
    sums /= (lengths + 1).astype(np.float32)[:, None]
    return sums
