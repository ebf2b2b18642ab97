"""An executor runs a job's stages: on this machine, or with --cluster on Ray."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Protocol, TypeVar

from w2vcli.api.options import Options
from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.counts.cooccurrence import CountSettings, count_matrix
from w2vcli.corpus.loading import CorpusRequest, announce, count_words, read_corpus
from w2vcli.corpus.narrowing import narrowed_corpus
from w2vcli.corpus.sources import Source
from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.formats.matrix import Matrix
from w2vcli.formats.vocabulary import Entry, Vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.resources import Resources
from w2vcli.training.model_type import ModelType
from w2vcli.training.settings import Settings
from w2vcli.training.trainer import Trainer, TrainingData

if TYPE_CHECKING:
    from w2vcli.training.cluster.workers import WorkerPool

Result = TypeVar("Result")


class Text(Protocol):
    """A corpus that has been read, wherever its tokens lie."""

    name: str
    vocabulary: Vocabulary
    catalog: Catalog
    tokenizer: Tokenizer

    def corpus(self) -> Corpus: ...

    def matrix(self, settings: CountSettings) -> Matrix: ...

    def fingerprint(self) -> str: ...

    def neighboured(self) -> Array: ...

    def keep_words(self, kept: Array) -> None:
        """Leave all but the words of these ids out of the vocabulary."""


class Executor(Protocol):
    def count_words(self, request: CorpusRequest) -> Iterator[Entry]: ...

    def read(self, request: CorpusRequest, whole_lines: bool = True) -> Text:
        """`whole_lines` says whether a cluster has to keep each line on one worker."""

    def trainer(self, model: ModelType[Settings], settings: Settings, data: TrainingData) -> Trainer:
        """A model that trains on token ids gets those of the text that was read last."""


class LocalText:
    def __init__(self, corpus: Corpus, resources: Resources) -> None:
        self._corpus, self._resources = corpus, resources
        self.name = corpus.name
        self.vocabulary = corpus.vocabulary
        self.catalog = corpus.catalog
        self.tokenizer = corpus.tokenizer

    def corpus(self) -> Corpus:
        return self._corpus

    def matrix(self, settings: CountSettings) -> Matrix:
        return count_matrix(self._corpus, settings, self._resources)

    def fingerprint(self) -> str:
        return self._corpus.fingerprint()

    def neighboured(self) -> Array:
        return self._corpus.neighboured(self._resources.pool)

    def keep_words(self, kept: Array) -> None:
        self._corpus = narrowed_corpus(self._corpus, kept, self._resources.folder)
        self.vocabulary = self._corpus.vocabulary


class LocalExecutor:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def count_words(self, request: CorpusRequest) -> Iterator[Entry]:
        return count_words(request, self._resources)

    def read(self, request: CorpusRequest, whole_lines: bool = True) -> LocalText:
        corpus = read_corpus(request, self._resources)
        any_known = any(batch.max() >= 0 for batch in corpus.tokens.batches())
        announce(
            corpus.name, len(corpus.tokens) - corpus.catalog.count, corpus.catalog.count, corpus.vocabulary, any_known
        )
        self._text = LocalText(corpus, self._resources)
        return self._text

    def trainer(self, model: ModelType[Settings], settings: Settings, data: TrainingData) -> Trainer:
        if model.traits(settings).data == "corpus":
            from w2vcli.training.copies.replicas import ReplicatedTrainer
            from w2vcli.training.prediction.model import PredictionModel

            data.corpus = self._text.corpus()
            pool = self._resources.pool
            if isinstance(model, PredictionModel) and settings.deterministic and pool.threads > 1:
                network, start = model.network(settings, data.corpus.vocabulary, data.corpus.catalog, data.start)
                return ReplicatedTrainer(network, start, data.corpus, pool)
        return model.trainer(settings, data, self._resources)


def _connected(options: Options, resources: Resources) -> "contextlib.AbstractContextManager[WorkerPool]":
    from w2vcli.training.cluster.connection import connect

    return connect(options.text("cluster") or "", options.number("workers"), options.number("threads"), resources)


@contextlib.contextmanager
def executor_for(options: Options, resources: Resources) -> Iterator[Executor]:
    if options.compute().cluster:
        from w2vcli.training.cluster.executor import ClusterExecutor

        with _connected(options, resources) as workers:
            yield ClusterExecutor(workers, resources)
    else:
        yield LocalExecutor(resources)


def on_cluster(job: Callable[[Source, Options], Result], source: Source, options: Options) -> Iterator[Result]:
    """The results of a job on consecutive parts of a corpus, which the workers of --cluster read."""
    from w2vcli.training.cluster.mapping import mapped

    with _connected(options, options.compute().resources()) as workers:
        yield from mapped(workers, job, source, options)
