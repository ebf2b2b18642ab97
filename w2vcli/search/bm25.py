"""How well each document matches a query's words: BM25, and what its passages and its title hold of them.

`docs/search.md` has the formulas.
"""

import collections
import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array
from w2vcli.search.postings import Term, summed
from w2vcli.search.word_index import WordIndex

K1 = 1.2  # how soon further occurrences of a word stop counting; this and B are the usual values
B = 0.75  # how fully a count is discounted for the length of its document
TITLE_WEIGHT = 3  # occurrences in the text that one in the title counts for
_WHOLE_TITLE_WEIGHT = 2  # of a title that has only words of the query, against 1 for a passage
_EXACT_SHARE = 0.25  # of BM25, which only the form that was typed earns
_LEAST_MEAN_LENGTH = 1e-9  # so that nothing is divided by zero where every document is empty


def idf(having: Any, total: int) -> Any:
    """The inverse document frequency of a word that `having` of `total` documents have, or of an array of words."""
    return np.log(1 + (total - having + 0.5) / (having + 0.5))


def passage_idf(index: WordIndex, term: Term) -> float:
    """About how rare the term is among passages, from the lengths of its posting lists alone."""
    all_postings = (index.passages, index.titles, index.compounds)
    having = sum(int(postings.offsets[word + 1] - postings.offsets[word]) for postings in all_postings for word in term)
    return float(idf(min(having, index.passage_count), index.passage_count))


class _Occurrences(NamedTuple):
    """Where a term is."""

    passages: Array
    titled: Array  # the documents that have it in their titles
    title_counts: Array
    documents: Array  # those that have it anywhere
    counts: Array  # in each of those, with the title weighted
    idf: np.float32


class WordScorer:
    def __init__(self, index: WordIndex) -> None:
        self._index = index
        self._has_long_documents = index.passage_count > index.document_count

    def scores(self, terms: Sequence[Term], exact: Sequence[Term], discounts: Mapping[Term, float] = {}) -> Array:
        """For each document. Any form of a word counts, and the `exact` one counts more.

        `discounts` has the share of their idf that some terms keep.
        """
        found = {term: self._occurrences(term, discounts.get(term, 1)) for term in {*terms, *exact}}
        weights: dict[Term, float] = collections.defaultdict(float)
        for term in terms:
            weights[term] += 1 - _EXACT_SHARE
        for term in exact:
            weights[term] += _EXACT_SHARE
        scores = self._nearness([found[term] for term in dict.fromkeys(terms)])
        self._add_titles(scores, [(found[term], repeats) for term, repeats in collections.Counter(terms).items()])
        for term, weight in weights.items():
            self._add_bm25(scores, found[term], weight)
        return scores

    def _occurrences(self, term: Term, discount: float) -> _Occurrences:
        index = self._index
        passages, counts = index.passages.of_term(term)
        titled, title_counts = index.titles.of_term(term)
        in_texts = self._by_document(passages, counts)
        documents, counts = summed([in_texts, (titled, TITLE_WEIGHT * title_counts), index.compounds.of_term(term)])
        term_idf = np.float32(discount * idf(len(documents), index.document_count))
        return _Occurrences(passages, titled, title_counts, documents, counts, term_idf)

    def _by_document(self, passages: Array, counts: Array) -> tuple[Array, Array]:
        if not self._has_long_documents or not len(passages):
            return passages, counts
        documents = self._index.document_of_passage[passages]
        firsts = np.flatnonzero(np.diff(documents, prepend=-1))
        return documents[firsts], np.add.reduceat(counts, firsts)

    @functools.cached_property
    def _half_counts(self) -> Array:
        """For each document, the count at which a word earns half of the most that it can."""
        index = self._index
        lengths = index.text_lengths + TITLE_WEIGHT * index.titles.lengths + index.compounds.lengths
        mean_length = max(float(lengths.mean()), _LEAST_MEAN_LENGTH)
        return K1 * (1 - B + B * lengths / mean_length)

    def _add_bm25(self, scores: Array, term: _Occurrences, weight: float) -> None:
        saturation = term.counts / (term.counts + self._half_counts.take(term.documents))
        np.add.at(scores, term.documents, saturation * np.float32(weight * term.idf * (K1 + 1)))

    def _nearness(self, terms: Sequence[_Occurrences]) -> Array:
        """For each document, the most idf that one passage holds, plus the most that two adjacent ones hold."""
        in_passage = np.zeros(self._index.passage_count, np.float32)
        for term in terms:
            np.add.at(in_passage, term.passages, term.idf)
        if not self._has_long_documents:
            return in_passage + in_passage  # the one passage is also the best pair
        in_pair = in_passage.copy()  # in each passage and the one after it
        for term in terms:
            np.add.at(in_pair, self._passages_before(term.passages), term.idf)
        starts = self._index.first_passages[:-1]
        return np.maximum.reduceat(in_passage, starts) + np.maximum.reduceat(in_pair, starts)

    def _passages_before(self, passages: Array) -> Array:
        """The passages that are not among these, but that one of these follows in its document."""
        after_gaps = passages[np.diff(passages, prepend=-1) > 1]
        document_of = self._index.document_of_passage
        return after_gaps[document_of[after_gaps - 1] == document_of[after_gaps]] - 1

    def _add_titles(self, scores: Array, terms: Sequence[tuple[_Occurrences, int]]) -> None:
        """The idf that a title holds, times the share of its words that are the query's. A term has its repeats."""
        if not any(len(term.titled) for term, _ in terms):
            return
        idf_held = np.zeros_like(scores)
        words_held = np.zeros_like(scores)
        for term, repeats in terms:
            idf_held[term.titled] += term.idf
            words_held[term.titled] += np.minimum(term.title_counts, repeats)
        scores += _WHOLE_TITLE_WEIGHT * idf_held * words_held / np.maximum(self._index.titles.lengths, 1)
