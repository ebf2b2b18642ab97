"""Training as four stages that can be called apart: vocabulary, weights, epochs and result."""

import contextlib
import copy
import dataclasses
import functools
import weakref
import zlib
from collections.abc import Callable

import numpy as np

from w2vcli.corpus.loading import DEFAULT_MIN_COUNT
from w2vcli.corpus.tokenizers import keeping_rule
from w2vcli.formats.atomic import check_outputs, keep_private
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.testsets import read_testset
from w2vcli.formats.vector_files import check_keys, companion_path
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import library_threads
from w2vcli.training.checkpoint import Checkpoint, Identity
from w2vcli.training.compiling_ahead import SecondCompiler
from w2vcli.training.data import TrainingData
from w2vcli.training.disk import model_bytes, require_disk
from w2vcli.training.executors import Executor, executor_for
from w2vcli.training.inputs import read_counts, read_texts
from w2vcli.training.loop import EndedEpoch, Loop
from w2vcli.training.model_type import Product, TrainedDocuments
from w2vcli.training.request import TrainingRequest
from w2vcli.training.settings import EpochSettings, Settings
from w2vcli.training.static_start import static_start
from w2vcli.training.summary import CorpusSummary
from w2vcli.training.trainer import Trainer
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.evaluation import Evaluator
from w2vcli.vectors.origin import Origin
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.texts import report_empty
from w2vcli.vectors.vectors import Vectors

OnEpoch = Callable[[EndedEpoch], object]  # stops the run by returning True


def _rows_of(start: Encoder) -> VectorStore:
    """Those from which all of its vectors follow."""
    if isinstance(start, StaticEncoder):
        return start.table
    return start.words[start.language(None)].store


def _takes_dimension(request: TrainingRequest, start: Encoder) -> bool:
    """A classifier that weighs its features has a --dim of its own, beside a static model's."""
    is_beside_static = isinstance(start, StaticEncoder) and request.choices.weighting != "counts"
    return not (request.traits.labels and is_beside_static)


def _open_start(request: TrainingRequest) -> Encoder | None:
    """The model of --init, checked."""
    if request.init is None:
        return None
    start = request.init.encoder()
    if len(start.words) > 1:
        raise DataError(f"{start.name}: has several languages; take one out with `w2vcli convert --lang`")
    dimension = request.choices.dim
    if "dim" in request.choices.given() and dimension != start.dimension and _takes_dimension(request, start):
        raise DataError(f"{start.name}: has {start.dimension} dimensions, and --dim is {dimension}; leave out --dim")
    start.origin.verify()
    _rows_of(start).finite_matrix()
    return start


def _with_former_tokenizer(request: TrainingRequest, checkpoint: Checkpoint) -> TrainingRequest:
    """A run that is resumed reads as it did when it began."""
    tokenizer = keeping_rule(request.tokenizer, checkpoint.tokenizer)
    return dataclasses.replace(request, reading=dataclasses.replace(request.reading, tokenizer=tokenizer))


def _identity_of(settings: Settings) -> Identity:
    """--spelling acts after training, so a resumed run may change it."""
    return {name: value for name, value in settings.record().items() if name != "spelling"}


def _checksum(start: Encoder) -> int:
    return zlib.crc32(np.ascontiguousarray(_rows_of(start).matrix()).data)


