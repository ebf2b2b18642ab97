"""Training from start to end: every stage that no file was given for, the epoch loop, and the model."""

import dataclasses
import zlib
from typing import Any

import numpy as np

from w2vcli import machine, report
from w2vcli.arrays import all_finite
from w2vcli.counts.documents import BagFile
from w2vcli.counts.kinds import Recipe
from w2vcli.errors import DataError
from w2vcli.formats.atomic import check_outputs, folder_of
from w2vcli.formats.matrix import Matrix
from w2vcli.formats.matrix_import import read_matrix
from w2vcli.formats.testsets import read_testset
from w2vcli.formats.vector_files import check_keys, companion_path
from w2vcli.models.base import Job, Trainer, report_empty
from w2vcli.pipeline.options import Request, resources_for, selection_of
from w2vcli.pipeline.site import site_for
from w2vcli.settings import Reading
from w2vcli.text.catalog import Catalog
from w2vcli.text.reading import Order, Selection
from w2vcli.training.checkpoint import Checkpoint
from w2vcli.training.loop import Loop
from w2vcli.vectors.embedding import Embedding, load_embedding
from w2vcli.vectors.evaluation import Evaluator
from w2vcli.vectors.table import VectorTable, not_finite

_BOW = Recipe("bow")


def _load_start(path: str, reading: Reading, dimension: int | None) -> Embedding:
    start = load_embedding(path, reading.for_side_file())
    if len(start.words) > 1:
        raise DataError(f"{path}: has several languages; take one out with `w2vcli convert --lang`")
    if dimension not in (None, start.dimension):
        raise DataError(f"{path}: has {start.dimension} dimensions, and --dim is {dimension}; leave out --dim")
    if not all_finite(start.words[start.language(None)].vectors):
        raise not_finite()
    return start


