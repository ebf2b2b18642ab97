"""`--spelling W`: after training, draw each word's vector towards what its character n-grams predict.

With y a word's unit vector, c its count, and p the prediction of y that the more frequent words give, y becomes

    y + W trust · 2 · 500 / (c + 500) · max(cos(y, p), 0) · p

and is then scaled back to the length that the word had. The cosine spares a word whose spelling misleads. `trust` is
the slope of y on p over all words, each of which was held out of its own prediction. What is predicted, and compared
with p, is y less the mean of the words of like frequency.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, aligned_zeros, padded, row_dots
from w2vcli.runtime.parallel import Pool, spans
from w2vcli.vectors.ngram_regression import NgramModel, NgramRegression, digit_counts
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_MODEL = NgramModel(lengths=(3, 6), buckets=1 << 22, least_uses=2, noise=1.0)  # one word's n-gram predicts no other
# On English Wikipedia, these gain the most on grammar while a word's neighbours stay as good as they were.
_PULL = 2.0
_HALF_PULL_COUNT = 500
# Below either of these, the words' mean cosine with their predictions shows that spelling says nothing.
_LEAST_COSINE = 0.05
_LEAST_STANDARD_ERRORS = 3
_WORDS_AT_ONCE = 2048


class Spelt(NamedTuple):
    words: Vectors
    trust: float  # from 0 to 1
    mean_cosine: float  # of the held-out words with their predictions

    def report(self) -> None:
        if self.trust:
            report.notice(
                f"spelling: n-grams predict held-out words with cosine {self.mean_cosine:.2f}, "
                f"and get weight {self.trust:.2f}"
            )
        else:
            report.notice("spelling: n-grams predict no held-out words here, as with ids, and get weight 0")


def _rows_of_words(words: Vectors, counts: Array) -> Array:
    """The most frequent first. A key with a digit is a number or an id, and one with no vector has no direction."""
    rows = np.flatnonzero((digit_counts(words.keys) == 0) & (words.store.norms > 0))
    return rows[np.argsort(-counts[rows], kind="stable")]


class _Fit:
    """The predictions of some `rows` of the words' vectors.

    To save memory, one matrix holds in turn the targets, their errors, the predictions and the drawn vectors.
    """

    def __init__(self, words: Vectors, counts: Array, rows: Array, pool: Pool) -> None:
        self._store = words.store
        self._counts = counts
        self._rows = rows
        self._pool = pool
        self._blocks = [slice(*span) for span in spans(len(rows), _WORDS_AT_ONCE)]
        regression = NgramRegression(words.keys, counts, rows, _MODEL, pool)
        padded_matrix = aligned_zeros((len(words), padded(words.store.dimension)))
        self._matrix = padded_matrix[:, : words.store.dimension]
        pool.map(self._store_targets, self._blocks)
        regression.subtract_predictions(padded_matrix)
        self._dots, self._squares, self.cosines = np.hstack(pool.map(self._store_predictions, self._blocks))

    def _targets(self, rows: Array) -> Array:
        """A block's unit vectors, less their mean. Words of like frequency share that, however they are spelt."""
        targets = self._store.rows(rows)
        targets /= self._store.norms[rows, None]
        targets -= targets.mean(axis=0)
        return targets

    def _store_targets(self, block: slice) -> None:
        rows = self._rows[block]
        self._matrix[rows] = self._targets(rows)

    def _store_predictions(self, block: slice) -> Array:
        """Returns three rows: each word's y·p, p·p and cosine."""
        rows = self._rows[block]
        targets = self._targets(rows)
        predictions = targets - self._matrix[rows]
        self._matrix[rows] = predictions
        dots = row_dots(targets, predictions)
        squares = row_dots(predictions, predictions)
        lengths = np.sqrt(squares * row_dots(targets, targets))
        return np.stack([dots, squares, dots / np.where(lengths > 0, lengths, np.float32(1))])

    def trust(self) -> float:
        standard_error = self.cosines.std() / np.sqrt(len(self.cosines))
        if self.cosines.mean() < max(_LEAST_COSINE, _LEAST_STANDARD_ERRORS * standard_error):
            return 0.0
        return float(np.clip(self._dots.sum() / self._squares.sum(), 0, 1))

    def drawn(self, weight: float, first_row: int) -> Array:
        """All the vectors, with the words from `first_row` on drawn towards their predictions. Call it once."""
        shares = _HALF_PULL_COUNT / (self._counts[self._rows] + _HALF_PULL_COUNT)
        pulls = np.zeros(len(self._store), np.float32)
        pulls[self._rows] = weight * _PULL * shares * np.maximum(self.cosines, 0)
        pulls[:first_row] = 0

        def draw(span: tuple[int, int]) -> None:
            rows = slice(*span)
            lengths = self._store.norms[rows]
            vectors = self._matrix[rows]
            vectors *= (pulls[rows] * lengths)[:, None]
            vectors += self._store.rows(rows)
            drawn_lengths = np.sqrt(row_dots(vectors, vectors))
            scales = np.divide(lengths, drawn_lengths, out=np.ones_like(lengths), where=pulls[rows] > 0)
            vectors *= scales[:, None]

        self._pool.map(draw, spans(len(self._store), _WORDS_AT_ONCE))
        return self._matrix


def with_spelling(words: Vectors, weight: float, pool: Pool, old_words: int = 0) -> Spelt:
    """The first `old_words` came from --init. They teach the n-grams, and are not drawn, as they may have been once."""
    counts = np.ones(len(words), np.int64) if words.counts is None else words.counts
    rows = _rows_of_words(words, counts)
    if not len(rows):
        return Spelt(words, 0.0, 0.0)
    fit = _Fit(words, counts, rows, pool)
    trust = fit.trust()
    if trust:
        words = dataclasses.replace(words, store=VectorStore(fit.drawn(weight * trust, old_words)))
    return Spelt(words, trust, float(fit.cosines.mean()))
