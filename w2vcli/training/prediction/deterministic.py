"""`--deterministic`: each of a few threads trains a copy of the weights on a shard, and rounds end in an exchange."""

import itertools

import numpy as np

from w2vcli.corpus.corpus import Corpus
from w2vcli.runtime.parallel import Pool
from w2vcli.training.copies.exchange import ExchangeSchedule, aligned_copy, as_rows, combine_copies, total_loss
from w2vcli.training.prediction.chunks import Shard, longest_chunk, new_learner
from w2vcli.training.prediction.documents import random_document_vectors, words_per_vector
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.trainer import PredictionTrainer
from w2vcli.training.prediction.warm_start import WarmStart
from w2vcli.training.prediction.weights import Weights
from w2vcli.training.trainer import LossSum

_ROUNDS = 32  # in an epoch, for each copy
# A row has to be exchanged after about as many updates however many copies there are, and each exchange visits them
# all. So beyond this many, the exchanges cost more time than the further threads save.
_MOST_COPIES = 4
_MOST_UPDATES = 300  # of a row between its exchanges
_LEAST_TOKENS = 500  # in a copy's round


def _rounds_per_epoch(network: Network, tokens: int, copies: int) -> int:
    """In a round each copy learns one chunk."""
    shard_tokens = tokens / copies
    wanted = min(_ROUNDS * copies, shard_tokens / _LEAST_TOKENS)
    needed = shard_tokens / longest_chunk(network)
    return int(max(wanted, needed, 1))


def _shard_spans(corpus: Corpus, count: int, whole_documents: bool) -> list[range]:
    edges = [len(corpus.tokens) * shard // count for shard in range(count + 1)]
    if whole_documents:
        edges = [corpus.document_start(edge) for edge in edges]
    return [range(start, stop) for start, stop in itertools.pairwise(edges)]


class DeterministicTrainer(PredictionTrainer):
    """A step is one round. No two threads ever write the same row, so the result does not depend on their timing."""

    def __init__(self, network: Network, start: WarmStart | None, corpus: Corpus, pool: Pool) -> None:
        copies = min(pool.threads, _MOST_COPIES)
        tokens = len(corpus.tokens)
        settings = network.settings
        super().__init__(
            network, start, tokens=tokens, documents=corpus.catalog.count, threads=copies, copies=copies + 1
        )
        self._pool = pool
        self.steps = _rounds_per_epoch(network, tokens, copies)
        self.arrangement = {"threads": pool.threads}

        rates = network.update_rates()
        tag_rows = corpus.catalog.shared_rows()
        if network.inputs.document:
            word_counts = words_per_vector(corpus, tag_rows)
            self.state["documents"] = random_document_vectors(settings, word_counts)
            if tag_rows is not None:  # a tag's documents may lie in any shard, so its vector is exchanged too
                rates["documents"] = word_counts / tokens
        self._exchanged = list(rates)
        self._schedule = ExchangeSchedule(
            rates,
            round_tokens=tokens / self.steps,
            rounds=self.steps,
            workers=copies,
            lr=settings.lr,
            most_updates=_MOST_UPDATES,
        )

        spans = _shard_spans(corpus, copies, whole_documents=network.inputs.document and tag_rows is None)
        self._shards = [
            Shard(corpus, settings, span=span, chunks=self.steps, number=number, document_rows=tag_rows)
            for number, span in enumerate(spans)
        ]
        self._copies = [self._add_copy(number) for number in range(copies)]
        self._learners = [new_learner(network, copy) for copy in self._copies]

    def _add_copy(self, number: int) -> Weights:
        """Copy the exchanged weights. The copies join `state`, since a checkpoint needs their unexchanged changes."""
        copy = dict(self.state)
        for name in self._exchanged:
            copy[name] = aligned_copy(self.state[name])
            self.state[f"{name}.{number}"] = copy[name]
        return copy

    def _exchange(self, round_number: int) -> None:
        """Each thread combines a part of the rows that are due."""
        parts = len(self._copies)
        due = {name: np.array_split(self._schedule.due(name, round_number), parts) for name in self._exchanged}

        def combine(part: int) -> None:
            for name, rows in due.items():
                copies = [as_rows(copy[name]) for copy in self._copies]
                combine_copies(as_rows(self.state[name]), rows[part], copies, self._schedule.boosts[name])

        self._pool.map(combine, range(parts))

    def step(self, epoch: int, index: int) -> LossSum:
        def train(number: int) -> LossSum:
            document_vectors = self._copies[number].get("documents")
            return self._shards[number].train(self._learners[number], epoch, index, document_vectors)

        losses = self._pool.map(train, range(len(self._copies)))
        self._exchange(index)
        return total_loss(losses)
