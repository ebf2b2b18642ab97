"""A classifier's likeliest labels for documents."""

import functools
import re

import numpy as np

from w2vcli.classify.supervised.calibration import FULL_TRUST, discounted, spelling_shares, weighted_shares
from w2vcli.classify.supervised.features import Featuriser, read_only
from w2vcli.corpus.corpus import END, UNKNOWN
from w2vcli.corpus.records import label_pattern
from w2vcli.corpus.scanner import Scanner
from w2vcli.corpus.tokenizers import GIVEN, Tokenizer
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import Quantised, rows_of
from w2vcli.formats.strings import Strings
from w2vcli.kernels.block_step import HEIGHT
from w2vcli.kernels.features import Features
from w2vcli.kernels.labels import LOSSES, Layer, best_labels, sum_quantised, sum_rows
from w2vcli.kernels.simd import vectors_in
from w2vcli.runtime.arrays import Array, aligned_zeros, offsets_of, padded, row_addresses, run_indices
from w2vcli.runtime.parallel import PerThread, spans
from w2vcli.training.prediction.huffman import huffman_turns

LEADING = 16  # labels whose probabilities an exponent changes one by one; all others follow the last of those
_LONGEST_WORD = 16  # bytes that a token counts for at most, so that one address or code does not outweigh a sentence
_MOST_SCORES = 1 << 22  # at once
_LONGEST_SPELLING = 64  # bytes of a token whose n-grams are looked up
_TOKENS_AT_ONCE = 1 << 16


def output_rows(model: LabelModel) -> Array:
    """For the kernels: with the biases in the column after the last, and then a spare row."""
    count, dimension = model.labels.size, model.arguments.dim
    rows = aligned_zeros((count + 1, padded(dimension + 1)))
    rows[:count, :dimension], rows[: len(model.biases), dimension] = rows_of(model.output), model.biases
    return rows


