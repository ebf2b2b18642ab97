"""Local SGD: workers train copies of the weights apart for a round, and then combine the rows that they changed.

This file says which rows are exchanged after which round. `kernels/combine.py` has the rule that combines them.

That rule works only while no worker has moved a row far. So each row is exchanged about once for every G updates that
it gets on all W workers together, with G = max(32768 / W⁴, 80): a frequent row after every round, and a rarer one
after every 2, 4, 8... rounds. Every row is exchanged at the end of an epoch.

Between two exchanges one machine would have moved a row the share 1 - exp(-e) of the way to its optimum, where
e = updates × rate / SETTLING (see `hot_rows.py`). Each worker sees 1/W of those updates. So where the workers' changes
agree, their mean is multiplied by the boost (1 - exp(-e)) / (1 - exp(-e / W)).
"""

import math
from collections.abc import Sequence

import numpy as np

from w2vcli.kernels.combine import combine_rows
from w2vcli.runtime.arrays import LINE_FLOATS, Array, row_addresses
from w2vcli.training.prediction.hot_rows import SETTLING

_UPDATES, _FEWEST_UPDATES = 32768, 80  # the two constants of G, tuned on skip-gram's scores with 2, 4 and 8 workers
# Several rows can correct the same error, and a boost of 2 would then overshoot by as much as it corrects, so the
# error would never shrink. With two workers the boost reaches 2 only if their changes are equal, and needs no cap.
_MOST_BOOST = 1.6
_MEAN_RATE = 0.25  # the mean step over a run, as a share of the first: both the rate and the errors fall


def as_rows(weights: Array) -> Array:
    """A bias is exchanged a cache line at a time."""
    return weights.reshape(-1, LINE_FLOATS) if weights.ndim == 1 else weights


def rounds_for(workers: int) -> int:
    """The rounds of an epoch on a cluster, where an exchange is costly. Tuned on 4, 8 and 32 workers."""
    return max(round(workers**1.4), 8)


class ExchangeSchedule:
    def __init__(
        self, rates: dict[str, Array], round_tokens: float, rounds: int, workers: int, lr: float, most: float = math.inf
    ) -> None:
        """`rates` has each row's updates for a token read, and `round_tokens` what all workers read in a round.
        Where an exchange is cheap, `most` lowers G."""
        self.rounds, self._tiers, self.boosts = rounds, {}, {}
        allowed = min(max(_UPDATES / workers**4, _FEWEST_UPDATES), most)
        most_boost = _MOST_BOOST if workers > 2 else workers
        for name, own in rates.items():
            updates = np.maximum(own * round_tokens, 1e-9)
            tiers = np.log2(np.clip(allowed / updates, 1, 2 * rounds)).astype(np.int64)
            self._tiers[name] = [np.flatnonzero(tiers == tier) for tier in range(tiers.max(initial=0) + 1)]
            effort = updates * np.minimum(2**tiers, rounds) * lr * _MEAN_RATE / SETTLING
            boosts = np.expm1(-effort) / np.expm1(-effort / workers)
            self.boosts[name] = np.minimum(boosts, most_boost).astype(np.float32)

    def due(self, name: str, index: int | None) -> Array:
        """The rows to exchange after a round; None asks for all. A tier's rows take turns, to even out the cost."""
        if index is None or index == self.rounds - 1:
            return np.arange(sum(map(len, self._tiers[name])))
        tiers = enumerate(self._tiers[name])
        return np.concatenate([rows[index % 2**tier :: 2**tier] for tier, rows in tiers if 2**tier < self.rounds])


def combine_copies(weights: Array, rows: Array, copies: Sequence[Array], boosts: Array) -> None:
    """Combine rows of whole copies into `weights`, and back into each copy."""
    addresses = np.stack([row_addresses(copy, rows) for copy in copies], axis=1)
    combine_rows(weights, rows, addresses, boosts, np.empty(weights.shape[1], np.float32))
