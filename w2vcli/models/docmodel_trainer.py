"""Training the document model: for each batch, one Newton-like step on its documents and one Adam step on E and b.

Threads share out first the documents and then the words, so no sum depends on their number.
"""

import functools
import os
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vcli import machine, report
from w2vcli.arrays import Array, aligned_zeros, padded
from w2vcli.counts.documents import BagFile, Bags, tf_idf
from w2vcli.errors import DataError
from w2vcli.kernels.bags import Adam, adam_step, add_observed
from w2vcli.kernels.products import PANEL, WORD_BLOCK, Panels, add_outer_products, empty_panels
from w2vcli.models.base import Job, Result, Tally, Trainer, randomise
from w2vcli.models.concave import dots
from w2vcli.models.docmodel import Curvature, best_vectors
from w2vcli.models.docmodel_softmax import CompiledSoftmax
from w2vcli.parallel import Pool, spans
from w2vcli.vectors.embedding import tagged
from w2vcli.vectors.table import VectorTable

K = lambda n, d: float(os.environ.get(n, d))

_BATCH = int(K("BATCH", 256))
_MOMENTUM, _MEMORY = K("B1", 0.9), K("B2", 0.99)
_WORDS_AT_ONCE = 16 * WORD_BLOCK
_CURVATURE_STEPS = 8  # between its updates
Gradient = Callable[[int, int], tuple[Array, Array]]  # of E and b, for the words start..stop


