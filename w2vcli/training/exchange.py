"""Which rows workers exchange after a round, and what becomes of them.

No rule can combine a row that each worker has moved far, so a row is exchanged about as often as it gets a fixed number
of gradients: frequent rows after every round, rare ones after every 2, 4, 8... All are exchanged as an epoch ends.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.arrays import LINE_FLOATS, Array
from w2vcli.kernels.combine import combine_rows
from w2vcli.models.hot_rows import SETTLING
from w2vcli.models.learner import row_addresses

# Gradients that a row gets between two exchanges, on all workers together: the first over the fourth power of their
# number, down to the second. A few workers can stay apart for longer.
_GRADIENTS, _LEAST_GRADIENTS = 32768, 80
# Many rows together may mend one error in full, and twice that would keep it swinging. Two workers reach twice only
# where their changes agree entirely, so they need no such margin.
_MOST_BOOST = 1.6
_MEAN_PACE = 0.25  # of the first rate, over a run in which both the rate and the errors fall


class Changes(NamedTuple):
    """Some rows of a matrix, and their new values."""

    rows: Array  # int64
    values: Array  # float32 (len(rows), width)


def as_rows(weights: Array) -> Array:
    """A bias is exchanged a cache line at a time."""
    return weights.reshape(-1, LINE_FLOATS) if weights.ndim == 1 else weights


def rounds_for(workers: int) -> int:
    """In an epoch, where an exchange is dear."""
    return max(20 * workers, 128) if workers > 2 else 16


class Timetable:
    def __init__(self, heat: dict[str, Array], round_tokens: float, rounds: int, workers: int, rate: float) -> None:
        """`heat` is each row's gradients for a token read, and `round_tokens` what all workers read in a round."""
        self.rounds, self._tiers, self.boosts = rounds, {}, {}
        allowed = max(_GRADIENTS / workers**4, _LEAST_GRADIENTS)
        most_boost = _MOST_BOOST if workers > 2 else workers
        for name, own in heat.items():
            gradients = np.maximum(own * round_tokens, 1e-9)
            tiers = np.log2(np.clip(allowed / gradients, 1, 2 * rounds)).astype(np.int64)
            self._tiers[name] = [np.flatnonzero(tiers == tier) for tier in range(tiers.max(initial=0) + 1)]
            # A row closes in on its goal exponentially: how far would one machine have come, against one worker?
            effort = gradients * np.minimum(2**tiers, rounds) * rate * _MEAN_PACE / SETTLING
            boosts = np.expm1(-effort) / np.expm1(-effort / workers)
            self.boosts[name] = np.minimum(boosts, most_boost).astype(np.float32)

    def due(self, name: str, index: int | None) -> Array:
        """The rows to exchange after a round; None asks for all. Each tier takes turns, so rounds cost alike."""
        if index is None or index == self.rounds - 1:
            return np.arange(sum(map(len, self._tiers[name])))
        tiers = enumerate(self._tiers[name])
        return np.concatenate([rows[index % 2**tier :: 2**tier] for tier, rows in tiers if 2**tier < self.rounds])


def combine_copies(weights: Array, rows: Array, copies: Sequence[Array], boosts: Array) -> None:
    """Combine rows of whole copies into `weights`, and back into each copy."""
    addresses = np.stack([row_addresses(copy, rows) for copy in copies], axis=1)
    combine_rows(weights, rows, addresses, boosts, True, np.empty(weights.shape[1], np.float32))


def combine_changes(weights: Array, changes: Sequence[Changes], boosts: Array) -> Changes:
    """Combine what each worker has changed into `weights`, and return that."""
    rows, places = np.unique(np.concatenate([change.rows for change in changes]), return_inverse=True)
    addresses = np.repeat(row_addresses(weights, rows)[:, None], len(changes), axis=1)
    for worker, (own, values) in enumerate(changes):
        addresses[places[: len(own)], worker] = row_addresses(values, np.arange(len(own)))
        places = places[len(own) :]
    combine_rows(weights, rows, addresses, boosts, False, np.empty(weights.shape[1], np.float32))
    return Changes(rows, weights.take(rows, axis=0))
