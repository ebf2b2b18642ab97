"""From a chunk of the corpus to the words that an epoch keeps of it."""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.jit import kernel
from w2vcli.kernels.random import mix
from w2vcli.kernels.table import END
from w2vcli.runtime.arrays import Array


class Sample(NamedTuple):
    """The kept words. Every later draw for a word comes from its key."""

    words: Array  # int32
    documents: Array  # int32: the word's document, counted from the chunk's first
    keys: Array  # uint64


def empty_sample(size: int) -> Sample:
    return Sample(np.empty(size + 1, np.int32), np.empty(size + 1, np.int32), np.empty(size + 1, np.uint64))


def keep_thresholds(counts: Array, sample: float) -> Array:
    """For each word, 2^32 times its chance to be kept: min(1, sqrt(t/f) + t/f)."""
    if sample == 0:
        return np.full(len(counts), 1 << 32, np.int64)
    ratio = sample * counts.sum(dtype=np.float64) / np.maximum(counts, 1)
    return (np.minimum(1, np.sqrt(ratio) + ratio) * 2.0**32).astype(np.int64)


@kernel
def subsample(tokens: Array, thresholds: Array, seed: np.uint64, by_content: bool, sample: Sample) -> int:
    """Fill `sample` and return its length.

    With `by_content`, a document's draws depend on its own words and the seed alone, not on its place.
    """
    kept = start = document = 0
    while start < len(tokens):
        key = mix(seed, start)
        if by_content:
            key, stop = seed, start
            while stop < len(tokens) and tokens[stop] != END:
                key = mix(key, tokens[stop])
                stop += 1
        place = start
        while place < len(tokens) and tokens[np.uint64(place)] != END:
            word = tokens[np.uint64(place)]
            bits = mix(key, place - start)
            slot = np.uint64(kept)
            sample.words[slot], sample.documents[slot], sample.keys[slot] = word, document, bits
            kept += (word >= 0) & (np.int64(bits & np.uint64(0xFFFFFFFF)) < thresholds[np.uint64(max(word, 0))])
            place += 1
        start = place + 1
        document += 1
    return kept
