"""The documents' tf-idf rows, by which `query duplicates` compares their words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array, offsets_of, run_indices
from w2vcli.runtime.parallel import spans
from w2vcli.search.bm25 import idf
from w2vcli.search.postings import Postings
from w2vcli.search.word_index import WordIndex

_TERM_BITS = 32  # an entry's key has its document above these bits, and its term in them
_TERM_MASK = (1 << _TERM_BITS) - 1
_ENTRIES_AT_ONCE = 1 << 21  # which bounds the memory for cosines


class ScoredPairs(NamedTuple):
    """Three arrays of one length. The first document of a pair is the earlier one."""

    firsts: Array
    seconds: Array
    scores: Array

    def take(self, chosen: Array) -> "ScoredPairs":
        return ScoredPairs(self.firsts[chosen], self.seconds[chosen], self.scores[chosen])


def _ceilings(terms: Array, weights: Array, postings: Postings, frequencies: Array, least: float) -> Array:
    """For one row, a ceiling on its cosine with each row of the postings.

    A part of a row adds at most its length to a cosine. So its commonest terms, up to a length of half of `least`, are
    not looked up.
    """
    commonest_first = np.argsort(-frequencies[terms])
    running_lengths = np.sqrt(np.cumsum(weights[commonest_first] ** 2))
    is_skipped = running_lengths < least / 2
    rare = commonest_first[~is_skipped]
    rare_frequencies = frequencies[terms[rare]]
    found = run_indices(postings.offsets[terms[rare]], rare_frequencies)
    products = postings.counts[found] * np.repeat(weights[rare], rare_frequencies)
    return np.bincount(postings.units[found], products) + running_lengths[is_skipped].max(initial=0)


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

    def likely_pairs(self, documents: Array, least: float) -> Iterator[ScoredPairs]:
        """The pairs of these documents whose cosine may reach `least`, each with a ceiling on that cosine."""
        sizes = self._sizes[documents]
        entries = self._entries(documents)
        terms = self._terms(entries)
        weights = self._weights[entries]
        places = np.repeat(np.arange(len(documents)), sizes)
        postings = Postings.of(terms, places, weights, term_count=0, lengths=sizes)
        frequencies = np.diff(postings.offsets)
        starts = offsets_of(sizes)
        for place in np.flatnonzero(sizes).tolist():
            row = slice(starts[place], starts[place + 1])
            ceilings = _ceilings(terms[row], weights[row], postings, frequencies, least)
            later = place + 1 + np.flatnonzero(ceilings[place + 1 :] >= least)
            if len(later):
                yield ScoredPairs(np.full(len(later), documents[place]), documents[later], ceilings[later])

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
