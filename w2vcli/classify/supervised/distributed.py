"""The supervised classifier on a cluster.

The driver finds the documents' features and deals them out at random, since a file is often sorted by label, and a
worker that saw only its own part would learn only a few labels.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from w2vcli.classify.supervised.examples import Pieces
from w2vcli.classify.supervised.learner import LabelLearner
from w2vcli.classify.supervised.start import document_frequencies
from w2vcli.classify.supervised.trainer import Lessons, SupervisedTrainer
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

_PIECES_AT_ONCE = 1024  # in a message
_LEAST_DOCUMENTS = 128  # in a worker's round
_MOST_BATCHES = 8  # for each thread, in one step of the epoch loop; a batch is what a step is on one machine
_WORKERS_STREAM = 6  # of random numbers


class ExampleShare(NamedTuple):
    """How a worker is to learn the examples that it will be sent."""

    settings: SupervisedSettings  # with a seed of its own
    edges: Array  # which cut the examples into pieces
    longest: int  # the most features of a document
    batches_per_round: int
    with_held_out: bool


class LabelsRole(ReplicaRole):
    """A worker's copy of the weights, and its share of the examples."""

    def __init__(
        self, worker: Worker, share: ExampleShare, model: LabelModel, schedule: ExchangeSchedule, start: Weights
    ) -> None:
        pool = worker.resources.pool
        super().__init__(worker, SharedWeights(start, schedule, pool))
        settings = share.settings
        self._share = share
        self._file = Scratch(worker.resources.folder, np.int32)
        batches = schedule.rounds * share.batches_per_round
        pieces = Pieces(self._file, share.edges, batches, share.longest, settings.seed)
        self._learner = LabelLearner(settings, model, self.shared.weights, pieces, pool.threads)
        self._pool = Pool(1) if settings.deterministic else pool

    def add(self, packed: Array) -> None:
        """Take some more of the examples."""
        self._file.append(packed)

    def train(self, epoch: int, index: int) -> list[LossSum]:
        """One round. The kernel merges a thread's copies of the output rows as each batch starts and ends."""
        share = self._share
        batches = range(index * share.batches_per_round, (index + 1) * share.batches_per_round)
        return self._pool.map(lambda batch: self._learner.learn(epoch, batch, share.with_held_out), batches)


class ClusterSupervisedTrainer(SupervisedTrainer):
    """The workers learn in rounds, and exchange their changes after each. The driver validates and calibrates."""

    def __init__(
        self,
        settings: SupervisedSettings,
        start: LabelModel,
        lessons: Lessons,
        resources: Resources,
        workers: WorkerPool,
    ) -> None:
        super().__init__(settings, start, lessons, resources)
        self.concurrent = False
        self.arrangement = {"workers": workers.size}
        batches_per_thread = self._examples.pieces.steps / workers.size / workers.threads
        self.steps = max(int(batches_per_thread / _MOST_BATCHES), 1)
        most_rounds = self.units / workers.size / _LEAST_DOCUMENTS
        rounds = max(int(min(rounds_for(workers.size), most_rounds)), self.steps)

        weights = {"input": self.state["input"], "output": self.state["output"]}
        corpus = lessons.training.corpus
        feature_rates = document_frequencies(start, corpus, resources.pool) / corpus.catalog.count
        vector_rates = np.ones(len(weights["input"]) - len(feature_rates))
        update_rates = {  # for each document
            "input": np.concatenate([feature_rates, vector_rates]),
            "output": np.ones(len(weights["output"])),
        }
        schedule = ExchangeSchedule(
            update_rates, round_tokens=self.units / rounds, rounds=rounds, workers=workers.size, lr=settings.lr
        )
        batches_per_round = workers.threads * math.ceil(batches_per_thread / rounds)
        self._set_up(workers, weights, schedule, batches_per_round)
        self._replicas = Replicas(workers, weights, rounds=rounds, steps=self.steps)

    def _set_up(
        self, workers: WorkerPool, weights: Weights, schedule: ExchangeSchedule, batches_per_round: int
    ) -> None:
        """Give each worker the weights and its share of the pieces. A worker's replacement gets the same."""
        settings = self.settings
        pieces = self._examples.pieces
        without_input_rows = dataclasses.replace(self._start, input=np.zeros((0, settings.dim), np.float32))
        common = [workers.ray.put(value) for value in (without_input_rows, schedule, weights)]
        dealt = np.random.default_rng([settings.seed, _WORKERS_STREAM]).permutation(pieces.count)

        def send_share(worker: int) -> None:
            chosen = np.sort(dealt[worker :: workers.size])
            share = ExampleShare(
                settings=dataclasses.replace(settings, seed=(settings.seed + worker) % 2**63),
                edges=offsets_of(np.diff(pieces.edges)[chosen]),
                longest=pieces.longest,
                batches_per_round=batches_per_round,
                with_held_out=self._with_held_out,
            )
            workers.call(worker, ROLE, LabelsRole, share, *common)
            for first, last in spans(len(chosen), _PIECES_AT_ONCE):
                workers.call(worker, ROLE, "add", pieces.joined(chosen[first:last]))

        workers.set_up_in_steps(send_share)

    def step(self, epoch: int, index: int) -> LossSum:
        return self._replicas.step(epoch, index)

    def gather(self) -> None:
        self._replicas.gather()

    def restored(self) -> None:
        self._replicas.restored()

    def finish(self) -> None:
        self._replicas.report_traffic()
        super().finish()
