"""A corpus in stretches that fit in memory, each with the neighbours of its first and last words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.corpus import END, UNKNOWN, Corpus
from w2vcli.runtime.arrays import Array, aligned_zeros

_READ_SIZE = 1 << 20  # tokens


class Segment(NamedTuple):
    tokens: Array  # begins and ends with END; valid until the next segment is taken
    start: int  # the positions to count
    stop: int
    is_last: bool


def segments(corpus: Corpus, size: int, margin: int, drop_unknown: bool) -> Iterator[Segment]:
    """Cut the corpus into segments of about `size` tokens, with `margin` more tokens on each side."""
    size = max(min(size, len(corpus.tokens)), 1)
    step = min(size, _READ_SIZE)
    buffer = aligned_zeros((size + step + 2 * margin + 2,), np.int32)
    buffer[0] = END
    start = filled = 1
    for place in range(0, len(corpus.tokens), step):
        batch = corpus.tokens.read(place, place + step)
        if drop_unknown:
            batch = batch[batch != UNKNOWN]
        buffer[filled : filled + len(batch)] = batch
        filled += len(batch)
        buffer[filled] = END
        if place + step >= len(corpus.tokens):
            yield Segment(buffer[: filled + 1], start, filled, is_last=True)
        elif filled - start >= size + margin:
            yield Segment(buffer[: filled + 1], start, filled - margin, is_last=False)
            kept = buffer[max(filled - 2 * margin, 1) : filled].copy()
            buffer[1 : 1 + len(kept)] = kept
            filled = 1 + len(kept)
            start = filled - margin
