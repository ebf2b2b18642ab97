"""Hogwild training (Niu et al., 2011): threads take chunks of text, and update one set of weights without locks."""

import functools
import math

from w2vcli.corpus.corpus import Corpus
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.machine import usable_cores
from w2vcli.runtime.parallel import PerThread
from w2vcli.training.prediction.chunks import Shard, chunk_tokens, new_learner, warn_of_long_run
from w2vcli.training.prediction.documents import random_document_vectors, words_per_vector
from w2vcli.training.prediction.export import export
from w2vcli.training.prediction.hot_rows import hot_rows_for
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.warm_start import WarmStart
from w2vcli.training.prediction.weights import random_weights, require_memory
from w2vcli.training.trainer import LossSum, Result, Trainer

_LEAST_KEPT_SHARE = 1e-3  # of the tokens. The strongest default keeps 1 in 220, of a corpus of one word.


def _check_subsampling(network: Network) -> None:
    if 0 < network.kept_share < _LEAST_KEPT_SHARE:
        raise DataError(
            f"--sample {network.settings.sample:g} keeps only 1 token in {1 / network.kept_share:,.0f}, which leaves "
            "nothing to train on; use a value from 1e-5 to 1e-3, or 0 to keep all"
        )


class PredictionTrainer(Trainer):
    """Holds the weights. A subclass shares the work out among threads or workers."""

    def __init__(
        self, network: Network, start: WarmStart | None, *, tokens: int, documents: int, threads: int, copies: int = 1
    ) -> None:
        """`tokens` counts the documents' ends too. `copies` of the weights have to fit in memory."""
        _check_subsampling(network)
        warn_of_long_run(network, tokens, threads)
        require_memory(network, documents if network.inputs.document else 0, copies)
        self.network = network
        self.settings = network.settings
        self.units = tokens - documents
        self.loss_ceiling = network.output_layer.loss_ceiling
        self._start = start
        self.weights = random_weights(network, min(threads, usable_cores()))  # a cluster has more
        if start:
            start.load(network, self.weights)
        self.state = dict(self.weights)

    def check_progress(self, predictions: float) -> None:
        if not predictions:
            raise DataError(
                "no epoch made a prediction, so the vectors would be random; give more text, lower --min-count, or "
                "keep every token with --sample 0"
            )

    def stored_floats(self) -> int:
        rows = self.network.weight_rows + len(self.state.get("documents", ()))
        if self.network.inputs.joins_words_and_document:  # inference needs the input rows, and search the affinities
            rows += 2 * self.network.input_layer.rows
        return rows * self.settings.dim

    def result(self) -> Result:
        documents = self.state.get("documents")
        return export(self.network, self.weights, documents, self._start, zero_untrained=not self._start)


class HogwildTrainer(PredictionTrainer):
    concurrent = True

    def __init__(
        self,
        network: Network,
        start: WarmStart | None,
        corpus: Corpus,
        threads: int,
        document_rows: Array | None = None,
    ) -> None:
        """`document_rows` has the row of each document's vector. Without it, the corpus's tags say which share one."""
        tokens = len(corpus.tokens)
        settings = network.settings
        super().__init__(network, start, tokens=tokens, documents=corpus.catalog.count, threads=threads)
        if document_rows is None:
            document_rows = corpus.catalog.shared_rows()
        if network.inputs.document:
            self.state["documents"] = random_document_vectors(settings, words_per_vector(corpus, document_rows))

        self.steps = math.ceil(tokens / chunk_tokens(network, tokens))
        self._shard = Shard(
            corpus, settings, span=range(tokens), chunks=self.steps, document_rows=document_rows, threads=threads
        )
        hot = hot_rows_for(network, threads, tokens * settings.epochs)
        self._learners = PerThread(functools.partial(new_learner, network, self.weights, hot=hot))

    def step(self, epoch: int, index: int) -> LossSum:
        return self._shard.train(self._learners.get(), epoch, index, self.state.get("documents"))

    def gather(self) -> None:
        for learner in self._learners.all():
            learner.merge()
