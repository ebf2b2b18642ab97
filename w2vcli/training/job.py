"""Training as four stages that can be called apart: vocabulary, weights, epochs and result."""

import contextlib
import copy
import dataclasses
import functools
import zlib
from collections.abc import Callable

import numpy as np

from w2vcli.api.options import Options
from w2vcli.corpus.loading import DEFAULT_MIN_COUNT
from w2vcli.corpus.sources import Source
from w2vcli.formats.atomic import check_outputs, keep_private, suffix_of
from w2vcli.formats.label_model import no_fasttext_form
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.testsets import read_testset
from w2vcli.formats.vector_files import check_keys, companion_path, vector_format
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.parallel import library_threads
from w2vcli.training.checkpoint import Checkpoint, with_former_defaults
from w2vcli.training.disk import model_bytes, require_disk
from w2vcli.training.executors import executor_for
from w2vcli.training.inference import report_empty
from w2vcli.training.inputs import TrainingInput, check_predictions, read_counts, read_texts
from w2vcli.training.loop import Epoch, Loop
from w2vcli.training.request import TrainingRequest, training_request
from w2vcli.training.settings import EpochSettings, Settings
from w2vcli.training.trainer import Trainer
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.embedding_file import ModelFile
from w2vcli.vectors.evaluation import Evaluator
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors


def _load_start(request: TrainingRequest) -> Embedding:
    if not isinstance(start := request.options.value("init"), Embedding):
        start = ModelFile(request.options.text("init") or "", request.reading.for_side_file()).open()
    path = start.name
    if len(start.words) > 1:
        raise DataError(f"{path}: has several languages; take one out with `w2vcli convert --lang`")
    if "dim" in request.options and request.settings.dim != start.dimension:
        raise DataError(
            f"{path}: has {start.dimension} dimensions, and --dim is {request.settings.dim}; leave out --dim"
        )
    start.verify()
    start.words[start.language(None)].store.finite_matrix()
    return start


