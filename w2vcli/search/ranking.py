"""The ranking: a query's cosines with the documents, mixed with the scores of its words.

One pass over the collection makes a shortlist. There, feedback and smoothing find the documents on the query's topic,
and a bonus keeps above them those that match its words far better than the rest. `docs/search.md` has the formulas.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array, unit
from w2vcli.search.space import SearchSpace
from w2vcli.vectors.best import best_of

# The numbers were chosen on half of the queries of MED, Cranfield, and XQuAD in English and Turkish.
DEFAULT_LEXICAL = 0.5
DEFAULT_FEEDBACK = 5
_SHORTLIST = 500
_WORD_DEVIATIONS = 8  # standard deviations of the cosine that the best match of the words is worth
_LOWEST_DEVIATIONS = -3  # so that no vector, however odd, hides the only document that has the words
_LEAD_BONUS = 12  # in standard deviations too
_LEAD_POWER = 8  # so nine tenths of the best match earn under half of the bonus, and half of it earns nothing
_FEEDBACK_PULL = 2  # the weight of the best hits' mean, against 1 for the query
_DOCUMENTS_PER_FEEDBACK_HIT = 10  # at least, since in a tiny collection the best five would be most of it
_NEIGHBOURS = 8  # that each hit moves towards
_HITS_PER_NEIGHBOUR = 20  # at least, so that a neighbour is really near
_NEIGHBOURS_WEIGHT = 3  # of all of them together, at a cosine of 1, against 1 for the hit's own score


class WordEvidence(NamedTuple):
    scores: Array  # for each document
    trust: float  # from 0 to 1; it is low if the documents lack most of the query's words, as in another language


def _standardised(scores: Array) -> Array:
    return np.maximum((scores - scores.mean()) / (scores.std() or 1), _LOWEST_DEVIATIONS)


def smoothed(scores: Array, directions: Array, strength: float) -> Array:
    """Similar documents answer the same queries, so each score moves towards its neighbours' (Diaz, 2005)."""
    count = min(_NEIGHBOURS, len(scores) // _HITS_PER_NEIGHBOUR)
    if not count:
        return scores
    cosines = directions @ directions.T
    np.fill_diagonal(cosines, -1)
    rows = np.arange(len(scores))
    sums = scores.copy()
    total_weights = np.ones_like(scores)
    for _ in range(count):  # quicker than a partition of each row, for so few
        nearest = cosines.argmax(axis=1)
        weights = np.maximum(cosines[rows, nearest], 0) * (_NEIGHBOURS_WEIGHT * strength / count)
        sums += weights * scores[nearest]
        total_weights += weights
        cosines[rows, nearest] = -1
    return sums / total_weights


@dataclasses.dataclass(frozen=True)
class Ranker:
    space: SearchSpace
    candidates: Array | None  # the rows to rank, or None for all; no other has a part in any score
    lexical: float  # the words' share of a score
    feedback: int  # the number of best hits that the query moves towards

    def best(self, query: Array, words: WordEvidence | None, k: int) -> tuple[Array, Array]:
        """The rows of the k best candidates, and their scores. Without `words`, the vectors decide alone."""
        scores = self._of_candidates(self.space.cosines(query))
        if len(scores) and (words is not None or self.feedback):
            scores = self._rescored(scores, query, words)
        best = best_of(scores, k)
        return self._rows(best), scores[best]

    def _of_candidates(self, scores: Array) -> Array:
        return scores if self.candidates is None else scores[self.candidates]

    def _rows(self, places: Array) -> Array:
        return places if self.candidates is None else self.candidates[places]

    def _rescored(self, cosines: Array, query: Array, words: WordEvidence | None) -> Array:
        """The shortlist gets its full scores. The other candidates follow it, in the order of their rough ones."""
        if words is None:
            words = WordEvidence(np.zeros(len(self.space), np.float32), trust=1)
        matches = self._of_candidates(words.scores)
        matches = matches * np.float32(words.trust / (matches.max() or 1))
        scores = (1 - self.lexical) * cosines + self.lexical * matches
        shortlist = best_of(scores, _SHORTLIST)
        full_scores = self._full_scores(query, self._rows(shortlist), matches[shortlist], words.trust)
        scores += full_scores.min() - scores[shortlist[0]]
        scores[shortlist] = full_scores
        return scores

    def _full_scores(self, query: Array, rows: Array, matches: Array, trust: float) -> Array:
        """Feedback follows the first hits, so it is only as strong as the trust in the words that found them."""
        direction = self.space.directions(query)
        directions = self.space.document_directions(rows)
        scores = self._mixed(directions @ direction, matches)
        if self.feedback:
            moved = direction + _FEEDBACK_PULL * trust * self._mean_of_best(scores, directions)
            scores = smoothed(self._mixed(directions @ unit(moved), matches), directions, trust)
        return scores + self.lexical * _LEAD_BONUS * matches**_LEAD_POWER

    def _mixed(self, cosines: Array, matches: Array) -> Array:
        return (1 - self.lexical) * _standardised(cosines) + self.lexical * _WORD_DEVIATIONS * matches

    def _mean_of_best(self, scores: Array, directions: Array) -> Array:
        """The best hits' directions, each weighted by 1 / its rank."""
        count = min(self.feedback, max(len(scores) // _DOCUMENTS_PER_FEEDBACK_HIT, 1))
        weights = 1 / np.arange(1, count + 1, dtype=np.float32)
        return np.average(directions[best_of(scores, count)], axis=0, weights=weights)
