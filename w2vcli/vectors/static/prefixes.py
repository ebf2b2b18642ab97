"""The longest of some strings that starts each of many spans."""

import numpy as np

from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array


class Prefixes:
    def __init__(self, distinct: Strings) -> None:
        self._table = WordTable(distinct)
        self._longest = int(np.diff(distinct.offsets).max(initial=0))

    def longest_at(self, data: Array, starts: Array, stops: Array) -> tuple[Array, Array]:
        """For each span of `data`, that string's number or -1, and where it ends. `data` has SLACK further bytes."""
        numbers = np.full(len(starts), -1, np.int64)
        ends = np.minimum(stops, starts + self._longest)
        waiting = np.flatnonzero(ends > starts)
        while len(waiting):
            found, _ = self._table.ids(data, np.column_stack([starts[waiting], ends[waiting]]), insert=False)
            numbers[waiting] = found
            waiting = waiting[found < 0]
            ends[waiting] -= 1
            waiting = waiting[ends[waiting] > starts[waiting]]
        return numbers, ends
