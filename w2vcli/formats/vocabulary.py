"""A vocabulary, and its file: `word count` lines by falling count."""

import hashlib
import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from w2vcli.formats.atomic import atomic_write
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.native import NativeFile
from w2vcli.formats.streams import name_of, read_lines
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, within
from w2vcli.runtime.errors import DataError, shown

_FIELD = re.compile(rb"[^ \t]+")  # Stanford's tools keep a form feed in a word
_COUNT_DIGITS = 18  # a count with more might not fit in an int64
_LINES_AT_ONCE = 4096
Entry = tuple[int, bytes]  # minus the count, and the word: entries sort into a vocabulary's order


class Vocabulary(NamedTuple):
    words: Strings
    counts: Array  # int64

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> "Vocabulary":
        listed = list(entries)
        return cls(Strings.of_bytes([word for _, word in listed]), -np.array([count for count, _ in listed], np.int64))

    @classmethod
    def stored_in(cls, file: NativeFile) -> "Vocabulary":
        words = file.strings("words")
        counts = np.array(file.tensor("counts", np.int64, len(words)))
        vocabulary = cls(words, counts)
        file.require(len(counts) and within(counts, 0, 2**62), "its counts are out of range")
        file.require(file.value("vocabulary_hash", str) == vocabulary.hash, "its words do not match their hash")
        return vocabulary

    @property
    def size(self) -> int:
        return len(self.counts)

    @property
    def hash(self) -> str:
        return words_hash(self.words)

    def entries(self) -> Iterable[Entry]:
        return zip((-self.counts).tolist(), self.words.encoded())

    def tensors(self) -> dict[str, Array]:
        return {**self.words.tensors("words"), "counts": self.counts}

    def trimmed(self, min_count: int | None, max_vocab: int | None) -> "Vocabulary":
        """The most frequent words, in their present order."""
        frequent = np.flatnonzero(self.counts >= (min_count or 0))
        by_count = frequent[np.argsort(-self.counts[frequent], kind="stable")]
        kept = np.sort(by_count[:max_vocab])
        return self if len(kept) == self.size else Vocabulary(self.words.take(kept), self.counts[kept])


def words_hash(words: Strings) -> str:
    """Ties a file of ids to the words and their order."""
    digest = hashlib.sha256(np.ascontiguousarray(words.offsets).data)
    digest.update(np.ascontiguousarray(words.text).data)
    return digest.hexdigest()[:32]


def write_vocabulary(path: str, entries: Iterable[Entry]) -> int:
    """Returns the number of words."""
    lines = (b"%b %d\n" % (word, -negated_count) for negated_count, word in entries)
    written = 0
    with atomic_write(path) as file:
        while batch := list(itertools.islice(lines, _LINES_AT_ONCE)):
            file.write(b"".join(batch))
            written += len(batch)
    return written


def _are_indices(numbers: list[int]) -> bool:
    """Whether they are consecutive, unless they fall, as the counts of a few words might."""
    rising = list(range(min(numbers), min(numbers) + len(numbers)))
    if len(numbers) < 3 or sorted(numbers) != rising or numbers == rising[::-1]:
        return False
    starts_as_an_index = rising[0] <= 1
    return numbers == rising or starts_as_an_index


def read_vocabulary(path: str, decoding: Decoding) -> Vocabulary:
    """The words in the file's own order, which a file of Stanford's records depends on."""
    lines: dict[bytes, int] = {}
    counts = []
    for number, line in read_lines(path, decoding):
        fields = _FIELD.findall(line.encode())
        if not fields:
            continue
        place = f"{name_of(path)}, line {number}"
        if len(fields) != 2 or not fields[1].isdigit() or len(fields[1]) > _COUNT_DIGITS:
            raise DataError(f"{place}: expected a word and its count, such as 'the 1200', but found {shown(line)}")
        if lines.setdefault(fields[0], number) != number:
            raise DataError(
                f"{place}: {shown(fields[0].decode())} is also on line {lines[fields[0]]}; keep one of them"
            )
        counts.append(int(fields[1]))
    if not counts:
        raise DataError(f"{name_of(path)}: the vocabulary is empty; make one with `w2vcli vocab`")
    if _are_indices(counts):
        raise DataError(
            f"{name_of(path)}: its numbers run {min(counts)}, {min(counts) + 1}, {min(counts) + 2}..., so they are "
            "indices, not counts; count the words with `w2vcli vocab`, or leave out --vocab"
        )
    return Vocabulary(Strings.of_bytes(list(lines)), np.array(counts, np.int64))
