"""The document model on a cluster. Each worker holds a range of the documents, and owns a share of the words.

For each batch, the workers send their gradients to the words' owners. An owner sums them, takes the Adam step, and
sends the change to all. Both travel as float16.
"""

import functools
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.counts.documents import BagFile, Bags
from w2vcli.formats.matrix import StoredRows
from w2vcli.formats.packed import MatrixRows, packed
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array, aligned_zeros, offsets_of
from w2vcli.runtime.parallel import spans
from w2vcli.runtime.resources import Resources
from w2vcli.training.cluster.actor import Reply, Worker
from w2vcli.training.cluster.journal import Fetched, Journal
from w2vcli.training.cluster.workers import ArgumentsFor, WorkerPool, no_arguments
from w2vcli.training.copies.exchange import aligned_copy, total_loss
from w2vcli.training.data import TrainingData
from w2vcli.training.models.docmodel.documents import DocumentShare, Gradient
from w2vcli.training.models.docmodel.trainer import DocumentTrainer
from w2vcli.training.models.docmodel.words import Span, WordShare
from w2vcli.training.settings import DocModelSettings
from w2vcli.training.trainer import LossSum

_ROLE = "documents"
_DOCUMENTS_AT_ONCE = 1 << 14


class DocumentsJob(NamedTuple):
    """What every worker is told."""

    settings: DocModelSettings
    state: dict[str, Array]  # all but the documents' vectors
    unigrams: dict[str, tuple[Array, float]]  # as `WordShare` takes them
    languages: list[tuple[Vocabulary, Array | None]]  # each one's words and idf
    batch: int
    steps: int


class SpanMessage(NamedTuple):
    """What travels for a span of words: their gradients, or the change of their weights and their new bias."""

    weights: MatrixRows  # float16
    bias: Array


Parcel = dict[Span, SpanMessage]


class ReceivedBags:
    """One language's word counts of a worker's documents, on its disk."""

    def __init__(self, folder: str) -> None:
        self._offsets = Scratch(folder, np.int64)
        self._words = Scratch(folder, np.int32)
        self._amounts = Scratch(folder, np.float32)
        self._offsets.append(offsets_of([]))

    def add(self, bags: Bags) -> None:
        start = self._words.append(bags.words)
        self._offsets.append(start + bags.offsets[1:])
        self._amounts.append(bags.amounts)

    def file(self, vocabulary: Vocabulary) -> BagFile:
        return BagFile(vocabulary, StoredRows(self._offsets, self._words, self._amounts))


def _summed_gradient(parcels: list[Parcel], language: int, start: int, stop: int) -> tuple[Array, Array]:
    messages = [parcel[language, start, stop] for parcel in parcels]
    of_weights = np.add.reduce([message.weights[:] for message in messages])
    of_bias = np.add.reduce([message.bias for message in messages])
    return of_weights, of_bias


class DocumentsRole:
    """A worker's side."""

    def __init__(self, worker: Worker, job: DocumentsJob, document_count: int) -> None:
        self._worker = worker
        self._job = job
        self._pool = worker.resources.pool
        self._state = {name: aligned_copy(values) for name, values in job.state.items()}
        self._words = WordShare(self._state, job.unigrams, job.settings, job.steps)
        self._vectors = aligned_zeros((document_count, job.settings.dim))
        self._bags = [ReceivedBags(worker.resources.folder) for _ in job.languages]

    def add(self, languages: list[Bags]) -> None:
        """Take some more of its documents, in each language."""
        for received, bags in zip(self._bags, languages):
            received.add(bags)

    @functools.cached_property
    def _documents(self) -> DocumentShare:
        """It is first asked for when all documents have been added."""
        job = self._job
        texts = [(bags.file(vocabulary), idf) for bags, (vocabulary, idf) in zip(self._bags, job.languages)]
        return DocumentShare(texts, self._words.softmaxes, self._vectors, job.batch, job.settings.l2, self._pool)

    def _spans_of(self, owner: int) -> list[Span]:
        return self._words.spans[owner :: self._worker.peers.size]

    def _values(self, span: Span) -> tuple[Array, Array]:
        """Views of these words' weights and bias, without Adam's moments."""
        weights, bias = self._words.parts(span)
        return weights[0], bias[0]

    def _exchange_gradients(self, gradients: list[Gradient]) -> list[Gradient]:
        """From the gradients of its documents to those of all workers' documents, for the words that it owns."""

        def message(span: Span) -> SpanMessage:
            language, start, stop = span
            of_weights, of_bias = gradients[language](start, stop)
            return SpanMessage(packed(of_weights, "float16"), of_bias)

        peers = self._worker.peers
        messages = dict(zip(self._words.spans, self._pool.map(message, self._words.spans)))
        parcels = []
        for owner in range(peers.size):
            parcels.append({span: messages[span] for span in self._spans_of(owner)})
        arrived = peers.all_to_all(parcels)
        return [functools.partial(_summed_gradient, arrived, language) for language in range(len(gradients))]

    def _exchange_changes(self, weights_before: dict[Span, Array]) -> None:
        """The owner's weights first go back to what they were, to get the same rounded change as the others'."""

        def take_change(span: Span) -> SpanMessage:
            weights, bias = self._values(span)
            change = packed(weights - weights_before[span], "float16")
            weights[:] = weights_before[span]
            return SpanMessage(change, bias.copy())

        def apply_change(span: Span) -> None:
            weights, bias = self._values(span)
            weights += changes[span].weights[:]
            bias[:] = changes[span].bias

        sent = dict(zip(weights_before, self._pool.map(take_change, weights_before)))
        changes: Parcel = {}
        for parcel in self._worker.peers.all_gather(sent):
            changes |= parcel
        self._pool.map(apply_change, changes)

    def learn(self, documents: Array, done: int, penalty: float) -> LossSum:
        """Its part of one batch, after `done` steps."""
        self._words.measure_curvature(done)
        visit = self._documents.visit(documents, self._words.curvature)
        gradients = self._exchange_gradients(visit.gradients)
        owned = self._spans_of(self._worker.peers.number)
        weights_before = {span: self._values(span)[0].copy() for span in owned}
        weights_penalty = self._words.update(owned, gradients, done, penalty, self._pool)
        self._exchange_changes(weights_before)
        return weights_penalty - visit.objective, visit.amount

    def settle(self, wanted: bool) -> None:
        """Find its documents' best vectors for the weights as they are."""
        if wanted:
            self._words.measure_curvature()
            self._documents.settle(self._words.curvature)

    def weights(self) -> dict[Span, list[Array]]:
        """The weights and bias of the words that it owns, with Adam's moments."""
        return {span: self._words.parts(span) for span in self._spans_of(self._worker.peers.number)}

    def all_words(self, wanted: bool) -> dict[Span, tuple[Array, Array]]:
        """The weights and bias of every word, without the moments."""
        if not wanted:
            return {}
        return {span: self._values(span) for span in self._words.spans}

    def adopt(self, all_words: dict[Span, tuple[Array, Array]]) -> None:
        for span, new_values in all_words.items():
            for array, values in zip(self._values(span), new_values):
                array[:] = values
        self._words.measure_curvature()

    def documents(self) -> tuple[Array, Array, Array]:
        """Their vectors, and the curvature's basis and variances."""
        basis, variances = self._words.curvature
        return self._vectors, basis, variances

    def load(self, state: dict[str, Array], vectors: Array) -> None:
        for name, values in state.items():
            self._state[name][:] = values
        self._vectors[:] = vectors


