"""From a chunk of the corpus to the words that an epoch keeps of it."""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.branchless import one_if
from w2vcli.kernels.jit import helper, kernel
from w2vcli.kernels.random import LOW_HALF, mix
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
    """For each word, 2^32 times its chance to be kept: min(1, sqrt(t/f) + t/f) at frequency f, with t = `sample`."""
    if sample == 0:
        return np.full(len(counts), 1 << 32, np.int64)
    ratio = sample * counts.sum(dtype=np.float64) / np.maximum(counts, 1)
    return (np.minimum(1, np.sqrt(ratio) + ratio) * 2.0**32).astype(np.int64)


@helper
def _key_of_content(tokens: Array, start: int, seed: np.uint64) -> np.uint64:
    """A key that depends on the seed and on the words of the document from `start`."""
    key = seed
    place = start
    while place < len(tokens) and tokens[place] != END:
        key = mix(key, tokens[place])
        place += 1
    return key


@kernel
def subsample(tokens: Array, thresholds: Array, seed: np.uint64, by_content: bool, sample: Sample) -> int:
    """Fill `sample` and return its length.

    With `by_content`, a document's draws depend on its own words and the seed alone, not on its place. The last of
    `thresholds` serves all later words.
    """
    last = len(thresholds) - 1
    kept = 0
    start = 0
    document = 0
    while start < len(tokens):
        key = _key_of_content(tokens, start, seed) if by_content else mix(seed, start)
        place = start
        while place < len(tokens) and tokens[np.uint64(place)] != END:
            word = tokens[np.uint64(place)]
            bits = mix(key, place - start)
            slot = np.uint64(kept)
            sample.words[slot] = word
            sample.documents[slot] = document
            sample.keys[slot] = bits
            threshold = thresholds[min(np.uint64(word), np.uint64(last))]
            kept += one_if((word >= 0) & (np.int64(bits & LOW_HALF) < threshold))
            place += 1
        start = place + 1
        document += 1
    return kept
