"""A supervised classifier's forward pass: from lines of text to tokens, features, hidden vectors and best labels."""

import functools
import re

import numpy as np

from w2vcli.classify.ranking import NO_LABEL, BestLabels
from w2vcli.classify.supervised.coverage import Coverage
from w2vcli.classify.supervised.features import Featuriser
from w2vcli.classify.supervised.listing import Tokens, read_only
from w2vcli.classify.supervised.output_layer import layer_of, output_rows, tree_of
from w2vcli.classify.supervised.sharpening import LEADING, sharpened
from w2vcli.classify.supervised.word_sums import MOST_TEXT_BYTES, HiddenVectors, WordSums
from w2vcli.classify.unknown_text import trust
from w2vcli.corpus.records import label_pattern
from w2vcli.corpus.scanner import Scanner
from w2vcli.corpus.tokenizers import GIVEN, Tokenizer
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import InSubspace, Quantised
from w2vcli.kernels.features import Features
from w2vcli.kernels.label_tree import ADDED, search_tree
from w2vcli.kernels.labels import best_labels, sum_quantised, sum_rows
from w2vcli.runtime.arrays import Array, all_finite, padded
from w2vcli.runtime.parallel import PerThread, spans
from w2vcli.vectors.best import best_of_each

BINARY_LOSSES = ("ova", "ns")  # which judge each label alone, by a sigmoid
_SCORES_AT_ONCE = 1 << 22


def _summed_rows(model: LabelModel, features: Features) -> Array:
    """Each document's weighted sum of input rows, padded so that it has room for the biases' column."""
    matrix = model.input
    dimension = model.arguments.dim
    documents = len(features.totals)
    if isinstance(matrix, Quantised):
        width = matrix.centroids.shape[2]  # the last part may reach so far past a row's end
        hidden = np.zeros((documents, padded(dimension + width)), np.float32)
        parts = (matrix.codes, matrix.centroids, matrix.norm_codes, matrix.norms)
        sum_quantised(width)(features, *map(read_only, parts), hidden)
    elif isinstance(matrix, InSubspace):
        coordinates = np.zeros((documents, len(matrix.basis)), np.float32)
        sum_rows(features, read_only(matrix.coordinates), coordinates)
        hidden = np.zeros((documents, padded(dimension + 1)), np.float32)
        hidden[:, :dimension] = np.einsum("nb,bd->nd", coordinates, matrix.basis)
    else:
        hidden = np.zeros((documents, padded(dimension + 1)), np.float32)
        sum_rows(features, read_only(matrix), hidden)
    if model.unchecked_file and not all_finite(hidden):
        model.check_numbers()
    return hidden


