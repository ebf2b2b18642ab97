"""Hot rows: the most often updated rows, of which each Hogwild thread keeps a private copy.

A row that several cores write has to travel between their caches at every write. So each thread updates a copy, and
now and then adds the copy's change to the shared row. This file chooses the rows, and how often each is merged.

SGD moves a row towards its optimum exponentially. After n updates at learning rate r, it has covered the share

    a = 1 - exp(-n r / SETTLING)

of the distance. If T threads each cover that share from the same start, their summed changes cover T a of it, and
overshoot once that passes 1. There are two ways to keep T a at most `_MOST_REACH`:

- Merge early, after n = -(SETTLING / r) log(1 - _MOST_REACH / T) updates.
- Merge after `_WORTHWHILE` updates, and damp each change by the factor _MOST_REACH / (T a). That is cheaper, but it
  wastes part of every update, so it is done only to rows that are updated often enough to converge all the same.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Array, aligned_zeros, offsets_of, padded
from w2vcli.kernels.copies import MERGE_INTERVAL, Copies
from w2vcli.kernels.plan import Rows
from w2vcli.prediction.network import Network

# SETTLING / r updates take a row 63% of the way to its optimum. This constant and the last four were tuned on
# skip-gram's speed and scores.
SETTLING = 5
# The feedback x' = -g x(t - 1), which acts on an error one merge old, is stable only for g under π/2. This is g.
_MOST_REACH = 1.2
_WORTHWHILE = 320  # updates between merges, from which merging costs next to nothing
_FEWEST = 40  # updates between merges, below which a copy costs more time than it saves
_ENOUGH_UPDATES = 6e4  # a row may be damped if its updates in the whole run, times the damping squared, reach this
_MOST_BYTES = 2 << 20  # of one matrix's copies in one thread: about a core's second-level cache


class HotRows(NamedTuple):
    """A run of a matrix's rows, and when each is merged. The defaults are no rows at all."""

    first: int = 0
    order: Array = np.zeros(0, np.int64)  # the rows by tier; those of tier t are merged every 2^t merge intervals
    tier_starts: Array = np.zeros(1, np.int64)  # offsets into `order`
    shares: Array = np.zeros(0, np.float32)  # beside `order`: the damping factors

    def copy(self, matrix: Array) -> tuple[Copies, Array]:
        """For one thread, which must keep the array that holds the copies."""
        count = len(self.order)
        memory = aligned_zeros((2, count, matrix.shape[1]))
        memory[0] = matrix[self.first : self.first + count]
        memory[1] = memory[0]
        base, size = int(matrix.ctypes.data), 4 * matrix.shape[1]
        shift = int(memory.ctypes.data) - (base + self.first * size)
        rows = Rows(base=base, size=size, first_own=self.first, own_count=count, own_shift=shift)
        copies = Copies(
            rows=rows,
            snapshot_shift=shift + count * size,
            order=self.order,
            tier_starts=self.tier_starts,
            shares=self.shares,
        )
        return copies, memory


def hot_rows(rates: Array, row_bytes: int, threads: int, lr: float, chunk_words: float, run_words: float) -> HotRows:
    """`rates` has each row's updates for one trained word. Every copy is also merged at the end of each chunk."""
    undamped = -SETTLING / lr * np.log1p(-_MOST_REACH / threads)

    def damping(updates: Array) -> Array:
        return np.minimum(_MOST_REACH / threads / -np.expm1(-updates * lr / SETTLING), 1)

    rates = np.maximum(rates, 1e-30)
    may_damp = damping(np.maximum(rates * MERGE_INTERVAL, _WORTHWHILE)) ** 2 * rates * run_words >= _ENOUGH_UPDATES
    worthwhile = (may_damp | (undamped >= _FEWEST)) & (rates * chunk_words >= _FEWEST)
    if not (count := min(int(worthwhile.sum()), _MOST_BYTES // row_bytes)):
        return HotRows()
    running = np.concatenate([[0], np.cumsum(rates)])
    first = int(np.argmax(running[count:] - running[:-count]))  # the run of that length with the most updates
    in_interval, may_damp = rates[first : first + count] * MERGE_INTERVAL, may_damp[first : first + count]
    tiers = np.log2(np.clip(np.where(may_damp, _WORTHWHILE, undamped) / in_interval, 1, 1 << 10)).astype(np.int64)
    order = np.argsort(tiers, kind="stable")
    return HotRows(
        first, first + order, offsets_of(np.bincount(tiers)), damping(in_interval * 2**tiers)[order].astype("f4")
    )


def hot_rows_for(network: Network, threads: int, chunk: float, tokens: int) -> dict[str, HotRows]:
    """For each matrix, when `threads` share it and take `chunk` of an epoch's `tokens` at a time."""
    if threads == 1 or network.output_layer.exact or not (kept := network.input_layer.kept.sum()):
        return {}
    settings, rates, row_bytes = network.settings, network.update_rates(), 4 * padded(network.settings.dim)
    sizes = {"output": row_bytes * network.inputs.parts} | ({} if network.frozen_rows else {"input": row_bytes})
    words = (kept * chunk, kept * tokens * settings.epochs)
    return {name: hot_rows(rates[name] / kept, size, threads, settings.lr, *words) for name, size in sizes.items()}