class Training(contextlib.ExitStack):
    """One run, as a context that holds its cluster. A stage first runs those before it that have not been called.

    `output` and `format` say where the caller will write the model, so that a hopeless run is refused early.
    """

    def __init__(self, request: TrainingRequest, output: str | None = None, format: str = "w2v") -> None:
        super().__init__()
        self.output = output
        self.format = format
        self.history: list[float | None] = []  # the mean loss of each epoch that this run has ended
        self._request = request
        self._predictions = 0.0
        self._is_indexed = request.traits.index and format == "w2v"

        checkpoint_path = request.checkpoint.path if request.checkpoint else None
        outputs = [output, output and companion_path(output, format), checkpoint_path]
        check_outputs(outputs, request.inputs())
        self._testsets = [(path, read_testset(path, request.reading.for_side_file())) for path in request.testsets]
        self._resources = request.compute.resources(output or checkpoint_path)
        self._start = _open_start(request)
        self._privacy = Privacy.of([*request.inputs(), self._start.origin.privacy if self._start else None])
        keep_private(outputs, self._privacy)

        self._checkpoint = Checkpoint(*request.checkpoint) if request.checkpoint else None
        self._typical_settings = self._settings_for(CorpusSummary())
        if self._checkpoint:
            self._refuse_other_choices(self._checkpoint)
            self._request = _with_former_tokenizer(request, self._checkpoint)

    @property
    def threads(self) -> int:
        return self._resources.pool.threads

    # The stages.

    def build_vocabulary(self) -> Vocabulary:
        """Read the corpus, or the matrix of --cooc."""
        return self.data.vocabulary

    def initialise_weights(self) -> Settings:
        """At random, from --init, or from the checkpoint of --resume. Returns the run's settings."""
        return self._loop.settings if self._loop else self._trainer.settings

    def train_epochs(self, until: int | None = None, on_epoch: OnEpoch | None = None) -> None:
        """Train up to the end of epoch `until`, or of the last one. The learning rate falls over all of --epochs."""
        loop = self._loop
        if loop is None:
            return
        epochs = loop.settings.epochs

        def end_epoch(epoch: EndedEpoch) -> object:
            self.history.append(epoch.loss)
            self._predictions += epoch.predictions
            self._report_epoch(epoch, epochs)
            if epoch.number == epochs and not loop.resumed:
                self._check_predictions()
            return on_epoch(epoch) if on_epoch else None

        with self._library_threads():
            loop.run(end_epoch, epochs if until is None else min(until, epochs))

    def result(self) -> Product:
        """The model as it is now. Its arrays may be the trainer's own, which further epochs change."""
        trainer = self._trainer
        with self._library_threads():
            trainer.finish()
            if self._testsets and not self._loop:
                report.notice(self._scores().strip())
            product = self._product(is_last=True)
        if not isinstance(product, TrainedDocuments):
            return product
        report_empty(product.documents.store.matrix(), product.documents.keys)
        return product._replace(word_counts=self.data.word_counts() if self._is_indexed else None)

    def run(self, on_epoch: OnEpoch | None = None) -> Product:
        """Every stage."""
        with self:
            self.build_vocabulary()
            self.initialise_weights()
            self.train_epochs(on_epoch=on_epoch)
            return self.result()

    def snapshot(self) -> Product:
        """A copy of the model between two epochs, without a search index."""
        self._trainer.gather()
        return copy.deepcopy(self._product())

    # What the stages make, each at its first use.

    @functools.cached_property
    def _executor(self) -> Executor:
        return self.enter_context(executor_for(self._request.compute, self._resources))

    @functools.cached_property
    def data(self) -> TrainingData:
        request = self._request
        executor = self._executor  # a cluster that is out of reach is reported before anything is read
        folder = self._resources.folder
        if request.cooc:
            data = read_counts(request, request.cooc, folder)
        else:
            with self._compiling_ahead():
                data = self._read_texts(executor, folder)
        if self.output:
            check_keys(self.output, data.vocabulary.words, self.format)
        data.summary = request.model.summary(self._typical_settings, data)
        if advice := request.model.advice(data.summary):
            report.notice(f"{report.counted(data.summary.known_tokens, 'known token')}: {advice}")
        return data

    def _read_texts(self, executor: Executor, folder: str) -> TrainingData:
        """A static model has a vector for any word, so it has no say in how the corpus is read, or in its words."""
        traits = self._request.model.traits(self._typical_settings)
        if traits.labels or not isinstance(self._start, StaticEncoder):
            return read_texts(self._request, traits, executor, self._start, folder)
        data = read_texts(self._request, traits, executor, None, folder)
        data.start = static_start(self._start, data.vocabulary.words)
        return data

    def _compiling_ahead(self) -> contextlib.AbstractContextManager[None]:
        second_compiler = SecondCompiler(self._request)
        self.callback(weakref.finalize(self, second_compiler.stop))  # finalize serves a caller that has no `with`
        return second_compiler.started_by_cache_miss()

    @functools.cached_property
    def _trainer(self) -> Trainer:
        settings = self._settings_for(self.data.summary)
        with self._library_threads():
            trainer = self._executor.trainer(self._request.model, settings, self.data)
        if self._checkpoint:
            self._checkpoint.identity = self._whole_identity(trainer)
        self._require_disk(trainer)
        return trainer

    @functools.cached_property
    def _loop(self) -> Loop | None:
        """None for a model that has no epochs."""
        settings = self._trainer.settings
        if not isinstance(settings, EpochSettings):
            return None
        return Loop(self._trainer, settings, self._resources.pool, self._checkpoint)

    def _product(self, is_last: bool = False) -> Product:
        product = self._request.model.product(self._trainer, self.data, Origin(privacy=self._privacy))
        if not self._trainer.settings.spelling_weight:
            return product
        return dataclasses.replace(product, words={"": self._with_spelling(product.words[""], reports=is_last)})

    def _with_spelling(self, words: Vectors, reports: bool = False) -> Vectors:
        weight = self._trainer.settings.spelling_weight
        if not weight:
            return words
        from w2vcli.training.spelling import with_spelling

        start = self.data.start
        old_words = len(start.words[start.language(None)]) if start else 0
        spelt = with_spelling(words, weight, self._resources.pool, old_words)
        if reports:
            spelt.report()
        return spelt.words

    # Settings, and the identity that ties a checkpoint to this run.

    def _settings_for(self, corpus: CorpusSummary) -> Settings:
        model = self._request.model
        choices = self._request.choices
        settings = model.settings(choices, corpus)
        if self._start:
            settings = model.warm_started(settings, choices, self._start)
        if self._checkpoint:
            settings = self._checkpoint.with_former_defaults(settings, choices.given())
        return settings

    @functools.cached_property
    def _identity_of_request(self) -> Identity:
        choices = self._request.choices
        identity: Identity = {
            "min_count": DEFAULT_MIN_COUNT if choices.min_count is None else choices.min_count,
            "max_vocab": choices.max_vocab or "not set",
        }
        if self._start:
            identity["--init model"] = _checksum(self._start)
        return identity

    def _refuse_other_choices(self, checkpoint: Checkpoint) -> None:
        """What the caller chose can be compared before the corpus is read. The defaults have to wait for it."""
        identity = {**_identity_of(self._typical_settings), **self._identity_of_request}
        chosen = self._request.choices.values().keys() & identity.keys()
        checkpoint.require_same(identity, {"model", *chosen, *self._identity_of_request})

    def _whole_identity(self, trainer: Trainer) -> Identity:
        fingerprints = [text.fingerprint() for text in self.data.texts.values()]
        return {
            **_identity_of(trainer.settings),
            **self._identity_of_request,
            "tokenizer": self.data.tokenizer.rule,
            "corpus": [*fingerprints, trainer.fingerprint],
            **trainer.arrangement,
        }

    # Checks and reports.

    def _library_threads(self) -> contextlib.AbstractContextManager[object]:
        """Beside our kernels a BLAS gets one thread: more would only spin, and change the result's last bits."""
        return library_threads(self._resources.pool.threads if self._request.traits.blas else 1)

    def _require_disk(self, trainer: Trainer) -> None:
        model_size = 0
        if self.output:
            model_size = model_bytes(trainer, self.data, self.output, self.format, self._is_indexed)
        checkpoint_path = self._checkpoint.path if self._checkpoint else None
        checkpoint_size = sum(array.nbytes for array in trainer.state.values())
        require_disk(self.output, model_size, checkpoint_path, checkpoint_size)

    def _check_predictions(self) -> None:
        """Refuse the result of a prediction model if it is mostly the random start. That of --init is not random."""
        self._trainer.check_progress(self._predictions)
        traits = self._request.traits
        predicts_words = traits.data == "corpus" and not traits.labels
        if not predicts_words or self._start or self._request.imitates_tool:
            return
        # The default --sample keeps more of a small corpus, so that even one word seems to be trained.
        if self.data.vocabulary.size == 1 and self._request.choices.sample is None:
            raise DataError("a vocabulary of one word leaves nothing to predict; give more text, or lower --min-count")
        if self._predictions < self.data.vocabulary.size:
            raise DataError(
                "the run made fewer predictions than it has words, so most vectors would be random; "
                "give more text or more --epochs, or keep every token with --sample 0"
            )

    def _report_epoch(self, epoch: EndedEpoch, epochs: int) -> None:
        if epoch.loss is None:
            figure = "no predictions"
        elif self._trainer.maximises:
            figure = f"objective {-epoch.loss:.6f}"
        else:
            figure = f"loss {epoch.loss:.6f}"
        scores = "" if epoch.stopping else self._scores()
        report.notice(f"epoch {epoch.number}/{epochs}  {figure}{epoch.note}{scores}")

    def _scores(self) -> str:
        """On the test sets of --eval, as the end of an epoch's line."""
        if not self._testsets:
            return ""
        self._trainer.gather()
        first_language = next(iter(self._trainer.result().words.values()))
        evaluator = Evaluator(self._with_spelling(first_language))
        line = ""
        for path, testset in self._testsets:
            total = evaluator.score(testset)[-1].score
            line += f"  {path} -" if total is None else f"  {path} {total:.4f}"
        return line
