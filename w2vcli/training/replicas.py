"""`--deterministic`: each thread trains a copy of the weights on its own shard, and rounds end in an exchange."""

import numpy as np

from w2vcli.arrays import aligned_zeros
from w2vcli.models.base import Job, Tally
from w2vcli.models.learner import Learner
from w2vcli.models.network import Design
from w2vcli.models.prediction import PredictionTrainer, Shard, longest_chunk
from w2vcli.training.exchange import Timetable, as_rows, combine_copies

_ROUNDS = 32  # in an epoch, for each worker
_LEAST_TOKENS = 500  # in a worker's round


class ReplicatedTrainer(PredictionTrainer):
    concurrent = False

    def __init__(self, job: Job, design: Design) -> None:
        self._pool = job.resources.pool
        workers = self._pool.threads
        super().__init__(job, design, copies=workers + 1)
        corpus, network, tokens = self.corpus, self.network, len(self.corpus.tokens)
        share = tokens / workers
        self.steps = int(max(min(_ROUNDS * workers, share / _LEAST_TOKENS), share / longest_chunk(network), 1))
        self.arrangement = {"threads": workers}
        heat = network.heat()
        if self.documents and self.documents.rows is not None:  # a tag's documents may lie in any shard
            heat["documents"] = self.documents.lengths / tokens
        self._timetable = Timetable(heat, tokens / self.steps, self.steps, workers, network.settings.lr)
        edges = [tokens * worker // workers for worker in range(workers + 1)]
        if design.documents and "documents" not in heat:
            edges = [corpus.document_start(edge) for edge in edges]
        self._shards = [
            Shard(corpus, edges[own], edges[own + 1], self.steps, network.settings, own) for own in range(workers)
        ]
        self._shared = {name: self.state[name] for name in heat}
        self._copies = []
        for worker in range(workers):
            self._copies.append(dict(self.state))
            for name, shared in self._shared.items():
                copy = self._copies[worker][name] = self.state[f"{name}.{worker}"] = aligned_zeros(shared.shape)
                copy[:] = shared
        self._own_learners = [Learner(network, copy) for copy in self._copies]

    def step(self, epoch: int, index: int) -> Tally:
        workers = range(len(self._copies))

        def train(own: int) -> Tally:
            vectors = self._copies[own].get("documents")
            return self._shards[own].train(self._own_learners[own], epoch, index, self.documents, vectors)

        tallies = self._pool.map(train, workers)
        due = {name: np.array_split(self._timetable.due(name, index), len(workers)) for name in self._shared}

        def exchange(part: int) -> None:
            for name, shared in self._shared.items():
                copies = [as_rows(copy[name]) for copy in self._copies]
                combine_copies(as_rows(shared), due[name][part], copies, self._timetable.boosts[name])

        self._pool.map(exchange, workers)
        return sum(loss for loss, _ in tallies), sum(count for _, count in tallies)
