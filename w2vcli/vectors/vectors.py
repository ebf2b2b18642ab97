"""Vectors by key: a model's words, or its documents."""

import bisect
import dataclasses
import functools
from collections.abc import Callable, Sequence

import numpy as np

from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.native import NativeFile
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, unit, within
from w2vcli.runtime.errors import UnknownKey, shown
from w2vcli.vectors.spelling import Speller
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.subwords import TrainedNgrams, ngram_means

_CASE_BIT = 32  # all that sets the two cases of an ASCII letter apart
_AFTER_ANY_TEXT = b"\xff"  # a byte that UTF-8 never uses
_INT32_END = 2**31
_COUNT_END = 2**62  # leaves room in an int64 to add to a count
_KEY_OVERHEAD = 8 + 4 + 4  # bytes that a file has for each key: its offset, its norm and its place in the order
_BUCKET_BYTES = 4
_LONGEST_NGRAM = 64  # characters; a file that claims more is damaged


def _utf8(key: str) -> bytes:
    """A key from the command line may hold lone surrogates. It then matches nothing."""
    return key.encode(errors="surrogatepass")


@dataclasses.dataclass(eq=False)
class Vectors:
    keys: Strings
    store: VectorStore  # a row for each key
    counts: Array | None = None  # how often each key occurred, if that is known
    ngrams: Ngrams | None = None  # from which an unseen word's vector is composed
    noun: str = "word"  # what a message calls a key
    composer: Callable[[Sequence[str]], Array] | None = None  # in place of n-grams: a row for each word, or zeros

    def __len__(self) -> int:
        return len(self.store)

    @property
    def ngram_count(self) -> int:
        return len(self.ngrams.used) if self.ngrams else 0

    # Finding keys.

    @functools.cached_property
    def order(self) -> Array:
        """The rows, sorted by their keys' bytes. A native file stores it."""
        return self.keys.order()

    @functools.cached_property
    def _row_of_key(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys)}

    @functools.cached_property
    def _speller(self) -> Speller:
        return Speller(self.keys)

    def _place_in_order(self, raw: bytes) -> int:
        return bisect.bisect_left(self.order, raw, key=self.keys.raw)

    def find(self, key: str) -> int:
        """The key's row, or -1. A native file's stored order is searched in place, so that it opens at once."""
        has_order = "order" in vars(self)
        if not has_order:
            return self._row_of_key.get(key, -1)
        raw = _utf8(key)
        place = self._place_in_order(raw)
        if place < len(self) and self.keys.raw(self.order[place]) == raw:
            return int(self.order[place])
        return -1

    def find_other_case(self, key: str) -> int:
        """The row of the most frequent key that differs only in letter case, or -1."""
        lengths = [len(_utf8(spelling)) for spelling in (key, key.lower(), key.upper(), key.title())]
        candidates = np.flatnonzero(np.isin(np.diff(self.keys.offsets), lengths))
        if key and key.isascii():
            first_bytes = self.keys.text[self.keys.offsets[candidates]]
            candidates = candidates[(first_bytes | _CASE_BIT) == (ord(key[0]) | _CASE_BIT)]
        folded = key.casefold()
        spellings = zip(candidates.tolist(), self.keys.take(candidates))
        rows = [row for row, spelling in spellings if spelling.casefold() == folded]
        if not rows:
            return -1
        if self.counts is None:
            return rows[0]
        return rows[int(self.counts[rows].argmax())]

    def starting_with(self, start: str, most: int) -> list[str]:
        """The first keys, which are the most frequent, that begin so."""
        first = self._place_in_order(_utf8(start))
        end = self._place_in_order(_utf8(start) + _AFTER_ANY_TEXT)
        rows = np.sort(self.order[first:end])
        return list(self.keys.take(rows[:most]))

    def suggestions(self, words: Sequence[str]) -> str:
        """Keys that are spelt like these unknown words, for the end of a message."""
        return self._speller.suggestions(words)

    def lookup(self, key: str) -> tuple[int, Array]:
        """The key's row (-1 for a word composed from n-grams) and its vector."""
        row = self.find(key)
        if row >= 0:
            return row, self.store.rows(row)
        composed = self.compose(key)
        if composed is not None:
            return -1, composed
        message = f"unknown {self.noun} {shown(key)}"
        if close := self._speller.nearest(key):
            message += f"; nearest spellings: {', '.join(close)}"
        raise UnknownKey(message)

    # Unseen words.

    @functools.cached_property
    def _trained_ngrams(self) -> TrainedNgrams | None:
        return TrainedNgrams(self.ngrams, self.keys) if self.ngrams else None

    def composable(self, words: Strings) -> Array:
        """For each unseen word, whether any of its n-grams was trained. If none was, the word is unknown."""
        if self.composer:
            return np.count_nonzero(self.composer(list(words)), axis=1) > 0
        if self._trained_ngrams is None or not len(words):
            return np.zeros(len(words), bool)
        return self._trained_ngrams.cover(words)

    def compose(self, word: str) -> Array | None:
        """An unseen word's vector from its n-grams or its tokens, or None if it is unknown."""
        if self.composer:
            vector = self.composer([word])[0]
            return vector if vector.any() else None
        if self.ngrams is None or not word:
            return None
        words = Strings.of_bytes([_utf8(word)])
        if not self.composable(words)[0]:
            return None
        return ngram_means(self.ngrams, words)[0]

    def for_words(self, words: Strings, rows: Array) -> "Vectors":
        """A row for each of a text's `words`. `rows` has each one's row here, or -1: those are composed, or zero.

        A last row has the count of all other words, so that frequencies stay as they are.
        """
        is_known = rows >= 0
        known = np.flatnonzero(is_known)
        vectors = np.zeros((len(rows) + 1, self.store.dimension), np.float32)
        vectors[known] = self.store.rows(rows[known])
        unknown = np.flatnonzero(~is_known)
        if self.composer:
            vectors[unknown] = self.composer(list(words.take(unknown)))
        elif self.ngrams:
            composed = unknown[self.composable(words.take(unknown))]
            if len(composed):
                vectors[composed] = ngram_means(self.ngrams, words.take(composed))
        counts = None
        if self.counts is not None:
            counts = np.where(is_known, self.counts[rows], 0)
            counts = np.append(counts, max(self.counts.sum() - counts.sum(), 0))
        return Vectors(Strings.joined([words, Strings.of([""])]), VectorStore(vectors), counts)

    # Changed copies.

    def take(self, rows: Array) -> "Vectors":
        counts = None if self.counts is None else self.counts[rows]
        return dataclasses.replace(self, keys=self.keys.take(rows), store=self.store.select(rows), counts=counts)

    def first(self, count: int | None) -> "Vectors":
        if count is None or count >= len(self):
            return self
        counts = None if self.counts is None else self.counts[:count]
        store = self.store.select(slice(count))
        return dataclasses.replace(self, keys=self.keys.first(count), store=store, counts=counts)

    def stored_as(self, dtype: str) -> "Vectors":
        ngrams = self.ngrams
        if ngrams:
            ngrams = ngrams._replace(rows=VectorStore(ngrams.rows).stored_as(dtype).as_stored())
        return dataclasses.replace(self, store=self.store.stored_as(dtype), ngrams=ngrams)

    def mapped(self, matrix: Array, centre: Array | float = 0.0) -> "Vectors":
        """Every vector v, and every n-gram's, as (v - centre) @ matrix."""
        shift = np.broadcast_to(centre, len(matrix)).astype(np.float32) @ matrix
        ngrams = self.ngrams
        if ngrams:
            ngrams = ngrams._replace(rows=VectorStore(ngrams.rows).dots(matrix) - shift)
        composer = functools.partial(_mapped_rows, self.composer, matrix, shift) if self.composer else None
        store = VectorStore(self.store.dots(matrix) - shift)
        return dataclasses.replace(self, store=store, ngrams=ngrams, composer=composer)

    def normalised(self) -> "Vectors":
        """Every vector with length 1. N-grams are left out, since their means would not be unit vectors."""
        with np.errstate(all="ignore"):
            return dataclasses.replace(self, store=VectorStore(unit(self.store.matrix())), ngrams=None, composer=None)

    # Files.

    def _stored_counts(self) -> Array | None:
        """A file that was made small has short counts too, if they fit."""
        if self.counts is not None and self.store.is_packed and within(self.counts, 0, _INT32_END):
            return self.counts.astype(np.int32)
        return self.counts

    def bytes_per_key(self) -> Array:
        """What each key takes in a file, with its vector and its count."""
        counts = self._stored_counts()
        count_bytes = 0 if counts is None else counts.itemsize
        return np.diff(self.keys.offsets) + self.store.bytes_per_row() + count_bytes + _KEY_OVERHEAD

    def bytes_per_ngram(self) -> int:
        """N-grams' rows are stored as the words' are."""
        return self.store.bytes_per_row() + _BUCKET_BYTES

    def tensors(self, name: str) -> dict[str, Array]:
        tensors = self.keys.tensors(f"{name}.keys") | self.store.tensors(f"{name}.vectors")
        tensors[f"{name}.norms"] = self.store.norms
        tensors[f"{name}.order"] = self.order
        counts = self._stored_counts()
        if counts is not None:
            tensors[f"{name}.counts"] = counts
        if self.ngrams is not None:
            tensors |= _ngram_tensors(self.ngrams, name)
        return tensors

    @classmethod
    def stored_in(cls, file: NativeFile, name: str, noun: str, dimension: int) -> "Vectors":
        keys = file.strings(f"{name}.keys")
        count = len(keys)
        norms = file.tensor(f"{name}.norms", np.float32, count)
        vectors = cls(
            keys=keys,
            store=VectorStore.stored_in(file, f"{name}.vectors", count, dimension, norms),
            counts=counts_in(file, f"{name}.counts", count),
            ngrams=_ngrams_in(file, name, dimension),
            noun=noun,
        )
        vectors.order = file.tensor(f"{name}.order", np.int32, count)
        file.require(count and within(vectors.order, 0, count), "its word index is out of range")
        return vectors


