"""The document model on a cluster: each worker holds a range of documents, and the driver sums their gradients."""

import functools

import numpy as np

from w2vcli.arrays import Array, aligned_zeros, offsets_of, padded
from w2vcli.base.trainer import TrainingData
from w2vcli.cluster.workers import Worker, WorkerPool
from w2vcli.counts.documents import BagFile, Bags
from w2vcli.formats.matrix import StoredRows
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.models.docmodel.documents import DocumentShare, Gradient, Visit
from w2vcli.models.docmodel.objective import Curvature
from w2vcli.models.docmodel.softmax import CompiledSoftmax
from w2vcli.models.docmodel.trainer import DocumentTrainer
from w2vcli.parallel import spans
from w2vcli.resources import Resources
from w2vcli.settings.families import DocModelSettings

_ROLE = "documents"
_DOCUMENTS_AT_ONCE = 1 << 14
Parameters = list[tuple[Array, Array]]  # each language's E and b, or their gradients


class DocumentsRole:
    def __init__(
        self,
        worker: Worker,
        settings: DocModelSettings,
        vocabularies: list[Vocabulary],
        idfs: list[Array | None],
        count: int,
        batch: int,
    ) -> None:
        self._pool, dimension = worker.resources.pool, settings.dim
        self._vocabularies, self._idfs, self._batch, self._penalty = vocabularies, idfs, batch, settings.l2
        folder = worker.resources.folder
        self._cells = [[Scratch(folder, kind) for kind in (np.int64, np.int32, np.float32)] for _ in vocabularies]
        self._softmaxes = [
            CompiledSoftmax(aligned_zeros((own.size, padded(dimension))), aligned_zeros((own.size,)), dimension)
            for own in vocabularies
        ]
        self._vectors = aligned_zeros((count, dimension))
        for offsets, _, _ in self._cells:
            offsets.append(offsets_of([]))

    def add(self, texts: list[Bags]) -> None:
        for (offsets, words, amounts), bags in zip(self._cells, texts):
            offsets.append(words.append(bags.words) + bags.offsets[1:])
            amounts.append(bags.amounts)

    @functools.cached_property
    def _share(self) -> DocumentShare:
        files = [BagFile(own, StoredRows(*cells)) for own, cells in zip(self._vocabularies, self._cells)]
        texts = list(zip(files, self._idfs))
        return DocumentShare(texts, self._softmaxes, self._vectors, self._batch, self._penalty, self._pool)

    def _take(self, parameters: Parameters) -> None:
        for softmax, (weights, bias) in zip(self._softmaxes, parameters):
            softmax.weights[:], softmax.bias[:] = weights, bias

    def visit(self, parameters: Parameters, curvature: Curvature, documents: Array) -> tuple[float, float, Parameters]:
        self._take(parameters)
        objective, amount, gradients = self._share.visit(documents, curvature)
        whole = []
        for gradient, softmax in zip(gradients, self._softmaxes):
            parts = self._pool.map(lambda span: gradient(*span), spans(len(softmax.bias), 4800))  # noqa: B023
            whole.append((np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])))
        return objective, amount, whole

    def settle(self, parameters: Parameters, curvature: Curvature) -> None:
        self._take(parameters)
        self._share.settle(curvature)

    def vectors(self, restored: Array | None = None) -> Array:
        if restored is not None:
            self._vectors[:] = restored
        return self._vectors


class ClusterDocumentTrainer(DocumentTrainer):
    def __init__(
        self, settings: DocModelSettings, data: TrainingData, resources: Resources, workers: WorkerPool
    ) -> None:
        super().__init__(settings, data, resources)
        self._workers, self._edges = workers, np.arange(workers.size + 1) * self.units // workers.size
        workers.set_up_in_steps(self._send_shard)
        # The vectors that were lost with a worker are found again from E, as inference would find them.
        workers.on_replacement(lambda worker: workers.call(worker, _ROLE, "settle", self._parameters(), self.curvature))

    def _send_shard(self, worker: int) -> None:
        first, last = self._edges[worker : worker + 2]
        vocabularies, idfs = [own.vocabulary for own in self.languages], [own.idf for own in self.languages]
        self._workers.call(worker, _ROLE, DocumentsRole, self.settings, vocabularies, idfs, last - first, self.batch)
        for span in spans(last - first, _DOCUMENTS_AT_ONCE):
            self._workers.call(
                worker, _ROLE, "add", [language.file.take(first + np.arange(*span)) for language in self.languages]
            )

    def _parameters(self) -> Parameters:
        return [(softmax.weights, softmax.bias) for softmax in self.softmaxes]

    def visit(self, documents: Array) -> Visit:
        workers, parameters = self._workers, self._workers.ray.put(self._parameters())
        shares = np.split(documents, np.searchsorted(documents, self._edges[1:-1]))
        visits = workers.on_all(
            lambda own: workers.send(own, _ROLE, "visit", parameters, self.curvature, shares[own] - self._edges[own])
        )

        def summed(language: int) -> Gradient:
            def gradient(start: int, stop: int) -> tuple[Array, Array]:
                of_weights, of_bias = (
                    np.add.reduce([visit[2][language][part][start:stop] for visit in visits]) for part in range(2)
                )
                return of_weights, of_bias

            return gradient

        return Visit(
            sum(visit[0] for visit in visits),
            sum(visit[1] for visit in visits),
            list(map(summed, range(len(self.languages)))),
        )

    def gather(self) -> None:
        self.state["documents"][:] = np.concatenate(self._workers.call_all(_ROLE, "vectors"))

    def restored(self) -> None:
        shares = np.split(self.state["documents"], self._edges[1:-1])
        self._workers.on_all(lambda own: self._workers.send(own, _ROLE, "vectors", shares[own]))

    def settle(self) -> None:
        self._workers.call_all(_ROLE, "settle", self._parameters(), self.curvature)
        self.gather()
