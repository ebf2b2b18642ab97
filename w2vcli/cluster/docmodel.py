"""The document model on a cluster: each worker holds a range of documents, and the driver sums their gradients."""

import functools

import numpy as np

from w2vcli.arrays import Array, aligned_zeros, offsets_of, padded
from w2vcli.cluster.crew import Crew, Worker
from w2vcli.counts.documents import BagFile, Bags
from w2vcli.formats.matrix import StoredRows
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.models.base import Job
from w2vcli.models.docmodel import Curvature
from w2vcli.models.docmodel_documents import DocumentShare, Gradient, Visit
from w2vcli.models.docmodel_softmax import CompiledSoftmax
from w2vcli.models.docmodel_trainer import DocumentTrainer
from w2vcli.parallel import spans
from w2vcli.settings import Settings

_ROLE = "documents"
_DOCUMENTS_AT_ONCE = 1 << 14
Parameters = list[tuple[Array, Array]]  # each language's E and b, or their gradients


class DocumentsRole:
    def __init__(
        self,
        worker: Worker,
        settings: Settings,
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
    def __init__(self, job: Job, crew: Crew) -> None:
        super().__init__(job)
        self._crew, self._edges = crew, np.arange(crew.size + 1) * self.units // crew.size
        crew.set_up_in_steps(self._hand_out)
        # The vectors that were lost with a worker are found again from E, as inference would find them.
        crew.on_replacement(lambda worker: crew.tell(worker, _ROLE, "settle", self._parameters(), self.curvature))

    def _hand_out(self, worker: int) -> None:
        first, last = self._edges[worker : worker + 2]
        vocabularies, idfs = [own.vocabulary for own in self.languages], [own.idf for own in self.languages]
        self._crew.tell(worker, _ROLE, DocumentsRole, self.settings, vocabularies, idfs, last - first, self.batch)
        for span in spans(last - first, _DOCUMENTS_AT_ONCE):
            self._crew.tell(
                worker, _ROLE, "add", [language.file.take(first + np.arange(*span)) for language in self.languages]
            )

    def _parameters(self) -> Parameters:
        return [(softmax.weights, softmax.bias) for softmax in self.softmaxes]

    def visit(self, documents: Array) -> Visit:
        crew, parameters = self._crew, self._crew.ray.put(self._parameters())
        shares = np.split(documents, np.searchsorted(documents, self._edges[1:-1]))
        visits = crew.each(
            lambda own: crew.send(own, _ROLE, "visit", parameters, self.curvature, shares[own] - self._edges[own])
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
        self.state["documents"][:] = np.concatenate(self._crew.ask(_ROLE, "vectors"))

    def restored(self) -> None:
        shares = np.split(self.state["documents"], self._edges[1:-1])
        self._crew.each(lambda own: self._crew.send(own, _ROLE, "vectors", shares[own]))

    def settle(self) -> None:
        self._crew.ask(_ROLE, "settle", self._parameters(), self.curvature)
        self.gather()
