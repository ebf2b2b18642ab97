"""Exact word counts within a memory budget.

Each thread counts into a table of its own. A table that outgrows its share is written to a scratch file, grouped by
hash, and a new one starts. Such tables are merged one range of hashes at a time, and those that fit in memory in pairs.
"""

import heapq
import itertools
import threading
from collections.abc import Iterable, Iterator

import numpy as np

from w2vcli.corpus.corpus import UNKNOWN, translation_table
from w2vcli.corpus.word_table import WordTable, hashes_of
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Entry, Vocabulary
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


def _ranked(words: Strings, counts: Array, min_count: int, most: int | None = None) -> Vocabulary:
    """The words that reach `min_count`, by falling count and then by their bytes."""
    kept = np.flatnonzero(counts >= min_count)
    by_bytes = kept[words.take(kept).order()]
    by_count = by_bytes[np.argsort(-counts[by_bytes], kind="stable")][:most]
    return Vocabulary(words.take(by_count), counts[by_count])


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
        """The ids, words and counts in a range of parts, once the table has spilled."""
        number_span = self._first_number + _SPILLED_NUMBERS * self.word_starts[[low, high]]
        byte_span = self._first_byte + self._byte_starts[[low, high]]
        ids, counts, lengths = self._numbers.read(*number_span).reshape(-1, _SPILLED_NUMBERS).T
        return ids, Strings(self._text.read(*byte_span), offsets_of(lengths)), counts

    def translation(self, vocabulary: Strings, as_table: WordTable | None) -> Array:
        """For each of this table's ids, the word's id in the vocabulary. END and UNKNOWN index themselves.

        Only a table that has spilled needs the vocabulary `as_table`.
        """
        if self.table is None:
            assert as_table is not None
            ids, words, _ = self.read()
            translated = np.empty(len(ids), np.int32)
            translated[ids] = as_table.find(words)
        else:
            ids = self.table.find(vocabulary)
            found = np.flatnonzero(ids != UNKNOWN)
            translated = np.full(len(self.table), UNKNOWN, np.int32)
            translated[ids[found]] = found
        return translation_table(translated)


class WordCounter:
    """Counts on many threads at once, and then ranks the words."""

    def __init__(self, folder: str, memory: int, pool: parallel.Pool) -> None:
        self._pool = pool
        self._folder = folder
        self._memory = memory
        self._share = memory // (_TABLE_COPIES * pool.threads)  # the bytes that one thread's table may take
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

    def _merged_in_memory(self) -> WordTable | None:
        """One table with every count, or None if the words do not fit. Pairs of tables merge side by side."""
        tables = [generation.table for generation in self.generations if generation.table is not None]
        if len(tables) < len(self.generations) or sum(map(len, tables)) * _BYTES_A_WORD > self._memory:
            return None
        while len(tables) > 1:
            takers = tables[::2]
            self._pool.map(lambda pair: pair[0].take_counts(pair[1]), zip(takers, tables[1::2]))
            tables = takers
        return tables[0] if tables else WordTable()

    def spill_all(self) -> int:
        """Returns the memory that merging all words at once would take."""
        for generation in self.generations:
            if generation.table is not None:
                generation.spill(self._numbers, self._text)
        words = sum(int(generation.word_starts[-1]) for generation in self.generations)
        return words * _BYTES_A_WORD + _MERGE_COPIES * len(self._text)

    def merged(self, low: int, high: int) -> tuple[Strings, Array]:
        """The words in a range of hashes, and their counts over all tables, after `spill_all`."""
        tables = (generation.read(low, high) for generation in self.generations)
        return merge_counts((words, counts) for _, words, counts in tables)

    def ranked(self, min_count: int) -> Iterator[Entry]:
        """As a stream, which need not fit in memory."""
        table = self._merged_in_memory()
        if table is not None:
            return iter(_ranked(table.words, table.counts, min_count).entries())
        ranges = hash_ranges(self.spill_all(), self._memory)
        return rank_counts((self.merged(low, high) for low, high in ranges), min_count, self._folder)

    def vocabulary(self, min_count: int, max_vocab: int | None = None) -> Vocabulary:
        table = self._merged_in_memory()
        if table is not None:
            return _ranked(table.words, table.counts, min_count, max_vocab)
        return Vocabulary.of(itertools.islice(self.ranked(min_count), max_vocab))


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
        entries = list(_ranked(words, counts, min_count).entries())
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
