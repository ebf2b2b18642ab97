"""Scores on analogy and word-pair test sets, by gensim's conventions."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Array, unit
from w2vcli.formats.testsets import Analogies, Ratings
from w2vcli.vectors.ranking import Question, rank, similarity
from w2vcli.vectors.table import VectorTable

DEFAULT_RESTRICT = 300_000


class Score(NamedTuple):
    section: str
    score: float | None  # None when nothing could be answered
    answered: int
    skipped: int


def _ranks(values: Sequence[float]) -> Array:
    """Ties share the mean of their ranks."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[groups]


def spearman(first: Sequence[float], second: Sequence[float]) -> float | None:
    if len(set(first)) < 2 or len(set(second)) < 2:
        return None
    return float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])


def _folded(word: str) -> str:
    return unicodedata.normalize("NFC", word).upper()


class Evaluator:
    """Ignores case: of words that differ only in case, the most frequent stands for all."""

    def __init__(self, table: VectorTable, restrict: int = DEFAULT_RESTRICT) -> None:
        self._table = table
        self._keys = [_folded(key) for key in table.keys.first(restrict)]
        self._rows = dict(zip(reversed(self._keys), range(len(self._keys) - 1, -1, -1)))

    def _known(self, words: Sequence[str]) -> list[int] | None:
        rows = [self._rows.get(_folded(word), -1) for word in words]
        return None if -1 in rows else rows

    def score(self, testset: Analogies | Ratings) -> list[Score]:
        """A row for each section, and last the total, `all`."""
        return [self._ratings(testset)] if isinstance(testset, Ratings) else self._analogies(testset)

    def _ratings(self, testset: Ratings) -> Score:
        known = [(rows, rating) for *pair, rating in testset.pairs if (rows := self._known(pair))]
        cosines = [np.float32(similarity(*self._table.store.rows(rows))).item() for rows, _ in known]
        return Score(
            "all", spearman([rating for _, rating in known], cosines), len(known), len(testset.pairs) - len(known)
        )

    def _correct(self, known: list[list[int]]) -> int:
        if not known:
            return 0
        a, b, c = (unit(self._table.store.rows([rows[place] for rows in known])) for place in range(3))
        questions = [Question(probe[None], rows[:3]) for probe, rows in zip(b + c - a, known)]
        correct = 0
        for rows, hits in zip(known, rank(self._table.store, questions, 5, restrict=len(self._keys))):
            asked = {self._keys[row] for row in rows[:3]}
            correct += (
                next((self._keys[row] for row, _ in hits if self._keys[row] not in asked), None) == self._keys[rows[3]]
            )
        return correct

    def _analogies(self, testset: Analogies) -> list[Score]:
        tallies = []
        for section, questions in testset.sections:
            known = [rows for question in questions if (rows := self._known(question))]
            tallies.append((section, self._correct(known), len(known), len(questions) - len(known)))
        right, answered, skipped = (sum(tally[column] for tally in tallies) for column in (1, 2, 3))  # type: ignore[misc]
        named = [tally for tally in tallies if tally[0]] + [("all", right, answered, skipped)]
        return [Score(name, right / count if count else None, count, missed) for name, right, count, missed in named]
