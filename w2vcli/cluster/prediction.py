"""Prediction models on a cluster: workers train their shards apart for a round, and the driver combines the rows."""

from typing import cast

import numpy as np

from w2vcli import report
from w2vcli.arrays import Array, aligned_zeros, padded
from w2vcli.base.trainer import LossSum
from w2vcli.cluster.text import ShardedText, TextRole
from w2vcli.cluster.workers import Worker, WorkerPool
from w2vcli.kernels.combine import put_rows, take_changed
from w2vcli.machine import readable_size
from w2vcli.parallel import PerThread, Pool
from w2vcli.prediction.chunks import DocumentRows, Shard, longest_chunk, new_learner
from w2vcli.prediction.hot_rows import hot_rows_for
from w2vcli.prediction.learner import Learner
from w2vcli.prediction.network import Network
from w2vcli.prediction.trainer import PredictionTrainer
from w2vcli.prediction.warm_start import WarmStart
from w2vcli.prediction.weights import Weights
from w2vcli.training.exchange import Changes, ExchangeSchedule, as_rows, combine_changes, rounds_for

_ROLE = "replica"
_LEAST_TOKENS = 2000  # in a worker's round
_MOST_CHUNKS = 8  # in a thread's round, so that a run stops within a second
Exchanged = dict[str, Changes]


class ReplicaRole:
    """A worker's copy of the weights, and its own documents' vectors."""

    def __init__(
        self,
        worker: Worker,
        text: str,
        number: int,
        network: Network,
        schedule: ExchangeSchedule,
        chunks: int,
        tags: Array | None,
        labels: Array | None,
    ) -> None:
        self._corpus = corpus = cast(TextRole, worker.roles[text]).corpus
        self._network, self._schedule, self._chunks = network, schedule, chunks
        self._pool = Pool(1) if network.settings.deterministic else worker.resources.pool
        self._shard = Shard(
            corpus,
            (0, len(corpus.tokens)),
            schedule.rounds * chunks,
            network.settings,
            number=number,
            rows=tags,
            labels=labels,
        )
        tokens = len(corpus.tokens)
        self._hot = hot_rows_for(network, self._pool.threads, tokens * network.settings.epochs)
        self._documents = DocumentRows(network.settings, corpus, tags, number) if network.inputs.document else None

    def load(self, shared: Weights, documents: Array | None) -> None:
        self._weights = {name: aligned_zeros(values.shape) for name, values in shared.items()}
        self._base = {name: np.array(values) for name, values in shared.items()}  # as of each row's last exchange
        for name, values in shared.items():
            self._weights[name][:] = values
        self._learners = PerThread(lambda: new_learner(self._network, self._weights, hot=self._hot))
        self._vectors = self._weights.get("documents", self._documents.vectors if self._documents else None)
        if documents is not None and self._vectors is not None:
            self._vectors[:] = documents

    def catch_up(self, epochs: int) -> None:
        """Learn again, against today's weights, the documents' vectors that were lost with a worker."""
        learner = new_learner(self._network, self._weights, inferring=True)
        for epoch in range(epochs if self._documents and "documents" not in self._weights else 0):
            for index in range(self._shard.chunks):
                self._shard.train(learner, epoch, index, self._vectors)

    def documents(self) -> Array | None:
        return self._vectors

    def changes(self, combined: Exchanged, index: int | None = None) -> Exchanged:
        self._accept(combined)
        changes = {}
        for name, weights in self._weights.items():
            due, weights = self._schedule.due(name, index), as_rows(weights)
            rows, values = np.empty_like(due), np.empty((len(due), weights.shape[1]), np.float32)
            count = take_changed(weights, as_rows(self._base[name]), due, rows, values)
            changes[name] = Changes(rows[:count], values[:count])
        return changes

    def _accept(self, combined: Exchanged) -> None:
        for name, change in combined.items():
            put_rows(as_rows(self._weights[name]), as_rows(self._base[name]), *change)

    def round(self, combined: Exchanged, epoch: int, index: int) -> tuple[list[LossSum], Exchanged]:
        """Take the last round's result, train, and report the rows that are due and have changed."""
        self._accept(combined)
        self._pool.map(Learner.merge, self._learners.all())

        def train(chunk: int) -> LossSum:
            return self._shard.train(self._learners.get(), epoch, chunk, self._vectors)

        losses = self._pool.map(train, range(index * self._chunks, (index + 1) * self._chunks))
        for learner in self._learners.all():
            learner.merge()
        return losses, self.changes({}, index)