def layer_of(model: LabelModel, rows: Array, room: int = 0) -> Layer:
    """For one thread, which scores every label, or else at most `room` rows. The tree is fastText's."""
    count, dimension, turns = model.labels.size, model.arguments.dim, np.zeros(0, np.int64)
    if model.arguments.loss == "hs":
        turns = huffman_turns(model.labels.counts, np.arange(count)[::-1], leaves_first=False)
        turns[:count] = turns[:count][::-1].copy()
    listed = np.minimum(np.arange(count // HEIGHT * HEIGHT + HEIGHT), count)
    hidden = aligned_zeros((2 * HEIGHT, rows.shape[1]))
    return Layer(
        loss=LOSSES[model.arguments.loss],
        labels=count,
        vectors=vectors_in(dimension + bool(len(model.biases))),
        dimension=dimension,
        rows=row_addresses(rows, listed),
        hidden=hidden,
        hidden_rows=row_addresses(hidden, np.arange(2 * HEIGHT)),
        scores=aligned_zeros((HEIGHT * max(3 * len(listed), room),)),
        turns=turns,
    )


def sharpened(chances: Array, exponent: float, labels: int) -> Array:
    """Raise probabilities to a power, and scale them so that those of all `labels` sum to 1 again.

    A row has the LEADING ones at least, best first. Scaling a tree's scores would change the order of its labels.
    """
    chances = np.maximum(chances.astype(np.float64), 1e-38)
    leading = chances[:, :LEADING]
    last = leading[:, -1:]
    rest = np.clip(1 - leading.sum(axis=1, keepdims=True), 0, (labels - leading.shape[1]) * last)
    gains = (np.maximum(chances, last) / chances[:, :1]) ** (exponent - 1)
    raised = chances * gains
    total = raised[:, :LEADING].sum(axis=1, keepdims=True) + rest * gains[:, -1:]
    return (raised / total).astype(np.float32)


def usual_known_share(model: LabelModel) -> float:
    """The share of the tokens of new text, like the training corpus, that have a row. Pruning lowers it.

    As many are new as occurred only once (Good, 1953).
    """
    counts = model.words.counts
    return float(counts[counts > 1].sum() / max(model.tokens, 1))


class Predictor:
    """For any thread."""

    def __init__(self, model: LabelModel, featuriser: Featuriser | None = None) -> None:
        self.model, self.featuriser, self.rows = model, featuriser or Featuriser(model), output_rows(model)
        self._layers = PerThread(functools.partial(layer_of, model, self.rows))
        self._scanners = PerThread(Scanner)
        self._labels = re.compile(label_pattern(model.prefix).encode()) if model.prefix else None
        self._usual_share = usual_known_share(model)

    def _tokens(self, text: bytes, tokenizer: Tokenizer) -> tuple[Array, Array, Array]:
        """Of lines, whose label tokens are left out: the bytes, each token's place in them, and its row."""
        text = self._labels.sub(b"", text) if self._labels and tokenizer != GIVEN else text
        data, places = tokenizer.scan(text, self._scanners.get())
        return data, places, self.featuriser.words.ids(data, places, insert=False)[0]

    def features(self, text: bytes, tokenizer: Tokenizer) -> Features:
        return self.featuriser.weighted(*self._tokens(text, tokenizer))

    def _known_shares(self, data: Array, places: Array, words: Array) -> Array:
        """How much of each line is known. A word without a row counts as far as its n-grams have rows."""
        known = (words >= 0).astype(np.float32)
        is_end = words == END
        lengths = np.empty(len(words), np.uint8)
        for first, last in spans(len(words), _TOKENS_AT_ONCE):
            lengths[first:last] = np.clip(places[first:last, 1] - places[first:last, 0], 0, _LONGEST_WORD)
        shares = weighted_shares(known, lengths, is_end)
        hashing = self.featuriser.hashing
        is_doubtful = shares < FULL_TRUST * self._usual_share  # for most lines, the words alone settle it
        if not hashing.longest or not is_doubtful.any():
            return shares
        is_new = (words == UNKNOWN) & np.repeat(is_doubtful, np.diff(np.flatnonzero(is_end), prepend=-1))
        for first, last in spans(len(words), _TOKENS_AT_ONCE):
            new = first + np.flatnonzero(is_new[first:last])
            sizes = np.minimum(places[new, 1] - places[new, 0], _LONGEST_SPELLING)
            spellings = Strings(data[run_indices(places[new, 0], sizes)], offsets_of(sizes))
            known[new] = spelling_shares(spellings, hashing.shortest, hashing.longest, hashing.buckets, self.model.used)
        return weighted_shares(known, lengths, is_end)

    def hidden(self, found: Features) -> Array:
        """A padded row for each document, with a 1 in the biases' column."""
        matrix, dimension = self.model.input, self.model.arguments.dim
        spare = matrix.centroids.shape[2] if isinstance(matrix, Quantised) else 1
        hidden = np.zeros((len(found.totals), padded(dimension + spare)), np.float32)
        if isinstance(matrix, Quantised):
            parts = (matrix.codes, matrix.centroids, matrix.norm_codes, matrix.norms)
            sum_quantised(spare)(found, *map(read_only, parts), hidden)
        else:
            sum_rows(found, read_only(matrix), hidden)
        hidden[:, dimension] = 1
        return hidden

    def best(self, hidden: Array, k: int, threshold: float) -> tuple[Array, Array]:
        """Each row's labels and their probabilities, best first. Places that stay empty hold -1."""
        shape = len(hidden), min(k, self.model.labels.size)
        labels, chances = np.full(shape, -1, np.int32), np.full(shape, -1, np.float32)
        best_labels(hidden, self._layers.get(), not len(self.model.rarities), threshold, labels, chances)
        return labels, chances

    def _best_by_score(self, hidden: Array, k: int, threshold: float) -> tuple[Array, Array]:
        """A sigmoid rounds high scores to the same probability, and then only the scores can tell which is best."""
        labels, chances = self.best(hidden, k + 1, threshold)
        tied = np.flatnonzero(((chances[:, 1:] == chances[:, :-1]) & (labels[:, 1:] >= 0)).any(axis=1))
        rows = self.rows[:-1]
        for first, last in spans(len(tied), max(_MOST_SCORES // len(rows), 1)):
            documents = tied[first:last]
            scores = np.einsum("nd,ld->nl", hidden[documents, : rows.shape[1]], rows)
            order = np.argsort(-scores, axis=1, kind="stable")[:, : labels.shape[1]]
            labels[documents] = np.where(labels[documents] >= 0, order, -1)
        return labels[:, :k], chances[:, :k]

    def _calibrated(self, hidden: Array, known_shares: Array, k: int, threshold: float) -> tuple[Array, Array]:
        """As `best`, for a classifier that w2vcli trained."""
        model = self.model
        count = model.labels.size
        least = threshold if threshold > 1 / count else 0.0  # a discount raises probabilities up to 1 / count
        if model.exponent != 1:
            labels, chances = self.best(hidden, max(k, LEADING), 0.0)
            labels = labels[:, :k]
            chances = sharpened(chances, model.exponent, count)[:, :k]
        elif model.arguments.loss in ("ova", "ns"):
            labels, chances = self._best_by_score(hidden, k, least)
        else:
            labels, chances = self.best(hidden, k, least)
        chances = discounted(chances, known_shares, self._usual_share, count)
        is_given = (labels >= 0) & (chances >= threshold)
        return np.where(is_given, labels, -1), np.where(is_given, chances, -1)

    def predict(
        self, text: bytes, tokenizer: Tokenizer, k: int, threshold: float, guess: bool = False
    ) -> tuple[Array, Array]:
        """A line with no known feature gets no label, unless it is to `guess` from the line's end, as fastText does.

        With `guess`, and for fastText's files, the probabilities are fastText's too.
        """
        tokens = self._tokens(text, tokenizer)
        found = self.featuriser.weighted(*tokens)
        if self.model.settings and not guess:
            labels, chances = self._calibrated(self.hidden(found), self._known_shares(*tokens), k, threshold)
        else:
            labels, chances = self.best(self.hidden(found), k, threshold)
        unknown = np.diff(found.ends) <= (self.featuriser.hashing.line_end >= 0 and not guess)
        labels[unknown], chances[unknown] = -1, -1
        return labels, chances
