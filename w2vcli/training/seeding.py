"""Random numbers that follow from `--seed` and a place in the run."""

import numpy as np

from w2vcli.runtime.arrays import Array


def seed_of(*parts: int) -> np.uint64:
    """One seed from several numbers."""
    return np.random.SeedSequence(parts).generate_state(1, np.uint64)[0]


def randomise(rows: Array, scale: float, *seed: int) -> None:
    """Fill with numbers uniform in ±scale, a block at a time."""
    generator = np.random.default_rng(seed)
    for start in range(0, len(rows), 4096):
        block = rows[start : start + 4096]
        block[:] = (generator.random(block.shape, np.float32) - np.float32(0.5)) * np.float32(2 * scale)
