"""Random numbers as pure functions of a key, so that a position in the work is the whole random state."""

import numpy as np

from w2vcli.kernels.branchless import one_if
from w2vcli.kernels.jit import helper, kernel
from w2vcli.runtime.arrays import Array

LOW_HALF = np.uint64(0xFFFFFFFF)
_HALF_BITS = np.uint64(32)
_LARGEST_THRESHOLD = float(LOW_HALF)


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
    return np.int64(((bits >> _HALF_BITS) * np.uint64(bound)) >> _HALF_BITS)


@helper
def draw(alias: Array, bits: np.uint64) -> np.int64:
    """One draw from an alias table, whose entries are a threshold (high half) and another outcome (low half)."""
    slot = below(bits, len(alias))
    entry = alias[np.uint64(slot)]
    other = np.int64(entry & LOW_HALF)
    threshold = entry >> _HALF_BITS
    return np.int64(other + one_if((bits & LOW_HALF) < threshold) * (slot - other))  # `slot` if so, without a branch


@kernel
def _pair_up(mass: Array, order: Array, small_count: int, alias: Array) -> None:
    """Vose's method. `order` lists the outcomes whose mass is under 1, and then the rest."""
    small = 0
    large = small_count
    while small < large and large < len(order):
        giver = order[large]
        taker = order[small]
        alias[taker] = (np.uint64(mass[taker] * _LARGEST_THRESHOLD) << _HALF_BITS) | np.uint64(giver)
        mass[giver] -= 1.0 - mass[taker]
        small += 1
        if mass[giver] < 1.0:
            large += 1


def alias_table(weights: Array) -> Array:
    """A table from which `draw` takes an outcome in constant time, in proportion to these weights."""
    mass = weights * (len(weights) / weights.sum())
    alias = np.arange(len(weights), dtype=np.uint64)
    small_first = np.argsort(mass >= 1, kind="stable")
    _pair_up(mass, small_first, int(np.count_nonzero(mass < 1)), alias)
    return alias


@kernel
def draw_many(alias: Array, key: np.uint64, outcomes: Array) -> None:
    for index in range(np.uint64(len(outcomes))):
        outcomes[index] = draw(alias, mix(key, index))
