"""The document model on a cluster. Each worker holds a range of the documents, and owns a share of the words.

For each batch, the workers send their gradients to the words' owners. An owner sums them, takes the Adam step, and
sends the change to all. Both travel as float16.
"""

import functools
from collections.abc import Callable

import numpy as np

from w2vcli.corpus.counts.documents import BagFile, Bags
from w2vcli.formats.matrix import StoredRows
from w2vcli.formats.packed import Rows, packed
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array, aligned_zeros, offsets_of
from w2vcli.runtime.parallel import spans
from w2vcli.runtime.resources import Resources
from w2vcli.training.cluster.actor import Reply, Worker
from w2vcli.training.cluster.journal import Fetched, Journal
from w2vcli.training.cluster.workers import WorkerPool
from w2vcli.training.models.docmodel.documents import DocumentShare
from w2vcli.training.models.docmodel.trainer import DocumentTrainer
from w2vcli.training.models.docmodel.words import Span, WordShare
from w2vcli.training.settings import DocModelSettings
from w2vcli.training.trainer import LossSum, TrainingData

_ROLE = "documents"
_DOCUMENTS_AT_ONCE = 1 << 14
State = dict[str, Array]


class DocumentsRole:
    def __init__(
        self, worker: Worker, settings: DocModelSettings, start: State, unigrams: dict[str, tuple[Array, float]],
        texts: list[tuple[Vocabulary, Array | None]], count: int, batch: int, steps: int,
    ) -> None:  # fmt: skip
        self._worker, self._pool, self._texts, self._batch = worker, worker.resources.pool, texts, batch
        self._state = {name: aligned_zeros(values.shape, values.dtype) for name, values in start.items()}
        self._words, self._penalty = WordShare(self._state, unigrams, settings, steps), settings.l2
        folder, self._vectors = worker.resources.folder, aligned_zeros((count, settings.dim))
        self._cells = [[Scratch(folder, kind) for kind in (np.int64, np.int32, np.float32)] for _ in texts]
        for offsets, _, _ in self._cells:
            offsets.append(offsets_of([]))
        self.load(start)

    def add(self, texts: list[Bags]) -> None:
        for (offsets, words, amounts), bags in zip(self._cells, texts):
            offsets.append(words.append(bags.words) + bags.offsets[1:])
            amounts.append(bags.amounts)

    @functools.cached_property
    def _share(self) -> DocumentShare:
        texts = [(BagFile(words, StoredRows(*cells)), idf) for (words, idf), cells in zip(self._texts, self._cells)]
        return DocumentShare(texts, self._words.softmaxes, self._vectors, self._batch, self._penalty, self._pool)

    def _owned(self, worker: int) -> list[Span]:
        return self._words.spans[worker :: self._worker.peers.size]

    def learn(self, documents: Array, done: int, penalty: float) -> LossSum:
        words, peers = self._words, self._worker.peers
        words.measure_curvature(done)
        visit, own = self._share.visit(documents, words.curvature), self._owned(peers.number)

        def gradient(span: Span) -> tuple[Rows, Array]:
            of_weights, of_bias = visit.gradients[span[0]](*span[1:])
            return packed(of_weights, "float16"), of_bias

        def summed(*span: int) -> tuple[Array, Array]:
            of_weights, of_bias = zip(*(parcel[span] for parcel in arrived))
            return np.add.reduce([part[:] for part in of_weights]), np.add.reduce(of_bias)

        def change(span: Span) -> tuple[Rows, Array]:
            """The owner's E goes back to what it was, to get the same rounded change as the others'."""
            weights, bias = (part[0] for part in words.parts(span))
            rounded, weights[:] = packed(weights - before[span], "float16"), before[span]
            return rounded, bias.copy()

        def apply(item: tuple[Span, tuple[Rows, Array]]) -> None:
            weights, bias = (part[0] for part in words.parts(item[0]))
            weights += item[1][0][:]
            bias[:] = item[1][1]

        found = dict(zip(words.spans, self._pool.map(gradient, words.spans)))
        arrived = peers.all_to_all([{span: found[span] for span in self._owned(other)} for other in range(peers.size)])
        before = {span: words.parts(span)[0][0].copy() for span in own}
        sums = [functools.partial(summed, which) for which in range(len(self._texts))]
        cost = words.update(own, list(sums), done, penalty, self._pool)
        changes = peers.all_gather(dict(zip(own, self._pool.map(change, own))))
        self._pool.map(apply, [item for parcel in changes for item in parcel.items()])
        return cost - visit.objective, visit.amount

    def settle(self, wanted: bool) -> None:
        if wanted:
            self._words.measure_curvature()
            self._share.settle(self._words.curvature)

    def weights(self) -> dict[Span, list[Array]]:
        """Of the words that it owns, with their moments."""
        return {span: self._words.parts(span) for span in self._owned(self._worker.peers.number)}

    def all_words(self, wanted: bool) -> dict[Span, list[Array]]:
        """E and b, without their moments."""
        if not wanted:
            return {}
        return {span: [part[0] for part in self._words.parts(span)] for span in self._words.spans}

    def adopt(self, all_words: dict[Span, list[Array]]) -> None:
        for span, parts in all_words.items():
            for part, values in zip(self._words.parts(span), parts):
                part[0] = values
        self._words.measure_curvature()

    def documents(self) -> tuple[Array, Array, Array]:
        """Their vectors, and the curvature."""
        return self._vectors, *self._words.curvature

    def load(self, state: State, vectors: Array | None = None) -> None:
        for name, values in state.items():
            self._state[name][:] = values
        if vectors is not None:
            self._vectors[:] = vectors


