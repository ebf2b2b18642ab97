"""Local SGD on a cluster: each worker trains a copy of the weights, and they exchange changes among themselves.

The driver only says which rounds to run. It sees the weights for a checkpoint, for the result, and after a loss.
"""

import abc
from collections.abc import Callable

import numpy as np

from w2vcli import report
from w2vcli.base.trainer import LossSum
from w2vcli.cluster.actor import Reply, Worker
from w2vcli.cluster.workers import WorkerPool
from w2vcli.machine import readable_size
from w2vcli.prediction.weights import Weights
from w2vcli.training.sharing import SharedWeights

ROLE = "replica"


class ReplicaRole(abc.ABC):
    """A worker's side. A round is so many `turns` of training, between which the driver can stop it."""

    def __init__(self, worker: Worker, shared: SharedWeights, turns: int = 1) -> None:
        self._worker, self.shared, self._turns = worker, shared, turns

    @abc.abstractmethod
    def train(self, epoch: int, index: int) -> list[LossSum]:
        """One turn, after which `shared.weights` has all that was learnt."""

    def rounds(self, epoch: int, indices: range) -> LossSum:
        tallies: list[LossSum] = [(0, 0)]
        for index in indices:
            tallies += self.train(epoch, index)
            if (index + 1) % self._turns == 0:
                self.shared.exchange(self._worker.peers, index // self._turns)
        return sum(loss for loss, _ in tallies), sum(count for _, count in tallies)

    def flush(self) -> int:
        """Exchange every change. Returns the bytes that it has sent and received in all."""
        self.shared.exchange(self._worker.peers, None)
        return self.shared.bytes

    def base(self, wanted: bool) -> Weights | None:
        return self.shared.base if wanted else None

    def rebase(self, base: Weights, keep_changes: bool) -> None:
        self.shared.rebase(base, keep_changes)


class Replicas:
    """The driver's side. `weights` are its own, and an epoch's `rounds`, each of `turns`, are run in `steps`.
    `after_loss` may teach new workers what only they had."""

    def __init__(
        self, workers: WorkerPool, weights: Weights, rounds: int, steps: int, turns: int = 1,
        after_loss: Callable[[set[int]], object] = lambda lost: None,
    ) -> None:  # fmt: skip
        self._workers, self._weights, self._rounds, self._steps = workers, weights, rounds, steps
        self._turns = turns
        self._after_loss, self._done, self._bytes, self._is_gathered = after_loss, 0, 0.0, True

    def _take(self, bases: list[Weights | None]) -> None:
        for name, values in next(filter(None, bases)).items():
            self._weights[name][:] = values

    def _recover(self, lost: set[int]) -> None:
        workers = self._workers
        if (survivor := min(set(range(workers.size)) - lost, default=None)) is not None:
            self._take(workers.at_once(lambda own: workers.send(own, ROLE, "base", own == survivor)))
        elif not self._is_gathered:
            report.warn("every worker was lost, and with them all that was learnt since the last checkpoint")
        base = workers.ray.put(self._weights)
        workers.at_once(lambda own: workers.send(own, ROLE, "rebase", base, own not in lost))
        self._after_loss(lost)

    def call(self, method: str, arguments: Callable[[int], tuple[object, ...]] = lambda own: ()) -> list[Reply]:
        return self._workers.together(lambda own: self._workers.send(own, ROLE, method, *arguments(own)), self._recover)

    def step(self, epoch: int, index: int) -> LossSum:
        indices = range(*(self._rounds * self._turns * edge // self._steps for edge in (index, index + 1)))
        loss, count = np.sum(self.call("rounds", lambda own: (epoch, indices)), axis=0).tolist()
        self._done, self._is_gathered = self._done + len(indices), False
        return loss, count

    def gather(self) -> None:
        if not self._is_gathered:
            self._bytes = float(np.mean(self.call("flush")))
            self._take(self.call("base", lambda own: (own == 0,)))
            self._is_gathered = True

    def restored(self) -> None:
        base = self._workers.ray.put(self._weights)
        self.call("rebase", lambda own: (base, False))

    def report_traffic(self) -> None:
        if rounds := self._done // self._turns:
            size = readable_size(self._bytes / rounds)
            report.notice(f"{rounds:,} rounds; in each, a worker sent and received {size}")
