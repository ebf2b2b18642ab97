"""The documents' tf-idf rows, by which `query duplicates` compares their words where it has no texts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array, offsets_of, run_indices
from w2vcli.runtime.parallel import spans
from w2vcli.search.bm25 import idf
from w2vcli.search.word_index import WordIndex

_HALF_BITS = 32  # two numbers in one, such as an entry's document and below it its term, sort by the first
_LOW_HALF = (1 << _HALF_BITS) - 1
_ENTRIES_AT_ONCE = 1 << 21  # which bounds the memory for cosines
_ENTRIES_IN_CACHE = 1 << 14
_DOCUMENTS_AT_ONCE = 1024  # which bounds the memory for likely pairs
_BANDS = 24
_BAND_CHANCE = 0.18  # that a pair at the least cosine shares one band, so that it shares some band 99 times in 100
_LARGEST_BAND = 6  # terms
_NEIGHBOURS = 8  # that a document meets in a bucket, so that a crowded one takes linear time
_KEY_FACTOR = np.uint64(0x9E3779B97F4A7C15)  # odd, and mixes bits well


def _band_size(least: float) -> int:
    """For rows whose cosine is `least`. They agree least often if one is a part of the other."""
    agreement = least**2
    return max((size for size in range(1, _LARGEST_BAND + 1) if agreement**size >= _BAND_CHANCE), default=1)


def _sorted_with_order(numbers: Array) -> tuple[Array, Array]:
    """For numbers of 32 bits. A stable argsort gives the same order, but misses the cache at each step."""
    numbered = np.sort(numbers.astype(np.uint64) << _HALF_BITS | np.arange(len(numbers), dtype=np.uint64))
    return (numbered >> _HALF_BITS).view(np.int64), (numbered & _LOW_HALF).view(np.int64)


def _counts_by_document(index: WordIndex) -> tuple[Array, Array]:
    """The sorted keys of the entries, and their counts. The index has them by term and by passage."""
    passages = index.passages
    documents, order = _sorted_with_order(index.document_of_passage[passages.units])
    keys = documents << _HALF_BITS | passages.terms()[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[starts], np.add.reduceat(passages.counts[order], starts, dtype=np.float64)


class _Band:
    """Documents, numbered from 0, in buckets by their keys."""

    def __init__(self, keys: Array) -> None:
        numbers = np.arange(len(keys))
        high_halves, self._order = _sorted_with_order(keys >> _HALF_BITS)
        starts_bucket = np.diff(high_halves, prepend=-1) > 0
        bucket_starts = np.maximum.accumulate(np.where(starts_bucket, numbers, 0))
        self._places = np.empty_like(numbers)
        self._places[self._order] = numbers
        self._neighbour_counts = np.empty(len(keys), np.uint8)
        self._neighbour_counts[self._order] = np.minimum(numbers - bucket_starts, _NEIGHBOURS)

    def pair_codes(self, start: int, stop: int) -> Array:
        """The pairs that these documents make with the few before them in their buckets, as first << 32 | second."""
        counts = self._neighbour_counts[start:stop].astype(np.int64)
        firsts = self._order[run_indices(self._places[start:stop] - counts, counts)]
        return firsts << _HALF_BITS | np.repeat(np.arange(start, stop), counts)


class _Piece(NamedTuple):
    """The entries of some documents."""

    terms: Array
    slowness: Array  # float32: 1 / the squared weight
    starts: Array  # of each document's entries

    def band_keys(self, band_times: Array) -> Array:
        keys = np.zeros(len(self.starts), np.uint64)
        for times in band_times:
            keys = (keys + self._winners(times).astype(np.uint64)) * _KEY_FACTOR
        return keys

    def _winners(self, times: Array) -> Array:
        """Each document's term with the least time. Positive floats sort as their bits do."""
        timed_terms = (times.take(self.terms) * self.slowness).view(np.int32).astype(np.int64)
        timed_terms <<= _HALF_BITS
        timed_terms |= self.terms
        return np.minimum.reduceat(timed_terms, self.starts) & _LOW_HALF


