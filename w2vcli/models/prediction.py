"""Training and inference for every prediction model: a `Design`, under any of the losses."""

import functools

import numpy as np

from w2vcli import report
from w2vcli.arrays import Array, aligned_zeros, padded
from w2vcli.errors import DataError
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.models.base import Inferrer, Job, Result, Tally, Trainer, randomise, seed_of
from w2vcli.models.hot_rows import HotRows, hot_rows
from w2vcli.models.learner import Learner, row_addresses
from w2vcli.models.network import Design, Network, default_sample
from w2vcli.parallel import PerThread
from w2vcli.settings import Settings
from w2vcli.text.corpus import END, Corpus
from w2vcli.vectors.embedding import Embedding

_CHUNK_OPERATIONS = 1e9  # about 50 ms of one core
_CORE_OPERATIONS = 5e10  # a second, in matrix products: only to warn of a long run
_LEAST_RATE = 1e-4  # of the first, as in word2vec
_NO_DOCUMENTS = np.zeros(0, np.int64)


def operations(network: Network) -> float:
    """Floating-point operations for each token read."""
    inputs = (
        1 + network.design.documents * network.design.words
        if network.exact and not network.design.together
        else network.pairs
    )
    return float(
        6 * network.kept.sum() * inputs * max(network.terms, 6) * network.parts * max(network.settings.dim, 32)
    )


def longest_chunk(network: Network) -> int:
    """In tokens: short enough that a run stops within a second."""
    by_time = _CHUNK_OPERATIONS * (4 if network.exact else 1) / max(operations(network), 1)
    return int(max(min(by_time, 1 << 17), 64))


