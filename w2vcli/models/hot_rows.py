"""Which rows each thread keeps a copy of, and how often it merges them.

While a thread's copy closes a share `a` of its way to the row's goal, so do the other threads' copies, and the sum of
their changes would overshoot. So a row is merged after few enough gradients that threads × a stays near 1. Where that
would be too often to save anything, the changes are damped instead, if the row has gradients to spare.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Array, aligned_zeros, offsets_of
from w2vcli.kernels.copies import TURN_WORDS, Copies
from w2vcli.kernels.plan import Rows

SETTLING = 5  # over the rate: the gradients that take a row most of the way to its goal
_MOST_REACH = 1.2  # threads × a. Changes that arrive this late make an error grow from π/2 on.
_WORTHWHILE = 320  # gradients between merges
_FEWEST = 40  # gradients between merges, below which a copy costs more than it saves
_AMPLE = 6e4  # gradients in the whole run, times the square of the share that is taken of them
_MOST_BYTES = 2 << 20


class HotRows(NamedTuple):
    """A run of a matrix's rows, and its timetable. The defaults are no rows at all."""

    first: int = 0
    order: Array = np.zeros(0, np.int64)
    tier_starts: Array = np.zeros(1, np.int64)
    shares: Array = np.zeros(0, np.float32)

    def copy(self, matrix: Array) -> tuple[Copies, Array]:
        """For one thread, which must keep the array that holds the copies."""
        count = len(self.order)
        memory = aligned_zeros((2, count, matrix.shape[1]))
        memory[0] = matrix[self.first : self.first + count]
        memory[1] = memory[0]
        base, size = int(matrix.ctypes.data), 4 * matrix.shape[1]
        shift = int(memory.ctypes.data) - (base + self.first * size)
        return Copies(Rows(base, size, self.first, count, shift), shift + count * size, *self[1:]), memory


def hot_rows(heat: Array, row_bytes: int, threads: int, rate: float, chunk_words: float, run_words: float) -> HotRows:
    """`heat` is each row's gradients for a word that is learnt. Every copy is also merged as a chunk ends."""
    undamped = -SETTLING / rate * np.log1p(-_MOST_REACH / threads)

    def shares(gradients: Array) -> Array:
        return np.minimum(_MOST_REACH / threads / -np.expm1(-gradients * rate / SETTLING), 1)

    heat = np.maximum(heat, 1e-30)
    ample = shares(np.maximum(heat * TURN_WORDS, _WORTHWHILE)) ** 2 * heat * run_words >= _AMPLE
    worthwhile = (ample | (undamped >= _FEWEST)) & (heat * chunk_words >= _FEWEST)
    if not (count := min(int(worthwhile.sum()), _MOST_BYTES // row_bytes)):
        return HotRows()
    running = np.concatenate([[0], np.cumsum(heat)])
    first = int(np.argmax(running[count:] - running[:-count]))
    in_turn, ample = heat[first : first + count] * TURN_WORDS, ample[first : first + count]
    tiers = np.log2(np.clip(np.where(ample, _WORTHWHILE, undamped) / in_turn, 1, 1 << 10)).astype(np.int64)
    order = np.argsort(tiers, kind="stable")
    return HotRows(first, first + order, offsets_of(np.bincount(tiers)), shares(in_turn * 2**tiers)[order].astype("f4"))
