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
from w2vcli.runtime.arrays import Array, aligned_zeros, row_dots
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
    """Some words' unit vectors, and their predictions."""

    def __init__(self, words: Vectors, counts: Array, rows: Array, pool: Pool) -> None:
        self._words = words
        self._counts = counts
        self._rows = rows
        self._pool = pool
        self._blocks = [slice(*span) for span in spans(len(rows), _WORDS_AT_ONCE)]
        self._targets = aligned_zeros((len(rows), words.store.dimension))
        self._centres = pool.map(self._store_targets, self._blocks)
        regression = NgramRegression(words.keys.take(rows), counts[rows], _MODEL, pool)
        self._predictions = regression.predictions(self._targets)
        self._dots, self._squares, self.cosines = np.hstack(pool.map(self._agreement, self._blocks))

    def _store_targets(self, block: slice) -> Array:
        """Unit vectors less their mean, which is returned. Words of like frequency share it, however they are spelt."""
        rows = self._rows[block]
        store = self._words.store
        targets = np.divide(store.rows(rows), store.norms[rows, None], out=self._targets[block])
        centre = targets.mean(axis=0)
        targets -= centre
        return centre

    def _agreement(self, block: slice) -> Array:
        """Three rows: each word's y·p, p·p and cosine."""
        targets = self._targets[block]
        predictions = self._predictions[block]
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
        """All the vectors, with the words from `first_row` on drawn towards their predictions."""
        shares = _HALF_PULL_COUNT / (self._counts[self._rows] + _HALF_PULL_COUNT)
        pulls = (weight * _PULL * shares * np.maximum(self.cosines, 0)).astype(np.float32)
        pulls[self._rows < first_row] = 0
        store = self._words.store
        vectors = aligned_zeros((len(store), store.dimension))
        is_unchanged = np.ones(len(store), bool)
        is_unchanged[self._rows[pulls > 0]] = False

        def draw(number: int) -> None:
            block = self._blocks[number]
            rows = self._rows[block]
            directions = self._predictions[block] * pulls[block, None]
            directions += self._targets[block]
            directions += self._centres[number]
            directions *= (store.norms[rows] / np.sqrt(row_dots(directions, directions)))[:, None]
            vectors[rows] = directions

        self._pool.map(draw, range(len(self._blocks)))
        vectors[is_unchanged] = store.rows(is_unchanged)
        return vectors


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
