"""The weights of a prediction model, and the tables that go with them.

input   (n-gram rows + V + 1, padded d)   n-grams by rising use, words, and the row that pads a history
output  (V and/or V - 1, padded width)    a row for each word (ns, softmax), then the tree's nodes (hs)
bias    (padded V,)                       for the exact softmax
"""

import math
from typing import Any, NamedTuple

import numpy as np

from w2vcli import machine
from w2vcli.arrays import LINE_FLOATS, Array, aligned_zeros, padded
from w2vcli.errors import UsageError
from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.ngrams import BUCKETS, bucket_lists, mean_rows
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.kernels.random import alias_table
from w2vcli.kernels.sampling import keep_thresholds
from w2vcli.models.base import OUTPUT_SHARES, Result, centre_of, randomise
from w2vcli.models.huffman import huffman_paths
from w2vcli.models.newcomers import placed
from w2vcli.settings import Settings, subword_lengths
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.table import VectorTable

Weights = dict[str, Array]
_NO_OFFSETS: Array = np.zeros(0, np.int64)
_NO_ROWS: Array = np.zeros(0, np.int32)


class Design(NamedTuple):
    """What a prediction model's examples are made of."""

    words: bool  # the words of a window are inputs
    documents: bool  # so is the document
    together: bool  # the inputs are combined into one; if not, each predicts alone
    thinning: float = 1  # divides the default --sample


def loss_defaults(given: dict[str, Any], shares_noise: bool = True) -> dict[str, Any]:
    """The settings of every prediction model, whose presence depends on the loss."""
    loss = given.get("loss", "ns")
    defaults = {"dim": 100, "loss": loss, "schedule": "linear", "sample": None, "seed": 1, "deterministic": False}
    if "ns" in loss:
        if given.get("negative") == 0:
            raise UsageError("--negative 0 leaves nothing to keep vectors apart; use 1 or more, or --loss hs")
        defaults |= {"negative": 5, **({"negatives_per": "window"} if shares_noise else {})}
    return defaults


def vectors_default(given: dict[str, Any], usual: str) -> str:
    """Which weights are exported."""
    obstacle = (
        "--loss hs" if given.get("loss") == "hs" else "--combine concat" if given.get("combine") == "concat" else ""
    )
    if given.get("vectors", "input") != "input":
        if obstacle:
            raise UsageError(f"under {obstacle} no output row is a word's vector; use --vectors input")
        if given.get("freeze") or (given.get("subwords") and given["vectors"] == "output"):
            other = "--freeze" if given.get("freeze") else "--subwords"
            raise UsageError(f"{other} works on the input vectors; use --vectors input")
    return "input" if obstacle or given.get("subwords") or given.get("init") else usual


def default_sample(vocabulary: Vocabulary, design: Design) -> float:
    """Stronger thinning is faster and better, but a small corpus has no words to spare."""
    sample = max(1500 / max(vocabulary.counts.sum(), 1), 1e-4) / design.thinning
    return float(f"{min(max(sample, 2e-5), 1e-3):.2g}")


