"""`--init`: training goes on from another model's vectors, output weights and counts.

With E the input rows and H the output rows, a run exports E + s H - c, where `--vectors` sets the share s, and c is
the mean that `sum` and `blend` remove. A native file stores H and c beside its vectors v. So the old words start at
E = v + c - s H, and with a rate of zero the old vectors come back. Another tool's file has only v, and H starts at 0.
"""

import numpy as np

from w2vcli.formats.ngrams import mean_rows
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.rules import subword_lengths
from w2vcli.training.prediction.examples import Inputs
from w2vcli.training.prediction.huffman import huffman_paths
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.weights import Weights, ngram_rows, output_rows, word_rows
from w2vcli.training.settings import PredictionSettings
from w2vcli.training.trainer import OUTPUT_SHARES
from w2vcli.vectors.embedding import Embedding

_RIDGE = 0.1  # the regression's penalty, as a share of the output rows' mean variance
_ENOUGH = 100  # occurrences in the new text, from which an old word has its full weight in the regression
_MOST_FITTED = 20_000


def continued_settings(start: Embedding, settings: PredictionSettings) -> PredictionSettings | None:
    """The settings of `start`, if it has output weights that this run can go on from."""
    old = start.settings
    alike = isinstance(old, PredictionSettings) and (old.model, old.loss) == (settings.model, settings.loss)
    return old if alike and isinstance(old, PredictionSettings) and "output" in start.weights else None


class WarmStart:
    """The old words are the first of the new vocabulary, in their old order."""

    def __init__(self, start: Embedding, settings: PredictionSettings, inputs: Inputs) -> None:
        self._start, self._continued = start, continued_settings(start, settings)
        self.words = start.words[start.language(None)]
        ngrams = self.words.ngrams
        self.ngrams = ngrams if ngrams and inputs.subwords and ngrams[:2] == subword_lengths(inputs.subwords) else None
        self._centre: Array = np.zeros(settings.dim, np.float32)
        if self._continued and self._continued.vectors == settings.vectors and "centre" in start.weights:
            self._centre = start.weight("centre", settings.dim)

    def lifetime_counts(self, vocabulary: Vocabulary) -> Array:
        """The new text's counts and the old model's, added up."""
        counts = vocabulary.counts.copy()
        counts[: len(self.words)] += 0 if self.words.counts is None else self.words.counts
        return counts

    def load(self, network: Network, weights: Weights) -> None:
        """Put the old model into random weights."""
        count, exported, output = len(self.words), network.settings.vectors, output_rows(network, weights)
        if self._continued and self._start.weights["output"].shape[1:] == output.shape[1:]:
            self._load_output(network, weights)
            places = self._start.weights.get("positions")
            if "positions" in weights and places is not None and len(places) == len(weights["positions"]):
                weights["positions"][:, : network.settings.dim] = self._start.weight(
                    "positions", len(places), network.settings.dim
                )
        own = word_rows(network, weights)[:count]
        own[:] = self.words.store.matrix()
        if exported == "output":
            output[:count, 0] = own
        elif exported in OUTPUT_SHARES:
            own += self._centre - OUTPUT_SHARES[exported] * output[:count, 0]
        if network.inputs.subwords:
            self._load_ngrams(network, ngram_rows(network, weights), own)

    def _load_output(self, network: Network, weights: Weights) -> None:
        """A tree's node stands for a set of words, so the nodes' rows are kept only if the tree is the same."""
        count, layer, output = len(self.words), network.output_layer, output_rows(network, weights)
        if network.targets.labels is not None:
            return
        targets, nodes = count * bool(layer.target_rows), (count - 1) * bool(len(layer.path_offsets))
        stored = self._start.weight("output", targets + nodes, *output.shape[1:])
        output[:targets] = stored[:targets]
        if nodes and self.words.counts is not None:
            offsets, paths = huffman_paths(self.words.counts)
            if np.array_equal(offsets, layer.path_offsets) and np.array_equal(paths + 2 * targets, layer.paths):
                output[targets:] = stored[targets:]
        if layer.exact:
            weights["bias"][:count] = self._start.weight("bias", count)

    def _load_ngrams(self, network: Network, rows: Array, own: Array) -> None:
        """A word's input is the mean of its own row and its n-grams' rows: solve that for the own row."""
        layer = network.input_layer
        rows[:] = 0
        if self.ngrams:
            _, here, there = np.intersect1d(layer.buckets, self.ngrams.used, return_indices=True)
            rows[here] = self.ngrams.rows[there]
        offsets = layer.ngram_offsets[: len(own) + 1]
        own -= mean_rows(np.zeros_like(own), rows, offsets, layer.ngram_rows)
        own *= (np.diff(offsets) + 1)[:, None]

    def centre(self, vectors: Array, counts: Array) -> Array:
        """The c that leaves the mean of the old words that trained where it was, beside those that did not train."""
        if len(trained := np.flatnonzero(counts[: len(self.words)])) <= 2:
            return self._centre
        return (vectors[trained] - self.words.store.rows(trained)).mean(axis=0, dtype=np.float64).astype(np.float32)

    def finished(self, network: Network, vectors: Array, output: Array) -> Array:
        """The exported vectors, with the old words that did not train as they were, and the new words placed."""
        count, counts, settings = len(self.words), network.vocabulary.counts, network.settings
        unchanged = np.flatnonzero((counts[:count] == 0) | bool(settings.freeze))
        vectors = np.array(vectors)
        vectors[unchanged] = self.words.store.rows(unchanged)
        rows_are_words = network.output_layer.target_rows and network.targets.labels is None
        if rows_are_words and network.inputs.parts == 1 and settings.vectors == "input":
            vectors[count:] = _new_word_vectors(vectors, output[: len(vectors), 0], counts, count)
        return vectors


def _new_word_vectors(vectors: Array, outputs: Array, counts: Array, old: int) -> Array:
    """The vectors of the words from `old` on.

    A new word's input row starts from nothing beside rows that are fully trained, so after a short text it is mostly
    noise. Its output row is a better guide. A ridge regression on the old words gives the linear map from output rows
    to vectors, and a new word gets the mean of that map's estimate and its own input row.
    """
    fitted = np.argsort(-counts[:old], kind="stable")[:_MOST_FITTED]
    weights = np.minimum(counts[fitted], _ENOUGH).astype(np.float64)
    if np.count_nonzero(weights) < 2:
        return vectors[old:]
    weights /= weights.sum()
    output_mean, vector_mean = weights @ outputs[fitted], weights @ vectors[fitted]
    known = outputs[fitted] - output_mean
    covariance = (known.T * weights) @ known
    covariance += (_RIDGE * np.trace(covariance) / len(covariance) + 1e-30) * np.eye(len(covariance))
    mapping = np.linalg.solve(covariance, (known.T * weights) @ (vectors[fitted] - vector_mean))
    return (vectors[old:] + (outputs[old:] - output_mean) @ mapping + vector_mean) / 2