class ClusterDocumentTrainer(DocumentTrainer):
    """The driver's side."""

    def __init__(
        self, settings: DocModelSettings, data: TrainingData, resources: Resources, workers: WorkerPool
    ) -> None:
        super().__init__(settings, data, resources)
        self._workers = workers
        self._first_documents = np.arange(workers.size + 1) * self.units // workers.size
        self._job = DocumentsJob(
            settings=self.settings,
            state={name: values for name, values in self.state.items() if name != "documents"},
            unigrams=self.unigrams,
            languages=[(language.vocabulary, language.idf) for language in self.languages],
            batch=self.batch,
            steps=self.steps,
        )
        self._journal = Journal(super().step, self._load)
        workers.set_up_in_steps(self._send_shard)

    def _send_shard(self, worker: int) -> None:
        first = self._first_documents[worker]
        count = self._first_documents[worker + 1] - first
        self._workers.call(worker, _ROLE, DocumentsRole, self._job, count)
        for start, stop in spans(count, _DOCUMENTS_AT_ONCE):
            documents = first + np.arange(start, stop)
            self._workers.call(worker, _ROLE, "add", [language.file.take(documents) for language in self.languages])

    def _recover(self, lost: set[int]) -> None:
        """The words' weights come from a survivor, and a new worker has the driver's moments from its set-up.

        It finds its documents' vectors again from those weights, as inference would.
        """
        workers = self._workers
        survivor = workers.first_survivor(lost)
        replies = workers.call_once(_ROLE, "all_words", lambda worker: [worker == survivor])
        all_words = workers.ray.put(replies[survivor])
        workers.call_once(_ROLE, "adopt", lambda worker: [all_words])
        workers.call_once(_ROLE, "settle", lambda worker: [worker in lost])

    def _call(self, method: str, arguments: ArgumentsFor = no_arguments) -> list[Reply]:
        return self._workers.call_together(_ROLE, method, arguments, self._recover)

    def learn(self, documents: Array, done: int, penalty: float) -> LossSum:
        by_worker = np.split(documents, np.searchsorted(documents, self._first_documents[1:-1]))
        rows = [share - first for share, first in zip(by_worker, self._first_documents)]
        return total_loss(self._call("learn", lambda worker: [rows[worker], done, penalty]))

    def _vectors_by_worker(self) -> list[Array]:
        return np.split(self.state["documents"], self._first_documents[1:-1])

    def _fetch(self) -> Fetched:
        fetched: Fetched = []
        for owned_words in self._call("weights"):
            for span, parts in owned_words.items():
                fetched += zip(self.words.parts(span), parts)
        vectors, bases, variances = zip(*self._call("documents"))
        fetched += zip(self._vectors_by_worker(), vectors)
        fetched.append((self.state["basis"], bases[0]))
        fetched.append((self.state["variances"], variances[0]))
        return fetched

    def _fetch_settled(self) -> Fetched:
        self._call("settle", lambda worker: [True])
        return self._fetch()

    def _load(self) -> None:
        state = self._workers.ray.put(self._job.state)
        vectors = self._vectors_by_worker()
        self._call("load", lambda worker: [state, vectors[worker]])

    def step(self, epoch: int, index: int) -> LossSum:
        return self._journal.step(epoch, index)

    def gather(self) -> None:
        if not self._journal.is_gathered:
            self._journal.gather(self._fetch)

    def restored(self) -> None:
        self._journal.restored()

    def settle(self) -> None:
        self._journal.gather(self._fetch_settled)
