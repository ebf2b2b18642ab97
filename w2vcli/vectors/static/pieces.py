"""The distinct pieces of a corpus, numbered as they arrive."""

import numpy as np

from w2vcli.corpus.corpus import MARKERS
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array
from w2vcli.vectors.static.phrases import Phrases


class PieceTable:
    def __init__(self, phrases: Phrases | None) -> None:
        self._table = WordTable()
        self._phrases = phrases
        self._tails = np.full(MARKERS, -1, np.int32)  # of the markers, and then of each piece
        self._heads = np.full(MARKERS, -1, np.int32)

    def __len__(self) -> int:
        return len(self._table)

    @property
    def nbytes(self) -> int:
        return self._table.nbytes

    def since(self, first: int) -> Strings:
        return self._table.words.take(np.arange(first, len(self)))

    def ids(self, data: Array, spans: Array) -> Array:
        """Of the spans, or END for a newline. Spans that a phrase may cover have one id together."""
        ids, _ = self._table.ids(data, spans, insert=True)
        if self._phrases is None or not len(ids):
            return ids
        is_joined = np.concatenate([[False], self._joins(self._phrases, ids), [False]])  # to the span before
        firsts = np.flatnonzero(is_joined[1:] & ~is_joined[:-1])
        lasts = np.flatnonzero(is_joined[:-1] & ~is_joined[1:])
        ids[firsts], _ = self._table.ids(data, np.column_stack([spans[firsts, 0], spans[lasts, 1]]), insert=True)
        return ids[~is_joined[:-1]]

    def _joins(self, phrases: Phrases, ids: Array) -> Array:
        tails, heads = phrases.tails_and_heads(self.since(len(self._tails) - MARKERS))
        self._tails = np.concatenate([self._tails, tails], dtype=np.int32)
        self._heads = np.concatenate([self._heads, heads], dtype=np.int32)
        return phrases.joins(self._tails[ids[:-1] + MARKERS], self._heads[ids[1:] + MARKERS])
