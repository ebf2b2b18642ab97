"""A corpus in chunks: how long they are, in which order an epoch takes them, and at what learning rate."""

import functools

import numpy as np

from w2vcli.corpus.corpus import END, Corpus
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, aligned_zeros, padded, row_addresses
from w2vcli.training.prediction.block_learner import BlockLearner
from w2vcli.training.prediction.hot_rows import HotRows
from w2vcli.training.prediction.learner import Chunk, Learner
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.plan_learner import PlanLearner
from w2vcli.training.prediction.weights import Weights
from w2vcli.training.seeding import randomise, seed_of
from w2vcli.training.settings import PredictionSettings
from w2vcli.training.trainer import LossSum

_CHUNK_OPERATIONS = 1e9  # about 50 ms of one core
_CORE_OPERATIONS = 5e10  # a second, in matrix products: only to warn of a long run
_LEAST_RATE = 1e-4  # as a share of the starting rate, as in word2vec


def new_learner(
    network: Network, weights: Weights, inferring: bool = False, hot: dict[str, HotRows] | None = None
) -> Learner:
    kind = BlockLearner if network.settings.negatives_per == "block" else PlanLearner
    return kind(network, weights, inferring, hot)


def _operations(network: Network) -> float:
    """Floating-point operations for each token read: 6 d for each pair of an input and an output row."""
    inputs, outputs = network.inputs, network.output_layer
    scored = 1 + inputs.document if outputs.exact and not inputs.combine else inputs.predictions
    kept = network.input_layer.kept.sum()
    return float(6 * kept * scored * max(outputs.terms, 6) * inputs.parts * max(network.settings.dim, 32))


def longest_chunk(network: Network) -> int:
    """In tokens: short enough that a run stops within a second."""
    by_time = _CHUNK_OPERATIONS * (4 if network.output_layer.exact else 1) / max(_operations(network), 1)
    return int(max(min(by_time, 1 << 17), 64))


def chunk_tokens(network: Network, tokens: int) -> int:
    """Short enough, too, to give every thread of a large machine work on a small corpus."""
    return min(longest_chunk(network), max(tokens // 256, 2048))


def warn_of_long_run(network: Network, tokens: int, threads: int) -> None:
    seconds = _operations(network) * tokens * network.settings.epochs / (_CORE_OPERATIONS * threads)
    if network.output_layer.exact and seconds > 1800:
        report.notice(
            f"the exact softmax over {network.output_layer.size:,} words will take roughly "
            f"{seconds / 3600:,.1f} hours; a smaller --max-vocab, or --loss ns, is far faster"
        )


def rate_at(settings: PredictionSettings, epoch: int, share: float) -> float:
    done = (epoch + (share if settings.schedule == "linear" else 0)) / settings.epochs
    left = max(1 - done, 0)
    return max(settings.lr * left + (settings.min_lr or 0) * (1 - left), settings.lr * _LEAST_RATE)


class DocumentRows:
    """The documents' vectors: one for each document or, where `rows` gives each document's, one for each tag."""

    def __init__(self, settings: PredictionSettings, corpus: Corpus, rows: Array | None, salt: int = 0) -> None:
        self.rows, count = rows, corpus.catalog.count if rows is None else int(rows.max(initial=0)) + 1
        self.vectors = aligned_zeros((count, padded(settings.dim)))
        randomise(self.vectors[:, : settings.dim], 1 / settings.dim, settings.seed, 1, salt)
        self.lengths = corpus.known_lengths()
        if rows is not None:
            self.lengths = np.bincount(rows, self.lengths, count)
        self.vectors[self.lengths == 0] = 0


class Shard:
    """A range of a corpus in chunks, which each epoch takes in a new order."""

    def __init__(
        self, corpus: Corpus, span: tuple[int, int], chunks: int, settings: PredictionSettings, *, number: int = 0,
        rows: Array | None = None, labels: Array | None = None, threads: int = 1,
    ) -> None:  # fmt: skip
        """For each of the corpus's documents, `rows` gives the row of its vector and `labels` its target.

        While one of several `threads` learns a chunk, the run moves on by that many chunks, and so does the rate.
        """
        self._threads = threads
        assert labels is None or len(labels) == corpus.catalog.count
        self._corpus, self._start, self._length, self.chunks = corpus, span[0], span[1] - span[0], chunks
        self._settings, self._number, self._rows, self._labels = settings, number, rows, labels
        self._order = functools.lru_cache(2)(
            lambda epoch: np.random.default_rng([settings.seed, 2, number, epoch]).permutation(chunks)
        )

    def _read(self, number: int, vectors: Array | None) -> Chunk:
        start, stop = (self._start + self._length * edge // self.chunks for edge in (number, number + 1))
        chunk = Chunk(self._corpus.tokens.read(start, stop))
        if start == stop or (vectors is None and self._labels is None):
            return chunk
        documents = self._corpus.document_at(start) + np.arange(np.count_nonzero(chunk.tokens[:-1] == END) + 1)
        if vectors is not None:
            rows = documents if self._rows is None else self._rows[documents]
            chunk = chunk._replace(documents=row_addresses(vectors, rows))
        return chunk if self._labels is None else chunk._replace(labels=self._labels[documents])

    def train(self, learner: Learner, epoch: int, index: int, vectors: Array | None) -> LossSum:
        """Learn the `index`-th chunk of an epoch. `vectors` are the documents', if the model has those."""
        number = int(self._order(epoch)[index])
        first, last = (rate_at(self._settings, epoch, edge / self.chunks) for edge in (index, index + self._threads))
        seed = seed_of(self._settings.seed, self._number, epoch, number)
        return learner.learn(self._read(number, vectors), seed, first, last)
