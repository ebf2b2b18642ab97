"""Prediction models on a cluster: workers train their shards apart for a round, and the driver combines the rows."""

import numpy as np

from w2vcli import report
from w2vcli.arrays import Array, aligned_zeros, padded
from w2vcli.cluster.crew import Crew, Worker
from w2vcli.cluster.text import ShardedText
from w2vcli.kernels.combine import put_rows, take_changed
from w2vcli.machine import readable_size
from w2vcli.models.base import Job, Result, Tally, Trainer
from w2vcli.models.learner import Learner
from w2vcli.models.network import Design, Network, Weights
from w2vcli.models.prediction import DocumentRows, Shard, build_network, hot_rows_for, longest_chunk
from w2vcli.parallel import PerThread, Pool
from w2vcli.training.exchange import Changes, Timetable, as_rows, combine_changes, rounds_for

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
        timetable: Timetable,
        chunks: int,
        tags: Array | None,
    ) -> None:
        self._corpus = corpus = worker.roles[text].corpus
        self._network, self._timetable, self._chunks = network, timetable, chunks
        self._pool = Pool(1) if network.settings.deterministic else worker.resources.pool
        self._shard = Shard(corpus, 0, len(corpus.tokens), timetable.rounds * chunks, network.settings, number)
        tokens = len(corpus.tokens)
        self._hot = hot_rows_for(network, self._pool.threads, tokens / self._shard.chunks, tokens)
        self._documents = None
        if network.design.documents:
            count = corpus.catalog.count if tags is None else int(tags.max(initial=0)) + 1
            self._documents = DocumentRows(network, corpus, tags, count, number)

    def load(self, shared: Weights, documents: Array | None) -> None:
        self._weights = {name: aligned_zeros(values.shape) for name, values in shared.items()}
        self._base = {name: np.array(values) for name, values in shared.items()}  # as of each row's last exchange
        for name, values in shared.items():
            self._weights[name][:] = values
        self._learners = PerThread(lambda: Learner(self._network, self._weights, hot=self._hot))
        self._vectors = self._weights.get("documents", self._documents.vectors if self._documents else None)
        if documents is not None and self._vectors is not None:
            self._vectors[:] = documents

    def catch_up(self, epochs: int) -> None:
        """Learn again, against today's weights, the documents' vectors that were lost with a worker."""
        learner = Learner(self._network, self._weights, inferring=True)
        for epoch in range(epochs if self._documents and "documents" not in self._weights else 0):
            for index in range(self._shard.chunks):
                self._shard.train(learner, epoch, index, self._documents, self._vectors)

    def documents(self) -> Array | None:
        return self._vectors

    def changes(self, combined: Exchanged, index: int | None = None) -> Exchanged:
        self._accept(combined)
        changes = {}
        for name, weights in self._weights.items():
            due, weights = self._timetable.due(name, index), as_rows(weights)
            rows, values = np.empty_like(due), np.empty((len(due), weights.shape[1]), np.float32)
            count = take_changed(weights, as_rows(self._base[name]), due, rows, values)
            changes[name] = Changes(rows[:count], values[:count])
        return changes

    def _accept(self, combined: Exchanged) -> None:
        for name, change in combined.items():
            put_rows(as_rows(self._weights[name]), as_rows(self._base[name]), *change)

    def round(self, combined: Exchanged, epoch: int, index: int) -> tuple[list[Tally], Exchanged]:
        """Take the last round's result, train, and report the rows that are due and have changed."""
        self._accept(combined)

        def train(chunk: int) -> Tally:
            return self._shard.train(self._learners.get(), epoch, chunk, self._documents, self._vectors)

        return self._pool.map(train, range(index * self._chunks, (index + 1) * self._chunks)), self.changes({}, index)


class ClusterPredictionTrainer(Trainer):
    def __init__(self, job: Job, design: Design, crew: Crew, text: ShardedText) -> None:
        self._crew, self._edges, tokens, longest = crew, text.first_documents, sum(text.lengths), max(text.lengths)
        self._network = network = build_network(job, design, text.vocabulary, tokens // crew.size)
        network.require_memory(text.catalog.count * design.documents)
        self.units, self.loss_ceiling = tokens - text.catalog.count, network.loss_ceiling
        self.arrangement = {"workers": crew.size}
        all_chunks = longest / longest_chunk(network) / crew.threads
        self.steps = int(max(min(rounds_for(crew.size), longest / _LEAST_TOKENS), all_chunks / _MOST_CHUNKS, 1))
        chunks = crew.threads * int(np.ceil(all_chunks / self.steps))
        self._shared, heat, tags = network.initial_weights(), network.heat(), text.catalog.shared_rows()
        self.state = dict(self._shared)
        if design.documents:
            count = text.catalog.count if tags is None else int(tags.max()) + 1
            self.state["documents"] = aligned_zeros((count, padded(network.settings.dim)))
            if tags is not None:  # a tag's documents may lie in any shard
                self._shared["documents"], heat["documents"] = self.state["documents"], np.bincount(tags) / len(tags)
        self._apart = design.documents and tags is None
        self._timetable = Timetable(heat, tokens / self.steps, self.steps, crew.size, network.settings.lr)
        common = crew.ray.put(network), crew.ray.put(self._timetable), chunks
        crew.set_up(
            _ROLE, ReplicaRole, lambda own: (text.role, own, *common, None if tags is None else tags[self._span(own)])
        )
        self._combined: Exchanged = {}
        self._epoch = self._bytes = self._rounds = 0
        crew.set_up(_ROLE, "load", lambda own: (self._shared, None))
        crew.on_replacement(lambda own: crew.tell(own, _ROLE, "catch_up", self._epoch + bool(self._rounds)))

    def _span(self, worker: int) -> slice:
        return slice(*self._edges[worker : worker + 2])

    def _combine(self, reports: list[Exchanged]) -> None:
        self._combined = {
            name: combine_changes(
                as_rows(weights), [changes[name] for changes in reports], self._timetable.boosts[name]
            )
            for name, weights in self._shared.items()
        }

    def step(self, epoch: int, index: int) -> Tally:
        self._epoch = epoch
        tallies, reports = zip(*self._crew.ask(_ROLE, "round", self._crew.ray.put(self._combined), epoch, index))
        self._combine(list(reports))
        sent = [*reports, *[self._combined] * self._crew.size]
        self._bytes += sum(part.nbytes for changes in sent for change in changes.values() for part in change)
        self._rounds += 1
        loss, count = np.concatenate(tallies).sum(axis=0).tolist()
        return loss, count

    def gather(self) -> None:
        self._combine(self._crew.ask(_ROLE, "changes", self._combined))
        for worker, vectors in enumerate(self._crew.ask(_ROLE, "documents") if self._apart else ()):
            self.state["documents"][self._span(worker)] = vectors

    def restored(self) -> None:
        crew, documents = self._crew, self.state["documents"] if self._apart else None
        crew.each(
            lambda own: crew.send(
                own, _ROLE, "load", self._shared, None if documents is None else documents[self._span(own)]
            )
        )

    def finish(self) -> None:
        if self._rounds:
            size = readable_size(self._bytes / self._rounds / self._crew.size)
            report.notice(f"{self._rounds:,} rounds; in each, a worker sent and received {size}")

    def result(self) -> Result:
        documents = self.state.get("documents")
        return self._network.export(
            self._shared, None if documents is None else documents[:, : self._network.settings.dim]
        )