class Training(contextlib.ExitStack):
    """One run, as a context that holds its cluster. A stage first runs those before it that have not been called.

    `output` and `format` say where the caller will write the model, so that a hopeless run is refused early.
    """

    def __init__(self, request: TrainingRequest, output: str | None = None, format: str = "w2v") -> None:
        super().__init__()
        options, checkpoint = request.options, request.options.text("checkpoint")
        outputs = [output, output and companion_path(output, format), checkpoint]
        check_outputs(outputs, request.input_paths())
        self._testsets = [(path, read_testset(path, request.reading.for_side_file())) for path in options.paths("eval")]
        self._output, self._format, self._resources = output, format, options.compute().resources(output or checkpoint)
        self._indexed = request.traits.index and format == "w2v"
        self._start = _load_start(request) if options.value("init") else None
        self._privacy = Privacy.of([*request.input_paths(), self._start.privacy if self._start else None])
        keep_private(outputs, self._privacy)
        if self._start:
            request = dataclasses.replace(
                request, settings=request.model.warm_started(request.settings, options, self._start)
            )
        if checkpoint and "resume" in options:
            request = dataclasses.replace(request, settings=with_former_defaults(checkpoint, request.settings, options))
        self._request, self._checkpoint, self._predictions = request, None, 0.0
        self.history: list[float | None] = []  # the mean loss of each epoch that this run has ended
        if checkpoint:
            every = options.get("checkpoint_every", 600.0)
            self._checkpoint = Checkpoint(checkpoint, every, "resume" in options, self._identity(request.settings))

    def _identity(self, settings: Settings) -> dict[str, object]:
        """What must be the same for a checkpoint to resume, as far as the settings say it."""
        options, identity = self._request.options, dict[str, object](settings.record())
        identity |= {
            "min_count": options.get("min_count", DEFAULT_MIN_COUNT),
            "max_vocab": options.number("max_vocab") or "not set",
        }
        if "cooc" in options and settings is self._request.settings:
            identity.pop("window", None)  # the matrix has yet to say
        if self._start:
            vectors = self._start.words[self._start.language(None)].store.matrix()
            identity["--init model"] = zlib.crc32(np.ascontiguousarray(vectors).data)
        return identity

    def _library_threads(self) -> contextlib.AbstractContextManager[object]:
        """Beside our kernels a BLAS gets one thread: more would only spin, and change the result's last bits."""
        return library_threads(self._resources.pool.threads if self._request.traits.blas else 1)

    @functools.cached_property
    def input(self) -> TrainingInput:
        request, folder = self._request, self._resources.folder
        self._executor = self.enter_context(executor_for(request.options, self._resources))
        if path := request.options.text("cooc"):
            found = read_counts(request, path, folder)
        else:
            found = read_texts(request, self._executor, self._start, folder)
        if self._output:
            check_keys(self._output, found.vocabulary.words, self._format)
        tokens = int(found.vocabulary.counts.sum())
        if preset := request.options.text("preset"):
            found.settings = found.settings.derived("epochs", request.model.preset_epochs(preset, tokens))
        if advice := request.model.advice(tokens):
            report.notice(f"{report.counted(tokens, 'known token')}: {advice}")
        return found

    @functools.cached_property
    def _trainer(self) -> Trainer:
        found = self.input
        with self._library_threads():
            trainer = self._executor.trainer(self._request.model, found.settings, found.data)
        if checkpoint := self._checkpoint:
            texts = [*(text.fingerprint() for text in found.texts.values()), trainer.fingerprint]
            checkpoint.identity = self._identity(trainer.settings) | {
                "tokenizer": found.tokenizer.name,
                "corpus": texts,
            }
            checkpoint.identity |= trainer.arrangement
        model = model_bytes(trainer, found, self._output, self._format, self._indexed) if self._output else 0
        state = sum(array.nbytes for array in trainer.state.values())
        require_disk(self._output, model, checkpoint.path if checkpoint else None, state)
        return trainer

    @functools.cached_property
    def _loop(self) -> Loop | None:
        trainer, settings = self._trainer, self._trainer.settings
        return (
            Loop(trainer, settings, self._resources.pool, self._checkpoint)
            if isinstance(settings, EpochSettings)
            else None
        )

    def build_vocabulary(self) -> Vocabulary:
        """Read the corpus, or the matrix of --cooc."""
        return self.input.vocabulary

    def initialise_weights(self) -> Settings:
        """At random, from --init, or from the checkpoint of --resume. Returns the settings, which are now complete."""
        return self._loop.settings if self._loop else self._trainer.settings

    def train_epochs(self, until: int | None = None, on_epoch: Callable[[Epoch], object] | None = None) -> None:
        """Train up to the end of epoch `until`, or of the last one. The learning rate falls over all of --epochs."""
        if loop := self._loop:
            epochs = loop.settings.epochs

            def ended(epoch: Epoch) -> object:
                self.history.append(epoch.loss)
                self._predictions += epoch.predictions
                if epoch.loss is None:
                    figure = "no predictions"
                else:
                    figure = f"objective {-epoch.loss:.6f}" if self._trainer.maximises else f"loss {epoch.loss:.6f}"
                report.notice(
                    f"epoch {epoch.number}/{epochs}  {figure}{epoch.note}{'' if epoch.stopping else self._scores()}"
                )
                if epoch.number == epochs and not loop.resumed:
                    self._trainer.check_progress(self._predictions)
                    check_predictions(self._request, self.input, self._predictions)
                return on_epoch(epoch) if on_epoch else None

            with self._library_threads():
                loop.run(ended, epochs if until is None else min(until, epochs))

    def _scores(self) -> str:
        if not self._testsets:
            return ""
        self._trainer.gather()
        evaluator = Evaluator(next(iter(self._trainer.result().words.values())))
        totals = [(path, evaluator.score(testset)[-1].score) for path, testset in self._testsets]
        return "".join(f"  {path} {'-' if score is None else format(score, '.4f')}" for path, score in totals)

    def _embedding(self) -> Embedding:
        result = self._trainer.result()
        embedding = Embedding(result.words, None, self._trainer.settings, self.input.tokenizer, result.weights)
        embedding.classifier = result.classifier
        embedding.privacy = self._privacy
        if embedding.classifier:
            embedding.classifier.privacy = self._privacy
        if result.documents is not None:
            keys = self.input.catalog.vector_rows()[0]
            embedding.documents = Vectors(keys, VectorStore(result.documents), noun="document id")
        return embedding

    def snapshot(self) -> Embedding:
        """A copy of the model between two epochs, without a search index."""
        self._trainer.gather()
        return copy.deepcopy(self._embedding())

    def result(self) -> Embedding:
        """The model as it is now. Its arrays may be the trainer's own, which further epochs change."""
        trainer, found = self._trainer, self.input
        with self._library_threads():
            trainer.finish()
            if self._testsets and not self._loop:
                report.notice(self._scores().strip())
            embedding = self._embedding()
        if embedding.documents is not None:
            report_empty(embedding.documents.store.matrix(), embedding.documents.keys)
        for language in embedding.words if self._indexed else ():
            embedding.indexes[language] = found.bags(language).index()
        return embedding

    def run(self, on_epoch: Callable[[Epoch], object] | None = None) -> Embedding:
        """Every stage."""
        with self:
            self.build_vocabulary()
            self.initialise_weights()
            self.train_epochs(on_epoch=on_epoch)
            return self.result()

    def run_and_save(self, on_epoch: Callable[[Epoch], object] | None = None) -> Embedding:
        embedding = self.run(on_epoch)
        if self._output:
            embedding.save(self._output, self._format)
        return embedding


def training_for(source: Source | None, model: str, output: str | None, options: Options) -> Training:
    request = training_request(source, model, options)
    format = vector_format(output, options.text("format"), request.traits.labels) if output else "w2v"
    if format == "fasttext" and request.traits.labels:
        if suffix_of(output or "") == ".ftz":
            raise UsageError(
                f"{output}: a .ftz file is quantised after training; write a .w2v file, and `w2vcli convert` that"
            )
        unlike = {"weighting": "tfidf", "tokenizer": "words"}
        if obstacles := [f"--{name} {value}" for name, value in unlike.items() if options.get(name, value) == value]:
            raise UsageError(no_fasttext_form(obstacles))
    return Training(request, output, format)


def train_model(source: Source | None, model: str, output: str | None, options: Options) -> Embedding:
    """The whole job of `w2vcli train`."""
    return training_for(source, model, output, options).run_and_save()