class Network:
    def __init__(
        self, settings: Settings, design: Design, vocabulary: Vocabulary, start: Embedding | None = None
    ) -> None:
        self.settings, self.design, self.vocabulary, self.start = settings, design, vocabulary, start
        size, counts = vocabulary.size, vocabulary.counts
        self.exact = settings.loss == "softmax"
        self.parts = settings.window + 1 if settings.combine == "concat" else 1
        self.word_rows = 0 if settings.loss == "hs" else size
        self.output_rows = self.word_rows + (size - 1) * ("hs" in settings.loss)
        self.thresholds = keep_thresholds(counts, settings.sample)
        self.kept = counts * (self.thresholds / 2.0**32) / max(counts.sum(), 1)  # of each word, for each token read
        self.noise = counts**0.75 if counts.any() else np.ones(size)
        self.alias = alias_table(self.noise)
        offsets, paths = huffman_paths(counts) if "hs" in settings.loss else (_NO_OFFSETS, _NO_ROWS)
        self.path_offsets: Array = offsets
        self.paths: Array = paths + np.int32(2 * self.word_rows)
        self.ngram_offsets, self.ngram_rows, self.buckets = _NO_OFFSETS, _NO_ROWS, _NO_ROWS
        self._old = None if start is None else start.words[start.language(None)]
        if settings.subwords:
            self._lengths = subword_lengths(settings.subwords)
            self._old_ngrams = (
                self._old.ngrams if self._old and self._old.ngrams and self._old.ngrams[:2] == self._lengths else None
            )
            self._bucket_count = self._old_ngrams.buckets if self._old_ngrams else BUCKETS
            self.ngram_offsets, hashed = bucket_lists(vocabulary.words, *self._lengths, self._bucket_count)
            uses = np.bincount(hashed, np.repeat(self.kept + 1e-300, np.diff(self.ngram_offsets)), self._bucket_count)
            used, rows = np.flatnonzero(uses), np.zeros(self._bucket_count, np.int32)
            self.buckets = used[np.argsort(uses[used], kind="stable")].astype(np.int32)
            rows[self.buckets] = np.arange(len(used))
            self.ngram_rows = rows[hashed]
        self.first_word = len(self.buckets)
        self.frozen_rows = self.first_word + len(self._old) if self._old and settings.freeze else 0

    def _per_row(self, offsets: Array, rows: Array, count: int) -> Array:
        """How often each row is used for each token read, when words list rows."""
        return np.bincount(rows, np.repeat(self.kept, np.diff(offsets)), count) if len(rows) else np.zeros(count)

    @property
    def pairs(self) -> float:
        """Inputs that predict alone at a position."""
        return 1 if self.design.together else self.settings.window + 1 + self.design.documents

    @property
    def terms(self) -> float:
        """Target rows in a prediction, on average."""
        depth = np.diff(self.path_offsets) @ self.kept / max(self.kept.sum(), 1e-300) if len(self.paths) else 0
        return (
            self.vocabulary.size if self.exact else depth + (1 + self.settings.negative) * ("ns" in self.settings.loss)
        )

    @property
    def loss_ceiling(self) -> float:
        """Far above the loss of an untrained model."""
        return 2 + 3 * (math.log(self.vocabulary.size + 1) if self.exact else max(self.terms, 1) * math.log(2))

    def heat(self) -> Weights:
        """How many gradients each row gets for each token read."""
        reach = self.settings.window + 1 if self.design.words else 0
        ngrams = self._per_row(self.ngram_offsets, self.ngram_rows, self.first_word)
        output = self._per_row(self.path_offsets, self.paths >> 1, self.output_rows)
        noise = self.settings.negative * self.kept.sum() * self.noise / self.noise.sum()
        output[: self.word_rows] += (self.kept + (self.kept if self.exact else noise))[: self.word_rows]
        heat = {"input": reach * np.concatenate([ngrams, self.kept, [self.parts > 1]]), "output": self.pairs * output}
        if self.exact:
            heat["bias"] = np.maximum.reduceat(heat["output"], np.arange(0, self.output_rows, LINE_FLOATS))
        return heat

    def require_memory(self, documents: int, copies: int = 1) -> None:
        size, row_bytes = self.vocabulary.size, 4 * padded(self.settings.dim)
        rows = copies * (self.first_word + size + self.output_rows * self.parts) + size + documents
        mend = "lower --dim or --max-vocab, or raise --min-count" + ", or leave out --deterministic" * (copies > 1)
        machine.require_memory(
            rows * row_bytes, f"a model of {size:,} words and {self.settings.dim:,} dimensions", mend
        )

    def empty_weights(self) -> Weights:
        row = padded(self.settings.dim)
        weights = {
            "input": aligned_zeros((self.first_word + self.vocabulary.size + 1, row)),
            "output": aligned_zeros((self.output_rows, self.parts * row)),
        }
        return weights | ({"bias": aligned_zeros((padded(self.vocabulary.size),))} if self.exact else {})

    def words_of(self, weights: Weights) -> Array:
        return weights["input"][self.first_word : -1, : self.settings.dim]

    def unpadded_output(self, weights: Weights) -> Array:
        """(rows, parts, d)"""
        dimension = self.settings.dim
        return weights["output"].reshape(self.output_rows, self.parts, padded(dimension))[:, :, :dimension]

    def initial_weights(self) -> Weights:
        weights, dimension = self.empty_weights(), self.settings.dim
        if self.design.words:
            randomise(weights["input"][:-1, :dimension], 1 / dimension, self.settings.seed, 0)
        if self.exact:
            weights["bias"][: self.word_rows] = np.log(np.maximum(self.kept / max(self.kept.sum(), 1e-300), 1e-12))
        if self.start and self._old:
            self._take_start(weights, self.start, self._old)
        return weights

    def _take_start(self, weights: Weights, start: Embedding, old: VectorTable) -> None:
        own = self.words_of(weights)[: len(old)]
        own[:] = old.vectors
        if self.settings.subwords:  # set each old word's own row so that its mean with its n-grams is its old vector
            rows = weights["input"][: self.first_word, : self.settings.dim]
            rows[:] = 0
            if self._old_ngrams:
                _, here, there = np.intersect1d(self.buckets, self._old_ngrams.used, return_indices=True)
                rows[here] = self._old_ngrams.rows[there]
            offsets = self.ngram_offsets[: len(old) + 1]
            own -= mean_rows(np.zeros_like(own), rows, offsets, self.ngram_rows)
            own *= (np.diff(offsets) + 1)[:, None]
        alike = all(start.settings.get(name) == getattr(self.settings, name) for name in ("model", "loss", "vectors"))
        if alike and self.settings.loss == "ns" and self.parts == 1 and "output" in start.weights:
            self.unpadded_output(weights)[: len(old)] = start.weight("output", len(old), 1, self.settings.dim)

    def _affinity(self, output: Array) -> Array:
        """For each word, the direction in which a document makes it more likely."""
        if self.word_rows:
            return output[: self.word_rows, 0]
        signed = np.stack([output[:, 0], -output[:, 0]], axis=1).reshape(-1, self.settings.dim)
        return mean_rows(
            np.zeros((self.vocabulary.size, self.settings.dim), np.float32), signed, self.path_offsets, self.paths
        )

    def export(self, weights: Weights, documents: Array | None) -> Result:
        settings, counts = self.settings, self.vocabulary.counts
        vectors, output, ngrams = self.words_of(weights), self.unpadded_output(weights), None
        if settings.subwords and self.first_word:
            rows, order = weights["input"][: self.first_word, : settings.dim], np.argsort(self.buckets)
            ngrams = Ngrams(*self._lengths, self._bucket_count, self.buckets[order], rows[order])
            vectors = mean_rows(vectors, rows, self.ngram_offsets, self.ngram_rows)
        if settings.vectors == "output":
            vectors = output[: self.word_rows, 0]
        elif settings.vectors != "input":
            if ngrams:  # an unseen word has no output row, and is centred as an input
                ngrams.rows[:] -= centre_of(vectors)
            vectors = vectors + OUTPUT_SHARES[settings.vectors] * output[: self.word_rows, 0]
            vectors -= centre_of(vectors)
        if self._old:
            unchanged = np.flatnonzero((counts[: len(self._old)] == 0) | settings.freeze)
            vectors = np.array(vectors)
            vectors[unchanged] = self._old.vectors[unchanged]
            if self.word_rows and self.parts == 1 and settings.vectors == "input":
                vectors[len(self._old) :] = placed(vectors, output[: self.word_rows, 0], counts, len(self._old))
        stored = {"output": output} | ({"bias": weights["bias"][: self.word_rows]} if self.exact else {})
        if documents is not None and self.design.words and self.design.together:
            stored |= {"input": weights["input"][:, : settings.dim], "affinity": self._affinity(output)}
            stored["typical"] = centre_of(documents)
        elif self.design.documents and self.design.words and settings.vectors != "input":
            stored["affinity"] = self.words_of(weights)
        return Result({"": VectorTable(self.vocabulary.words, vectors, counts, ngrams)}, documents, stored)

    def stored_weights(self, embedding: Embedding) -> Weights:
        """What `export` kept, laid out for the kernels again."""
        weights, dimension = self.empty_weights(), self.settings.dim
        self.unpadded_output(weights)[:] = embedding.weight("output", self.output_rows, self.parts, dimension)
        if self.design.words:
            weights["input"][:, :dimension] = embedding.weight("input", len(weights["input"]), dimension)
        if self.exact:
            weights["bias"][: self.word_rows] = embedding.weight("bias", self.vocabulary.size)
        return weights
