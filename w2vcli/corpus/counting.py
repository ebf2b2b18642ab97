"""Exact word counts within a memory budget.

Each thread counts into a table of its own. A table that outgrows its share is written to a scratch file, grouped by
hash, and a new one starts. The tables are then merged one range of hashes at a time.
"""

import heapq
import threading
from collections.abc import Iterable, Iterator

import numpy as np

from w2vcli.corpus.corpus import MARKERS
from w2vcli.corpus.word_table import WordTable, hashes_of
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Entry
from w2vcli.runtime import parallel
from w2vcli.runtime.arrays import Array, offsets_of

_PARTS = 1024  # into which words fall by their hashes
_BYTES_A_WORD = 400  # at the peak of a merge, where words are Python objects to be sorted
_MERGE_COPIES = 8  # of the words' text, at that peak
_LEAST_MERGE_BYTES = 16 << 20  # with less, a merge would take very many passes
_TABLE_COPIES = 5  # a table doubles as it grows, and is copied as it spills

# A new table has room for the words of a few blocks, unless that would take much of its thread's share.
_FIRST_ROOM_BLOCKS = 8
_SHARE_BYTES_A_WORD = 512
_MOST_FIRST_ROOM = 1 << 18

_SPILLED_NUMBERS = 3  # of each word: its id, its count and its length
_WORDS_AT_ONCE = 1 << 16  # that are copied as a table spills
_ENTRIES_AT_ONCE = 1 << 14  # that are written to a sorted run
_RUN_READ_BYTES = 4096  # small, since all runs are read side by side


def _ranked(words: Strings, counts: Array, min_count: int) -> list[Entry]:
    kept = np.flatnonzero(counts >= min_count)
    words = words.take(kept)
    negated_counts = -counts[kept]
    order = np.lexsort((words.heads(), negated_counts))  # so nearly in order that Python's sort has little left to do
    return sorted(zip(negated_counts[order].tolist(), words.take(order).encoded()))


class Generation:
    """One table: in memory, or after `spill` on disk."""

    def __init__(self, room: int) -> None:
        self.table: WordTable | None = WordTable(room=room)

    def spill(self, numbers: Scratch, text: Scratch) -> None:
        """Move the words to these scratch files, in the order of their parts."""
        assert self.table is not None
        words = self.table.words
        counts = self.table.counts
        self.table = None
        parts = (hashes_of(words) % _PARTS).astype(np.int16)
        order = np.argsort(parts, kind="stable")
        lengths = np.diff(words.offsets)[order]
        offsets = offsets_of(lengths)
        self._numbers = numbers
        self._text = text
        self._first_number = numbers.append(np.column_stack([order, counts[order], lengths]))
        self._first_byte = text.reserve(len(words.text))
        for start in range(0, len(order), _WORDS_AT_ONCE):
            some_words = words.take(order[start : start + _WORDS_AT_ONCE])
            text.write(self._first_byte + offsets[start], some_words.text)
        self.word_starts = offsets_of(np.bincount(parts, minlength=_PARTS))
        self._byte_starts = offsets[self.word_starts]

    def read(self, low: int = 0, high: int = _PARTS) -> tuple[Array, Strings, Array]:
        """The ids, words and counts in a range of parts. A table that is in memory gives all of its words."""
        if self.table is not None:
            return np.arange(len(self.table)), self.table.words, self.table.counts
        number_span = self._first_number + _SPILLED_NUMBERS * self.word_starts[[low, high]]
        byte_span = self._first_byte + self._byte_starts[[low, high]]
        ids, counts, lengths = self._numbers.read(*number_span).reshape(-1, _SPILLED_NUMBERS).T
        return ids, Strings(self._text.read(*byte_span), offsets_of(lengths)), counts

    def translation(self, vocabulary: WordTable) -> Array:
        """For each of this table's ids, the word's id in the vocabulary. END and UNKNOWN index themselves."""
        ids, words, _ = self.read()
        translated = np.arange(-len(ids) - MARKERS, 0, dtype=np.int32)
        translated[ids] = vocabulary.find(words)
        return translated


