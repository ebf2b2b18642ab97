"""Vectors by key."""

import bisect
import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.native import NativeFile
from w2vcli.formats.packed import packed, row_tensors, stored_rows
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, within
from w2vcli.runtime.errors import UnknownKey, shown
from w2vcli.vectors.spelling import Speller
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.subwords import TrainedNgrams, ngram_means


@dataclasses.dataclass(eq=False)
class Vectors:
    keys: Strings
    store: VectorStore  # a row for each key
    counts: Array | None = None
    ngrams: Ngrams | None = None
    noun: str = "word"

    def __len__(self) -> int:
        return len(self.store)

    @functools.cached_property
    def order(self) -> Array:
        return self.keys.order()

    @functools.cached_property
    def _rows(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys)}

    @functools.cached_property
    def _speller(self) -> Speller:
        return Speller(self.keys)

    def find(self, key: str) -> int:
        """The key's row, or -1. A native file's stored order is searched in place."""
        if "order" not in self.__dict__:
            return self._rows.get(key, -1)
        raw = key.encode(errors="surrogatepass")
        place = bisect.bisect_left(self.order, raw, key=self.keys.raw)
        return int(self.order[place]) if place < len(self) and self.keys.raw(self.order[place]) == raw else -1

    def find_other_case(self, key: str) -> int:
        """The row of the most frequent key that differs only in letter case, or -1."""
        sizes = [len(own.encode(errors="surrogatepass")) for own in (key, key.lower(), key.upper(), key.title())]
        rows, folded = np.flatnonzero(np.isin(np.diff(self.keys.offsets), sizes)), key.casefold()
        if key.isascii() and key:  # bit 5 is all that sets the cases of an ASCII letter apart
            rows = rows[self.keys.text[self.keys.offsets[rows]] | 32 == ord(key[0]) | 32]
        found = [row for row, own in zip(rows.tolist(), self.keys.take(rows)) if own.casefold() == folded]
        return max(found, key=lambda row: -row if self.counts is None else self.counts[row], default=-1)

    def starting_with(self, start: str, most: int) -> list[str]:
        """The first keys, which are the most frequent, that begin so."""
        raw = start.encode(errors="surrogatepass")
        low, high = (bisect.bisect_left(self.order, edge, key=self.keys.raw) for edge in (raw, raw + b"\xff"))
        return list(self.keys.take(np.sort(self.order[low:high])[:most]))

    @functools.cached_property
    def _trained_ngrams(self) -> TrainedNgrams | None:
        return TrainedNgrams(self.ngrams, self.keys) if self.ngrams else None

    def composable(self, words: Strings) -> Array:
        """For each unseen word, whether any of its n-grams was trained. If none was, the word is unknown."""
        if self._trained_ngrams is None or not len(words):
            return np.zeros(len(words), bool)
        return self._trained_ngrams.cover(words)

    def compose(self, word: str) -> Array | None:
        """An unseen word's vector from its n-grams, or None if it is unknown."""
        words = Strings.of_bytes([word.encode(errors="surrogatepass")])
        if self.ngrams is None or not word or not self.composable(words)[0]:
            return None
        return ngram_means(self.ngrams, words)[0]

    def suggestions(self, words: Sequence[str]) -> str:
        return self._speller.suggestions(words)

    def for_words(self, words: Strings, rows: Array) -> "Vectors":
        """A row for each of `words`, whose own `rows` here are -1 if they are unknown: those are composed, or zero.

        A last row has the count of all other words, so that frequencies stay as they are.
        """
        vectors, known = np.zeros((len(rows) + 1, self.store.dimension), np.float32), np.flatnonzero(rows >= 0)
        vectors[known] = self.store.rows(rows[known])
        if self.ngrams and len(unknown := np.flatnonzero(rows < 0)):
            composed = unknown[self.composable(words.take(unknown))]
            if len(composed):
                vectors[composed] = ngram_means(self.ngrams, words.take(composed))
        counts = None
        if self.counts is not None:
            counts = np.append(self.counts[rows] * (rows >= 0), 0)
            counts[-1] = max(self.counts.sum() - counts.sum(), 0)
        return Vectors(Strings.joined([words, Strings.of([""])]), VectorStore(vectors), counts)

    def lookup(self, key: str) -> tuple[int, Array]:
        """The key's row (-1 for a word composed from n-grams) and its vector."""
        if (row := self.find(key)) >= 0:
            return row, self.store.rows(row)
        if (composed := self.compose(key)) is not None:
            return -1, composed
        close = self._speller.nearest(key)
        raise UnknownKey(
            f"unknown {self.noun} {shown(key)}" + (f"; nearest spellings: {', '.join(close)}" if close else "")
        )

    def take(self, rows: Array) -> "Vectors":
        counts = None if self.counts is None else self.counts[rows]
        return dataclasses.replace(self, keys=self.keys.take(rows), store=self.store.select(rows), counts=counts)

    def first(self, count: int | None) -> "Vectors":
        if count is None or count >= len(self):
            return self
        counts = None if self.counts is None else self.counts[:count]
        return dataclasses.replace(
            self, keys=self.keys.first(count), store=self.store.select(slice(count)), counts=counts
        )

    def stored_as(self, dtype: str) -> "Vectors":
        ngrams = self.ngrams and self.ngrams._replace(rows=packed(self.ngrams.rows, dtype))
        return dataclasses.replace(self, store=self.store.stored_as(dtype), ngrams=ngrams)

    def mapped(self, matrix: Array, centre: Array | float = 0.0) -> "Vectors":
        """Every vector v, and every n-gram's, as (v - centre) @ matrix."""
        shift = np.broadcast_to(centre, len(matrix)).astype(np.float32) @ matrix
        ngrams = self.ngrams and self.ngrams._replace(rows=self.ngrams.rows @ matrix - shift)
        return dataclasses.replace(self, store=VectorStore(self.store.dots(matrix) - shift), ngrams=ngrams)

    def tensors(self, name: str) -> dict[str, Array]:
        stored = {"order": self.order}
        if self.counts is not None:
            short = self.store.dtype != "float32" and within(self.counts, 0, 2**31)
            stored["counts"] = self.counts.astype(np.int32) if short else self.counts
        if self.ngrams is not None:
            stored |= {"ngram_shape": np.array(self.ngrams[:3], np.int64), "ngram_buckets": self.ngrams.used}
            stored |= row_tensors(self.ngrams.rows, "ngram_vectors")
        return (
            self.keys.tensors(f"{name}.keys")
            | self.store.tensors(name)
            | {f"{name}.{part}": tensor for part, tensor in stored.items()}
        )

    @classmethod
    def stored_in(cls, file: NativeFile, name: str, noun: str, dimension: int) -> "Vectors":
        keys = file.strings(f"{name}.keys")
        count = len(keys)
        table = cls(keys, VectorStore.stored_in(file, name, count, dimension), noun=noun)
        table.order = file.tensor(f"{name}.order", np.int32, count)
        file.require(count and within(table.order, 0, count), "its word index is out of range")
        if f"{name}.counts" in file:
            kind = np.int32 if file.holds(f"{name}.counts", np.int32) else np.int64
            table.counts = file.tensor(f"{name}.counts", kind, count).astype(np.int64, copy=False)
            file.require(within(table.counts, 0, 2**62), "its counts are out of range")
        if f"{name}.ngram_shape" in file:
            shortest, longest, buckets = file.tensor(f"{name}.ngram_shape", np.int64, 3).tolist()
            used = file.tensor(f"{name}.ngram_buckets", np.int32, None)
            file.require(
                1 <= shortest <= longest <= 64 and 0 < len(used) <= buckets < 2**31, "its n-grams are out of range"
            )
            table.ngrams = Ngrams(
                shortest, longest, buckets, used, stored_rows(file, f"{name}.ngram_vectors", len(used), dimension)
            )
        return table
