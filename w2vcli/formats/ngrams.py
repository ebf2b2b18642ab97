"""Character n-grams, cut and hashed as fastText does. One definition serves its files, training and queries."""

import functools

import numpy as np

from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, offsets_of

BUCKETS = 2_000_000
_WORDS_AT_ONCE = 50_000


def spelt_ngrams(word: str, shortest: int, longest: int) -> list[str]:
    """Of `<word>`, for showing. `<` or `>` alone is no n-gram."""
    marked, lengths = f"<{word}>", range(max(shortest, 1), longest + 1)
    spans = ((start, start + length) for start in range(len(marked)) for length in lengths)
    return [marked[start:stop] for start, stop in spans if 1 < stop <= len(marked) and start < len(marked) - 1]


def ngram_hash(ngram: bytes) -> int:
    signed = np.frombuffer(ngram, np.int8).tolist()
    return functools.reduce(lambda bits, byte: (bits ^ byte) * 16777619 % 2**32, signed, 2166136261)


def _hash_ngrams(words: list[bytes], shortest: int, longest: int) -> tuple[Array, Array]:
    """The word and the 32-bit FNV-1a hash of each n-gram of `<word>`. Bytes are signed, as in fastText."""
    marked = Strings.of_bytes([b"" if word == b"</s>" else b"<%b>" % word for word in words])
    text = np.append(marked.text, np.uint8(0))
    signed, continues = text.view(np.int8).astype(np.uint32), text & 0xC0 == 0x80
    places = np.flatnonzero(~continues[:-1])
    owners = np.searchsorted(marked.offsets, places, "right") - 1
    hashes = np.full(len(places), 2166136261, np.uint32)
    found_owners, found_hashes = [], []
    for length in range(1, longest + 1):
        growing = np.arange(len(places))
        at_start = places == marked.offsets[owners]
        while len(growing):  # one more character, a byte at a time
            hashes[growing] = (hashes[growing] ^ signed[places[growing]]) * np.uint32(16777619)
            places[growing] += 1
            growing = growing[continues[places[growing]]]
        unfinished = places < marked.offsets[owners + 1]
        if length >= shortest:
            wanted = unfinished & ~at_start if length == 1 else slice(None)  # `<` or `>` alone is no n-gram
            found_owners.append(owners[wanted])
            found_hashes.append(hashes[wanted])
        places, owners, hashes = places[unfinished], owners[unfinished], hashes[unfinished]
    return np.concatenate(found_owners), np.concatenate(found_hashes)


def bucket_lists(words: Strings, shortest: int, longest: int, buckets: int) -> tuple[Array, Array]:
    """Each word's n-gram buckets, as offsets and one int32 list."""
    encoded, lengths, lists = words.encoded(), [], []
    for start in range(0, len(encoded), _WORDS_AT_ONCE):
        batch = encoded[start : start + _WORDS_AT_ONCE]
        owners, hashes = _hash_ngrams(batch, shortest, longest)
        lengths.append(np.bincount(owners, minlength=len(batch)))
        lists.append((hashes[np.argsort(owners, kind="stable")] % np.uint32(buckets)).astype(np.int32))
    return offsets_of(np.concatenate(lengths)), np.concatenate(lists)


def mean_rows(own: Array, ngram_rows: Array, offsets: Array, listed: Array) -> Array:
    """For each word, the mean of its own row and its n-grams' rows."""
    sums, lengths = np.array(own), np.diff(offsets)
    for start in range(0, len(sums), 2048):
        words = np.arange(start, min(start + 2048, len(sums)))
        for rank in range(int(lengths[words].max())):
            words = words[lengths[words] > rank]
            sums[words] += ngram_rows[listed[offsets[words] + rank]]
    sums /= (lengths + 1).astype(np.float32)[:, None]
    return sums
