"""One worker's copy of the weights, which it keeps in step with the others'.

Each worker owns one share of the rows that are due after a round. The others send it their changes to those, in 8 bits;
it combines them, and sends the result to all.

`base` is the sum of all results, the same on every worker. A worker sends weights - base, so whatever the rounding has
lost goes with the row's next exchange.

A worker waits for the result. Training on meanwhile, and adding it a round late, costs 2 to 4 points of analogy
accuracy.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.changes import apply_changes, combine_changes, take_changes
from w2vcli.runtime.arrays import Array, aligned_zeros
from w2vcli.runtime.parallel import Pool
from w2vcli.training.copies.exchange import ExchangeSchedule, as_rows
from w2vcli.training.copies.peers import Peers
from w2vcli.training.prediction.weights import Weights


class Changes(NamedTuple):
    """Of some rows that both sides know: each is its scale times its codes."""

    scales: Array  # float32, for every row; 0 for no change
    codes: Array  # int8 (changed rows, width)


Parcel = dict[str, Changes]


def _fixed(scales: Array, codes: Array) -> Changes:
    """Read-only, as what arrives from another worker is, so that no kernel compiles twice."""
    scales.flags.writeable = codes.flags.writeable = False
    return Changes(scales, codes)


def taken(weights: Array, base: Array, rows: Array) -> Changes:
    scales, codes = np.empty(len(rows), np.float32), np.empty((len(rows), weights.shape[1]), np.int8)
    return _fixed(scales, codes[: take_changes(weights, base, rows, scales, codes)])


def combined(parts: list[Changes], boosts: Array) -> Changes:
    """By the rule of `kernels/combine.py`."""
    width, addresses = parts[0].codes.shape[1], np.array([part.codes.ctypes.data for part in parts], np.int64)
    scales, codes = np.empty(len(boosts), np.float32), np.empty((len(boosts), width), np.int8)
    given = np.stack([part.scales for part in parts])
    return _fixed(
        scales, codes[: combine_changes(given, addresses, boosts, scales, codes, np.zeros((2, width), np.float32))]
    )


def _copy(values: Array) -> Array:
    (copy := aligned_zeros(values.shape))[:] = values
    return copy


class SharedWeights:
    def __init__(self, start: Weights, schedule: ExchangeSchedule, pool: Pool) -> None:
        self.weights, self.base = ({name: _copy(values) for name, values in start.items()} for _ in range(2))
        self._schedule, self._pool = schedule, pool
        self.bytes = 0  # sent and received

    def _pair(self, name: str) -> tuple[Array, Array]:
        return as_rows(self.weights[name]), as_rows(self.base[name])

    def exchange(self, peers: Peers, index: int | None) -> None:
        """Of the rows that are due after this round; with None, of all."""
        shares = {name: np.array_split(self._schedule.due(name, index), peers.size) for name in self.weights}

        def send(owner: int) -> Parcel:
            parcel = {name: taken(*self._pair(name), rows[owner]) for name, rows in shares.items()}
            peers.send([owner], parcel)
            return parcel

        def combine(name: str) -> Changes:
            return combined(
                [parcel[name] for parcel in arrived], self._schedule.boosts[name][shares[name][peers.number]]
            )

        def apply(owner: int) -> int:
            (result,) = peers.receive([owner])
            for name, rows in shares.items():
                apply_changes(*self._pair(name), rows[owner], *result[name], *sent[owner][name])
            moved = sent[owner], arrived[owner], own, result
            return sum(part.nbytes for parcel in moved for changes in parcel.values() for part in changes)

        sent = dict(zip(peers.in_turn, self._pool.map(send, peers.in_turn)))
        arrived = peers.receive(range(peers.size))
        peers.send(peers.in_turn, own := dict(zip(shares, self._pool.map(combine, shares))))
        self.bytes += sum(self._pool.map(apply, peers.in_turn[::-1])[1:])

    def rebase(self, base: Weights, keep_changes: bool) -> None:
        """Go on from these weights, with or without the changes that it has yet to exchange."""
        for name, values in base.items():
            self.weights[name][:] = self.weights[name] - self.base[name] + values if keep_changes else values
            self.base[name][:] = values