class Training:
    """`output` and `format` say where the caller will write the model, so that a doomed run is refused early."""

    def __init__(self, request: Request, output: str | None = None, format: str = "w2v") -> None:
        self._request, self._output, self._format = request, output, format
        given = request.given
        check_outputs(
            [output, output and companion_path(output, format), given.get("checkpoint")], request.input_paths()
        )
        self._testsets = [(path, read_testset(path, request.reading.for_side_file())) for path in given.get("eval", [])]
        self._job = Job(dict(request.chosen), resources_for(given, output or given.get("checkpoint")))
        self._indexed = request.has_documents and not request.chosen["no_index"] and format == "w2v"
        self._inputs: dict[str, Any] = {}
        self.catalog, self._tokenizer = Catalog(), ""

    def _bags(self, matrix: Matrix) -> BagFile:
        return BagFile.of(matrix, self._job.resources.folder, self.catalog.shared_rows())

    def _read(self, site: Any, selection: Selection) -> None:
        request, job = self._request, self._job
        reading, old = request.reading, None
        if job.start:
            reading = dataclasses.replace(reading, tokenizer=reading.tokenizer or job.start.tokenizer)
            old = job.start.words[job.start.language(None)].keys
        for language, source in request.sources.items():
            order = Order(source, reading, selection, self._indexed, old)
            self._inputs[language] = site.read(order, whole_lines=request.needs != "corpus" or request.has_documents)
        first, *others = self._inputs.values()
        for other in others:
            if other.catalog.count != first.catalog.count:
                raise DataError(
                    f"{first.name} has {first.catalog.count:,} lines and {other.name} has {other.catalog.count:,}; "
                    "--parallel files must be aligned line by line"
                )
        self.catalog, self._tokenizer = first.catalog, first.tokenizer
        if request.needs == "window":
            job.matrix = first.matrix(Recipe("window", job.settings.window))
        elif request.needs == "bow":
            job.bags = {language: self._bags(text.matrix(_BOW)) for language, text in self._inputs.items()}

    def _read_matrix(self, selection: Selection) -> None:
        request, job = self._request, self._job
        matrix = read_matrix(request.given["cooc"], request.needs, selection.vocabulary, request.reading)
        self._tokenizer = matrix.details["tokenizer"]
        if request.needs == "window":
            job.matrix = matrix
            window = matrix.details.get("window")
            job.chosen["window"] = window if type(window) is int and 0 < window <= 1000 else None
        else:
            machine.require_memory(
                100 * matrix.row_count(), f"{matrix.name}, with {matrix.row_count():,} rows,", "use fewer documents"
            )
            self.catalog = Catalog(
                matrix.row_count(), matrix.row_names(0, matrix.row_count()), files=[(0, matrix.name)]
            )
            job.bags = {"": self._bags(matrix)}

    def _check_output(self) -> None:
        job = self._job
        vocabularies = [
            holder.vocabulary
            for holder in (job.matrix, *job.bags.values(), *self._inputs.values())
            if holder is not None
        ]
        if self._output:
            check_keys(self._output, vocabularies[0].words, self._format)
            rows = vocabularies[0].size + (self._format == "w2v") * self._request.has_documents * self.catalog.count
            machine.require_disk(
                folder_of(self._output), 4 * rows * job.settings.dim, "the model", "lower --dim or --max-vocab"
            )

    def _identity(self) -> dict[str, Any]:
        """The settings, as far as they are known before the input is read."""
        given, job = self._request.given, self._job
        identity = job.chosen | {"min_count": given.get("min_count", 5), "max_vocab": given.get("max_vocab", "not set")}
        if job.start:
            identity["--init model"] = zlib.crc32(
                np.ascontiguousarray(job.start.words[job.start.language(None)].vectors).data
            )
        return identity

    def _scores(self, trainer: Trainer) -> str:
        if not self._testsets:
            return ""
        trainer.gather()
        evaluator = Evaluator(next(iter(trainer.result().words.values())))
        totals = [(path, evaluator.score(testset)[-1].score) for path, testset in self._testsets]
        return "".join(f"  {path} {'-' if score is None else format(score, '.4f')}" for path, score in totals)

    def _assemble(self, trainer: Trainer) -> Embedding:
        job, result = self._job, trainer.result()
        settings = {name: value for name, value in job.chosen.items() if value is not None}
        embedding = Embedding(result.words, None, settings, self._tokenizer, result.weights)
        if result.documents is not None:
            keys, rows = self.catalog.vector_rows()
            embedding.documents = VectorTable(keys, result.documents, noun="document id")
            report_empty(result.documents, keys)
        for language in result.words if self._indexed else ():
            text = self._inputs.get(language)
            bags = job.bags.get(language) or self._bags(self._inputs[language].matrix(_BOW))
            embedding.indexes[language] = bags.index()
            if text and (openings := text.catalog.openings):
                embedding.openings[language] = (
                    openings if rows is None else openings.take(np.unique(rows, return_index=True)[1])
                )
        return embedding

    def run(self) -> Embedding:
        given, job = self._request.given, self._job
        if "init" in given:
            job.start = _load_start(given["init"], self._request.reading, given.get("dim"))
            job.chosen["dim"] = job.start.dimension
        checkpoint = None
        if "checkpoint" in given:
            checkpoint = Checkpoint(
                given["checkpoint"], given.get("checkpoint_every", 600), "resume" in given, self._identity()
            )
        selection = selection_of(given, self._request.reading)
        with site_for(given, job.resources) as site:
            if "cooc" in given:
                self._read_matrix(selection)
            else:
                self._read(site, selection)
            self._check_output()
            trainer = site.trainer(self._request.module, job, self._inputs.get(""))
            if checkpoint:
                texts = [text.fingerprint() for text in self._inputs.values()]
                checkpoint.identity = self._identity() | {
                    "tokenizer": self._tokenizer,
                    "corpus": [*texts, trainer.fingerprint],
                }
                checkpoint.identity |= trainer.arrangement
                size = sum(array.nbytes for array in trainer.state.values())
                machine.require_disk(
                    folder_of(checkpoint.path), 2 * size, "replacing the checkpoint", "lower --dim or --max-vocab"
                )
            Loop(trainer, job.settings, job.resources.pool, checkpoint).run(lambda: self._scores(trainer))
            if not trainer.steps and self._testsets:
                report.notice(self._scores(trainer).strip())
            return self._assemble(trainer)
