"""Hot rows: the most often updated rows, of which each Hogwild thread keeps a private copy.

A row that several cores write has to travel between their caches at every write. So each thread updates a copy, and
now and then adds the copy's change to the shared row. This file chooses the rows, and how often each is merged.

SGD moves a row towards its optimum exponentially. After n updates at learning rate r, it has covered the share

    a = 1 - exp(-n r / SETTLING)

of the distance. If T threads each cover that share from the same start, their summed changes cover T a of it, and
overshoot. So each change is damped by the factor min(1, R / (T a)), where R is the `_reach`. Damping wastes part of
every update, and merging seldom leaves a copy stale. So a row is merged as seldom as leaves it `_ENOUGH` damped updates
and `_FEWEST_MERGES` merges in the run, and it is hot only if that is seldom enough to save time. The longer the run,
the more rows are hot, at any number of threads.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.copies import MERGE_INTERVAL, Copies
from w2vcli.kernels.plan import Rows
from w2vcli.runtime.arrays import Array, aligned_zeros, offsets_of, padded
from w2vcli.training.prediction.network import Network

# SETTLING / r updates take a row 63% of the way to its optimum. These constants were tuned on skip-gram's speed and
# scores, with 2 threads and with 64 simulated ones.
SETTLING = 5
_WORTHWHILE = 320  # updates between merges, from which merging costs next to nothing
_FEWEST = 24  # updates between merges, below which a copy costs more time than it saves
_ENOUGH, _FEWEST_MERGES = 4e4, 30
_MOST_BYTES = 2 << 20  # of one matrix's copies in one thread: about a core's second-level cache


def _reach(threads: int) -> float:
    """The feedback x' = -R x(t - 1), which acts on an error one merge old, is stable only for R under π/2. With many
    threads every correction is that late, and the loss's curvature grows with the vectors, so R needs a margin."""
    return 0.3 + 1.8 / threads


class HotRows(NamedTuple):
    """A run of a matrix's rows, and when each is merged. The defaults are no rows at all."""

    first: int = 0
    order: Array = np.zeros(0, np.int64)  # the rows by tier; those of tier t are merged every 2^t merge intervals
    tier_starts: Array = np.zeros(1, np.int64)  # offsets into `order`
    updates: Array = np.zeros(0, np.float32)  # beside `order`: between two merges
    threads: int = 1
    lr: float = 1.0  # at the start of the run

    def shares(self, rate: float) -> Array:
        """The damping factors as the learning rate falls."""
        covered = -np.expm1(self.updates * np.float32(-max(rate, self.lr / 5) / SETTLING))
        return 1 / np.maximum(covered * np.float32(self.threads / _reach(self.threads)), 1)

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
            shares=np.ones(count, np.float32),
        )
        return copies, memory


def hot_rows(rates: Array, row_bytes: int, threads: int, lr: float, run_words: float) -> HotRows:
    """`rates` has each row's updates for one trained word, and the run trains `run_words` in all."""
    rates = np.maximum(rates, 1e-30)
    in_run, in_interval = rates * run_words, rates * MERGE_INTERVAL
    covered = np.minimum(_reach(threads) / threads * np.maximum(in_run / _ENOUGH, 1), 1)
    with np.errstate(divide="ignore"):
        allowed = np.minimum(-SETTLING / lr * np.log1p(-covered), in_run / threads / _FEWEST_MERGES)
    if not (count := min(int((allowed >= np.maximum(in_interval, _FEWEST)).sum()), _MOST_BYTES // row_bytes)):
        return HotRows()
    running = np.concatenate([[0], np.cumsum(rates)])
    first = int(np.argmax(running[count:] - running[:-count]))  # the run of that length with the most updates
    in_interval, updates = in_interval[first : first + count], np.minimum(allowed[first : first + count], _WORTHWHILE)
    tiers = np.log2(np.clip(updates / in_interval, 1, 1 << 16)).astype(np.int64)
    order = np.argsort(tiers, kind="stable")
    between = (in_interval * 2**tiers)[order].astype(np.float32)
    return HotRows(first, first + order, offsets_of(np.bincount(tiers)), between, threads, lr)


def hot_rows_for(network: Network, threads: int, tokens: int) -> dict[str, HotRows]:
    """For each matrix, when `threads` share it, and read `tokens` in all epochs together."""
    if threads == 1 or network.output_layer.exact or not (kept := network.input_layer.kept.sum()):
        return {}
    settings, rates, row_bytes = network.settings, network.update_rates(), 4 * padded(network.settings.dim)
    sizes = {"output": row_bytes * network.inputs.parts} | ({} if len(network.frozen) else {"input": row_bytes})
    return {
        name: hot_rows(rates[name] / kept, size, threads, settings.lr, kept * tokens) for name, size in sizes.items()
    }
