"""The documents' tf-idf rows, by which `query duplicates` compares their words where it has no texts."""

from collections.abc import Iterator

import numpy as np

from w2vcli.runtime.arrays import Array, offsets_of, run_indices
from w2vcli.runtime.parallel import spans
from w2vcli.search.bm25 import idf
from w2vcli.search.word_index import WordIndex

_TERM_BITS = 32  # an entry's key has its document above these bits, and its term in them
_TERM_MASK = (1 << _TERM_BITS) - 1
_ENTRIES_AT_ONCE = 1 << 21  # which bounds the memory for cosines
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


def _neighbours(keys: Array, order: Array, places: Array) -> Array:
    """The pairs that the documents at these places of `order` make with the few before them that have their key.

    A pair's code is its first document * the number of documents + its second.
    """
    codes = []
    for distance in range(1, _NEIGHBOURS + 1):
        places = places[places >= distance]
        places = places[keys[order[places - distance]] == keys[order[places]]]
        codes.append(order[places - distance] * len(keys) + order[places])
    return np.concatenate(codes)


class TfIdfRows:
    """Sparse rows of length 1, whose entries are sorted by document and then by term."""

    def __init__(self, index: WordIndex) -> None:
        passages = index.passages
        posting_documents = index.document_of_passage[passages.units].astype(np.int64)
        self._keys, places = np.unique(posting_documents << _TERM_BITS | passages.terms(), return_inverse=True)
        documents = self._keys >> _TERM_BITS
        terms = self._keys & _TERM_MASK
        damped_counts = 1 + np.log(np.bincount(places, passages.counts))
        weights = damped_counts * (1 + idf(np.bincount(terms), index.document_count))[terms]
        self._weights = weights / np.sqrt(np.bincount(documents, weights**2))[documents]
        self._sizes = np.bincount(documents, minlength=index.document_count)
        self._offsets = offsets_of(self._sizes)

    def _entries(self, documents: Array) -> Array:
        return run_indices(self._offsets[documents], self._sizes[documents])

    def _terms(self, entries: Array | slice) -> Array:
        return self._keys[entries] & _TERM_MASK

    def row_bytes(self, document: int) -> bytes:
        """The same for two documents that have the same words as often, and empty for one with none."""
        entries = slice(self._offsets[document], self._offsets[document + 1])
        return self._terms(entries).tobytes() + self._weights[entries].tobytes()

    def likely_pairs(self, documents: Array, least: float) -> Iterator[tuple[Array, Array]]:
        """In pieces, pairs of these documents that share a band, each once. Those whose cosine is `least` mostly do."""
        documents = documents[self._sizes[documents] > 0]
        keys = self._band_keys(documents, _band_size(least))
        orders = np.argsort(keys, axis=1, kind="stable")
        places = np.empty_like(orders)
        np.put_along_axis(places, orders, np.arange(len(documents)), axis=1)
        for start, stop in spans(len(documents), _DOCUMENTS_AT_ONCE):
            codes = [_neighbours(keys[band], orders[band], places[band, start:stop]) for band in range(_BANDS)]
            firsts, seconds = np.divmod(np.unique(np.concatenate(codes)), len(documents))
            yield documents[firsts], documents[seconds]

    def _band_keys(self, documents: Array, band_size: int) -> Array:
        """uint64 (bands, documents), by weighted MinHash.

        Each term draws an exponential time, which a row divides by the term's squared weight. A row's least time
        then belongs to a term in proportion to that square, and similar rows tend to agree on the term.
        """
        entries = self._entries(documents)
        terms = self._terms(entries)
        slowness = (self._weights[entries] ** -2).astype(np.float32)
        starts = offsets_of(self._sizes[documents])[:-1]
        term_count = int(terms.max(initial=0)) + 1
        generator = np.random.default_rng(0)
        keys = np.zeros((_BANDS, len(documents)), np.uint64)
        for band in np.repeat(np.arange(_BANDS), band_size):
            times = generator.standard_exponential(term_count, np.float32)[terms] * slowness
            timed_terms = times.view(np.int32).astype(np.int64) << _TERM_BITS | terms  # such floats sort as their bits
            winners = np.minimum.reduceat(timed_terms, starts) & _TERM_MASK
            keys[band] = keys[band] * _KEY_FACTOR + winners.astype(np.uint64)
        return keys

    def cosines(self, firsts: Array, seconds: Array) -> Array:
        """Of each pair of documents."""
        longest = int(self._sizes[firsts].max(initial=1))
        cosines = np.zeros(len(firsts))
        for start, stop in spans(len(firsts), max(_ENTRIES_AT_ONCE // longest, 1)):
            cosines[start:stop] = self._cosines_at_once(firsts[start:stop], seconds[start:stop])
        return cosines

    def _cosines_at_once(self, firsts: Array, seconds: Array) -> Array:
        """Each term of a pair's first document is looked up in its second."""
        entries = self._entries(firsts)
        pairs = np.repeat(np.arange(len(firsts)), self._sizes[firsts])
        wanted = seconds[pairs] << _TERM_BITS | self._terms(entries)
        places = np.minimum(np.searchsorted(self._keys, wanted), len(self._keys) - 1)
        products = np.where(self._keys[places] == wanted, self._weights[entries] * self._weights[places], 0)
        return np.bincount(pairs, products, len(firsts))
