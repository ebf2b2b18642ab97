"""Exact word counts within a memory budget.

Each thread counts into a table of its own. A table that outgrows its share is written to a scratch file, grouped by
hash, and a new one starts. The tables are then merged one range of hashes at a time.
"""

import heapq
import itertools
import threading
from collections.abc import Iterable, Iterator

import numpy as np

from w2vcli.corpus.word_table import WordTable, hashes_of
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Entry
from w2vcli.runtime import parallel
from w2vcli.runtime.arrays import Array, offsets_of

_PARTS = 1024
_BYTES_A_WORD = 400  # at the peak of a merge, where words are Python objects to be sorted


def _ranked(words: Strings, counts: Array, min_count: int) -> list[Entry]:
    kept = np.flatnonzero(counts >= min_count)
    words, counts = words.take(kept), -counts[kept]
    order = np.lexsort((words.heads(), counts))  # so nearly in order that Python's sort has little left to do
    return sorted(zip(counts[order].tolist(), words.take(order).encoded()))


class Generation:
    """One table: in memory, or after `spill` on disk."""

    def __init__(self, room: int) -> None:
        self.table: WordTable | None = WordTable(room=room)

    def spill(self, numbers: Scratch, text: Scratch) -> None:
        assert self.table is not None
        words, counts = self.table.words, self.table.counts
        self.table = None
        parts = (hashes_of(words) % _PARTS).astype(np.int16)
        order = np.argsort(parts, kind="stable")
        lengths = np.diff(words.offsets)[order]
        self._numbers, self._text = numbers, text
        self._first_word = numbers.append(np.column_stack([order, counts[order], lengths]))
        self._first_byte = text.reserve(len(words.text))
        offsets = offsets_of(lengths)
        for start in range(0, len(order), 1 << 16):
            text.write(self._first_byte + offsets[start], words.take(order[start : start + (1 << 16)]).text)
        self.word_starts = offsets_of(np.bincount(parts, minlength=_PARTS))
        self._byte_starts = offsets[self.word_starts]

    def read(self, low: int = 0, high: int = _PARTS) -> tuple[Array, Strings, Array]:
        """The ids, words and counts in a range of hashes."""
        if self.table is not None:
            return np.arange(len(self.table)), self.table.words, self.table.counts
        rows = self._numbers.read(*(self._first_word + 3 * self.word_starts[[low, high]])).reshape(-1, 3)
        text = self._text.read(*(self._first_byte + self._byte_starts[[low, high]]))
        return rows[:, 0], Strings(text, offsets_of(rows[:, 2])), rows[:, 1]

    def translation(self, vocabulary: WordTable) -> Array:
        """For each of this table's ids, the word's id in the vocabulary. END and UNKNOWN index themselves."""
        ids, words, _ = self.read()
        translated = np.arange(-len(ids) - 2, 0, dtype=np.int32)
        translated[ids] = vocabulary.find(words)
        return translated


class WordCounter:
    def __init__(self, folder: str, memory: int, threads: int) -> None:
        self._folder, self._memory = folder, memory
        self._share = memory // (5 * threads)  # a table doubles as it grows, and is copied as it spills
        self._numbers, self._text = Scratch(folder, np.int64), Scratch(folder, np.uint8)
        self._current: dict[int, Generation] = {}
        self.generations: list[Generation] = []

    def count(self, data: Array, spans: Array, longest: int) -> tuple[Generation, Array, int]:
        """Count tokens on this thread. Returns the table, their ids in it, and how many were too long."""
        thread = threading.get_ident()
        generation = self._current.get(thread)
        if generation is None or generation.table is None:
            generation = self._current[thread] = Generation(min(len(spans) * 8, self._share // 512, 1 << 18))
            self.generations.append(generation)
        assert generation.table is not None
        ids, dropped = generation.table.ids(data, spans, True, longest)
        if generation.table.nbytes > self._share:
            generation.spill(self._numbers, self._text)
        return generation, ids, dropped

    def ranges(self) -> list[tuple[int, int]]:
        """Ranges of hashes whose words fit in memory together."""
        held = [generation.table for generation in self.generations if generation.table is not None]
        if len(held) == len(self.generations) and sum(map(len, held)) * _BYTES_A_WORD <= self._memory:
            return [(0, _PARTS)]
        return hash_ranges(self.spill_all(), self._memory)

    def spill_all(self) -> int:
        """Returns the memory that merging all words at once would take."""
        for generation in self.generations:
            if generation.table is not None:
                generation.spill(self._numbers, self._text)
        words = sum(int(generation.word_starts[-1]) for generation in self.generations)
        return words * _BYTES_A_WORD + 8 * len(self._text)

    def merged(self, low: int, high: int) -> tuple[Strings, Array]:
        return merge_counts(generation.read(low, high)[1:] for generation in self.generations)

    def ranked(self, min_count: int) -> Iterator[Entry]:
        return rank_counts((self.merged(*span) for span in self.ranges()), min_count, self._folder)


def hash_ranges(merge_bytes: int, memory: int) -> list[tuple[int, int]]:
    return parallel.spans(_PARTS, max(1, _PARTS * max(memory, 16 << 20) // max(merge_bytes, 1)))


def merge_counts(parts: Iterable[tuple[Strings, Array]]) -> tuple[Strings, Array]:
    table = None
    for words, counts in parts:
        table = WordTable(room=len(words) * 3 // 2) if table is None else table
        table.add(words, counts)
    table = WordTable() if table is None else table  # a cluster's worker may have had no text
    return table.words, table.counts


def rank_counts(groups: Iterable[tuple[Strings, Array]], min_count: int, folder: str) -> Iterator[Entry]:
    """The words of disjoint groups, by falling count and then by their bytes. Only one group is in memory at a time."""
    scratch, runs = Scratch(folder, np.uint8), []
    entries: list[Entry] = []
    for words, counts in groups:
        if entries:
            runs.append(_save_run(scratch, entries))
            entries.clear()
        entries = _ranked(words, counts, min_count)
    return heapq.merge(entries, *(_read_run(scratch, *run) for run in runs)) if runs else iter(entries)


def _save_run(scratch: Scratch, entries: list[Entry]) -> tuple[int, int]:
    start, remaining = len(scratch), iter(entries)
    while lines := [b"%d %b\n" % entry for entry in itertools.islice(remaining, 1 << 14)]:
        scratch.append(np.frombuffer(b"".join(lines), np.uint8))
    return start, len(scratch)


def _read_run(scratch: Scratch, start: int, stop: int) -> Iterator[Entry]:
    rest = b""
    for place in range(start, stop, 4096):
        *lines, rest = (rest + scratch.read(place, min(place + 4096, stop)).tobytes()).split(b"\n")
        for line in lines:
            count, _, word = line.partition(b" ")
            yield int(count), word