class TfIdfRows:
    """Sparse rows of length 1, whose entries are sorted by document and then by term."""

    def __init__(self, index: WordIndex) -> None:
        self._keys, counts = _counts_by_document(index)
        documents = self._keys >> _HALF_BITS
        terms = self._keys & _LOW_HALF
        damped_counts = 1 + np.log(counts)
        weights = damped_counts * (1 + idf(np.bincount(terms), index.document_count))[terms]
        self._weights = weights / np.sqrt(np.bincount(documents, weights**2))[documents]
        self._sizes = np.bincount(documents, minlength=index.document_count)
        self._offsets = offsets_of(self._sizes)

    def _entries(self, documents: Array) -> Array:
        return run_indices(self._offsets[documents], self._sizes[documents])

    def _terms(self, entries: Array | slice) -> Array:
        return self._keys[entries] & _LOW_HALF

    def row_bytes(self, document: int) -> bytes:
        """The same for two documents that have the same words as often, and empty for one with none."""
        entries = slice(self._offsets[document], self._offsets[document + 1])
        return self._terms(entries).tobytes() + self._weights[entries].tobytes()

    def likely_pairs(self, documents: Array, least: float) -> Iterator[tuple[Array, Array]]:
        """In pieces, pairs of these documents that share a band, each once. Those whose cosine is `least` mostly do."""
        documents = documents[self._sizes[documents] > 0]
        bands = list(map(_Band, self._band_keys(documents, _band_size(least))))
        for start, stop in spans(len(documents), _DOCUMENTS_AT_ONCE):
            codes = np.unique(np.concatenate([band.pair_codes(start, stop) for band in bands]))
            yield documents[codes >> _HALF_BITS], documents[codes & _LOW_HALF]

    def _pieces(self, documents: Array) -> Iterator[_Piece]:
        piece_numbers = offsets_of(self._sizes[documents])[:-1] // _ENTRIES_IN_CACHE
        for some in np.split(documents, np.flatnonzero(np.diff(piece_numbers)) + 1):
            entries = self._entries(some)
            slowness = (self._weights[entries] ** -2).astype(np.float32)
            yield _Piece(self._terms(entries), slowness, offsets_of(self._sizes[some])[:-1])

    def _band_keys(self, documents: Array, band_size: int) -> Array:
        """uint64 (bands, documents), by weighted MinHash.

        Each term draws an exponential time, which a row divides by the term's squared weight. A row's least time
        then belongs to a term in proportion to that square, and similar rows tend to agree on the term.
        """
        pieces = list(self._pieces(documents))
        term_count = max(int(piece.terms.max(initial=0)) for piece in pieces) + 1
        generator = np.random.default_rng(0)
        keys = np.zeros((_BANDS, len(documents)), np.uint64)
        for band in range(_BANDS):
            band_times = generator.standard_exponential((band_size, term_count), np.float32)
            keys[band] = np.concatenate([piece.band_keys(band_times) for piece in pieces])
        return keys

    def cosines(self, firsts: Array, seconds: Array) -> Array:
        """Of each pair of documents."""
        longest = int(np.maximum(self._sizes[firsts], self._sizes[seconds]).max(initial=1))
        cosines = np.zeros(len(firsts))
        for start, stop in spans(len(firsts), max(_ENTRIES_AT_ONCE // longest, 1)):
            cosines[start:stop] = self._cosines_at_once(firsts[start:stop], seconds[start:stop])
        return cosines

    def _cosines_at_once(self, firsts: Array, seconds: Array) -> Array:
        """Each term of a pair's first document is looked up in its second. The number of the pair leads each key."""
        first_keys, first_weights = self._entries_by_pair(firsts)
        second_keys, second_weights = self._entries_by_pair(seconds)
        if not len(second_keys):
            return np.zeros(len(firsts))
        places = np.minimum(np.searchsorted(second_keys, first_keys), len(second_keys) - 1)
        products = np.where(second_keys[places] == first_keys, first_weights * second_weights[places], 0)
        return np.bincount(first_keys >> _HALF_BITS, products, len(firsts))

    def _entries_by_pair(self, documents: Array) -> tuple[Array, Array]:
        entries = self._entries(documents)
        pairs = np.repeat(np.arange(len(documents)), self._sizes[documents])
        return pairs << _HALF_BITS | self._terms(entries), self._weights[entries]
