"""Counting n-grams: the matrix whose row is a history of words, and whose column is the word that follows it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.counts.runs import Counts, Runs, column_bits, starts_of_equal
from w2vcli.corpus.counts.segments import segments
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.resources import Resources

_KEY_BITS = 63  # of an int64, without its sign
_BYTES_PER_KEY_PART = 64  # the memory that sorting a batch takes, with its temporary arrays
_LONGEST_BATCH = 1 << 21  # tokens


class _KeyField(NamedTuple):
    """Where one word of an n-gram lies in its key, which is one or more int64 parts."""

    part: int
    shift: int


def _key_fields(order: int, bits: int) -> list[_KeyField]:
    """A field for each word of an n-gram. The last word takes the lowest bits, so that keys sort as n-grams do."""
    words_per_part = _KEY_BITS // bits
    last_part = (order - 1) // words_per_part
    fields = []
    for from_end in reversed(range(order)):
        parts_back, place = divmod(from_end, words_per_part)
        fields.append(_KeyField(last_part - parts_back, place * bits))
    return fields


def _count_batch(tokens: Array, fields: list[_KeyField]) -> Counts:
    """Count the n-grams that have no unknown word and no document's end in them."""
    length = max(len(tokens) - len(fields) + 1, 0)
    words = [tokens[place : place + length] for place in range(len(fields))]
    is_whole = np.logical_and.reduce([word >= 0 for word in words])
    parts = fields[-1].part + 1
    keys = np.zeros((np.count_nonzero(is_whole), parts), np.int64)
    for word, field in zip(words, fields):
        keys[:, field.part] |= word[is_whole].astype(np.int64) << field.shift
    keys = np.sort(keys, axis=0) if parts == 1 else keys[np.lexsort(keys.T[::-1])]
    starts = starts_of_equal(keys)
    return Counts(keys[starts], np.diff(starts, append=len(keys)))


def count_ngrams(
    corpus: Corpus, order: int, resources: Resources, advance: Callable[[float], object]
) -> Iterator[Counts]:
    fields = _key_fields(order, column_bits(corpus.vocabulary))
    parts = fields[-1].part + 1
    overlap = order - 1
    batches_in_memory = resources.pool.threads + 2
    size = min(resources.memory // (batches_in_memory * _BYTES_PER_KEY_PART * parts), _LONGEST_BATCH)

    def stretches() -> Iterator[Array]:
        for segment in segments(corpus, size, margin=overlap, drop_unknown=False):
            yield segment.tokens[segment.start : segment.stop + overlap].copy()

    def count(tokens: Array) -> Counts:
        counts = _count_batch(tokens, fields)
        advance(max(len(tokens) - overlap, 0))
        return counts

    runs = Runs(resources)
    for batch in resources.pool.stream(count, stretches()):
        runs.add([batch])
    yield from runs.merged()


class Histories:
    """Numbers the histories of sorted n-grams as they pass, and keeps their words on disk to name the rows."""

    def __init__(self, vocabulary: Vocabulary, order: int, folder: str) -> None:
        self._vocabulary = vocabulary
        self._bits = column_bits(vocabulary)
        self._fields = _key_fields(order, self._bits)[:-1]
        self._length = order - 1
        self._words = Scratch(folder, np.int32)

    def _read(self, start: int, stop: int) -> Array:
        return self._words.read(start * self._length, stop * self._length)

    def rows_of(self, keys: Array, seen: int) -> Array:
        """The row of each key, when `seen` histories have come before these keys."""
        mask = (1 << self._bits) - 1
        words = np.column_stack([(keys[:, field.part] >> field.shift) & mask for field in self._fields])
        previous = self._read(seen - 1, seen) if seen else np.full(self._length, -1)
        is_new = (words != np.vstack([previous, words[:-1]])).any(axis=1)
        self._words.write(seen * self._length, words[is_new])
        self._words.length = (seen + int(is_new.sum())) * self._length
        return seen - 1 + np.cumsum(is_new)

    def names(self, start: int, stop: int) -> Strings:
        """The histories of some rows, with spaces between their words."""
        words = self._vocabulary.words.take(self._read(start, stop)).encoded()
        firsts = range(0, len(words), self._length)
        return Strings.of_bytes([b" ".join(words[first : first + self._length]) for first in firsts])
