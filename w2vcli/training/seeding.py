"""Random numbers that follow from `--seed` and a place in the run."""

import numpy as np

from w2vcli.runtime.arrays import Array

_ROWS_AT_ONCE = 4096  # so that the draws need no second array of the whole size


def seed_of(*parts: int) -> np.uint64:
    """One seed from several numbers."""
    return np.random.SeedSequence(parts).generate_state(1, np.uint64)[0]


def randomise(rows: Array, scale: float, *seed: int) -> None:
    """Fill with numbers uniform in ±scale, a block at a time."""
    generator = np.random.default_rng(seed)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        block = rows[start : start + _ROWS_AT_ONCE]
        centred = generator.random(block.shape, np.float32) - np.float32(0.5)
        block[:] = centred * np.float32(2 * scale)
