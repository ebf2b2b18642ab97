"""Training the document model: for each batch, one Newton-like step on its documents and one Adam step on E and b.

Threads share out first the documents and then the words, so no sum depends on their number.
"""

import functools
import math

import numpy as np

from w2vcli.kernels.products import PANEL
from w2vcli.runtime import machine
from w2vcli.runtime.arrays import Array, aligned_zeros, padded
from w2vcli.runtime.resources import Resources
from w2vcli.training.data import TrainingData
from w2vcli.training.models.docmodel.documents import DocumentShare
from w2vcli.training.models.docmodel.language import Language
from w2vcli.training.models.docmodel.softmax import DOCUMENTS_AT_ONCE
from w2vcli.training.models.docmodel.words import WordShare
from w2vcli.training.seeding import randomise
from w2vcli.training.settings import DocModelSettings
from w2vcli.training.trainer import LossSum, Result, Trainer
from w2vcli.vectors.encoder import tagged
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

LARGEST_BATCH = 512  # documents
_FEWEST_BATCHES = 16  # in an epoch, as long as each fills a panel
_START = 0.1  # the largest starting weight
_SHUFFLE_SALT = 2  # in the seed of an epoch's order
_FLOAT_BYTES = 4


def steps_in_epoch(documents: int) -> int:
    fewest = min(_FEWEST_BATCHES, math.ceil(documents / PANEL))
    return max(math.ceil(documents / LARGEST_BATCH), fewest)


def _shuffled(seed: int, count: int, epoch: int) -> Array:
    return np.random.default_rng([seed, _SHUFFLE_SALT, epoch]).permutation(count)


def _starting_state(languages: list[Language], settings: DocModelSettings) -> dict[str, Array]:
    """Documents start at zero and E at random, with the bias that gives the unigram distribution."""
    dimension = settings.dim
    state = {
        "documents": aligned_zeros((len(languages[0].file), dimension)),
        "basis": np.eye(dimension),
        "variances": np.zeros(dimension),
    }
    for salt, language in enumerate(languages):
        size = language.vocabulary.size
        weights = aligned_zeros((3, size, padded(dimension)))
        randomise(weights[0, :, :dimension], _START, settings.seed, salt)
        state[tagged("weights", language.name)] = weights
        bias = aligned_zeros((3, size))
        bias[0] = np.log(language.unigram)
        state[tagged("bias", language.name)] = bias
    return state


class DocumentTrainer(Trainer):
    unit = " documents"
    maximises = True
    settings: DocModelSettings

    def __init__(self, settings: DocModelSettings, data: TrainingData, resources: Resources) -> None:
        self.settings = settings
        self._pool = resources.pool
        self.languages = [Language.of(name, counts, settings.weighting) for name, counts in data.bags.items()]
        self.fingerprint = "-".join(str(language.checksum) for language in self.languages)
        self.units = len(self.languages[0].file)
        self.steps = steps_in_epoch(self.units)
        self.batch = math.ceil(self.units / self.steps)
        self._word_count = sum(language.vocabulary.size for language in self.languages)
        uniform_loss = math.log(self._word_count + 1)
        self.loss_ceiling = 3 * uniform_loss + 10  # far worse than knowing nothing
        self._require_memory()

        self.state = _starting_state(self.languages, settings)
        self.unigrams = {language.name: (language.unigram, language.total) for language in self.languages}
        self.words = WordShare(self.state, self.unigrams, settings, self.steps)
        texts = [(language.file, language.idf) for language in self.languages]
        vectors = self.state["documents"]
        self._documents = DocumentShare(texts, self.words.softmaxes, vectors, self.batch, settings.l2, self._pool)
        self._order = functools.lru_cache(1)(functools.partial(_shuffled, settings.seed, self.units))

    def _require_memory(self) -> None:
        dimension = self.settings.dim
        weights_per_word = 4 * padded(dimension)  # E, Adam's two moments, and the gradient
        scores_per_word = self.batch + DOCUMENTS_AT_ONCE * self._pool.threads
        for_curvature = 6 * dimension**2
        numbers = self._word_count * (weights_per_word + scores_per_word) + self.units * dimension + for_curvature
        machine.require_memory(
            _FLOAT_BYTES * numbers,
            f"the document model with {self._word_count:,} words and {self.units:,} documents",
            "lower --dim or --max-vocab, or raise --min-count",
        )

    def learn(self, documents: Array, done: int, penalty: float) -> LossSum:
        """One batch, after `done` steps. `penalty` is its share of that on the weights."""
        self.words.measure_curvature(done)
        visit = self._documents.visit(documents, self.words.curvature)
        weights_loss = self.words.update(self.words.spans, visit.gradients, done, penalty, self._pool)
        return weights_loss - visit.objective, visit.amount

    def settle(self) -> None:
        """Give each document the vector that inference would."""
        self._documents.settle(self.words.curvature)

    def step(self, epoch: int, index: int) -> LossSum:
        first = self.units * index // self.steps
        last = self.units * (index + 1) // self.steps
        documents = np.sort(self._order(epoch)[first:last])
        penalty = self.settings.l2 * len(documents) / self.units
        return self.learn(documents, epoch * self.steps + index, penalty)

    def finish(self) -> None:
        self.words.measure_curvature()
        self.settle()

    def stored_floats(self) -> int:
        basis_rows = self.settings.dim
        return (self._word_count + self.units + basis_rows) * self.settings.dim

    def result(self) -> Result:
        words = {}
        weights = {name: self.state[name].astype(np.float32) for name in ("basis", "variances")}
        for language, softmax in zip(self.languages, self.words.softmaxes):
            vectors = VectorStore(softmax.weights[:, : self.settings.dim])
            words[language.name] = Vectors(language.vocabulary.words, vectors, language.vocabulary.counts)
            weights[tagged("bias", language.name)] = softmax.bias
            if language.idf is not None:
                weights[tagged("idf", language.name)] = language.idf
        return Result(words, self.state["documents"], weights)
