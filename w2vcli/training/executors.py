"""An executor runs a job's stages: on this machine, or with --cluster on Ray."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.counts.cooccurrence import CountSettings, count_matrix
from w2vcli.corpus.loading import CorpusRequest, announce, count_words, read_corpus
from w2vcli.corpus.narrowing import narrowed_corpus
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Source
from w2vcli.formats.matrix import Matrix
from w2vcli.formats.vocabulary import Entry
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.resources import Compute, Resources
from w2vcli.training.data import TrainingData, TrainingText
from w2vcli.training.model_type import ModelType
from w2vcli.training.settings import Settings
from w2vcli.training.trainer import Trainer

PartResult = TypeVar("PartResult")


class Executor(Protocol):
    def count_words(self, request: CorpusRequest) -> Iterator[Entry]:
        """The vocabulary's entries, by falling count."""

    def read(self, request: CorpusRequest, whole_lines: bool = True) -> TrainingText:
        """`whole_lines` says whether a cluster has to keep each line on one worker."""

    def trainer(self, model: ModelType[Settings], settings: Settings, data: TrainingData) -> Trainer:
        """The model's trainer for this executor."""


class LocalText:
    """A `TrainingText` whose tokens lie on this machine."""

    def __init__(self, corpus: Corpus, resources: Resources) -> None:
        self._corpus = corpus
        self._resources = resources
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
        self._corpus = narrowed_corpus(self._corpus, kept, self._resources)
        self.vocabulary = self._corpus.vocabulary


class LocalExecutor:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def count_words(self, request: CorpusRequest) -> Iterator[Entry]:
        return count_words(request, self._resources)

    def read(self, request: CorpusRequest, whole_lines: bool = True) -> LocalText:
        corpus = read_corpus(request, self._resources)
        documents = corpus.catalog.count
        tokens = len(corpus.tokens) - documents  # each document ends with a mark
        any_known = any(batch.max() >= 0 for batch in corpus.tokens.batches())
        announce(request, corpus.name, tokens, documents, corpus.vocabulary, any_known)
        return LocalText(corpus, self._resources)

    def trainer(self, model: ModelType[Settings], settings: Settings, data: TrainingData) -> Trainer:
        return model.trainer(settings, data, self._resources)


@contextlib.contextmanager
def executor_for(compute: Compute, resources: Resources) -> Iterator[Executor]:
    if not compute.cluster:
        yield LocalExecutor(resources)
        return
    from w2vcli.training.cluster.connection import connect
    from w2vcli.training.cluster.executor import ClusterExecutor

    with connect(compute, resources) as workers:
        yield ClusterExecutor(workers, resources)


def on_cluster(
    job: Callable[[Source, Reading, Compute], PartResult], source: Source, reading: Reading, compute: Compute
) -> Iterator[PartResult]:
    """The results of a job on consecutive parts of a corpus, which the workers of --cluster read."""
    from w2vcli.training.cluster.connection import connect
    from w2vcli.training.cluster.mapping import mapped

    with connect(compute, compute.resources()) as workers:
        yield from mapped(workers, job, source, reading, compute)
