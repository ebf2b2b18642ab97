"""Where a job's work is done: on this machine, or on a cluster, which has the same face."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from w2vcli.counts.kinds import Recipe, count_matrix
from w2vcli.errors import UsageError
from w2vcli.formats.matrix import Matrix
from w2vcli.formats.vocabulary import Entry
from w2vcli.text.corpus import Corpus
from w2vcli.text.encoding import Resources
from w2vcli.text.reading import Order, announce, count_words, read_corpus

if TYPE_CHECKING:
    from w2vcli.cluster.site import ClusterSite
    from w2vcli.models.base import Job, Trainer


class LocalText:
    def __init__(self, corpus: Corpus, resources: Resources) -> None:
        self._corpus, self._resources = corpus, resources
        self.name = corpus.name
        self.vocabulary = corpus.vocabulary
        self.catalog = corpus.catalog
        self.tokenizer = corpus.tokenizer

    def corpus(self) -> Corpus:
        return self._corpus

    def matrix(self, recipe: Recipe) -> Matrix:
        return count_matrix(self._corpus, recipe, self._resources)

    def fingerprint(self) -> str:
        return self._corpus.fingerprint()


class LocalSite:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def count_words(self, order: Order) -> Iterator[Entry]:
        return count_words(order, self._resources)

    def read(self, order: Order, whole_lines: bool = True) -> LocalText:
        """`whole_lines` says whether a cluster has to keep each line on one worker."""
        corpus = read_corpus(order, self._resources)
        any_known = any(batch.max() >= 0 for batch in corpus.tokens.batches())
        announce(
            corpus.name, len(corpus.tokens) - corpus.catalog.count, corpus.catalog.count, corpus.vocabulary, any_known
        )
        return LocalText(corpus, self._resources)

    def trainer(self, module: Any, job: "Job", text: Any) -> "Trainer":
        if module.needs(job.settings) == "corpus":
            job.corpus = text.corpus()
            if job.settings.deterministic and self._resources.pool.threads > 1:
                from w2vcli.training.replicas import ReplicatedTrainer

                return ReplicatedTrainer(job, module.design(job.settings))
        trainer: Trainer = module.trainer(job)
        return trainer


@contextlib.contextmanager
def site_for(given: Mapping[str, Any], resources: Resources) -> "Iterator[LocalSite | ClusterSite]":
    if "cluster" in given:
        from w2vcli.cluster.connection import connect
        from w2vcli.cluster.site import ClusterSite

        with connect(given["cluster"], given.get("workers"), given.get("threads"), resources) as crew:
            yield ClusterSite(crew, resources)
    elif "workers" in given:
        raise UsageError("--workers needs --cluster; for threads on this machine use --threads")
    else:
        yield LocalSite(resources)