def _mapped_rows(
    composer: Callable[[Sequence[str]], Array], matrix: Array, shift: Array, words: Sequence[str]
) -> Array:
    """An unknown word's row stays zero."""
    vectors = composer(words)
    return np.where(vectors.any(axis=1, keepdims=True), vectors @ matrix - shift, np.float32(0))


def counts_in(file: NativeFile, name: str, count: int) -> Array | None:
    if name not in file:
        return None
    dtype = np.int32 if file.holds(name, np.int32) else np.int64
    counts = file.tensor(name, dtype, count).astype(np.int64, copy=False)
    file.require(within(counts, 0, _COUNT_END), "its counts are out of range")
    return counts


def _ngram_tensors(ngrams: Ngrams, name: str) -> dict[str, Array]:
    shape = np.array([ngrams.shortest, ngrams.longest, ngrams.buckets], np.int64)
    tensors = {f"{name}.ngram_shape": shape, f"{name}.ngram_buckets": ngrams.used}
    return tensors | VectorStore(ngrams.rows).tensors(f"{name}.ngram_vectors")


def _ngrams_in(file: NativeFile, name: str, dimension: int) -> Ngrams | None:
    if f"{name}.ngram_shape" not in file:
        return None
    shortest, longest, buckets = file.tensor(f"{name}.ngram_shape", np.int64, 3).tolist()
    used = file.tensor(f"{name}.ngram_buckets", np.int32, None)
    lengths_fit = 1 <= shortest <= longest <= _LONGEST_NGRAM
    file.require(lengths_fit and 0 < len(used) <= buckets < _INT32_END, "its n-grams are out of range")
    store = VectorStore.stored_in(file, f"{name}.ngram_vectors", len(used), dimension)
    return Ngrams(shortest, longest, buckets, used, store.as_stored())
