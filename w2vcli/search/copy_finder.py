"""Finding the texts that copy an earlier one, in one pass and with no model.

Texts that share a key (`fingerprints.py`) are candidates, and `kernels/edits.py` scores those from their words, which
wait in a scratch file. Only the hashing runs on threads, so the result depends on nothing but the sequence of texts.
"""

import mmap
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.formats.scratch import Scratch
from w2vcli.kernels.buckets import NO_TEXT, Ballot, Matches, SeenTexts, match_batch, move_entries
from w2vcli.kernels.edits import Workspace
from w2vcli.kernels.fingerprints import TEXT_KEY
from w2vcli.runtime.arrays import Array, aligned_zeros, offsets_of
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import Pool
from w2vcli.search.fingerprints import KEYS, Fingerprinter, Fingerprints
from w2vcli.search.scored_pairs import ScoredPairs

_CANDIDATES_FOR_ORIGINAL = 8  # the texts in a bucket, and those that a text is scored with
_CANDIDATES_FOR_PAIRS = 32
_PIECE_CHARACTERS = 1 << 19  # that a thread hashes at once
_PIECE_TEXTS = 4096
_FIRST_SLOTS = 1 << 12
_MOST_SLOTS = 1 << 32  # as many as half a key can tell apart
_MOST_TEXTS = (1 << 32) - 1  # as many as the other half of an entry can number
_MOST_LOAD = 0.6  # above which linear probing slows down


class Copies(NamedTuple):
    """An item for each text of a batch."""

    originals: Array  # int64: the position among all texts of the earlier one that it copies, or -1
    scores: Array  # float64: 0 for a text that is no copy


def _pieces(texts: Sequence[str]) -> list[Sequence[str]]:
    starts = offsets_of(list(map(len, texts)))[:-1]
    piece_numbers = starts // _PIECE_CHARACTERS + np.arange(len(texts)) // _PIECE_TEXTS
    cuts = [0, *(np.flatnonzero(np.diff(piece_numbers)) + 1).tolist(), len(texts)]
    return [texts[start:stop] for start, stop in zip(cuts, cuts[1:])]


def _mapped(scratch: Scratch) -> Array:
    """Only the pages that are read take memory, and only while the array lives."""
    if not len(scratch):
        return np.frombuffer(b"", scratch.dtype)
    return np.frombuffer(mmap.mmap(scratch.file.fileno(), 0, access=mmap.ACCESS_READ), scratch.dtype)


def _with_room(array: Array, length: int) -> Array:
    if length <= len(array):
        return array
    longer = np.zeros(2 * length, array.dtype)
    longer[: len(array)] = array
    return longer


class _Matcher:
    """The texts so far, and their buckets."""

    def __init__(self, min_score: float, threads: int, folder: str | None, *, enters_copies: bool) -> None:
        self.count = 0
        self._min_score = float(min_score)
        self._enters_copies = enters_copies
        self._candidates = _CANDIDATES_FOR_PAIRS if enters_copies else _CANDIDATES_FOR_ORIGINAL
        self._fingerprinter = Fingerprinter(min_score)
        self._pool = Pool(threads)
        self._words = Scratch(folder or tempfile.gettempdir(), np.uint64)
        self._offsets = np.zeros(1, np.int64)
        self._hashes = np.zeros(0, np.uint64)
        self._word_bits = np.zeros(0, np.uint64)
        self._pieces_per_word = np.zeros(0, np.float32)
        self._table = np.zeros(_FIRST_SLOTS, np.uint64)
        self._entries = 0
        self._longest = 0
        self._space = Workspace.for_texts(0)

    def close(self) -> None:
        self._words.file.close()

    def match(self, texts: Sequence[str]) -> Matches:
        pieces = self._pool.map(self._fingerprinter, _pieces(texts))
        batch = Fingerprints._make(map(np.concatenate, zip(*pieces)))
        self._make_room(batch)
        seen = self._remember(batch)
        most_candidates = KEYS * self._candidates
        ballot = Ballot(np.empty(most_candidates, np.int64), np.empty(most_candidates, np.int64))
        shape = (len(texts), self._candidates)
        matches = Matches(np.full(shape, NO_TEXT, np.int64), np.zeros(shape))
        self._entries += match_batch(
            self._table, batch.keys, seen, self._min_score, self._enters_copies, ballot, self._space, matches
        )
        return matches

    def _make_room(self, batch: Fingerprints) -> None:
        most_entries = self._entries + np.count_nonzero(batch.keys)
        slots = len(self._table)
        while most_entries > _MOST_LOAD * slots:
            slots *= 2
        if slots > _MOST_SLOTS or self.count + len(batch.keys) > _MOST_TEXTS:
            raise DataError(f"cannot look for copies among more than these {self.count:,} texts; split the corpus")
        if slots > len(self._table):
            table = aligned_zeros((slots,), np.uint64)
            move_entries(self._table, table)
            self._table = table
        longest = int(batch.lengths.max(initial=0))
        if longest > self._longest:
            self._longest = longest
            self._space = Workspace.for_texts(2 * longest)

    def _remember(self, batch: Fingerprints) -> SeenTexts:
        first = self.count
        self.count += len(batch.keys)
        self._offsets = _with_room(self._offsets, self.count + 1)
        self._offsets[first : self.count + 1] = self._words.append(batch.words) + offsets_of(batch.lengths)
        self._hashes = _with_room(self._hashes, self.count)
        self._hashes[first : self.count] = batch.keys[:, TEXT_KEY]
        self._word_bits = _with_room(self._word_bits, self.count)
        self._word_bits[first : self.count] = batch.word_bits
        self._pieces_per_word = _with_room(self._pieces_per_word, self.count)
        self._pieces_per_word[first : self.count] = batch.pieces_per_word
        hashes = self._hashes[: self.count]
        return SeenTexts(_mapped(self._words), self._offsets, hashes, self._word_bits, self._pieces_per_word)


class CopyFinder:
    """Says of each text which earlier one it copies. That is always one that was no copy itself."""

    def __init__(self, min_score: float, threads: int = 1, folder: str | None = None) -> None:
        """The scratch file goes in `folder`, or else in the system's temporary one."""
        self._matcher = _Matcher(min_score, threads, folder, enters_copies=False)

    def __enter__(self) -> "CopyFinder":
        return self

    def __exit__(self, *_: object) -> None:
        self._matcher.close()

    def add(self, texts: Sequence[str]) -> Copies:
        matches = self._matcher.match(texts)
        rows = np.arange(len(texts))
        best = matches.scores.argmax(axis=1)
        return Copies(matches.texts[rows, best], matches.scores[rows, best])


class PairFinder:
    """Pairs each text with the earlier ones that are nearly the same. An identical text is in one pair only."""

    def __init__(self, min_score: float, threads: int = 1) -> None:
        self._matcher = _Matcher(min_score, threads, None, enters_copies=True)

    def add(self, texts: Sequence[str]) -> ScoredPairs:
        first = self._matcher.count
        matches = self._matcher.match(texts)
        is_identical = matches.scores == 1
        is_listed = np.where(is_identical.any(axis=1, keepdims=True), is_identical, matches.scores > 0)
        rows, _ = np.nonzero(is_listed)
        return ScoredPairs(matches.texts[is_listed], first + rows, matches.scores[is_listed])
