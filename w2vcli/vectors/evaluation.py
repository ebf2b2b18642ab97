"""Scores on analogy and word-pair test sets, by gensim's conventions."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.formats.ratings import Ratings
from w2vcli.formats.testsets import Analogies, Analogy
from w2vcli.runtime.arrays import Array, unit
from w2vcli.vectors.ranking import Question, rank, similarity
from w2vcli.vectors.vectors import Vectors

DEFAULT_RESTRICT = 300_000
_PART_OF_SPEECH = re.compile(r"-[nvjar]$")  # as in the lemma form of MEN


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

    def __init__(self, table: Vectors, restrict: int = DEFAULT_RESTRICT, exact_case: bool = False) -> None:
        self._table, self._folded = table, str if exact_case else _folded
        self._keys = [self._folded(key) for key in table.keys.first(restrict)]
        self._rows = dict(zip(reversed(self._keys), range(len(self._keys) - 1, -1, -1)))

    def known(self, words: Sequence[str]) -> list[int] | None:
        rows = [self._rows.get(self._folded(word), -1) for word in words]
        return None if -1 in rows else rows

    def score(self, testset: Analogies | Ratings) -> list[Score]:
        """A row for each section, and last the total, `all`."""
        return [self._ratings(testset)] if isinstance(testset, Ratings) else self._analogies(testset)

    def unknown_word(self, testset: Analogies | Ratings) -> str | None:
        """An example of what keeps questions from being answered."""
        questions = (
            testset.pairs if isinstance(testset, Ratings) else (own for _, part in testset.sections for own in part)
        )
        return next((word for question in questions for word in question[:2] if not self.known([word])), None)

    def _ratings(self, testset: Ratings) -> Score:
        tagged = all(_PART_OF_SPEECH.search(word) for a, b, _ in testset.pairs for word in (a, b))
        known = [
            (rows, rating)
            for a, b, rating in testset.pairs
            if (rows := self.known([a, b]) or (tagged and self.known([a[:-2], b[:-2]])))
        ]
        cosines = [np.float32(similarity(*self._table.store.rows(rows))).item() for rows, _ in known]
        return Score(
            "all", spearman([rating for _, rating in known], cosines), len(known), len(testset.pairs) - len(known)
        )

    def _question(self, analogy: Analogy) -> list[int] | None:
        """The rows of a, b and c, and then of the answers that are known, if there are any."""
        answers = [row for answer in analogy.answers for row in self.known([answer]) or ()]
        return rows + answers if answers and (rows := self.known(analogy[:3])) else None

    def _correct(self, known: list[list[int]]) -> list[bool]:
        if not known:
            return []
        a, b, c = (unit(self._table.store.rows([rows[place] for rows in known])) for place in range(3))
        questions = [Question(probe[None], rows[:3]) for probe, rows in zip(b + c - a, known)]
        correct = []
        for rows, hits in zip(known, rank(self._table.store, questions, 5, restrict=len(self._keys))):
            asked = {self._keys[row] for row in rows[:3]}
            best = next((self._keys[row] for row, _ in hits if self._keys[row] not in asked), None)
            correct.append(best in [self._keys[row] for row in rows[3:]])
        return correct

    def verdicts(self, questions: Sequence[Analogy]) -> list[bool | None]:
        """Whether each is answered rightly; None if it has an unknown word."""
        asked = [self._question(question) for question in questions]
        correct = iter(self._correct([rows for rows in asked if rows]))
        return [next(correct) if rows else None for rows in asked]

    def _analogies(self, testset: Analogies) -> list[Score]:
        tallies = []
        for section, questions in testset.sections:
            verdicts = self.verdicts(questions)
            tallies.append((section, verdicts.count(True), len(verdicts) - verdicts.count(None), verdicts.count(None)))
        right, answered, skipped = (sum(tally[column] for tally in tallies) for column in (1, 2, 3))  # type: ignore[misc]
        named = [tally for tally in tallies if tally[0]] + [("all", right, answered, skipped)]
        return [Score(name, right / count if count else None, count, missed) for name, right, count, missed in named]
