"""The rows of a store that score best, for many questions in one pass over it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array, all_finite, unit
from w2vcli.runtime.parallel import spans
from w2vcli.vectors.best import best_of, checked_cosines, not_finite
from w2vcli.vectors.store import TILE_SCORES, Scoring, VectorStore

Hits = list[tuple[int, float]]  # rows, with their scores
_QUESTIONS_AT_ONCE = 1024
_MARGIN = 4  # extra candidates, in case float32 put near ties in the wrong order
_COS_MUL_EPSILON = 1e-6  # against a division by zero; gensim's value


class Question(NamedTuple):
    probes: Array  # (probes, d): the vectors whose cosines make a row's score
    excluded: Sequence[int] = ()  # rows that are no answer, such as those that were asked about


def cosine(cosines: Array) -> Array:
    """The scoring of a question that has one probe."""
    return cosines[:, 0]


def three_cos_mul(cosines: Array) -> Array:
    """Levy and Goldberg's rule for a : b :: c : ?, on cosines shifted to 0..1."""
    shifted = (1 + cosines) / 2
    with_a = shifted[:, 0]
    with_b = shifted[:, 1]
    with_c = shifted[:, 2]
    return with_b * with_c / (with_a + _COS_MUL_EPSILON)


def offset_question(plus: Sequence[Array], minus: Sequence[Array], excluded: Sequence[int]) -> Question:
    """The sum and difference of unit vectors: with b, c and a, this is 3CosAdd. One side may be empty."""
    added = sum(map(unit, plus))
    subtracted = sum(map(unit, minus))
    return Question(np.array([added - subtracted]), excluded)


def _unit_probes(questions: Sequence[Question]) -> Array:
    """float32 (questions, probes, d)."""
    probes = unit(np.array([question.probes for question in questions], np.float32))
    if not all_finite(probes):
        raise not_finite()
    return probes


def _rescored(store: VectorStore, probes: Array, rows: Array, scoring: Scoring) -> Hits:
    """One question's candidates, in the order of their scores in float64."""
    rows = np.sort(rows)  # which settles ties
    norms = store.norms[rows]
    dots = np.einsum("pj,ij->pi", probes, store.rows(rows).astype(np.float64))
    cosines = checked_cosines(dots / np.where(norms > 0, norms, 1))
    scores = scoring(cosines[None])[0]
    order = best_of(scores, len(scores))
    return list(zip(rows[order].tolist(), scores[order].tolist()))


def rank(
    store: VectorStore, questions: Sequence[Question], k: int, scoring: Scoring = cosine, restrict: int | None = None
) -> Iterator[Hits]:
    """The k best of the first `restrict` rows, for each question.

    Candidates are found in float32 and scored again in float64, so that a batch changes no answer.
    """
    among = min(restrict or len(store), len(store))
    at_once = max(1, min(_QUESTIONS_AT_ONCE, TILE_SCORES // min(k, among)))
    for start, stop in spans(len(questions), at_once):
        batch = questions[start:stop]
        most_excluded = max(len(question.excluded) for question in batch)
        with np.errstate(all="ignore"):
            probes = _unit_probes(batch)
            candidates = store.best(probes, min(k + most_excluded + _MARGIN, among), scoring, among)
        for question, question_probes, rows in zip(batch, probes, candidates):
            hits = _rescored(store, question_probes, rows, scoring)
            yield [(row, score) for row, score in hits if row not in question.excluded][:k]


def similarity(first: Array, second: Array) -> float:
    """The cosine of two vectors, which is 0 if either is zero."""
    with np.errstate(all="ignore"):
        value = float(unit(first).astype(np.float64) @ unit(second))
    if not np.isfinite(value):
        raise not_finite()
    return min(max(value, -1.0), 1.0)
