"""The supervised classifier on a cluster.

The driver finds the documents' features and deals them out at random, since a file is often sorted by label, and a
worker that saw only its own part would learn only a few labels.
"""

import dataclasses
import math

import numpy as np

from w2vcli.classify.supervised.examples import Pieces
from w2vcli.classify.supervised.learner import LabelLearner
from w2vcli.classify.supervised.start import document_counts
from w2vcli.classify.supervised.trainer import SupervisedTrainer
from w2vcli.corpus.corpus import Corpus
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.scratch import Scratch
from w2vcli.runtime.arrays import Array, offsets_of
from w2vcli.runtime.parallel import Pool, spans
from w2vcli.runtime.resources import Resources
from w2vcli.training.cluster.actor import Worker
from w2vcli.training.cluster.replicas import ROLE, ReplicaRole, Replicas
from w2vcli.training.cluster.workers import WorkerPool
from w2vcli.training.copies.exchange import ExchangeSchedule, rounds_for
from w2vcli.training.copies.sharing import SharedWeights
from w2vcli.training.prediction.weights import Weights
from w2vcli.training.settings import SupervisedSettings
from w2vcli.training.trainer import LossSum

_PIECES_AT_ONCE = 1024
_LEAST_DOCUMENTS = 128  # in a worker's round
_MOST_BATCHES = 8  # of one machine's steps, in a thread's step on the cluster


class LabelsRole(ReplicaRole):
    """`edges` cut what `add` brings into pieces, and each round has so many `batches` of those."""

    def __init__(
        self, worker: Worker, settings: SupervisedSettings, model: LabelModel, schedule: ExchangeSchedule,
        start: Weights, edges: Array, batches: int, longest: int, with_held: bool,
    ) -> None:  # fmt: skip
        pool, self._file = worker.resources.pool, Scratch(worker.resources.folder, np.int32)
        super().__init__(worker, SharedWeights(start, schedule, pool))
        pieces = Pieces(self._file, edges, schedule.rounds * batches, longest, settings.seed)
        self._learner = LabelLearner(settings, model, self.shared.weights, pieces, pool.threads)
        self._pool, self._batches, self._with_held = Pool(1) if settings.deterministic else pool, batches, with_held

    def add(self, packed: Array) -> None:
        self._file.append(packed)

    def train(self, epoch: int, index: int) -> list[LossSum]:
        """The kernel merges a thread's copies of the output rows as each batch starts and ends."""
        batches = range(index * self._batches, (index + 1) * self._batches)
        return self._pool.map(lambda batch: self._learner.learn(epoch, batch, self._with_held), batches)


class ClusterSupervisedTrainer(SupervisedTrainer):
    def __init__(
        self, workers: WorkerPool, settings: SupervisedSettings, start: LabelModel, corpus: Corpus,
        valid: Corpus | None, resources: Resources,
    ) -> None:  # fmt: skip
        super().__init__(settings, start, corpus, valid, resources)
        pieces, self.concurrent, self.arrangement = self._examples.pieces, False, {"workers": workers.size}
        own_steps = pieces.steps / workers.size / workers.threads
        self.steps = max(int(own_steps / _MOST_BATCHES), 1)
        rounds = int(max(min(rounds_for(workers.size), self.units / workers.size / _LEAST_DOCUMENTS), self.steps))
        shared = {name: self.state[name] for name in ("input", "output")}
        shares = document_counts(start, corpus, resources.pool) / corpus.catalog.count
        rates = {"input": shares, "output": np.ones(len(shared["output"]))}
        schedule = ExchangeSchedule(rates, self.units / rounds, rounds, workers.size, settings.lr)
        common = list(
            map(
                workers.ray.put,
                (dataclasses.replace(start, input=np.zeros((0, settings.dim), np.float32)), schedule, shared),
            )
        )
        dealt = np.random.default_rng([settings.seed, 6]).permutation(len(pieces.edges) - 1)

        def send_share(worker: int) -> None:
            own, batches = np.sort(dealt[worker :: workers.size]), workers.threads * math.ceil(own_steps / rounds)
            seeded = dataclasses.replace(settings, seed=(settings.seed + worker) % 2**63)
            edges = offsets_of(np.diff(pieces.edges)[own])
            workers.call(worker, ROLE, LabelsRole, seeded, *common, edges, batches, pieces.longest, not self._spares)
            for start, stop in spans(len(own), _PIECES_AT_ONCE):
                workers.call(worker, ROLE, "add", pieces.joined(own[start:stop]))

        workers.set_up_in_steps(send_share)
        self._replicas = Replicas(workers, shared, rounds, self.steps)

    def step(self, epoch: int, index: int) -> LossSum:
        return self._replicas.step(epoch, index)

    def gather(self) -> None:
        self._replicas.gather()

    def restored(self) -> None:
        self._replicas.restored()

    def finish(self) -> None:
        self._replicas.report_traffic()
        super().finish()
