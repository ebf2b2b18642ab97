"""The rows of a table that score best, for many questions in one pass over it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Array, all_finite, unit
from w2vcli.vectors.table import VectorTable, not_finite

Hits = list[tuple[int, float]]
Scoring = Callable[[Array], Array]  # cosines (questions, probes, rows) -> scores (questions, rows)
_TILE_SCORES = 1 << 21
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


def offset_question(
    table: VectorTable, plus: Sequence[Array], minus: Sequence[Array], excluded: Sequence[int]
) -> Question:
    """The sum and difference of unit vectors: with b, c and a, this is 3CosAdd."""
    total = np.zeros(table.vectors.shape[1], np.float32) + sum(map(unit, plus)) - sum(map(unit, minus))
    return Question(total[None], excluded)


def _candidates(table: VectorTable, probes: Array, count: int, scoring: Scoring, restrict: int) -> Array:
    """For each question, the `count` best rows in any order."""
    questions, flat = len(probes), probes.reshape(-1, probes.shape[2])
    tile = max(_TILE_SCORES // len(flat), count)
    best_scores = best_rows = np.zeros((questions, 0))
    for start in range(0, restrict, tile):
        rows = table.vectors[start : min(start + tile, restrict)]
        norms = table.norms[start : min(start + tile, restrict)]
        scale = 1 / np.where(norms > 0, norms, np.float32(np.inf))
        cosines = flat @ (rows * scale[:, None]).T if len(flat) > rows.shape[1] else (flat @ rows.T) * scale
        scores = scoring(cosines.reshape(questions, -1, len(rows)))
        if not all_finite(scores[0]):
            raise not_finite()
        if start == 0:
            floor = np.partition(scores, -count, axis=1)[:, -count, None]
            which, places = np.divmod(np.flatnonzero(scores >= floor), len(rows))
        else:  # by now few rows beat the worst that is kept
            which, places = np.divmod(np.flatnonzero(scores > best_scores[:, -1:]), len(rows))
        owners = np.concatenate([np.repeat(np.arange(questions), best_rows.shape[1]), which])
        merged_scores = np.concatenate([best_scores.ravel(), scores[which, places]]).astype(np.float32)
        merged_rows = np.concatenate([best_rows.ravel(), places + start]).astype(np.int64)
        order = np.lexsort((-merged_scores, owners))
        kept = order[np.searchsorted(owners[order], np.arange(questions))[:, None] + np.arange(count)]
        best_scores, best_rows = merged_scores[kept], merged_rows[kept]
    return best_rows


def rank(
    table: VectorTable, questions: Sequence[Question], k: int, scoring: Scoring = cosine, restrict: int | None = None
) -> Iterator[Hits]:
    """The k best rows for each question. The winners are scored again in float64, so a batch changes no answer."""
    restrict = min(restrict or len(table), len(table))
    at_once = max(1, min(_QUESTIONS_AT_ONCE, _TILE_SCORES // min(k, restrict)))
    for first in range(0, len(questions), at_once):
        batch = questions[first : first + at_once]
        with np.errstate(all="ignore"):
            probes = unit(np.array([question.probes for question in batch], np.float32))
            if not all_finite(probes):
                raise not_finite()
            count = min(k + max(len(question.excluded) for question in batch) + _MARGIN, restrict)
            candidates = _candidates(table, probes, count, scoring, restrict)
        for question, own, rows in zip(batch, probes, candidates):
            vectors, norms = table.vectors[rows].astype(np.float64), table.norms[rows]
            scores = scoring((np.einsum("pj,ij->pi", own, vectors) / np.where(norms > 0, norms, 1))[None])[0]
            order = np.lexsort((rows, -scores))
            hits = zip(rows[order].tolist(), scores[order].tolist())
            yield [hit for hit in hits if hit[0] not in question.excluded][:k]


def similarity(first: Array, second: Array) -> float:
    with np.errstate(all="ignore"):
        value = float(unit(first).astype(np.float64) @ unit(second))
    if not np.isfinite(value):
        raise not_finite()
    return min(max(value, -1.0), 1.0)
