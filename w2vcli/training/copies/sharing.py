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
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.parallel import Pool
from w2vcli.training.copies.exchange import ExchangeSchedule, aligned_copy, as_rows
from w2vcli.training.copies.peers import Peers


class Changes(NamedTuple):
    """The changes to some rows that both sides know. Each is its scale times its codes."""

    scales: Array  # float32, for every row; 0 for no change
    codes: Array  # int8 (changed rows, width)


Parcel = dict[str, Changes]  # by matrix
Share = dict[str, Array]  # the rows that one worker owns in a round, by matrix


def _room_for_changes(rows: int, width: int) -> Changes:
    return Changes(np.empty(rows, np.float32), np.empty((rows, width), np.int8))


def _sealed(room: Changes, changed_rows: int) -> Changes:
    """Read-only, as what arrives from another worker is, so that no kernel compiles twice."""
    changes = Changes(room.scales, room.codes[:changed_rows])
    for array in changes:
        array.flags.writeable = False
    return changes


def _changes_since(base: Array, weights: Array, rows: Array) -> Changes:
    room = _room_for_changes(len(rows), weights.shape[1])
    changed_rows = take_changes(weights, base, rows, room.scales, room.codes)
    return _sealed(room, changed_rows)


def _combined(parts: list[Changes], boosts: Array) -> Changes:
    """All workers' changes to the same rows as one, by the rule of `kernels/combine.py`."""
    width = parts[0].codes.shape[1]
    all_scales = np.stack([part.scales for part in parts])
    code_addresses = np.array([part.codes.ctypes.data for part in parts], np.int64)
    room = _room_for_changes(len(boosts), width)
    scratch = np.zeros((2, width), np.float32)
    changed_rows = combine_changes(all_scales, code_addresses, boosts, room.scales, room.codes, scratch)
    return _sealed(room, changed_rows)


def _size_of(parcel: Parcel) -> int:
    return sum(changes.scales.nbytes + changes.codes.nbytes for changes in parcel.values())


class SharedWeights:
    def __init__(self, start: dict[str, Array], schedule: ExchangeSchedule, pool: Pool) -> None:
        self.weights = {name: aligned_copy(values) for name, values in start.items()}
        self.base = {name: aligned_copy(values) for name, values in start.items()}
        self.bytes = 0  # sent and received
        self._schedule = schedule
        self._pool = pool

    def _shares(self, round_number: int | None, workers: int) -> list[Share]:
        parts = {name: np.array_split(self._schedule.due(name, round_number), workers) for name in self.weights}
        return [{name: parts[name][owner] for name in parts} for owner in range(workers)]

    def _changes_to(self, share: Share) -> Parcel:
        return {
            name: _changes_since(as_rows(self.base[name]), as_rows(self.weights[name]), rows)
            for name, rows in share.items()
        }

    def _combine(self, share: Share, parcels: list[Parcel]) -> Parcel:
        def combine(name: str) -> Changes:
            boosts = self._schedule.boosts[name][share[name]]
            return _combined([parcel[name] for parcel in parcels], boosts)

        return dict(zip(share, self._pool.map(combine, share)))

    def _apply(self, share: Share, result: Parcel, sent: Parcel) -> None:
        """The combined changes take the place of those that this worker sent."""
        for name, rows in share.items():
            apply_changes(as_rows(self.weights[name]), as_rows(self.base[name]), rows, *result[name], *sent[name])

    def exchange(self, peers: Peers, round_number: int | None) -> None:
        """Exchange the rows that are due after this round; with None, all of them."""
        shares = self._shares(round_number, peers.size)
        sent: dict[int, Parcel] = {}
        results: dict[int, Parcel] = {}

        def send_changes(owner: int) -> None:
            sent[owner] = self._changes_to(shares[owner])
            peers.send([owner], sent[owner])

        def apply_result(owner: int) -> None:
            results[owner] = peers.receive([owner])[0]
            self._apply(shares[owner], results[owner], sent[owner])

        self._pool.map(send_changes, peers.in_turn)
        arrived = peers.receive(range(peers.size))
        peers.send(peers.in_turn, self._combine(shares[peers.number], arrived))
        self._pool.map(apply_result, peers.in_turn[::-1])

        for other in set(peers.in_turn) - {peers.number}:
            self.bytes += sum(map(_size_of, (sent[other], arrived[other], results[peers.number], results[other])))

    def rebase(self, base: dict[str, Array], keep_changes: bool) -> None:
        """Go on from these weights, with or without the changes that it has yet to exchange."""
        for name, values in base.items():
            if keep_changes:
                self.weights[name][:] = self.weights[name] - self.base[name] + values
            else:
                self.weights[name][:] = values
            self.base[name][:] = values