class Visit:
    """The documents' half of a step, which on a cluster a worker does."""

    def __init__(self, softmaxes: list[CompiledSoftmax], batch: int, penalty: float, pool: Pool) -> None:
        self._softmaxes, self._penalty, self._pool = softmaxes, penalty, pool
        self._panels = [empty_panels(batch, softmax.weights) for softmax in softmaxes]

    def run(self, texts: list[Bags], documents: Array, curvature: Curvature) -> tuple[float, Array, list[Gradient]]:
        """The documents' share of the objective, their new vectors, and each language's gradient at the old ones."""
        count, dimension = documents.shape
        lengths = [bags.totals() for bags in texts]
        used = -(-count // PANEL)
        vectors = np.zeros((used * PANEL, padded(dimension)), np.float32)
        vectors[:count, :dimension] = documents
        scales, moved = np.zeros((len(texts), used * PANEL), np.float32), np.empty_like(documents)

        def visit(span: tuple[int, int]) -> Array:
            start, stop = span
            points = documents[start:stop].astype(np.float64)
            values, gradients = -self._penalty / 2 * dots(points, points), -self._penalty * points
            for softmax, panels, bags, length, scale in zip(self._softmaxes, self._panels, texts, lengths, scales):
                observed = softmax.observed(bags._replace(offsets=bags.offsets[start : stop + 1]))
                sums, normalisers, means = softmax.fill(Panels(*(part[start // PANEL :] for part in panels)), points)
                values += dots(points, observed) - length[start:stop] * normalisers
                gradients += observed - length[start:stop, None] * means
                scale[start:stop] = -length[start:stop] / sums
            steps = curvature.newton_steps(gradients, np.sum(lengths, axis=0)[start:stop], self._penalty)
            moved[start:stop] = points + curvature.within_reach(K("DAMP", 0.7) * steps, K("REACH", 0.5))
            return values

        block = PANEL * min(4, -(-used // self._pool.threads))
        objective = np.concatenate(self._pool.map(visit, spans(count, block))).sum()
        objective += sum(
            np.einsum("i,i", bags.amounts, softmax.bias[bags.words], dtype=np.float64)
            for softmax, bags in zip(self._softmaxes, texts)
        )

        def gradient(language: int, scaled: Array, start: int, stop: int) -> tuple[Array, Array]:
            of_weights, of_bias = (
                np.zeros((stop - start, vectors.shape[1]), np.float32),
                np.zeros(stop - start, np.float32),
            )
            add_outer_products(
                of_weights, of_bias, start, self._panels[language].exponentials[:used], scaled, scales[language]
            )
            add_observed(*texts[language], vectors, start, of_weights, of_bias)
            return of_weights, of_bias

        gradients = [
            functools.partial(gradient, language, vectors * scale[:, None]) for language, scale in enumerate(scales)
        ]
        return float(objective), moved, list(gradients)


class Language(NamedTuple):
    name: str
    file: BagFile
    idf: Array | None
    unigram: Array  # of the weighted counts
    total: float
    checksum: int

    @classmethod
    def of(cls, name: str, file: BagFile, weighting: str) -> "Language":
        size, idf = file.vocabulary.size, None
        if weighting == "tfidf":
            frequencies = file.document_frequencies()
            idf = np.log((1 + len(file)) / np.maximum(frequencies, 1))
            idf = (idf * frequencies.sum() / max(idf @ frequencies, 1e-300)).astype(
                np.float32
            )  # a mean of 1 over the cells
        amounts, checksum = np.zeros(size), zlib.crc32(file.offsets.data)
        for _, words, counts in file.cells():
            amounts += np.bincount(words, counts if idf is None else tf_idf(counts, idf[words]), size)
            checksum = zlib.crc32(counts.data, zlib.crc32(words.data, checksum))
        if not amounts.any():
            raise DataError("no document has a word of the vocabulary; check --vocab and --tokenizer")
        return cls(name, file, idf, (amounts + 1e-3) / (amounts + 1e-3).sum(), float(amounts.sum()), checksum)


class DocumentTrainer(Trainer):
    unit = " documents"
    loss_name = "objective"

    def __init__(self, job: Job) -> None:
        self.pool = job.resources.pool
        self.languages = [Language.of(name, file, job.settings.weighting) for name, file in job.bags.items()]
        self.units = count = len(self.languages[0].file)
        self.steps = max(-(-count // _BATCH), min(int(K("MINSTEPS", 16)), -(-count // PANEL)))
        job.derive("epochs", int(np.clip(round(K("TOTAL", 360) / self.steps), 5, 30)))
        job.derive("l2", self._default_penalty())
        self.settings = settings = job.settings
        self.fingerprint = "-".join(str(language.checksum) for language in self.languages)
        self.batch, dimension = -(-count // self.steps), settings.dim
        words = sum(language.file.vocabulary.size for language in self.languages)
        machine.require_memory(
            4 * (words * (4 * padded(dimension) + self.batch + 64 * self.pool.threads) + count * dimension + 6 * dimension**2),
            f"the document model with {words:,} words and {count:,} documents", "lower --dim or --max-vocab, or raise --min-count",
        )  # fmt: skip
        self.state = {
            "documents": aligned_zeros((count, dimension)),
            "basis": np.eye(dimension),
            "variances": np.zeros(dimension),
        }
        self.softmaxes = []
        for salt, language in enumerate(self.languages):
            size = language.file.vocabulary.size
            weights = self.state[tagged("weights", language.name)] = aligned_zeros(
                (3, size, padded(dimension))
            )  # and Adam's moments
            bias = self.state[tagged("bias", language.name)] = aligned_zeros((3, size))
            randomise(weights[0, :, :dimension], K("INIT", 0.1), settings.seed, salt)
            bias[0] = np.log(language.unigram)
            self.softmaxes.append(CompiledSoftmax(weights[0], bias[0], dimension))
        self._visit = Visit(self.softmaxes, self.batch, settings.l2, self.pool)
        self._order = functools.lru_cache(1)(
            lambda epoch: np.random.default_rng([settings.seed, 2, epoch]).permutation(count)
        )
        self._total = sum(language.total for language in self.languages)
        self.loss_ceiling = 3 * float(np.log(words + 1)) + 10

    def _default_penalty(self) -> float:
        """Noise in a document's gradient grows as the root of its length, and the penalty has to match it."""
        lengths = np.mean(
            [language.total / np.count_nonzero(np.diff(language.file.offsets)) for language in self.languages]
        )
        return float(f"{K('PEN', 1.4) * np.sqrt(lengths):.2g}")

    @property
    def curvature(self) -> Curvature:
        return Curvature(self.state["basis"], self.state["variances"])

    def _measure_curvature(self) -> None:
        covariance = np.zeros((self.settings.dim, self.settings.dim))
        for language, softmax in zip(self.languages, self.softmaxes):
            shares, weights = language.unigram.astype(np.float32), softmax.weights[:, : self.settings.dim]
            mean = shares @ weights
            covariance += language.total / self._total * ((weights.T * shares) @ weights - np.outer(mean, mean))
        if np.isfinite(covariance).all():  # if not, the loss says so
            variances, self.state["basis"][:] = np.linalg.eigh(covariance)
            self.state["variances"][:] = np.maximum(variances, 0)

    def texts(self, documents: Array) -> list[Bags]:
        return [language.file.take(documents).weighted(language.idf) for language in self.languages]

    def visit(self, texts: list[Bags], documents: Array) -> tuple[float, Array, list[Gradient]]:
        return self._visit.run(texts, documents, self.curvature)

    def step(self, epoch: int, index: int) -> Tally:
        done, settings = epoch * self.steps + index, self.settings
        if done % _CURVATURE_STEPS == 0 or done < 4 * _CURVATURE_STEPS:
            self._measure_curvature()
        documents = np.sort(
            self._order(epoch)[self.units * index // self.steps : self.units * (index + 1) // self.steps]
        )
        texts = self.texts(documents)
        objective, self.state["documents"][documents], gradients = self.visit(texts, self.state["documents"][documents])
        rate = (
            settings.lr
            * (1 - done / (settings.epochs * self.steps))
            * np.sqrt(1 - _MEMORY ** (done + 1))
            / (1 - _MOMENTUM ** (done + 1))
        )
        penalty = settings.l2 * len(documents) / self.units
        adam = Adam(*map(np.float32, (rate, penalty, _MOMENTUM, _MEMORY)))

        def update(task: tuple[int, int, int]) -> float:
            which, start, stop = task
            weights, bias = (
                self.state[tagged(name, self.languages[which].name)][:, start:stop] for name in ("weights", "bias")
            )
            size = float(np.einsum("ij,ij", weights[0], weights[0]))
            for (values, means, squares), gradient, own in zip(
                (weights, bias), gradients[which](start, stop), (adam, adam._replace(penalty=np.float32(0)))
            ):
                adam_step(values.ravel(), gradient.ravel(), means.ravel(), squares.ravel(), own)
            return size

        tasks = [
            (which, *span)
            for which, softmax in enumerate(self.softmaxes)
            for span in spans(len(softmax.bias), _WORDS_AT_ONCE)
        ]
        objective -= penalty / 2 * sum(self.pool.map(update, tasks))
        return -objective, sum(float(bags.amounts.sum(dtype=np.float64)) for bags in texts)

    def finish(self) -> None:
        """Give each document the vector that inference would, now that E is final."""
        self._measure_curvature()
        vectors = self.state["documents"]

        def settle(span: tuple[int, int]) -> int:
            texts = list(zip(self.softmaxes, self.texts(np.arange(*span))))
            vectors[slice(*span)] = best_vectors(texts, self.curvature, self.settings.l2, vectors[slice(*span)])
            return span[1] - span[0]

        with report.progress("settling", self.units, self.unit) as advance:
            for count in self.pool.stream(settle, spans(self.units, _BATCH)):
                advance(count)

    def result(self) -> Result:
        result = Result(
            {},
            self.state["documents"],
            {name: self.state[name].astype(np.float32) for name in ("basis", "variances")},
        )
        for language, softmax in zip(self.languages, self.softmaxes):
            words, counts = language.file.vocabulary
            result.words[language.name] = VectorTable(words, softmax.weights[:, : self.settings.dim], counts)
            result.weights[tagged("bias", language.name)] = softmax.bias
            if language.idf is not None:
                result.weights[tagged("idf", language.name)] = language.idf
        return result
