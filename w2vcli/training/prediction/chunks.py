"""A corpus in chunks: how long they are, in which order an epoch takes them, and at what learning rate."""

import functools

import numpy as np

from w2vcli.corpus.corpus import END, Corpus
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, row_addresses
from w2vcli.training.prediction.block_learner import BlockLearner
from w2vcli.training.prediction.cbow_learner import CbowLearner
from w2vcli.training.prediction.hot_rows import HotRows
from w2vcli.training.prediction.learner import Chunk, Learner
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.plan_learner import PlanLearner
from w2vcli.training.prediction.skipgram_learner import SkipGramLearner
from w2vcli.training.prediction.weights import Weights
from w2vcli.training.seeding import seed_of
from w2vcli.training.settings import PredictionSettings
from w2vcli.training.trainer import LossSum

# The cost of a token. Fewer output rows or dimensions than these take no less time.
_PAIR_OPERATIONS = 6  # for each dimension of an input and an output row: a score and two updates
_FEWEST_TERMS = 6
_FEWEST_DIMENSIONS = 32
_SOFTMAX_SPEEDUP = 4  # of its matrix products, over the other losses' arithmetic

_CHUNK_OPERATIONS = 1e9  # about 50 ms of one core
_FEWEST_TOKENS = 64
_MOST_TOKENS = 1 << 17
_WANTED_CHUNKS = 256  # in an epoch, so that every thread of a large machine has work
_FEWEST_SHARED_TOKENS = 2048  # to which a chunk is cut for the threads' sake
# Each chunk also takes some time in Python, one thread at a time. So a small corpus gets fewer chunks than are wanted,
# down to the first of these numbers, until they have the second number of tokens.
_FEWEST_CHUNKS = 32
_EFFICIENT_TOKENS = 16_384

_CORE_OPERATIONS = 5e10  # a second, in matrix products: only to warn of a long run
_LONG_RUN_SECONDS = 1800
_LEAST_RATE = 1e-4  # as a share of the starting rate, as in word2vec
_ORDER_SALT = 2  # sets the random order of the chunks apart from other uses of the seed


def _learner_type(network: Network, inferring: bool) -> type[Learner]:
    if network.settings.negatives_per != "block":
        return PlanLearner
    if not network.inputs.window:
        return BlockLearner
    if inferring:  # all new documents meet the same noise words, and a stretch's few would move them all one way
        return PlanLearner
    return CbowLearner if network.inputs.combine else SkipGramLearner


def new_learner(
    network: Network, weights: Weights, inferring: bool = False, hot: dict[str, HotRows] | None = None
) -> Learner:
    return _learner_type(network, inferring)(network, weights, inferring, hot or {})


def _token_operations(network: Network) -> float:
    """About how many floating-point operations each token of the corpus costs."""
    inputs = network.inputs
    scored_inputs = inputs.predictions
    if network.output_layer.exact and not inputs.combine:  # one softmax serves all of an input's targets
        scored_inputs = 2 if inputs.document else 1
    terms = max(network.output_layer.terms, _FEWEST_TERMS)
    dimension = max(network.settings.dim, _FEWEST_DIMENSIONS)
    return float(_PAIR_OPERATIONS * network.kept_share * scored_inputs * terms * inputs.parts * dimension)


def longest_chunk(network: Network) -> int:
    """The most tokens of a chunk: few enough that a run stops within a second."""
    operations = _CHUNK_OPERATIONS * _SOFTMAX_SPEEDUP if network.output_layer.exact else _CHUNK_OPERATIONS
    tokens = operations / max(_token_operations(network), 1)
    return int(max(min(tokens, _MOST_TOKENS), _FEWEST_TOKENS))


def chunk_tokens(network: Network, tokens: int) -> int:
    """The tokens of a chunk when threads share a corpus of `tokens`. A small corpus gets shorter chunks."""
    efficient = min(tokens // _FEWEST_CHUNKS, _EFFICIENT_TOKENS)
    return min(longest_chunk(network), max(tokens // _WANTED_CHUNKS, efficient, _FEWEST_SHARED_TOKENS))


def warn_of_long_run(network: Network, tokens: int, threads: int) -> None:
    seconds = _token_operations(network) * tokens * network.settings.epochs / (_CORE_OPERATIONS * threads)
    if network.output_layer.exact and seconds > _LONG_RUN_SECONDS:
        report.notice(
            f"the exact softmax over {network.output_layer.size:,} words will take roughly "
            f"{seconds / 3600:,.1f} hours; a smaller --max-vocab, or --loss ns, is far faster"
        )


def rate_at(settings: PredictionSettings, epoch: int, share: float) -> float:
    """The learning rate when this share of an epoch is done. Only the linear schedule lowers it within an epoch."""
    epochs_done = epoch + share if settings.schedule == "linear" else epoch
    left = max(1 - epochs_done / settings.epochs, 0)
    rate = settings.lr * left + (settings.min_lr or 0) * (1 - left)
    return max(rate, settings.lr * _LEAST_RATE)


def _chunk_order(seed: int, shard: int, chunks: int, epoch: int) -> Array:
    return np.random.default_rng([seed, _ORDER_SALT, shard, epoch]).permutation(chunks)


class Shard:
    """A range of a corpus in chunks, which each epoch takes in a new order."""

    def __init__(
        self,
        corpus: Corpus,
        settings: PredictionSettings,
        *,
        span: range,
        chunks: int,
        number: int = 0,
        document_rows: Array | None = None,
        threads: int = 1,
    ) -> None:
        """Where documents share vectors, `document_rows` has the row of each of the corpus's documents.

        While one of several `threads` learns a chunk, the run moves on by that many chunks, and so does the rate.
        """
        self.chunks = chunks
        self._corpus = corpus
        self._settings = settings
        self._span = span
        self._number = number
        self._document_rows = document_rows
        self._threads = threads
        self._order_in = functools.lru_cache(2)(functools.partial(_chunk_order, settings.seed, number, chunks))

    def _start_of(self, chunk: int) -> int:
        return self._span.start + len(self._span) * chunk // self.chunks

    def _read(self, chunk: int, document_vectors: Array | None) -> Chunk:
        start = self._start_of(chunk)
        tokens = self._corpus.tokens.read(start, self._start_of(chunk + 1))
        if document_vectors is None or not len(tokens):
            return Chunk(tokens)
        document_count = np.count_nonzero(tokens[:-1] == END) + 1
        documents = self._corpus.document_at(start) + np.arange(document_count)
        rows = documents if self._document_rows is None else self._document_rows[documents]
        return Chunk(tokens, row_addresses(document_vectors, rows))

    def train(self, learner: Learner, epoch: int, index: int, document_vectors: Array | None) -> LossSum:
        """Learn the `index`-th chunk of an epoch."""
        chunk = int(self._order_in(epoch)[index])
        rate = rate_at(self._settings, epoch, index / self.chunks)
        final_rate = rate_at(self._settings, epoch, (index + self._threads) / self.chunks)
        seed = seed_of(self._settings.seed, self._number, epoch, chunk)
        return learner.learn(self._read(chunk, document_vectors), seed, rate, final_rate)
