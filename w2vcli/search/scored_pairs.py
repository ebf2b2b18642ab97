"""Pairs of documents, as the searches for duplicates give them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array


class ScoredPairs(NamedTuple):
    """Three arrays of one length. The first document of a pair is the earlier one."""

    firsts: Array
    seconds: Array
    scores: Array

    @classmethod
    def joined(cls, parts: Iterable["ScoredPairs"]) -> "ScoredPairs":
        empty = cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
        return cls._make(map(np.concatenate, zip(empty, *parts)))

    def take(self, chosen: Array) -> "ScoredPairs":
        return ScoredPairs(self.firsts[chosen], self.seconds[chosen], self.scores[chosen])
