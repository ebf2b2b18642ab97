"""Local SGD on a cluster: each worker trains a copy of the weights, and they exchange changes among themselves.

The driver only says which rounds to run. It sees the weights for a checkpoint, for the result, and after a loss.
"""

import abc
from collections.abc import Callable

import numpy as np

from w2vcli.runtime import report
from w2vcli.runtime.machine import readable_size
from w2vcli.training.cluster.actor import Reply, Worker
from w2vcli.training.cluster.journal import Fetched, Journal
from w2vcli.training.cluster.workers import WorkerPool
from w2vcli.training.copies.sharing import SharedWeights
from w2vcli.training.prediction.weights import Weights
from w2vcli.training.trainer import LossSum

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
    """The driver's side. `weights` are its own, and an epoch's `rounds`, each of `turns`, are run in `steps`."""

    def __init__(self, workers: WorkerPool, weights: Weights, rounds: int, steps: int, turns: int = 1) -> None:
        self._workers, self._weights, self._rounds, self._steps = workers, weights, rounds, steps
        self._turns = turns
        self._journal = Journal(self._run_step, self._load)
        self._done = 0  # turns, since the workers were loaded
        self._bytes = 0.0

    def _recover(self, lost: set[int]) -> None:
        workers = self._workers
        survivor = workers.first_survivor(lost)
        bases = workers.at_once(lambda worker: workers.send(worker, ROLE, "base", worker == survivor))
        base = workers.ray.put(bases[survivor])
        workers.at_once(lambda worker: workers.send(worker, ROLE, "rebase", base, worker not in lost))

    def _call(self, method: str, arguments: Callable[[int], tuple[object, ...]] = lambda worker: ()) -> list[Reply]:
        workers = self._workers
        return workers.together(lambda worker: workers.send(worker, ROLE, method, *arguments(worker)), self._recover)

    def _run_step(self, epoch: int, index: int) -> LossSum:
        indices = range(*(self._rounds * self._turns * edge // self._steps for edge in (index, index + 1)))
        loss, count = np.sum(self._call("rounds", lambda worker: (epoch, indices)), axis=0).tolist()
        self._done += len(indices)
        return loss, count

    def _fetch(self) -> Fetched:
        self._bytes = float(np.mean(self._call("flush")))
        base = self._call("base", lambda worker: (worker == 0,))[0]
        return [(self._weights[name], values) for name, values in base.items()]

    def _load(self) -> None:
        base = self._workers.ray.put(self._weights)
        self._call("rebase", lambda worker: (base, False))
        self._done = 0

    def step(self, epoch: int, index: int) -> LossSum:
        return self._journal.step(epoch, index)

    def gather(self) -> None:
        if not self._journal.is_gathered:
            self._journal.gather(self._fetch)

    def restored(self) -> None:
        self._journal.restored()

    def report_traffic(self) -> None:
        if rounds := self._done // self._turns:
            size = readable_size(self._bytes / rounds)
            report.notice(f"{rounds:,} rounds; in each, a worker sent and received {size}")
