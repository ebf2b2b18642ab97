"""A classifier's likeliest labels for documents."""

import re

import numpy as np

from w2vcli.arrays import Array, aligned_zeros, padded, row_addresses
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import Quantised, rows_of
from w2vcli.kernels.block_step import HEIGHT
from w2vcli.kernels.features import Features
from w2vcli.kernels.labels import LOSSES, Layer, best_labels, sum_quantised, sum_rows
from w2vcli.kernels.simd import vectors_in
from w2vcli.models.supervised.features import Featuriser, read_only
from w2vcli.parallel import PerThread
from w2vcli.prediction.huffman import huffman_turns
from w2vcli.text.records import label_pattern
from w2vcli.text.scanner import Scanner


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


class Predictor:
    """For any thread."""

    def __init__(self, model: LabelModel, featuriser: Featuriser | None = None) -> None:
        self.model, self.featuriser, self.rows = model, featuriser or Featuriser(model), output_rows(model)
        self._layers, self._scanners = PerThread(lambda: layer_of(model, self.rows)), PerThread(Scanner)
        self._labels = re.compile(label_pattern(model.prefix).encode()) if model.prefix else None

    def features(self, text: bytes, tokenizer: str) -> Features:
        """Of lines, whose label tokens are left out."""
        text = self._labels.sub(b"", text) if self._labels and tokenizer != "given" else text
        data, spans = self._scanners.get().scan(text, tokenizer)
        return self.featuriser.weighted(data, spans, self.featuriser.words.ids(data, spans, insert=False)[0])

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

    def predict(
        self, text: bytes, tokenizer: str, k: int, threshold: float, guess: bool = False
    ) -> tuple[Array, Array]:
        """A line with no known feature gets no label, unless it is to `guess` from the line's end, as fastText does."""
        found = self.features(text, tokenizer)
        labels, chances = self.best(self.hidden(found), k, threshold)
        unknown = np.diff(found.ends) <= (self.featuriser.hashing.line_end >= 0 and not guess)
        labels[unknown], chances[unknown] = -1, -1
        return labels, chances