def chunk_tokens(network: Network, tokens: int) -> int:
    """Short enough, too, to give every thread of a large machine work on a small corpus."""
    return min(longest_chunk(network), max(tokens // 256, 2048))


def hot_rows_for(network: Network, threads: int, chunk: float, tokens: int) -> dict[str, HotRows]:
    """For threads that share one set of weights, and take `chunk` of an epoch's `tokens` at a time."""
    if threads == 1 or network.exact or not (kept := network.kept.sum()):
        return {}
    heat, row_bytes = network.heat(), 4 * padded(network.settings.dim)
    sizes = {"output": row_bytes * network.parts} | ({} if network.frozen_rows else {"input": row_bytes})
    rate, words = network.settings.lr, (kept * chunk, kept * tokens * network.settings.epochs)
    return {name: hot_rows(heat[name] / kept, size, threads, rate, *words) for name, size in sizes.items()}


def rate_at(settings: Settings, epoch: int, share: float) -> float:
    done = (epoch + (share if settings.schedule == "linear" else 0)) / settings.epochs
    return settings.lr * max(1 - done, _LEAST_RATE)


def build_network(job: Job, design: Design, vocabulary: Vocabulary, tokens: int) -> Network:
    job.derive("sample", default_sample(vocabulary, design))
    network = Network(job.settings, design, vocabulary, job.start)
    seconds = operations(network) * tokens * network.settings.epochs / (_CORE_OPERATIONS * job.resources.pool.threads)
    if network.exact and seconds > 1800:
        report.notice(
            f"the exact softmax over {vocabulary.size:,} words will take roughly {seconds / 3600:,.1f} hours; "
            "a smaller --max-vocab, or --loss ns, is far faster"
        )
    return network


class DocumentRows:
    """The documents' vectors: one for each, or one for each tag."""

    def __init__(self, network: Network, corpus: Corpus, rows: Array | None, count: int, salt: int = 0) -> None:
        self.rows, self._dimension = rows, network.settings.dim
        self.vectors = aligned_zeros((count, padded(self._dimension)))
        randomise(self.vectors[:, : self._dimension], 1 / self._dimension, network.settings.seed, 1, salt)
        self.lengths = corpus.known_lengths()
        if rows is not None:
            self.lengths = np.bincount(rows, self.lengths, count)
        self.vectors[self.lengths == 0] = 0

    def addresses(self, vectors: Array, first: int, count: int) -> Array:
        return row_addresses(
            vectors, np.arange(first, first + count) if self.rows is None else self.rows[first : first + count]
        )


class Shard:
    """A range of a corpus in chunks, which each epoch takes in a new order."""

    def __init__(self, corpus: Corpus, start: int, stop: int, chunks: int, settings: Settings, number: int = 0) -> None:
        self._corpus, self._start, self._length, self.chunks = corpus, start, stop - start, chunks
        self._settings, self._number = settings, number
        self._order = functools.lru_cache(2)(
            lambda epoch: np.random.default_rng([settings.seed, 2, number, epoch]).permutation(chunks)
        )

    def train(
        self, learner: Learner, epoch: int, index: int, documents: DocumentRows | None, vectors: Array | None
    ) -> Tally:
        chunk = int(self._order(epoch)[index])
        start, stop = (self._start + self._length * edge // self.chunks for edge in (chunk, chunk + 1))
        tokens, addresses = self._corpus.tokens.read(start, stop), _NO_DOCUMENTS
        if documents is not None and vectors is not None and len(tokens):
            reached = int(np.count_nonzero(tokens == END)) + 1
            addresses = documents.addresses(vectors, self._corpus.document_at(start), reached)
        first, last = (rate_at(self._settings, epoch, edge / self.chunks) for edge in (index, index + 1))
        return learner.learn(tokens, addresses, seed_of(self._settings.seed, self._number, epoch, chunk), first, last)


class PredictionTrainer(Trainer):
    """Threads take chunks and update one set of weights without locks."""

    concurrent = True

    def __init__(self, job: Job, design: Design, copies: int = 1) -> None:
        assert job.corpus is not None
        self.corpus = corpus = job.corpus
        self.network = network = build_network(job, design, corpus.vocabulary, len(corpus.tokens))
        network.require_memory(corpus.catalog.count * design.documents, copies)
        self.weights = network.initial_weights()
        self.state, self.documents = dict(self.weights), None
        if design.documents:
            rows = corpus.catalog.shared_rows()
            self.documents = DocumentRows(
                network, corpus, rows, corpus.catalog.count if rows is None else int(rows.max()) + 1
            )
            self.state["documents"] = self.documents.vectors
        self.units = len(corpus.tokens) - corpus.catalog.count
        self.steps = -(-len(corpus.tokens) // chunk_tokens(network, len(corpus.tokens)))
        self.loss_ceiling = network.loss_ceiling
        self._shard = Shard(corpus, 0, len(corpus.tokens), self.steps, network.settings)
        hot = hot_rows_for(network, job.resources.pool.threads, len(corpus.tokens) / self.steps, len(corpus.tokens))
        self._learners = PerThread(lambda: Learner(network, self.weights, hot=hot))

    def step(self, epoch: int, index: int) -> Tally:
        return self._shard.train(self._learners.get(), epoch, index, self.documents, self.state.get("documents"))

    def result(self) -> Result:
        documents = self.state["documents"][:, : self.network.settings.dim] if self.documents else None
        return self.network.export(self.weights, documents)


def prediction_inferrer(embedding: Embedding, design: Design, pace: float) -> Inferrer:
    """Training's own step with the shared weights frozen, at one rate for each epoch.

    `pace` scales the rates. In training a vector learns slowly at first, while the weights that it meets are still
    small; against the finished weights the same rates would fit a new document's noise. Beside context words, all
    documents share a large part, which such rates would not reach: there a vector starts from the mean, not from zero.
    """
    settings, words = Settings.of(embedding.settings), embedding.words[""]
    if words.counts is None or settings.subwords or ("ns" in settings.loss) != (settings.negative > 0):
        raise DataError(f"{embedding.name}: its settings are damaged; copy it again or train it anew")
    network = Network(settings, design, Vocabulary(words.keys, np.array(words.counts)))
    network.require_memory(0)
    weights = network.stored_weights(embedding)
    start = embedding.weight("typical", settings.dim) if design.words else 0
    learners = PerThread(lambda: Learner(network, weights, inferring=True))
    epochs = max(settings.epochs, 10)
    seeds = [seed_of(settings.seed, epoch) for epoch in range(epochs)]

    def infer(tokens: Array) -> Array:
        tokens = tokens[tokens != -1]
        ends = np.flatnonzero(tokens == END) + 1
        vectors = aligned_zeros((len(ends), padded(settings.dim)))
        addresses, has_words = row_addresses(vectors, np.arange(len(ends))), np.diff(ends, prepend=0) > 1
        vectors[has_words, : settings.dim] = start
        # The softmax works in batches of steps, which must fall alike whatever comes before a document.
        texts = np.split(tokens, ends[:-1]) if network.exact else [tokens]
        for first, text in enumerate(texts):
            for epoch, seed in enumerate(seeds):
                rate = settings.lr * (1 - epoch / epochs) * pace
                learners.get().learn(text, addresses[first:], seed, rate, rate)
        # A few frequent words may all be thinned out in every epoch; they still deserve a vector of their own.
        for document in np.flatnonzero((vectors[:, : settings.dim] == start).all(axis=1) & has_words):
            text = tokens[ends[document - 1] if document else 0 : ends[document]]
            learners.get().learn(text, addresses[document:], seeds[0], settings.lr, settings.lr, thin=False)
        return vectors[:, : settings.dim]

    return infer
