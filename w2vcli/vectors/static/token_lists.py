"""The tokens of several texts, end to end."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.corpus import END
from w2vcli.runtime.arrays import Array, offsets_of, run_indices


class TokenLists(NamedTuple):
    offsets: Array  # int64 (texts + 1,)
    ids: Array  # int32

    @classmethod
    def of_stream(cls, tokens: Array) -> "TokenLists":
        """From whole documents, each ended by END. Unknown words are left out."""
        ends = np.flatnonzero(tokens == END)
        return cls(np.append(0, ends + 1), tokens).without(tokens < 0)

    @classmethod
    def joined(cls, parts: Sequence["TokenLists"]) -> "TokenLists":
        parts = [cls(np.zeros(1, np.int64), np.zeros(0, np.int32)), *parts]
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(offsets_of(lengths), np.concatenate([part.ids for part in parts]))

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def take(self, texts: Array) -> "TokenLists":
        starts = self.offsets[texts]
        lengths = self.offsets[texts + 1] - starts
        return TokenLists(offsets_of(lengths), self.ids[run_indices(starts, lengths)])

    def grouped(self, offsets: Array) -> "TokenLists":
        """With the lists between each two of these offsets made into one."""
        return TokenLists(self.offsets[offsets], self.ids)

    def without(self, is_dropped: Array) -> "TokenLists":
        """`is_dropped` has a flag for each token."""
        dropped = np.flatnonzero(is_dropped)
        if not len(dropped):
            return self
        return TokenLists(self.offsets - np.searchsorted(dropped, self.offsets), self.ids[~is_dropped])

    def cut(self, most: int, keep_end: bool = False) -> "TokenLists":
        """With only the first tokens of each text, or the last."""
        if self.lengths.max(initial=0) <= most:
            return self
        lengths = np.minimum(self.lengths, most)
        starts = self.offsets[1:] - lengths if keep_end else self.offsets[:-1]
        return TokenLists(offsets_of(lengths), self.ids[run_indices(starts, lengths)])

    def stream(self) -> Array:
        """As a corpus has them, with END after each text."""
        return np.insert(self.ids, self.offsets[1:], END)
