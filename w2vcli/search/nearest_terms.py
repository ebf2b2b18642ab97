"""The words of an index that a static model puts nearest a word that no document has: translations and synonyms."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array, unit
from w2vcli.search.postings import Term
from w2vcli.search.word_index import WordIndex
from w2vcli.vectors.best import best_of
from w2vcli.vectors.static.encoder import StaticEncoder

_CANDIDATES = 30_000  # the index's commonest words; their vectors take a fraction of a second to make
_LEAST_COSINE = 0.4  # chosen on half of the German questions of XQuAD, over its English paragraphs
_MOST_STAND_INS = 3
_MARGIN = 0.05  # a word whose cosine is this near the best one's is as likely to be meant


class StandIn(NamedTuple):
    term: Term
    likeness: float  # from 0 at the least cosine to 1


class NearestTerms:
    def __init__(self, encoder: StaticEncoder, index: WordIndex) -> None:
        self._encoder = encoder
        self._index = index

    @functools.cached_property
    def _words(self) -> list[str]:
        return list(self._index.terms.take(self._index.commonest_terms(_CANDIDATES)))

    @functools.cached_property
    def _directions(self) -> Array:
        return unit(self._encoder.encode(self._words))

    def stand_ins(self, words: Sequence[str]) -> list[StandIn | None]:
        """For each word, the nearest ones of the index with all their forms, or None if none is near."""
        if not words or not self._words:
            return [None for _ in words]
        cosines = unit(self._encoder.encode(words)) @ self._directions.T
        return [self._stand_in(row) for row in cosines]

    def _stand_in(self, cosines: Array) -> StandIn | None:
        rows = best_of(cosines, _MOST_STAND_INS)
        best = float(cosines[rows[0]])
        if best <= _LEAST_COSINE:
            return None
        rows = rows[cosines[rows] >= best - _MARGIN]
        forms = np.concatenate([self._index.forms_of(self._words[row]) for row in rows.tolist()])
        return StandIn(tuple(np.unique(forms).tolist()), (best - _LEAST_COSINE) / (1 - _LEAST_COSINE))
