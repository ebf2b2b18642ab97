"""Random numbers that follow from `--seed` and a place in the run."""

import math

import numpy as np

from w2vcli.runtime.arrays import Array
from w2vcli.runtime.parallel import Pool, spans

_THREAD_ROWS = 1 << 13  # that a thread takes as one task; an even number, so that a task starts on a whole draw
_ROWS_AT_ONCE = 1 << 9  # so that the draws stay in the cache
_FLOATS_A_DRAW = 2  # NumPy makes two float32 numbers of 64 random bits


def seed_of(*parts: int) -> np.uint64:
    """One seed from several numbers."""
    return np.random.SeedSequence(parts).generate_state(1, np.uint64)[0]


def randomise(rows: Array, scale: float, *seed: int, threads: int = 1) -> None:
    """Fill with numbers uniform in ±scale. They are one generator's, on any number of threads."""
    seeds = np.random.SeedSequence(seed)
    row_size = math.prod(rows.shape[1:])

    def fill(span: tuple[int, int]) -> None:
        first, stop = span
        bits = np.random.PCG64(seeds)
        bits.advance(first * row_size // _FLOATS_A_DRAW)
        generator = np.random.Generator(bits)
        for start in range(first, stop, _ROWS_AT_ONCE):
            block = rows[start : min(start + _ROWS_AT_ONCE, stop)]
            numbers = generator.random(block.shape, np.float32)
            numbers -= np.float32(0.5)
            numbers *= np.float32(2 * scale)
            block[:] = numbers

    Pool(threads).map(fill, spans(len(rows), _THREAD_ROWS))
