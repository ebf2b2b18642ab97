"""Hogwild training (Niu et al., 2011): threads take chunks of text, and update one set of weights without locks."""

import functools

from w2vcli.corpus.corpus import Corpus
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import PerThread
from w2vcli.training.prediction.chunks import DocumentRows, Shard, chunk_tokens, new_learner, warn_of_long_run
from w2vcli.training.prediction.export import export
from w2vcli.training.prediction.hot_rows import hot_rows_for
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.warm_start import WarmStart
from w2vcli.training.prediction.weights import random_weights, require_memory
from w2vcli.training.trainer import LossSum, Result, Trainer

_LEAST_KEPT = 1e-3  # share of the tokens. The strongest default keeps 1 in 220, of a corpus of one word.


class PredictionTrainer(Trainer):
    """Holds the weights. A subclass shares the work out among threads or workers."""

    def __init__(
        self, network: Network, start: WarmStart | None, tokens: int, documents: int, threads: int, copies: int = 1
    ) -> None:
        """`tokens` counts the documents' ends too. `copies` of the weights have to fit in memory."""
        if 0 < (kept := network.input_layer.kept.sum()) < _LEAST_KEPT:
            raise DataError(
                f"--sample {network.settings.sample:g} keeps only 1 token in {1 / kept:,.0f}, which leaves nothing to "
                "train on; use a value from 1e-5 to 1e-3, or 0 to keep all"
            )
        warn_of_long_run(network, tokens, threads)
        require_memory(network, documents * network.inputs.document, copies)
        self.network, self.settings, self._start = network, network.settings, start
        self.units, self.loss_ceiling = tokens - documents, network.output_layer.loss_ceiling
        self.weights = random_weights(network)
        if start:
            start.load(network, self.weights)
        self.state = dict(self.weights)

    def check_progress(self, predictions: float) -> None:
        mend = "give more text, lower --min-count, or keep every token with --sample 0"
        if not predictions:
            raise DataError(f"no epoch made a prediction, so the vectors would be random; {mend}")

    def stored_floats(self) -> int:
        layer, inputs, documents = self.network.input_layer, self.network.inputs, len(self.state.get("documents", ()))
        for_inference = 2 * layer.rows if inputs.document and inputs.window and inputs.combine else 0
        return (
            layer.rows + self.network.output_layer.rows * inputs.parts + documents + for_inference
        ) * self.settings.dim

    def result(self) -> Result:
        return export(
            self.network, self.weights, self.state.get("documents"), self._start, zero_untrained=not self._start
        )


class HogwildTrainer(PredictionTrainer):
    concurrent = True

    def __init__(
        self, network: Network, start: WarmStart | None, corpus: Corpus, threads: int, rows: Array | None = None
    ) -> None:
        """`rows` has the row of each document's vector, in place of the corpus's own tags."""
        tokens, rows = len(corpus.tokens), corpus.catalog.shared_rows() if rows is None else rows
        super().__init__(network, start, tokens, corpus.catalog.count, threads)
        if network.inputs.document:
            self.state["documents"] = DocumentRows(network.settings, corpus, rows).vectors
        self.steps = -(-tokens // chunk_tokens(network, tokens))
        self._shard = Shard(
            corpus, (0, tokens), self.steps, network.settings, rows=rows, labels=network.targets.labels, threads=threads
        )
        hot = hot_rows_for(network, threads, tokens * network.settings.epochs)
        self._learners = PerThread(functools.partial(new_learner, network, self.weights, hot=hot))

    def step(self, epoch: int, index: int) -> LossSum:
        return self._shard.train(self._learners.get(), epoch, index, self.state.get("documents"))

    def gather(self) -> None:
        for learner in self._learners.all():
            learner.merge()
