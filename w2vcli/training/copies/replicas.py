"""`--deterministic`: each of a few threads trains a copy of the weights on a shard, and rounds end in an exchange."""

import numpy as np

from w2vcli.corpus.corpus import Corpus
from w2vcli.runtime.arrays import aligned_zeros
from w2vcli.runtime.parallel import Pool
from w2vcli.training.copies.exchange import ExchangeSchedule, as_rows, combine_copies
from w2vcli.training.prediction.chunks import DocumentRows, Shard, longest_chunk, new_learner
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.trainer import PredictionTrainer
from w2vcli.training.prediction.warm_start import WarmStart
from w2vcli.training.trainer import LossSum

_ROUNDS = 32  # in an epoch, for each worker
# A row has to be exchanged after about as many updates however many copies there are, and each exchange visits them
# all. So beyond this many, the exchanges cost more time than the further threads save.
_MOST_COPIES = 4
_MOST_UPDATES = 300  # of a row between its exchanges
_LEAST_TOKENS = 500  # in a worker's round


class ReplicatedTrainer(PredictionTrainer):
    def __init__(self, network: Network, start: WarmStart | None, corpus: Corpus, pool: Pool) -> None:
        self._pool, workers = pool, min(pool.threads, _MOST_COPIES)
        tokens, rows = len(corpus.tokens), corpus.catalog.shared_rows()
        super().__init__(network, start, tokens, corpus.catalog.count, workers, copies=workers + 1)
        share = tokens / workers
        self.steps = int(max(min(_ROUNDS * workers, share / _LEAST_TOKENS), share / longest_chunk(network), 1))
        self.arrangement = {"threads": pool.threads}
        rates = network.update_rates()
        if network.inputs.document:
            documents = DocumentRows(network.settings, corpus, rows)
            self.state["documents"] = documents.vectors
            if rows is not None:  # a tag's documents may lie in any shard
                rates["documents"] = documents.lengths / tokens
        self._schedule = ExchangeSchedule(
            rates, tokens / self.steps, self.steps, workers, network.settings.lr, _MOST_UPDATES
        )
        edges = [tokens * worker // workers for worker in range(workers + 1)]
        if network.inputs.document and "documents" not in rates:
            edges = [corpus.document_start(edge) for edge in edges]
        self._shards = [
            Shard(
                corpus,
                (edges[own], edges[own + 1]),
                self.steps,
                network.settings,
                number=own,
                rows=rows,
                labels=network.targets.labels,
            )
            for own in range(workers)
        ]
        self._shared = {name: self.state[name] for name in rates}
        self._copies = []
        for worker in range(workers):
            self._copies.append(dict(self.state))
            for name, shared in self._shared.items():
                copy = self._copies[worker][name] = self.state[f"{name}.{worker}"] = aligned_zeros(shared.shape)
                copy[:] = shared
        self._learners = [new_learner(network, copy) for copy in self._copies]

    def step(self, epoch: int, index: int) -> LossSum:
        workers = range(len(self._copies))

        def train(own: int) -> LossSum:
            vectors = self._copies[own].get("documents")
            return self._shards[own].train(self._learners[own], epoch, index, vectors)

        tallies = self._pool.map(train, workers)
        due = {name: np.array_split(self._schedule.due(name, index), len(workers)) for name in self._shared}

        def exchange(part: int) -> None:
            for name, shared in self._shared.items():
                copies = [as_rows(copy[name]) for copy in self._copies]
                combine_copies(as_rows(shared), due[name][part], copies, self._schedule.boosts[name])

        self._pool.map(exchange, workers)
        return sum(loss for loss, _ in tallies), sum(count for _, count in tallies)