class WordCounter:
    """Counts on many threads at once, and then ranks the words."""

    def __init__(self, folder: str, memory: int, threads: int) -> None:
        self._folder = folder
        self._memory = memory
        self._share = memory // (_TABLE_COPIES * threads)  # the bytes that one thread's table may take
        self._numbers = Scratch(folder, np.int64)
        self._text = Scratch(folder, np.uint8)
        self._current: dict[int, Generation] = {}  # by thread
        self.generations: list[Generation] = []

    def count(self, data: Array, spans: Array, longest: int) -> tuple[Generation, Array, int]:
        """Count tokens on this thread. Returns the table, their ids in it, and how many were too long."""
        thread = threading.get_ident()
        generation = self._current.get(thread)
        if generation is None or generation.table is None:
            room = min(len(spans) * _FIRST_ROOM_BLOCKS, self._share // _SHARE_BYTES_A_WORD, _MOST_FIRST_ROOM)
            generation = Generation(room)
            self._current[thread] = generation
            self.generations.append(generation)
        assert generation.table is not None
        ids, dropped = generation.table.ids(data, spans, insert=True, longest=longest)
        if generation.table.nbytes > self._share:
            generation.spill(self._numbers, self._text)
        return generation, ids, dropped

    def ranges(self) -> list[tuple[int, int]]:
        """Ranges of hashes whose words fit in memory together."""
        tables = [generation.table for generation in self.generations if generation.table is not None]
        none_spilled = len(tables) == len(self.generations)
        if none_spilled and sum(map(len, tables)) * _BYTES_A_WORD <= self._memory:
            return [(0, _PARTS)]
        return hash_ranges(self.spill_all(), self._memory)

    def spill_all(self) -> int:
        """Returns the memory that merging all words at once would take."""
        for generation in self.generations:
            if generation.table is not None:
                generation.spill(self._numbers, self._text)
        words = sum(int(generation.word_starts[-1]) for generation in self.generations)
        return words * _BYTES_A_WORD + _MERGE_COPIES * len(self._text)

    def merged(self, low: int, high: int) -> tuple[Strings, Array]:
        """The words in a range of hashes, and their counts over all tables."""
        tables = (generation.read(low, high) for generation in self.generations)
        return merge_counts((words, counts) for _, words, counts in tables)

    def ranked(self, min_count: int) -> Iterator[Entry]:
        groups = (self.merged(low, high) for low, high in self.ranges())
        return rank_counts(groups, min_count, self._folder)


def hash_ranges(merge_bytes: int, memory: int) -> list[tuple[int, int]]:
    """Ranges that each fit in `memory`, if all words together would take `merge_bytes`."""
    parts_at_once = _PARTS * max(memory, _LEAST_MERGE_BYTES) // max(merge_bytes, 1)
    return parallel.spans(_PARTS, max(parts_at_once, 1))


def merge_counts(parts: Iterable[tuple[Strings, Array]]) -> tuple[Strings, Array]:
    table = None
    for words, counts in parts:
        if table is None:
            table = WordTable(room=len(words) + len(words) // 2)  # the later parts have mostly the same words
        table.add(words, counts)
    if table is None:  # a cluster's worker may have had no text
        table = WordTable()
    return table.words, table.counts


def rank_counts(groups: Iterable[tuple[Strings, Array]], min_count: int, folder: str) -> Iterator[Entry]:
    """The words of disjoint groups, by falling count and then by their bytes. Only one group is in memory at a time."""
    scratch = Scratch(folder, np.uint8)
    runs: list[Iterator[Entry]] = []
    entries: list[Entry] = []
    for words, counts in groups:
        if entries:
            start, stop = _save_run(scratch, entries)
            runs.append(_read_run(scratch, start, stop))
            entries.clear()
        entries = _ranked(words, counts, min_count)
    return heapq.merge(entries, *runs) if runs else iter(entries)


def _save_run(scratch: Scratch, entries: list[Entry]) -> tuple[int, int]:
    """Returns where the run starts and stops."""
    start = len(scratch)
    for first in range(0, len(entries), _ENTRIES_AT_ONCE):
        lines = [b"%d %b\n" % entry for entry in entries[first : first + _ENTRIES_AT_ONCE]]
        scratch.append(np.frombuffer(b"".join(lines), np.uint8))
    return start, len(scratch)


def _read_run(scratch: Scratch, start: int, stop: int) -> Iterator[Entry]:
    rest = b""
    for place in range(start, stop, _RUN_READ_BYTES):
        data = rest + scratch.read(place, min(place + _RUN_READ_BYTES, stop)).tobytes()
        *lines, rest = data.split(b"\n")
        for line in lines:
            count, _, word = line.partition(b" ")
            yield int(count), word
