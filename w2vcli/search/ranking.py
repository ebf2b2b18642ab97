"""The ranking: a query's cosines with the documents, mixed with BM25, with one round of feedback.

`docs/search.md` has the formulas.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array
from w2vcli.search.space import SearchSpace
from w2vcli.vectors.best import best_of, best_of_each

DEFAULT_LEXICAL = 0.3
DEFAULT_FEEDBACK = 5
_EXACT_BONUS = 30  # standard deviations that a document gains if the query surely names it
_SURE_EXACTNESS = 0.25  # from here on the query has found its document, and feedback would only lead away from it
_FEEDBACK_PULL = 2  # the weight of the best hits' mean, against 1 for the query
_DOCUMENTS_PER_FEEDBACK_HIT = 10  # at least, since in a tiny collection the best five would be most of it
_SMOOTHED_HITS = 500
_NEIGHBOURS = 5  # that each of those moves towards
_HITS_PER_NEIGHBOUR = 20  # at least, so that a neighbour is really near
_NEIGHBOURS_WEIGHT = 2  # of all of them together, at a cosine of 1, against 1 for the hit's own score


class WordScores(NamedTuple):
    """For each document."""

    bm25: Array
    exactness: Array  # from 0 to 1: how sure it is that the query names the document, or quotes it


def _standardised(scores: Array) -> Array:
    return (scores - scores.mean()) / (scores.std() or 1)


@dataclasses.dataclass(frozen=True)
class Ranker:
    space: SearchSpace
    candidates: Array  # the rows to rank; no other has a part in the feedback or the smoothing
    lexical: float  # the words' share of a score
    feedback: int  # the number of best hits that the query moves towards

    def scores(self, query: Array, words: WordScores | None) -> Array:
        """For each candidate. Without `words`, the vectors decide alone."""
        word_part = None
        doubt = 1.0  # that the query has named or quoted a document
        if words is not None and self.lexical:
            word_part = self.lexical * _standardised(words.bm25) + _EXACT_BONUS * self.lexical * words.exactness
            doubt = 1 - min(float(words.exactness[self.candidates].max()) / _SURE_EXACTNESS, 1)
        direction = self.space.directions(query)
        scores = self._mixed(direction, word_part)
        if not self.feedback or not doubt:
            return scores
        moved = direction + _FEEDBACK_PULL * doubt * self._mean_of_best(scores)
        return self._smoothed(self._mixed(moved, word_part), doubt)

    def _mixed(self, vector: Array, word_part: Array | None) -> Array:
        scores = self.space.cosines(vector)
        if word_part is not None:
            scores = (1 - self.lexical) * _standardised(scores) + word_part
        return scores[self.candidates]

    def _mean_of_best(self, scores: Array) -> Array:
        """The best hits' directions, each weighted by 1 / its rank."""
        count = min(self.feedback, max(len(scores) // _DOCUMENTS_PER_FEEDBACK_HIT, 1))
        directions = self.space.document_directions(self.candidates[best_of(scores, count)])
        return np.average(directions, axis=0, weights=1 / np.arange(1, count + 1, dtype=np.float32))

    def _smoothed(self, scores: Array, strength: float) -> Array:
        """Similar documents answer the same queries, so each of the best moves towards its neighbours (Diaz, 2005)."""
        best = best_of(scores, _SMOOTHED_HITS)
        count = min(_NEIGHBOURS, len(best) // _HITS_PER_NEIGHBOUR)
        if not count:
            return scores
        directions = self.space.document_directions(self.candidates[best])
        cosines = directions @ directions.T
        np.fill_diagonal(cosines, -1)
        neighbours = best_of_each(cosines, count)
        closeness = np.maximum(np.take_along_axis(cosines, neighbours, axis=1), 0)
        weights = closeness * (_NEIGHBOURS_WEIGHT * strength / count)
        from_neighbours = (weights * scores[best[neighbours]]).sum(axis=1)
        scores[best] = (scores[best] + from_neighbours) / (1 + weights.sum(axis=1))
        return scores
