"""A growing table of words and counts, around the compiled hash table."""

import numpy as np

from w2vcli.formats.strings import Strings
from w2vcli.kernels.table import AHEAD, COLUMNS, COUNT, SLACK, Table, hash_words, intern
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array, aligned_zeros
from w2vcli.runtime.errors import DataError

_ANY_LENGTH = 2**31 - 1
_LEAST_CAPACITY = 256  # words
_FIRST_TEXT_BYTES = 16  # for each word that a new table has room for
KEY_NUMBERS = 3  # with which the kernel looks a token up: two for its first bytes, and its slot

# The places in `Table.totals`.
_WORDS = 0
_DROPPED = 1


def _spans(words: Strings) -> tuple[Array, Array]:
    """The words in the form in which a scanner gives tokens."""
    data = np.concatenate([words.text, np.zeros(SLACK, np.uint8)])
    data.flags.writeable = False
    return data, np.column_stack([words.offsets[:-1], words.offsets[1:]])


def hashes_of(words: Strings) -> Array:
    """16 bits for each word, which do not decide its slot in a table."""
    hashes = np.empty(len(words) + 2, np.int64)  # the kernel works in the last two
    hash_words(*_spans(words), hashes)
    return (hashes[: len(words)] >> 16) & 0xFFFF


def _empty_table(capacity: int, text_size: int) -> Table:
    slots = aligned_zeros((2 * capacity, COLUMNS), np.int64)  # never more than half full
    return Table(
        slots=slots,
        text=np.empty(text_size, np.uint8),
        offsets=np.zeros(capacity + 1, np.int64),
        places=np.zeros(capacity, np.int64),
        totals=np.zeros(2, np.int64),
    )


class WordTable:
    """Ids count from 0 in order of arrival. Many threads may look words up at once; one may add them."""

    def __init__(self, words: Strings | None = None, room: int = 0) -> None:
        """`room` is the number of words that are expected."""
        needed = max(room, len(words or ()), _LEAST_CAPACITY)
        capacity = 1 << (needed - 1).bit_length()  # the next power of two
        self._table = _empty_table(capacity, _FIRST_TEXT_BYTES * capacity)
        if words is not None:
            self.add(words)

    def __len__(self) -> int:
        return int(self._table.totals[_WORDS])

    @property
    def table(self) -> Table:
        """For a kernel that looks words up. Adding words may replace it."""
        return self._table

    @property
    def words(self) -> Strings:
        return Strings(self._table.text, self._table.offsets).first(len(self))

    @property
    def counts(self) -> Array:
        return self._table.slots[self._table.places[: len(self)], COUNT]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self._table)

    def ids(self, data: Array, spans: Array, insert: bool, longest: int = _ANY_LENGTH) -> tuple[Array, int]:
        """The id of each span, and how many were longer than `longest`."""
        ids = np.empty(len(spans), np.int32)
        keys = np.empty((AHEAD, KEY_NUMBERS), np.int64)
        done = 0
        dropped = 0
        while True:
            # Each call has its own totals, since other threads may be looking words up.
            table = self._table._replace(totals=np.array([len(self), 0], np.int64))
            done = intern(table, data, spans, keys, done, longest, insert, ids)
            dropped += int(table.totals[_DROPPED])
            if insert:
                self._table.totals[_WORDS] = table.totals[_WORDS]
            if done == len(spans):
                return ids, dropped
            self._grow(int(spans[done, 1] - spans[done, 0]))

    def _grow(self, length: int) -> None:
        """Make room for a word of this length: in the text if that is full, and otherwise in the slots."""
        words = self.words
        counts = self.counts
        if len(words) > limits.VOCABULARY // 2:
            raise DataError("the corpus has too many distinct words for one table; lower --memory")
        if len(words) < len(self._table.places):
            text = np.concatenate([self._table.text, np.empty(len(self._table.text) + length, np.uint8)])
            self._table = self._table._replace(text=text)
        else:
            self._table = _empty_table(2 * len(words), len(self._table.text))
            self.add(words, counts)

    def add(self, words: Strings, counts: Array | None = None) -> Array:
        """Add distinct words, with their counts, and return their ids."""
        ids, _ = self.ids(*_spans(words), insert=True)
        if counts is not None:
            self._table.slots[self._table.places[ids], COUNT] += counts - 1
        return ids

    def take_counts(self, other: "WordTable") -> None:
        """Move another table's counts into this one. The words of both keep their ids."""
        self.add(other.words, other.counts)
        other._table.slots[:, COUNT] = 0

    def find(self, words: Strings) -> Array:
        """Each word's id, or UNKNOWN."""
        ids, _ = self.ids(*_spans(words), insert=False)
        return ids
