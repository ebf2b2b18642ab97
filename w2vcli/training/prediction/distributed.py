"""Prediction models on a cluster: each worker trains on its own shard, and keeps its documents' vectors."""

import math
from typing import NamedTuple, cast

import numpy as np

from w2vcli.runtime.arrays import Array, aligned_zeros, padded
from w2vcli.runtime.parallel import PerThread, Pool
from w2vcli.training.cluster.actor import Worker
from w2vcli.training.cluster.journal import Fetched
from w2vcli.training.cluster.replicas import ROLE, ReplicaRole, Replicas
from w2vcli.training.cluster.text import ShardedText, TextRole
from w2vcli.training.cluster.workers import WorkerPool
from w2vcli.training.copies.exchange import ExchangeSchedule, rounds_for
from w2vcli.training.copies.sharing import SharedWeights
from w2vcli.training.prediction.chunks import DocumentRows, Shard, longest_chunk, new_learner
from w2vcli.training.prediction.hot_rows import hot_rows_for
from w2vcli.training.prediction.learner import Learner
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.trainer import PredictionTrainer
from w2vcli.training.prediction.warm_start import WarmStart
from w2vcli.training.prediction.weights import Weights
from w2vcli.training.trainer import LossSum

_LEAST_TOKENS = 2000  # in a worker's round
_MOST_CHUNKS = 16  # in a thread's step, so that a run stops within about a second
_MOST_TURNS = 4


class Pace(NamedTuple):
    """Of an epoch."""

    rounds: int
    steps: int
    turns: int  # in a round; more than one only where a round is longer than a step
    chunks: int  # in a worker's turn

    @classmethod
    def of(cls, network: Network, tokens: int, workers: int, threads: int) -> "Pace":
        """For a shard of so many tokens."""
        chunks = tokens / longest_chunk(network) / threads
        steps = max(int(chunks / _MOST_CHUNKS), 1)
        rounds = int(max(min(rounds_for(workers), tokens / _LEAST_TOKENS), math.ceil(steps / _MOST_TURNS)))
        turns = math.ceil(steps / rounds)
        return cls(rounds, steps, turns, threads * max(math.ceil(chunks / (rounds * turns)), 1))


class PredictionRole(ReplicaRole):
    def __init__(
        self, worker: Worker, text: str, number: int, network: Network, schedule: ExchangeSchedule, start: Weights,
        pace: Pace, tags: Array | None, labels: Array | None,
    ) -> None:  # fmt: skip
        corpus, settings = cast(TextRole, worker.roles[text]).corpus, network.settings
        self._network, self._chunks = network, pace.chunks
        self._pool = Pool(1) if settings.deterministic else worker.resources.pool
        super().__init__(worker, SharedWeights(start, schedule, worker.resources.pool), pace.turns)
        tokens, weights = len(corpus.tokens), self.shared.weights
        self._shard = Shard(
            corpus,
            (0, tokens),
            pace.rounds * pace.turns * pace.chunks,
            settings,
            number=number,
            rows=tags,
            labels=labels,
        )
        hot = hot_rows_for(network, self._pool.threads, tokens * settings.epochs)
        self._learners = PerThread(lambda: new_learner(network, weights, hot=hot))
        self._vectors = weights.get("documents")
        if network.inputs.document and self._vectors is None:
            self._vectors = DocumentRows(settings, corpus, tags, number).vectors

    def train(self, epoch: int, index: int) -> list[LossSum]:
        self._pool.map(Learner.merge, self._learners.all())  # their hot rows take the last exchange's result
        losses = self._pool.map(
            lambda chunk: self._shard.train(self._learners.get(), epoch, chunk, self._vectors),
            range(index * self._chunks, (index + 1) * self._chunks),
        )
        for learner in self._learners.all():
            learner.merge()
        return losses

    def catch_up(self, epochs: int) -> None:
        """Learn again, against today's weights, the documents' vectors that were lost with a worker."""
        learner = new_learner(self._network, self.shared.weights, inferring=True)
        for epoch in range(epochs):
            for index in range(self._shard.chunks):
                self._shard.train(learner, epoch, index, self._vectors)

    def documents(self, restored: Array | None = None) -> Array | None:
        if restored is None or self._vectors is None:
            return self._vectors
        self._vectors[:] = restored
        return None


class DocumentReplicas(Replicas):
    """Where each worker also has the vectors of its shard's documents. `shares` are the driver's arrays for those."""

    def __init__(self, workers: WorkerPool, weights: Weights, pace: Pace, shares: list[Array]) -> None:
        super().__init__(workers, weights, pace.rounds, pace.steps, pace.turns)
        self._shares = shares
        self._epochs_begun = 0
        for share, vectors in zip(shares, workers.call_all(ROLE, "documents")):
            share[:] = vectors  # as they start, to go back to

    def _recover(self, lost: set[int]) -> None:
        super()._recover(lost)
        workers = self._workers
        workers.at_once(
            lambda worker: workers.send(worker, ROLE, "catch_up", self._epochs_begun if worker in lost else 0)
        )

    def _run_step(self, epoch: int, index: int) -> LossSum:
        self._epochs_begun = epoch + 1
        return super()._run_step(epoch, index)

    def _fetch(self) -> Fetched:
        return super()._fetch() + list(zip(self._shares, self._call("documents")))

    def _load(self) -> None:
        super()._load()
        self._call("documents", lambda worker: (self._shares[worker],))


class ClusterPredictionTrainer(PredictionTrainer):
    def __init__(self, network: Network, start: WarmStart | None, workers: WorkerPool, text: ShardedText) -> None:
        self._edges = text.first_documents
        tokens = sum(text.lengths)
        super().__init__(network, start, tokens, text.catalog.count, workers.size * workers.threads)
        self.arrangement = {"workers": workers.size}
        rounds, self.steps, turns, _ = pace = Pace.of(network, max(text.lengths), workers.size, workers.threads)
        shared, rates, tags = dict(self.weights), network.change_rates(), text.catalog.shared_rows()
        if network.inputs.document:
            count = text.catalog.count if tags is None else int(tags.max()) + 1
            self.state["documents"] = aligned_zeros((count, padded(network.settings.dim)))
            if tags is not None:  # a tag's documents may lie in any shard
                shared["documents"], rates["documents"] = self.state["documents"], np.bincount(tags) / len(tags)
        schedule = ExchangeSchedule(rates, tokens / rounds, rounds, workers.size, network.settings.lr)
        common = *map(workers.ray.put, (network, schedule, shared)), pace

        def arguments(own: int) -> tuple[object, ...]:
            columns = (None if column is None else column[self._span(own)] for column in (tags, network.targets.labels))
            return text.role, own, *common, *columns

        workers.set_up(ROLE, PredictionRole, arguments)
        if network.inputs.document and tags is None:
            shares = [self.state["documents"][self._span(worker)] for worker in range(workers.size)]
            self._replicas: Replicas = DocumentReplicas(workers, shared, pace, shares)
        else:
            self._replicas = Replicas(workers, shared, rounds, self.steps, turns)

    def _span(self, worker: int) -> slice:
        return slice(*self._edges[worker : worker + 2])

    def step(self, epoch: int, index: int) -> LossSum:
        return self._replicas.step(epoch, index)

    def gather(self) -> None:
        self._replicas.gather()

    def restored(self) -> None:
        self._replicas.restored()

    def finish(self) -> None:
        self._replicas.report_traffic()
