"""Training the document model: for each batch, one Newton-like step on its documents and one Adam step on E and b.

Threads share out first the documents and then the words, so no sum depends on their number.
"""

import functools
import zlib
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.counts.documents import BagFile, tf_idf
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.kernels.products import PANEL
from w2vcli.runtime import machine
from w2vcli.runtime.arrays import Array, aligned_zeros, padded
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.resources import Resources
from w2vcli.training.models.docmodel.documents import DocumentShare
from w2vcli.training.models.docmodel.words import WordShare
from w2vcli.training.seeding import randomise
from w2vcli.training.settings import DocModelSettings
from w2vcli.training.trainer import LossSum, Result, Trainer, TrainingData
from w2vcli.vectors.embedding import tagged
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_BATCH, _LEAST_BATCHES = 512, 16
_STEPS = 330  # that the default number of epochs comes to
_PENALTY = 1.4
_START = 0.1  # the largest starting weight


class Language(NamedTuple):
    name: str
    vocabulary: Vocabulary
    file: BagFile
    idf: Array | None  # with a mean of 1 over the cells
    unigram: Array  # of the weighted counts
    total: float
    checksum: int

    @classmethod
    def of(cls, name: str, file: BagFile, weighting: str) -> "Language":
        vocabulary, idf = file.vocabulary, None
        if weighting == "tfidf":
            frequencies = file.document_frequencies()
            idf = np.log((1 + len(file)) / np.maximum(frequencies, 1))
            idf = (idf * frequencies.sum() / max(idf @ frequencies, 1e-300)).astype(np.float32)
        amounts, checksum = np.zeros(vocabulary.size), zlib.crc32(file.offsets.data)
        for _, words, counts in file.cells():
            amounts += np.bincount(words, counts if idf is None else tf_idf(counts, idf[words]), vocabulary.size)
            checksum = zlib.crc32(counts.data, zlib.crc32(words.data, checksum))
        if not amounts.any():
            raise DataError("no document has a word of the vocabulary; check --vocab and --tokenizer")
        unigram = (amounts + 1e-3) / (amounts + 1e-3).sum()
        return cls(name, vocabulary, file, idf, unigram, float(amounts.sum()), checksum)


def _default_penalty(languages: list[Language]) -> float:
    """Noise in a document's gradient grows as the root of its length, and the penalty has to match it.

    In a large collection the dimension itself holds the model back, and the penalty can be lighter; not so across
    languages, where it is what keeps translations together.
    """
    length = np.mean([language.total / np.count_nonzero(np.diff(language.file.offsets)) for language in languages])
    relief = np.clip((1500 / len(languages[0].file)) ** 0.25, 0.6, 1) if len(languages) == 1 else 1
    return float(f"{_PENALTY * relief * np.sqrt(length):.2g}")


def _shuffled(seed: int, count: int, epoch: int) -> Array:
    return np.random.default_rng([seed, 2, epoch]).permutation(count)


class DocumentTrainer(Trainer):
    unit = " documents"
    maximises = True
    settings: DocModelSettings

    def __init__(self, settings: DocModelSettings, data: TrainingData, resources: Resources) -> None:
        self._pool = resources.pool
        self.languages = [Language.of(name, bags, settings.weighting) for name, bags in data.bags.items()]
        self.units = count = len(self.languages[0].file)
        self.steps = max(-(-count // _BATCH), min(_LEAST_BATCHES, -(-count // PANEL)))
        settings = settings.derived("epochs", int(np.clip(round(_STEPS / self.steps), 5, 30)))
        settings = settings.derived("l2", _default_penalty(self.languages))
        self.batch = -(-count // self.steps)
        settings = settings.derived(
            "lr", 0.05 if 2 * self.batch > _BATCH else 0.03
        )  # a small batch's gradient is noisier
        self.settings = settings
        self.fingerprint = "-".join(str(language.checksum) for language in self.languages)
        dimension = settings.dim
        words = sum(language.vocabulary.size for language in self.languages)
        self.loss_ceiling = 3 * float(np.log(words + 1)) + 10
        per_word = 4 * padded(dimension) + self.batch + 64 * self._pool.threads
        machine.require_memory(
            4 * (words * per_word + count * dimension + 6 * dimension**2),
            f"the document model with {words:,} words and {count:,} documents",
            "lower --dim or --max-vocab, or raise --min-count",
        )
        vectors = aligned_zeros((count, dimension))
        self.state = {"documents": vectors, "basis": np.eye(dimension), "variances": np.zeros(dimension)}
        for salt, language in enumerate(self.languages):
            size = language.vocabulary.size
            weights = self.state[tagged("weights", language.name)] = aligned_zeros((3, size, padded(dimension)))
            bias = self.state[tagged("bias", language.name)] = aligned_zeros((3, size))
            randomise(weights[0, :, :dimension], _START, settings.seed, salt)
            bias[0] = np.log(language.unigram)
        self.unigrams = {language.name: (language.unigram, language.total) for language in self.languages}
        self.words = WordShare(self.state, self.unigrams, settings, self.steps)
        texts = [(language.file, language.idf) for language in self.languages]
        self._share = DocumentShare(texts, self.words.softmaxes, vectors, self.batch, settings.l2, self._pool)
        self._order = functools.lru_cache(1)(functools.partial(_shuffled, self.settings.seed, self.units))

    def learn(self, documents: Array, done: int, penalty: float) -> LossSum:
        """One batch, after `done` steps. `penalty` is its share of that on the weights."""
        self.words.measure_curvature(done)
        visit = self._share.visit(documents, self.words.curvature)
        return self.words.update(
            self.words.spans, visit.gradients, done, penalty, self._pool
        ) - visit.objective, visit.amount

    def settle(self) -> None:
        self._share.settle(self.words.curvature)

    def step(self, epoch: int, index: int) -> LossSum:
        first, last = (self.units * edge // self.steps for edge in (index, index + 1))
        penalty = self.settings.l2 * (last - first) / self.units
        return self.learn(np.sort(self._order(epoch)[first:last]), epoch * self.steps + index, penalty)

    def finish(self) -> None:
        self.words.measure_curvature()
        self.settle()

    def stored_floats(self) -> int:
        return (sum(own.vocabulary.size for own in self.languages) + self.units + self.settings.dim) * self.settings.dim

    def result(self) -> Result:
        stored = {name: self.state[name].astype(np.float32) for name in ("basis", "variances")}
        result = Result({}, self.state["documents"], stored)
        for language, softmax in zip(self.languages, self.words.softmaxes):
            words, counts = language.vocabulary
            result.words[language.name] = Vectors(words, VectorStore(softmax.weights[:, : self.settings.dim]), counts)
            result.weights[tagged("bias", language.name)] = softmax.bias
            if language.idf is not None:
                result.weights[tagged("idf", language.name)] = language.idf
        return result