class Predictor:
    """Any thread may use it. A `text` is some lines, each with its newline, and a line is a document."""

    def __init__(self, model: LabelModel, featuriser: Featuriser | None = None) -> None:
        self.model = model
        self.rows = output_rows(model)
        self.featuriser = featuriser or Featuriser(model)
        self._coverage = Coverage(model, self.featuriser.hashing)
        self._layers = PerThread(functools.partial(layer_of, model, self.rows))
        self._trees = PerThread(functools.partial(tree_of, model, self.rows))
        self._scanners = PerThread(Scanner)
        self._has_word_sums = self.featuriser.hashing.longest > 0 and not model.has_idf
        sum_rows_of_model = functools.partial(_summed_rows, model)
        self._word_sums = PerThread(
            functools.partial(WordSums, self.featuriser, sum_rows_of_model, model.arguments.dim)
        )
        self._label_tokens = re.compile(label_pattern(model.prefix).encode()) if model.prefix else None

    def predict(self, text: bytes, tokenizer: Tokenizer, k: int, threshold: float) -> BestLabels:
        """A line with no known feature gets no label. A model that fastText trained gives fastText's probabilities."""
        hidden, row_counts, tokens = self.hidden_of_text(text, tokenizer)
        if self.model.settings:
            best = self._calibrated(hidden, k, threshold).above_threshold(
                threshold, self._coverage.known_shares(tokens), self._coverage.usual_share, self.model.labels.size
            )
        else:
            best = self.best(hidden, k, threshold)
        is_unknown = row_counts <= self.featuriser.features_of_empty_text
        best.labels[is_unknown] = NO_LABEL
        return best

    def hidden_with_sums(self, text: bytes, tokenizer: Tokenizer, sums: Array) -> HiddenVectors:
        """`sums` has each line's sum of further rows, from a static model.

        The less of a line its words and n-grams cover, the more the answer rests on those sums.
        """
        hidden, row_counts, tokens = self.hidden_of_text(text, tokenizer)
        dimension = self.model.arguments.dim
        hidden[:, :dimension] *= trust(self._coverage.known_shares(tokens), self._coverage.usual_share)[:, None]
        hidden[:, :dimension] += sums
        return HiddenVectors(hidden, row_counts, tokens)

    def predict_with_sums(self, text: bytes, tokenizer: Tokenizer, sums: Array, k: int, threshold: float) -> BestLabels:
        """From `hidden_with_sums`."""
        hidden, row_counts, _ = self.hidden_with_sums(text, tokenizer, sums)
        best = self._calibrated(hidden, k, threshold)
        best.labels[best.probabilities < threshold] = NO_LABEL
        best.labels[(row_counts == 0) & ~sums.any(axis=1)] = NO_LABEL
        return best

    def predict_as_fasttext(self, text: bytes, tokenizer: Tokenizer, k: int, threshold: float) -> BestLabels:
        """With the probabilities that fastText reports. A line with no known word gets the labels of an empty line."""
        hidden, row_counts, _ = self.hidden_of_text(text, tokenizer)
        if self.model.arguments.loss == "hs":
            best = self._no_labels(len(hidden), k)
            search_tree(hidden, self._trees.get(), float(threshold), True, *best)
        else:
            labels, probabilities = self.best(hidden, k, threshold)
            best = BestLabels(labels, probabilities + ADDED)
        best.labels[row_counts == 0] = NO_LABEL
        return best

    def hidden_of_text(self, text: bytes, tokenizer: Tokenizer) -> HiddenVectors:
        data, token_spans = self._scan(text, tokenizer)
        # One line alone is quicker without the cache, whose upkeep has a cost for each call.
        if self._has_word_sums and len(text) <= MOST_TEXT_BYTES and text.find(b"\n") < len(text) - 1:
            found = self._word_sums.get().hidden(data, token_spans)
            found.vectors[:, self.model.arguments.dim] = 1
            return found
        words = self.featuriser.words.ids(data, token_spans, insert=False)[0]
        tokens = Tokens(data, token_spans, words)
        features = self.featuriser.of_tokens(tokens)
        return HiddenVectors(self.hidden(features), np.diff(features.ends), tokens)

    def hidden(self, features: Features) -> Array:
        """A padded row for each document, with a 1 in the biases' column."""
        hidden = _summed_rows(self.model, features)
        hidden[:, self.model.arguments.dim] = 1
        return hidden

    def best(self, hidden: Array, k: int, threshold: float = 0.0) -> BestLabels:
        """By the probabilities that the loss defines. A kernel keeps the best k as it scores the labels."""
        labels, probabilities = self._no_labels(len(hidden), k)
        has_sigmoid_table = not self.model.has_idf  # as fastText has
        best_labels(hidden, self._layers.get(), has_sigmoid_table, threshold, labels, probabilities)
        return BestLabels(labels, probabilities)

    def _no_labels(self, documents: int, k: int) -> BestLabels:
        """Room for a kernel's results."""
        shape = (documents, min(k, self.model.labels.size))
        return BestLabels(np.full(shape, NO_LABEL, np.int32), np.full(shape, -1, np.float32))

    def _scan(self, text: bytes, tokenizer: Tokenizer) -> tuple[Array, Array]:
        """Without label tokens, unless the caller has cut the tokens and so meant every one."""
        if self._label_tokens and tokenizer != GIVEN:
            text = self._label_tokens.sub(b"", text)
        return tokenizer.scan(text, self._scanners.get())

    def _calibrated(self, hidden: Array, k: int, threshold: float) -> BestLabels:
        model = self.model
        label_count = model.labels.size
        # Doubt moves probabilities towards an even guess, so it may lift one over a threshold that is below that.
        least = threshold if threshold > 1 / label_count else 0.0
        if model.exponent != 1:
            labels, probabilities = self.best(hidden, max(k, LEADING))
            return BestLabels(labels, sharpened(probabilities, model.exponent, label_count)).first(k)
        if model.arguments.loss in BINARY_LOSSES:
            return self._best_by_score(hidden, k, least)
        return self.best(hidden, k, least)

    def _best_by_score(self, hidden: Array, k: int, threshold: float) -> BestLabels:
        """A sigmoid rounds high scores to the same probability, and then only the scores can tell which is best."""
        best = self.best(hidden, k + 1, threshold)
        labels, probabilities = best
        is_tie = (probabilities[:, 1:] == probabilities[:, :-1]) & (labels[:, 1:] != NO_LABEL)
        tied = np.flatnonzero(is_tie.any(axis=1))
        rows = self.rows[:-1]
        for first, last in spans(len(tied), max(_SCORES_AT_ONCE // len(rows), 1)):
            documents = tied[first:last]
            scores = np.einsum("nd,ld->nl", hidden[documents, : rows.shape[1]], rows)
            by_score = best_of_each(scores, labels.shape[1])
            labels[documents] = np.where(labels[documents] == NO_LABEL, NO_LABEL, by_score)
        return best.first(k)
