"""`--init`: training goes on from another model's vectors, output weights and counts.

With E the input rows and H the output rows, a run exports E + s H - c, where `--vectors` sets the share s, and c is
the mean that `sum` and `blend` remove. A native file stores H and c beside its vectors v. So the old words start at
E = v + c - s H, and with a rate of zero the old vectors come back. Another tool's file has only v, and H starts at 0.
"""

import numpy as np

from w2vcli.formats.keyed import Ngrams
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
from w2vcli.vectors.best import best_of
from w2vcli.vectors.encoder import Encoder

_FEWEST_CENTRED = 3  # old words that must have trained, for their mean to say how the space has moved

# The regression that places new words.
_RIDGE = 0.1  # its penalty, as a share of the output rows' mean variance
_LEAST_PENALTY = 1e-30  # so that it can be solved when all output rows are equal
_FULL_WEIGHT_COUNT = 100  # occurrences in the new text, from which an old word has its full weight in it
_MOST_FITTED_WORDS = 20_000


def can_continue(start: Encoder, settings: PredictionSettings) -> bool:
    """Whether `start` has output weights that this run can go on from."""
    is_alike = start.settings.get("model") == settings.model and start.settings.get("loss") == settings.loss
    return is_alike and "output" in start.weights


def reusable_ngrams(ngrams: Ngrams | None, subwords: str) -> Ngrams | None:
    """Old n-grams are of use only to a run with n-grams of the same lengths."""
    if ngrams and subwords and (ngrams.shortest, ngrams.longest) == subword_lengths(subwords):
        return ngrams
    return None


