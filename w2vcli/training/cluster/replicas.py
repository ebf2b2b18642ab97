"""Local SGD on a cluster: each worker trains a copy of the weights, and they exchange changes among themselves.

The driver only says which rounds to run. It sees the weights for a checkpoint, for the result, and after a loss.
"""

import abc

import numpy as np

from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.machine import readable_size
from w2vcli.training.cluster.actor import Reply, Worker
from w2vcli.training.cluster.journal import Fetched, Journal
from w2vcli.training.cluster.workers import ArgumentsFor, WorkerPool, no_arguments
from w2vcli.training.copies.exchange import total_loss
from w2vcli.training.copies.sharing import SharedWeights
from w2vcli.training.trainer import LossSum

ROLE = "replica"


class ReplicaRole(abc.ABC):
    """A worker's side. A round is so many `turns` of training, between which the driver can stop it."""

    def __init__(self, worker: Worker, shared: SharedWeights, turns: int = 1) -> None:
        self.shared = shared
        self._worker = worker
        self._turns = turns

    @abc.abstractmethod
    def train(self, epoch: int, index: int) -> list[LossSum]:
        """The `index`-th turn of an epoch, after which `shared.weights` has all that was learnt."""

    def rounds(self, epoch: int, turns: range) -> LossSum:
        """Train these turns, and exchange changes wherever one ends a round."""
        losses: list[LossSum] = []
        for turn in turns:
            losses += self.train(epoch, turn)
            round_number, place = divmod(turn, self._turns)
            if place == self._turns - 1:
                self.shared.exchange(self._worker.peers, round_number)
        return total_loss(losses)

    def flush(self) -> int:
        """Exchange every change. Returns the bytes that it has sent and received in all."""
        self.shared.exchange(self._worker.peers, None)
        return self.shared.bytes

    def base(self, wanted: bool) -> dict[str, Array] | None:
        """The weights that all workers agree on. Each is asked, so that a loss is noticed, but one answer is enough."""
        return self.shared.base if wanted else None

    def rebase(self, base: dict[str, Array], keep_changes: bool) -> None:
        self.shared.rebase(base, keep_changes)


class Replicas:
    """The driver's side. `weights` are its own, and an epoch's `rounds`, each of `turns`, are run in `steps`."""

    def __init__(self, workers: WorkerPool, weights: dict[str, Array], rounds: int, steps: int, turns: int = 1) -> None:
        self._workers = workers
        self._weights = weights
        self._steps = steps
        self._round_turns = turns
        self._epoch_turns = rounds * turns
        self._journal = Journal(self._run_step, self._load)
        self._turns_done = 0  # since the workers were loaded
        self._worker_bytes = 0.0  # sent and received, on average

    def _recover(self, lost: set[int]) -> None:
        """The survivors may have stopped at different points of an exchange, so all go on from one's base."""
        survivor = self._workers.first_survivor(lost)
        bases = self._workers.call_once(ROLE, "base", lambda worker: [worker == survivor])
        base = self._workers.ray.put(bases[survivor])
        self._workers.call_once(ROLE, "rebase", lambda worker: [base, worker not in lost])

    def _call(self, method: str, arguments: ArgumentsFor = no_arguments) -> list[Reply]:
        return self._workers.call_together(ROLE, method, arguments, self._recover)

    def _run_step(self, epoch: int, index: int) -> LossSum:
        turns = range(self._epoch_turns * index // self._steps, self._epoch_turns * (index + 1) // self._steps)
        losses = self._call("rounds", lambda worker: [epoch, turns])
        self._turns_done += len(turns)
        return total_loss(losses)

    def _fetch(self) -> Fetched:
        self._worker_bytes = float(np.mean(self._call("flush")))
        base = self._call("base", lambda worker: [worker == 0])[0]
        return [(self._weights[name], values) for name, values in base.items()]

    def _load(self) -> None:
        base = self._workers.ray.put(self._weights)
        self._call("rebase", lambda worker: [base, False])
        self._turns_done = 0

    def step(self, epoch: int, index: int) -> LossSum:
        return self._journal.step(epoch, index)

    def gather(self) -> None:
        if not self._journal.is_gathered:
            self._journal.gather(self._fetch)

    def restored(self) -> None:
        self._journal.restored()

    def report_traffic(self) -> None:
        rounds = self._turns_done // self._round_turns
        if rounds:
            size = readable_size(self._worker_bytes / rounds)
            report.notice(f"{rounds:,} rounds; in each, a worker sent and received {size}")
