"""Scores on analogy and word-pair test sets, by gensim's conventions."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.formats.ratings import Ratings
from w2vcli.formats.testsets import Analogies, Analogy
from w2vcli.runtime.arrays import Array, unit
from w2vcli.vectors.ranking import Hits, Question, rank, similarity
from w2vcli.vectors.vectors import Vectors

DEFAULT_RESTRICT = 300_000
_PART_OF_SPEECH = re.compile(r"-[nvjar]$")  # as in the lemma form of MEN
_CANDIDATES = 5  # as in gensim, since the first few may be the question's words in another case


class Score(NamedTuple):
    section: str
    score: float | None  # None when nothing could be answered
    answered: int
    skipped: int


class _KnownAnalogy(NamedTuple):
    asked: list[int]  # the rows of a, b and c
    answers: list[int]  # the rows of the right answers that are known


def _ranks(values: Sequence[float]) -> Array:
    """Ties share the mean of their ranks."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    last_ranks = np.cumsum(sizes)
    mean_ranks = last_ranks - (sizes - 1) / 2
    return mean_ranks[groups]


def spearman(first: Sequence[float], second: Sequence[float]) -> float | None:
    """The rank correlation, or None if either side has no two different values."""
    if len(set(first)) < 2 or len(set(second)) < 2:
        return None
    return float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])


def _accuracy(section: str, verdicts: list[bool | None]) -> Score:
    skipped = verdicts.count(None)
    answered = len(verdicts) - skipped
    accuracy = verdicts.count(True) / answered if answered else None
    return Score(section, accuracy, answered, skipped)


class Evaluator:
    """Scores the first `restrict` words. Unless `exact_case`, the most frequent spelling of a word stands for all."""

    def __init__(self, words: Vectors, restrict: int = DEFAULT_RESTRICT, exact_case: bool = False) -> None:
        self._store = words.store
        self._composer = words.composer
        self._exact_case = exact_case
        self._keys = [self._folded(key) for key in words.keys.first(restrict)]
        self._row_of_key: dict[str, int] = {}
        for row, key in enumerate(self._keys):
            self._row_of_key.setdefault(key, row)

    def _folded(self, word: str) -> str:
        return word if self._exact_case else unicodedata.normalize("NFC", word).upper()

    def _row(self, word: str) -> int:
        return self._row_of_key.get(self._folded(word), -1)

    def known(self, words: Sequence[str]) -> list[int] | None:
        """The words' rows, or None if any is unknown."""
        rows = [self._row(word) for word in words]
        return None if -1 in rows else rows

    def score(self, testset: Analogies | Ratings) -> list[Score]:
        """A row for each section, and last the total, `all`."""
        if isinstance(testset, Ratings):
            return [self._score_ratings(testset)]
        return self._score_analogies(testset)

    def unknown_word(self, testset: Analogies | Ratings) -> str | None:
        """An example of what keeps questions from being answered."""
        if isinstance(testset, Ratings):
            pairs = [(a, b) for a, b, _ in testset.pairs]
        else:
            pairs = [analogy[:2] for _, analogies in testset.sections for analogy in analogies]
        return next((word for word in itertools.chain(*pairs) if self._row(word) < 0), None)

    def _pair_vectors(self, pair: Sequence[str], untagged: Sequence[str]) -> Array | None:
        """None if a word is unknown. A static model has a vector for any word, whether it lists it or not."""
        if self._composer:
            vectors = self._composer(untagged)
            return vectors if vectors.any(axis=1).all() else None
        rows = self.known(pair) or self.known(untagged)
        return None if rows is None else self._store.rows(rows)

    def _score_ratings(self, testset: Ratings) -> Score:
        is_tagged = all(_PART_OF_SPEECH.search(a) and _PART_OF_SPEECH.search(b) for a, b, _ in testset.pairs)
        ratings = []
        cosines = []
        for a, b, rating in testset.pairs:
            untagged = [_PART_OF_SPEECH.sub("", word) if is_tagged else word for word in (a, b)]
            vectors = self._pair_vectors([a, b], untagged)
            if vectors is not None:
                cosine = similarity(*vectors)
                cosines.append(float(np.float32(cosine)))  # so that the same pairs tie as in gensim
                ratings.append(rating)
        return Score("all", spearman(ratings, cosines), len(ratings), len(testset.pairs) - len(ratings))

    def _known_analogy(self, analogy: Analogy) -> _KnownAnalogy | None:
        asked = self.known(analogy[:3])
        answers = [row for row in map(self._row, analogy.answers) if row >= 0]
        if asked is None or not answers:
            return None
        return _KnownAnalogy(asked, answers)

    def _is_right(self, analogy: _KnownAnalogy, hits: Hits) -> bool:
        """Whether the best hit that is no spelling of a, b or c is a right answer."""
        asked = {self._keys[row] for row in analogy.asked}
        answers = {self._keys[row] for row in analogy.answers}
        for row, _ in hits:
            if self._keys[row] not in asked:
                return self._keys[row] in answers
        return False

    def _answer(self, analogies: list[_KnownAnalogy]) -> list[bool]:
        """Whether 3CosAdd answers each rightly."""
        if not analogies:
            return []
        rows = np.array([analogy.asked for analogy in analogies])
        a = unit(self._store.rows(rows[:, 0]))
        b = unit(self._store.rows(rows[:, 1]))
        c = unit(self._store.rows(rows[:, 2]))
        questions = [Question(probe[None], analogy.asked) for probe, analogy in zip(b + c - a, analogies)]
        rankings = rank(self._store, questions, _CANDIDATES, restrict=len(self._keys))
        return [self._is_right(analogy, hits) for analogy, hits in zip(analogies, rankings)]

    def verdicts(self, questions: Sequence[Analogy]) -> list[bool | None]:
        """Whether each is answered rightly; None if it has an unknown word."""
        analogies = [self._known_analogy(question) for question in questions]
        answered = iter(self._answer([analogy for analogy in analogies if analogy]))
        return [next(answered) if analogy else None for analogy in analogies]

    def _score_analogies(self, testset: Analogies) -> list[Score]:
        scores = []
        all_verdicts = []
        for section, questions in testset.sections:
            verdicts = self.verdicts(questions)
            all_verdicts += verdicts
            if section:
                scores.append(_accuracy(section, verdicts))
        return [*scores, _accuracy("all", all_verdicts)]
