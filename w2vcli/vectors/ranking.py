"""The rows of a table that score best, for many questions in one pass over it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array, all_finite, unit
from w2vcli.vectors.best import checked_cosines, not_finite
from w2vcli.vectors.store import TILE_SCORES, Scoring, VectorStore

Hits = list[tuple[int, float]]
_QUESTIONS_AT_ONCE = 1024
_MARGIN = 4  # extra candidates, in case float32 put near ties in the wrong order


class Question(NamedTuple):
    probes: Array  # (probes, d): the vectors whose cosines make a row's score
    excluded: Sequence[int] = ()


def cosine(cosines: Array) -> Array:
    return cosines[:, 0]


def three_cos_mul(cosines: Array) -> Array:
    """Levy and Goldberg's rule for a : b :: c : ?, on cosines shifted to 0..1."""
    a, b, c = ((1 + cosines[:, probe]) / 2 for probe in range(3))
    return b * c / (a + 1e-6)


def offset_question(plus: Sequence[Array], minus: Sequence[Array], excluded: Sequence[int]) -> Question:
    """The sum and difference of unit vectors: with b, c and a, this is 3CosAdd."""
    total = np.zeros_like([*plus, *minus][0]) + sum(map(unit, plus)) - sum(map(unit, minus))
    return Question(total[None], excluded)


def rank(
    store: VectorStore, questions: Sequence[Question], k: int, scoring: Scoring = cosine, restrict: int | None = None
) -> Iterator[Hits]:
    """The k best rows for each question. The winners are scored again in float64, so a batch changes no answer."""
    restrict = min(restrict or len(store), len(store))
    at_once = max(1, min(_QUESTIONS_AT_ONCE, TILE_SCORES // min(k, restrict)))
    for first in range(0, len(questions), at_once):
        batch = questions[first : first + at_once]
        with np.errstate(all="ignore"):
            probes = unit(np.array([question.probes for question in batch], np.float32))
            if not all_finite(probes):
                raise not_finite()
            count = min(k + max(len(question.excluded) for question in batch) + _MARGIN, restrict)
            candidates = store.best(probes, count, scoring, restrict)
        for question, own, rows in zip(batch, probes, candidates):
            vectors, norms = store.rows(rows).astype(np.float64), store.norms[rows]
            scores = scoring(
                checked_cosines(np.einsum("pj,ij->pi", own, vectors) / np.where(norms > 0, norms, 1))[None]
            )[0]
            order = np.lexsort((rows, -scores))
            hits = zip(rows[order].tolist(), scores[order].tolist())
            yield [hit for hit in hits if hit[0] not in question.excluded][:k]


def similarity(first: Array, second: Array) -> float:
    with np.errstate(all="ignore"):
        value = float(unit(first).astype(np.float64) @ unit(second))
    if not np.isfinite(value):
        raise not_finite()
    return min(max(value, -1.0), 1.0)
