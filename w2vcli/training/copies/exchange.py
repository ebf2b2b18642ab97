"""Local SGD: workers train copies of the weights apart for a round, and then combine the rows that they changed.

This file says which rows are exchanged after which round. `kernels/combine.py` has the rule that combines them.

That rule works only while no worker has moved a row far. So each row is exchanged about once for every G updates that
it gets on all W workers together, with G = max(32768 / W⁴, 80): a frequent row after every round, and a rarer one
after every 2, 4, 8... rounds. Every row is exchanged at the end of an epoch.

Between two exchanges one machine would have moved a row the share 1 - exp(-e) of the way to its optimum, where
e = updates × rate / SETTLING (see `settling.py`). Each worker sees 1/W of those updates. So where the workers' changes
agree, their mean is multiplied by the boost (1 - exp(-e)) / (1 - exp(-e / W)).
"""

import math
from collections.abc import Sequence

import numpy as np

from w2vcli.kernels.combine import combine_rows
from w2vcli.runtime.arrays import LINE_FLOATS, Array, aligned_zeros, row_addresses
from w2vcli.training.copies.settling import SETTLING
from w2vcli.training.trainer import LossSum

# The two constants of G, tuned on skip-gram's scores with 2, 4 and 8 workers.
_UPDATES = 32768
_FEWEST_UPDATES = 80

# An epoch on a cluster has W^1.4 rounds, and at least 8. Tuned on 4, 8 and 32 workers.
_ROUNDS_EXPONENT = 1.4
_FEWEST_ROUNDS = 8

# Several rows can correct the same error, and a boost of 2 would then overshoot by as much as it corrects, so the
# error would never shrink. With two workers the boost reaches 2 only if their changes are equal, and needs no cap.
_MOST_BOOST = 1.6
_MEAN_RATE = 0.25  # the mean step over a run, as a share of the first: both the rate and the errors fall
_UNUSED_ROW_UPDATES = 1e-9  # in a round, so that they can be divided by


def as_rows(weights: Array) -> Array:
    """Weights as the rows that are exchanged. A bias is exchanged a cache line at a time."""
    return weights.reshape(-1, LINE_FLOATS) if weights.ndim == 1 else weights


def aligned_copy(weights: Array) -> Array:
    copy = aligned_zeros(weights.shape, weights.dtype)
    copy[:] = weights
    return copy


def total_loss(losses: Sequence[LossSum]) -> LossSum:
    return sum(loss for loss, _ in losses), sum(count for _, count in losses)


def rounds_for(workers: int) -> int:
    """The rounds of an epoch on a cluster, where an exchange is costly."""
    return max(round(workers**_ROUNDS_EXPONENT), _FEWEST_ROUNDS)


def _boosts(updates: Array, lr: float, workers: int) -> Array:
    """For rows that get so many updates between two exchanges, on all workers together."""
    effort = updates * lr * _MEAN_RATE / SETTLING
    boosts = np.expm1(-effort) / np.expm1(-effort / workers)
    most = _MOST_BOOST if workers > 2 else workers
    return np.minimum(boosts, most).astype(np.float32)


class ExchangeSchedule:
    """The rows of each matrix fall into tiers. Those of tier t are exchanged once in 2^t rounds."""

    def __init__(
        self,
        rates: dict[str, Array],
        round_tokens: float,
        rounds: int,
        workers: int,
        lr: float,
        most_updates: float = math.inf,
    ) -> None:
        """`rates` has each row's updates for a token read, and `round_tokens` is what all workers read in a round.

        An epoch has `rounds`. Where an exchange is cheap, `most_updates` lowers G.
        """
        self.rounds = rounds
        self.boosts: dict[str, Array] = {}
        self._tiers: dict[str, list[Array]] = {}
        allowed_updates = min(max(_UPDATES / workers**4, _FEWEST_UPDATES), most_updates)
        for name, row_rates in rates.items():
            round_updates = np.maximum(row_rates * round_tokens, _UNUSED_ROW_UPDATES)
            allowed_rounds = np.clip(allowed_updates / round_updates, 1, 2 * rounds)
            tiers = np.log2(allowed_rounds).astype(np.int64)
            self._tiers[name] = [np.flatnonzero(tiers == tier) for tier in range(tiers.max(initial=0) + 1)]
            self.boosts[name] = _boosts(round_updates * np.minimum(2**tiers, rounds), lr, workers)

    def due(self, name: str, round_number: int | None) -> Array:
        """The rows to exchange after a round; None asks for all. A tier's rows take turns, to even out the cost."""
        if round_number is None or round_number == self.rounds - 1:
            return np.arange(len(self.boosts[name]))
        due = []
        for tier, rows in enumerate(self._tiers[name]):
            period = 2**tier
            if period < self.rounds:
                due.append(rows[round_number % period :: period])
        return np.concatenate(due)


def combine_copies(weights: Array, rows: Array, copies: Sequence[Array], boosts: Array) -> None:
    """Combine these rows of copies that lie in this process into `weights`, and write them back into each copy."""
    addresses = np.stack([row_addresses(copy, rows) for copy in copies], axis=1)
    scratch = np.empty(weights.shape[1], np.float32)
    combine_rows(weights, rows, addresses, boosts, scratch)