class ClusterPredictionTrainer(PredictionTrainer):
    def __init__(self, network: Network, start: WarmStart | None, workers: WorkerPool, text: ShardedText) -> None:
        self._workers, self._edges, tokens, longest = (
            workers,
            text.first_documents,
            sum(text.lengths),
            max(text.lengths),
        )
        super().__init__(network, start, tokens, text.catalog.count, workers.size * workers.threads)
        self.arrangement = {"workers": workers.size}
        all_chunks = longest / longest_chunk(network) / workers.threads
        self.steps = int(max(min(rounds_for(workers.size), longest / _LEAST_TOKENS), all_chunks / _MOST_CHUNKS, 1))
        chunks = workers.threads * int(np.ceil(all_chunks / self.steps))
        self._shared, rates, tags = dict(self.weights), network.update_rates(), text.catalog.shared_rows()
        if network.inputs.document:
            count = text.catalog.count if tags is None else int(tags.max()) + 1
            self.state["documents"] = aligned_zeros((count, padded(network.settings.dim)))
            if tags is not None:  # a tag's documents may lie in any shard
                self._shared["documents"], rates["documents"] = self.state["documents"], np.bincount(tags) / len(tags)
        self._apart = network.inputs.document and tags is None
        self._schedule = ExchangeSchedule(rates, tokens / self.steps, self.steps, workers.size, network.settings.lr)
        common = workers.ray.put(network), workers.ray.put(self._schedule), chunks
        columns = tags, network.targets.labels
        workers.set_up(
            _ROLE,
            ReplicaRole,
            lambda own: (
                text.role,
                own,
                *common,
                *(None if column is None else column[self._span(own)] for column in columns),
            ),
        )
        self._combined: Exchanged = {}
        self._epoch = self._bytes = self._rounds = 0
        workers.set_up(_ROLE, "load", lambda own: (self._shared, None))
        workers.on_replacement(lambda own: workers.call(own, _ROLE, "catch_up", self._epoch + bool(self._rounds)))

    def _span(self, worker: int) -> slice:
        return slice(*self._edges[worker : worker + 2])

    def _combine(self, reports: list[Exchanged]) -> None:
        self._combined = {
            name: combine_changes(as_rows(weights), [changes[name] for changes in reports], self._schedule.boosts[name])
            for name, weights in self._shared.items()
        }

    def step(self, epoch: int, index: int) -> LossSum:
        self._epoch = epoch
        tallies, reports = zip(
            *self._workers.call_all(_ROLE, "round", self._workers.ray.put(self._combined), epoch, index)
        )
        self._combine(list(reports))
        sent = [*reports, *[self._combined] * self._workers.size]
        self._bytes += sum(part.nbytes for changes in sent for change in changes.values() for part in change)
        self._rounds += 1
        loss, count = np.concatenate(tallies).sum(axis=0).tolist()
        return loss, count

    def gather(self) -> None:
        self._combine(self._workers.call_all(_ROLE, "changes", self._combined))
        for worker, vectors in enumerate(self._workers.call_all(_ROLE, "documents") if self._apart else ()):
            self.state["documents"][self._span(worker)] = vectors

    def restored(self) -> None:
        workers, documents = self._workers, self.state["documents"] if self._apart else None
        workers.on_all(
            lambda own: workers.send(
                own, _ROLE, "load", self._shared, None if documents is None else documents[self._span(own)]
            )
        )

    def finish(self) -> None:
        if self._rounds:
            size = readable_size(self._bytes / self._rounds / self._workers.size)
            report.notice(f"{self._rounds:,} rounds; in each, a worker sent and received {size}")