class ClusterDocumentTrainer(DocumentTrainer):
    def __init__(
        self, settings: DocModelSettings, data: TrainingData, resources: Resources, workers: WorkerPool
    ) -> None:
        super().__init__(settings, data, resources)
        self._workers, self._edges = workers, np.arange(workers.size + 1) * self.units // workers.size
        self._shared = {name: values for name, values in self.state.items() if name != "documents"}
        self._journal = Journal(super().step, self._load)
        workers.set_up_in_steps(self._send_shard)

    def _send_shard(self, worker: int) -> None:
        first, last = self._edges[worker : worker + 2]
        texts = [(own.vocabulary, own.idf) for own in self.languages]
        self._workers.call(
            worker,
            _ROLE,
            DocumentsRole,
            self.settings,
            self._shared,
            self.unigrams,
            texts,
            last - first,
            self.batch,
            self.steps,
        )
        for span in spans(last - first, _DOCUMENTS_AT_ONCE):
            self._workers.call(
                worker, _ROLE, "add", [language.file.take(first + np.arange(*span)) for language in self.languages]
            )

    def _recover(self, lost: set[int]) -> None:
        """E and b come from a survivor. A new worker has the driver's moments from its set-up, and finds its documents'
        vectors again from E, as inference would find them."""
        workers = self._workers
        survivor = workers.first_survivor(lost)
        replies = workers.at_once(lambda worker: workers.send(worker, _ROLE, "all_words", worker == survivor))
        all_words = workers.ray.put(replies[survivor])
        workers.at_once(lambda worker: workers.send(worker, _ROLE, "adopt", all_words))
        workers.at_once(lambda worker: workers.send(worker, _ROLE, "settle", worker in lost))

    def _call(self, method: str, arguments: Callable[[int], tuple[object, ...]]) -> list[Reply]:
        return self._workers.together(
            lambda own: self._workers.send(own, _ROLE, method, *arguments(own)), self._recover
        )

    def learn(self, documents: Array, done: int, penalty: float) -> LossSum:
        shares = np.split(documents, np.searchsorted(documents, self._edges[1:-1]))
        loss, amount = np.sum(
            self._call("learn", lambda own: (shares[own] - self._edges[own], done, penalty)), axis=0
        ).tolist()
        return loss, amount

    def _document_shares(self) -> list[Array]:
        return np.split(self.state["documents"], self._edges[1:-1])

    def _fetch(self) -> Fetched:
        fetched: Fetched = []
        for weights in self._call("weights", lambda worker: ()):
            for span, parts in weights.items():
                fetched += zip(self.words.parts(span), parts)
        vectors, bases, variances = zip(*self._call("documents", lambda worker: ()))
        fetched += zip(self._document_shares(), vectors)
        return [*fetched, (self.state["basis"], bases[0]), (self.state["variances"], variances[0])]

    def _fetch_settled(self) -> Fetched:
        self._call("settle", lambda worker: (True,))
        return self._fetch()

    def _load(self) -> None:
        state = self._workers.ray.put(self._shared)
        shares = self._document_shares()
        self._call("load", lambda worker: (state, shares[worker]))

    def step(self, epoch: int, index: int) -> LossSum:
        return self._journal.step(epoch, index)

    def gather(self) -> None:
        if not self._journal.is_gathered:
            self._journal.gather(self._fetch)

    def restored(self) -> None:
        self._journal.restored()

    def settle(self) -> None:
        self._journal.gather(self._fetch_settled)
