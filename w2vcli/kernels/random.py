"""Random numbers as pure functions of a key, so that a position in the work is the whole random state."""

import numpy as np

from w2vcli.kernels.jit import helper, kernel
from w2vcli.runtime.arrays import Array


@helper
def mix(key: np.uint64, counter: int) -> np.uint64:
    """The `counter`-th output of a SplitMix64 generator that starts at `key`."""
    bits = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def below(bits: np.uint64, bound: int) -> np.int64:
    """A number in 0..bound-1, from the high half of `bits`."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@helper
def draw(alias: Array, bits: np.uint64) -> np.int64:
    """One draw from an alias table, whose entries are a threshold (high half) and another outcome (low half)."""
    slot = below(bits, len(alias))
    entry = alias[np.uint64(slot)]
    other = np.int64(entry & np.uint64(0xFFFFFFFF))
    own = np.int64((bits & np.uint64(0xFFFFFFFF)) < (entry >> np.uint64(32)))
    return other + own * (slot - other)  # no branch: it could not be predicted


@kernel
def _pair_up(mass: Array, order: Array, small_count: int, alias: Array) -> None:
    """Vose's method. `order` lists the outcomes whose mass is under 1, and then the rest."""
    small, large = 0, small_count
    while small < large and large < len(order):
        giver, taker = order[large], order[small]
        alias[taker] = (np.uint64(mass[taker] * 4294967295.0) << np.uint64(32)) | np.uint64(giver)
        mass[giver] -= 1.0 - mass[taker]
        small += 1
        if mass[giver] < 1.0:
            large += 1


def alias_table(weights: Array) -> Array:
    mass = weights * (len(weights) / weights.sum())
    alias = np.arange(len(weights), dtype=np.uint64)
    _pair_up(mass, np.argsort(mass >= 1, kind="stable"), int((mass < 1).sum()), alias)
    return alias