class WarmStart:
    """The old words are the first of the new vocabulary, in their old order."""

    def __init__(self, start: Encoder, settings: PredictionSettings, inputs: Inputs) -> None:
        self._start = start
        self._continues = can_continue(start, settings)
        self.words = start.words[start.language(None)]
        self.ngrams = reusable_ngrams(self.words.ngrams, inputs.subwords)
        self._centre: Array = np.zeros(settings.dim, np.float32)
        exports_alike = start.settings.get("vectors") == settings.vectors
        if self._continues and exports_alike and "centre" in start.weights:
            self._centre = start.weight("centre", settings.dim)

    def lifetime_counts(self, vocabulary: Vocabulary) -> Array:
        """The new text's counts and the old model's, added up."""
        counts = vocabulary.counts.copy()
        if self.words.counts is not None:
            counts[: len(self.words)] += self.words.counts
        return counts

    def load(self, network: Network, weights: Weights) -> None:
        """Put the old model into random weights."""
        outputs = output_rows(network, weights)
        if self._continues and self._start.weights["output"].shape[1:] == outputs.shape[1:]:
            self._load_outputs(network, weights)
            self._load_positions(network, weights)

        old_count = len(self.words)
        exported = network.settings.vectors
        old_inputs = word_rows(network, weights)[:old_count]
        old_inputs[:] = self.words.store.matrix()
        if exported == "output":
            outputs[:old_count, 0] = old_inputs
        elif exported in OUTPUT_SHARES:
            old_inputs += self._centre - OUTPUT_SHARES[exported] * outputs[:old_count, 0]
        if network.inputs.subwords:
            self._load_ngrams(network, ngram_rows(network, weights), old_inputs)

    def _has_same_tree(self, network: Network) -> bool:
        if self.words.counts is None:
            return False
        layer = network.output_layer
        offsets, paths = huffman_paths(self.words.counts)
        same_depths = np.array_equal(offsets, layer.path_offsets)
        return same_depths and np.array_equal(paths + 2 * layer.target_rows, layer.paths)

    def _load_outputs(self, network: Network, weights: Weights) -> None:
        """A tree's node stands for a set of words, so the nodes' rows are kept only if the tree is the same."""
        old_count = len(self.words)
        layer = network.output_layer
        outputs = output_rows(network, weights)
        old_targets = old_count if layer.target_rows else 0
        old_nodes = old_count - 1 if len(layer.path_offsets) else 0
        stored = self._start.weight("output", old_targets + old_nodes, *outputs.shape[1:])
        outputs[:old_targets] = stored[:old_targets]
        if old_nodes and self._has_same_tree(network):
            outputs[old_targets:] = stored[old_targets:]
        if layer.exact:
            weights["bias"][:old_count] = self._start.weight("bias", old_count)

    def _load_positions(self, network: Network, weights: Weights) -> None:
        """The vectors of --combine positional are kept if the window is the same."""
        if "positions" not in weights:
            return
        count = len(weights["positions"])
        dimension = network.settings.dim
        if len(self._start.weights.get("positions", ())) == count:
            weights["positions"][:, :dimension] = self._start.weight("positions", count, dimension)

    def _load_ngrams(self, network: Network, rows: Array, old_inputs: Array) -> None:
        """A word's input is the mean of its row and its n-grams' rows. So solve that for the word's row, in place."""
        layer = network.input_layer
        rows[:] = 0
        if self.ngrams:
            _, new_rows, old_rows = np.intersect1d(layer.buckets, self.ngrams.used, return_indices=True)
            rows[new_rows] = self.ngrams.rows[old_rows]
        offsets = layer.ngram_offsets[: len(old_inputs) + 1]
        rows_per_word = np.diff(offsets) + 1
        old_inputs -= mean_rows(np.zeros_like(old_inputs), rows, offsets, layer.ngram_rows)
        old_inputs *= rows_per_word[:, None]

    def centre(self, vectors: Array, counts: Array) -> Array:
        """The c that leaves the mean of the old words that trained where it was, beside those that did not train."""
        trained = np.flatnonzero(counts[: len(self.words)])
        if len(trained) < _FEWEST_CENTRED:
            return self._centre
        moves = vectors[trained] - self.words.store.rows(trained)
        return moves.mean(axis=0, dtype=np.float64).astype(np.float32)

    def finished(self, network: Network, vectors: Array, outputs: Array) -> Array:
        """The exported vectors, with the old words that did not train as they were, and the new words placed."""
        old_count = len(self.words)
        counts = network.vocabulary.counts
        unchanged = np.arange(old_count) if network.settings.freeze else np.flatnonzero(counts[:old_count] == 0)
        vectors = np.array(vectors)
        vectors[unchanged] = self.words.store.rows(unchanged)
        outputs_are_words = network.output_layer.target_rows > 0 and network.inputs.parts == 1
        if outputs_are_words and network.settings.vectors == "input":
            vectors[old_count:] = _new_word_vectors(vectors, outputs, counts, old_count)
        return vectors


def _new_word_vectors(vectors: Array, outputs: Array, counts: Array, old_count: int) -> Array:
    """The vectors of the words from `old_count` on.

    A new word's input row starts from nothing beside rows that are fully trained, so after a short text it is mostly
    noise. Its output row is a better guide. A ridge regression on the old words gives the linear map from output rows
    to vectors, and a new word gets the mean of that map's estimate and its input row.
    """
    fitted = best_of(counts[:old_count], _MOST_FITTED_WORDS)
    weights = np.minimum(counts[fitted], _FULL_WEIGHT_COUNT).astype(np.float64)
    if np.count_nonzero(weights) < 2:
        return vectors[old_count:]
    weights /= weights.sum()
    output_mean = weights @ outputs[fitted]
    vector_mean = weights @ vectors[fitted]
    centred_outputs = outputs[fitted] - output_mean
    weighted_outputs = centred_outputs.T * weights

    covariance = weighted_outputs @ centred_outputs
    penalty = _RIDGE * np.trace(covariance) / len(covariance) + _LEAST_PENALTY
    covariance += penalty * np.eye(len(covariance))
    mapping = np.linalg.solve(covariance, weighted_outputs @ (vectors[fitted] - vector_mean))
    centred_estimates = (outputs[old_count:] - output_mean) @ mapping
    return (vectors[old_count:] + centred_estimates + vector_mean) / 2
