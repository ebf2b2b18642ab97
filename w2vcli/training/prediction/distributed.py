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
from w2vcli.training.prediction.chunks import Shard, longest_chunk, new_learner
from w2vcli.training.prediction.documents import random_document_vectors, words_per_vector
from w2vcli.training.prediction.hot_rows import hot_rows_for
from w2vcli.training.prediction.learner import Learner
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.trainer import PredictionTrainer
from w2vcli.training.prediction.warm_start import WarmStart
from w2vcli.training.prediction.weights import Weights
from w2vcli.training.trainer import LossSum

_LEAST_TOKENS = 2000  # in a worker's round
_MOST_CHUNKS = 16  # in a thread's step, so that a run stops within about a second
_MOST_TURNS = 4  # in a round


class EpochPlan(NamedTuple):
    """How an epoch is cut. The workers exchange changes after each round, and the driver can stop after each step."""

    rounds: int
    steps: int
    turns: int  # in a round; more than one only where a round is longer than a step
    chunks: int  # in a worker's turn

    @classmethod
    def of(cls, network: Network, tokens: int, workers: int, threads: int) -> "EpochPlan":
        """For workers whose longest shard has so many tokens."""
        thread_chunks = tokens / longest_chunk(network) / threads
        steps = max(int(thread_chunks / _MOST_CHUNKS), 1)
        wanted_rounds = min(rounds_for(workers), tokens / _LEAST_TOKENS)
        rounds = int(max(wanted_rounds, math.ceil(steps / _MOST_TURNS)))
        turns = math.ceil(steps / rounds)
        chunks = threads * max(math.ceil(thread_chunks / (rounds * turns)), 1)
        return cls(rounds, steps, turns, chunks)


class PredictionJob(NamedTuple):
    """What every worker is told."""

    network: Network
    plan: EpochPlan
    schedule: ExchangeSchedule
    weights: Weights  # those that the workers exchange, as they start
    text_role: str  # the role that holds a worker's shard


class PredictionRole(ReplicaRole):
    """A worker's side. Within it, threads train as they do on one machine."""

    def __init__(self, worker: Worker, job: PredictionJob, number: int, tag_rows: Array | None) -> None:
        """With --tag-field, `tag_rows` has the row of each of the shard's documents."""
        plan = job.plan
        settings = job.network.settings
        super().__init__(worker, SharedWeights(job.weights, job.schedule, worker.resources.pool), plan.turns)
        self._network = job.network
        self._turn_chunks = plan.chunks
        self._pool = Pool(1) if settings.deterministic else worker.resources.pool

        corpus = cast(TextRole, worker.roles[job.text_role]).corpus
        tokens = len(corpus.tokens)
        chunks = plan.rounds * plan.turns * plan.chunks
        self._shard = Shard(corpus, settings, span=range(tokens), chunks=chunks, number=number, document_rows=tag_rows)
        hot = hot_rows_for(job.network, self._pool.threads, tokens * settings.epochs)
        weights = self.shared.weights
        self._learners = PerThread(lambda: new_learner(job.network, weights, hot=hot))

        self._document_vectors = weights.get("documents")  # those of tags are among the exchanged weights
        if job.network.inputs.document and tag_rows is None:
            self._document_vectors = random_document_vectors(settings, words_per_vector(corpus, None), number)

    def train(self, epoch: int, index: int) -> list[LossSum]:
        def learn(chunk: int) -> LossSum:
            return self._shard.train(self._learners.get(), epoch, chunk, self._document_vectors)

        self._pool.map(Learner.merge, self._learners.all())  # their hot rows take the last exchange's result
        losses = self._pool.map(learn, range(index * self._turn_chunks, (index + 1) * self._turn_chunks))
        for learner in self._learners.all():
            learner.merge()
        return losses

    def catch_up(self, epochs: int) -> None:
        """Learn again, against the current weights, the documents' vectors that were lost with a worker."""
        learner = new_learner(self._network, self.shared.weights, inferring=True)
        for epoch in range(epochs):
            for index in range(self._shard.chunks):
                self._shard.train(learner, epoch, index, self._document_vectors)

    def documents(self) -> Array | None:
        return self._document_vectors

    def load_documents(self, vectors: Array) -> None:
        assert self._document_vectors is not None
        self._document_vectors[:] = vectors


