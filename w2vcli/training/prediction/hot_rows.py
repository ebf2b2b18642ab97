"""Hot rows: the most often updated rows, of which each Hogwild thread keeps a private copy.

A row that several cores write has to travel between their caches at every write. So each thread updates a copy, and
now and then adds the copy's change to the shared row. This file chooses the rows, and how often each is merged.

SGD moves a row towards its optimum exponentially. After n updates at learning rate r, it has covered the share

    a = 1 - exp(-n r / SETTLING)

of the distance. If T threads each cover that share from the same start, their summed changes cover T a of it, and
overshoot. So each change is damped by the factor min(1, R / (T a)), where R is the `_stable_gain`. Damping wastes part
of every update, and merging seldom leaves a copy stale. So a row is merged as seldom as leaves it `_ENOUGH_UPDATES`
damped updates and `_FEWEST_MERGES` merges in the run, and it is hot only if that is seldom enough to save time. The
longer the run, the more rows are hot, at any number of threads.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.copies import MERGE_INTERVAL, Copies
from w2vcli.kernels.plan import Rows
from w2vcli.kernels.simd import FLOAT_BYTES
from w2vcli.runtime.arrays import Array, aligned_zeros, offsets_of
from w2vcli.training.copies.settling import SETTLING
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.weights import row_bytes

# These were tuned on skip-gram's speed and scores, with 2 threads and with 64 simulated ones.
_LONGEST_GAP = 320  # updates between merges, from which merging costs next to nothing
_SHORTEST_GAP = 24  # updates between merges, below which a copy costs more time than it saves
_ENOUGH_UPDATES = 4e4
_FEWEST_MERGES = 30
_DAMPED_FALL = 5  # damping eases as the learning rate falls, until that has fallen by this factor

_MOST_BYTES = 2 << 20  # of one matrix's copies in one thread: about a core's second-level cache
_MOST_INTERVALS = 1 << 16  # between two merges of a row
_LEAST_RATE = 1e-30  # of a row that is never updated, so that it can be divided by


def _stable_gain(threads: int) -> float:
    """The most of a row's error that all threads together may correct between two merges.

    The feedback x' = -R x(t - 1), which acts on an error one merge old, is stable only for R under π/2. With many
    threads every correction is that late, and the loss's curvature grows with the vectors, so R needs a margin.
    """
    return 0.3 + 1.8 / threads


class HotRows(NamedTuple):
    """A run of a matrix's rows, and when each is merged. The defaults are no rows at all."""

    first: int = 0
    order: Array = np.zeros(0, np.int64)  # the rows by tier; those of tier t are merged every 2^t merge intervals
    tier_starts: Array = np.zeros(1, np.int64)  # offsets into `order`
    updates: Array = np.zeros(0, np.float32)  # that each row of `order` gets between two merges
    threads: int = 1
    lr: float = 1.0  # at the start of the run

    def shares(self, rate: float) -> Array:
        """The share of each row's change that a merge keeps, at this learning rate."""
        rate = max(rate, self.lr / _DAMPED_FALL)
        covered = -np.expm1(self.updates * np.float32(-rate / SETTLING))
        overshoot = covered * np.float32(self.threads / _stable_gain(self.threads))
        return 1 / np.maximum(overshoot, 1)

    def copy(self, matrix: Array) -> tuple[Copies, Array]:
        """One thread's copies, and the array that holds them. The kernels have only its address, so keep it alive."""
        count = len(self.order)
        memory = aligned_zeros((2, count, matrix.shape[1]))  # the copies, then their values at the last merge
        memory[:] = matrix[self.first : self.first + count]
        base = int(matrix.ctypes.data)
        size = FLOAT_BYTES * matrix.shape[1]
        shift = int(memory.ctypes.data) - (base + self.first * size)
        copies = Copies(
            rows=Rows(base=base, size=size, first_copied=self.first, copied_count=count, copy_shift=shift),
            snapshot_shift=shift + count * size,
            order=self.order,
            tier_starts=self.tier_starts,
            shares=np.ones(count, np.float32),
        )
        return copies, memory


def _allowed_gaps(run_updates: Array, threads: int, lr: float) -> Array:
    """How many updates a thread may give each row between two merges. The whole run gives it `run_updates`."""
    affordable_damping = np.maximum(run_updates / _ENOUGH_UPDATES, 1)
    covered = np.minimum(_stable_gain(threads) / threads * affordable_damping, 1)
    with np.errstate(divide="ignore"):
        by_damping = -SETTLING / lr * np.log1p(-covered)
    by_staleness = run_updates / threads / _FEWEST_MERGES
    return np.minimum(by_damping, by_staleness)


def _busiest_run(rates: Array, length: int) -> slice:
    """The consecutive rows of this length that get the most updates."""
    totals = np.concatenate([[0], np.cumsum(rates)])
    first = int(np.argmax(totals[length:] - totals[:-length]))
    return slice(first, first + length)


def hot_rows(rates: Array, *, bytes_per_row: int, threads: int, lr: float, run_words: float) -> HotRows:
    """`rates` has each row's updates for one trained word, and the run trains `run_words` in all."""
    rates = np.maximum(rates, _LEAST_RATE)
    interval_updates = rates * MERGE_INTERVAL
    allowed_gaps = _allowed_gaps(rates * run_words, threads, lr)
    saves_time = allowed_gaps >= np.maximum(interval_updates, _SHORTEST_GAP)
    count = min(int(saves_time.sum()), _MOST_BYTES // bytes_per_row)
    if not count:
        return HotRows()

    hot = _busiest_run(rates, count)
    intervals = np.minimum(allowed_gaps[hot], _LONGEST_GAP) / interval_updates[hot]
    tiers = np.log2(np.clip(intervals, 1, _MOST_INTERVALS)).astype(np.int64)
    order = np.argsort(tiers, kind="stable")
    gaps = interval_updates[hot] * 2**tiers
    return HotRows(
        first=hot.start,
        order=hot.start + order,
        tier_starts=offsets_of(np.bincount(tiers)),
        updates=gaps[order].astype(np.float32),
        threads=threads,
        lr=lr,
    )


def hot_rows_for(network: Network, threads: int, tokens: int) -> dict[str, HotRows]:
    """The hot rows of each matrix, when `threads` share it and read `tokens` in all epochs together."""
    kept_share = network.kept_share
    if threads == 1 or network.output_layer.exact or not kept_share:
        return {}
    sizes = {"output": row_bytes(network) * network.inputs.parts}
    if not network.has_frozen_rows:
        sizes["input"] = row_bytes(network)
    rates = network.update_rates()
    return {
        name: hot_rows(
            rates[name] / kept_share,
            bytes_per_row=size,
            threads=threads,
            lr=network.settings.lr,
            run_words=kept_share * tokens,
        )
        for name, size in sizes.items()
    }