class DocumentReplicas(Replicas):
    """Replicas whose workers also hold the vectors of their shards' documents."""

    def __init__(self, workers: WorkerPool, weights: Weights, plan: EpochPlan, documents: list[Array]) -> None:
        """`documents` has the driver's array for each worker's vectors."""
        super().__init__(workers, weights, rounds=plan.rounds, steps=plan.steps, turns=plan.turns)
        self._documents = documents
        self._epochs_begun = 0
        for array, vectors in zip(documents, workers.call_all(ROLE, "documents")):
            array[:] = vectors  # as they start, to go back to if every worker is lost

    def _recover(self, lost: set[int]) -> None:
        super()._recover(lost)
        self._workers.call_once(ROLE, "catch_up", lambda worker: [self._epochs_begun if worker in lost else 0])

    def _run_step(self, epoch: int, index: int) -> LossSum:
        self._epochs_begun = epoch + 1
        return super()._run_step(epoch, index)

    def _fetch(self) -> Fetched:
        return super()._fetch() + list(zip(self._documents, self._call("documents")))

    def _load(self) -> None:
        super()._load()
        self._call("load_documents", lambda worker: [self._documents[worker]])


class ClusterPredictionTrainer(PredictionTrainer):
    """The driver's side."""

    def __init__(self, network: Network, start: WarmStart | None, workers: WorkerPool, text: ShardedText) -> None:
        threads = workers.size * workers.threads
        super().__init__(network, start, tokens=sum(text.lengths), documents=text.catalog.count, threads=threads)
        plan = EpochPlan.of(network, max(text.lengths), workers.size, workers.threads)
        self.steps = plan.steps
        self.arrangement = {"workers": workers.size}

        tag_rows = text.catalog.shared_rows()
        if network.inputs.document:
            vector_count = text.catalog.count if tag_rows is None else int(tag_rows.max()) + 1
            self.state["documents"] = aligned_zeros((vector_count, padded(network.settings.dim)))
        job = self._job(plan, text, tag_rows)
        stored_job = workers.ray.put(job)
        shard_tags = [None] * workers.size if tag_rows is None else text.by_worker(tag_rows)
        workers.set_up(ROLE, PredictionRole, lambda worker: [stored_job, worker, shard_tags[worker]])

        self._replicas: Replicas
        if network.inputs.document and tag_rows is None:
            self._replicas = DocumentReplicas(workers, job.weights, plan, text.by_worker(self.state["documents"]))
        else:
            self._replicas = Replicas(workers, job.weights, rounds=plan.rounds, steps=plan.steps, turns=plan.turns)

    def _job(self, plan: EpochPlan, text: ShardedText, tag_rows: Array | None) -> PredictionJob:
        exchanged = dict(self.weights)
        rates = self.network.change_rates()
        if self.network.inputs.document and tag_rows is not None:  # a tag's documents may lie in any shard
            exchanged["documents"] = self.state["documents"]
            rates["documents"] = np.bincount(tag_rows) / len(tag_rows)
        schedule = ExchangeSchedule(
            rates,
            round_tokens=sum(text.lengths) / plan.rounds,
            rounds=plan.rounds,
            workers=len(text.lengths),
            lr=self.network.settings.lr,
        )
        return PredictionJob(self.network, plan, schedule, exchanged, text.role)

    def step(self, epoch: int, index: int) -> LossSum:
        return self._replicas.step(epoch, index)

    def gather(self) -> None:
        self._replicas.gather()

    def restored(self) -> None:
        self._replicas.restored()

    def finish(self) -> None:
        self._replicas.report_traffic()
