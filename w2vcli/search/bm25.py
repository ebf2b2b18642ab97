"""BM25: how well each document matches a query's words. `docs/search.md` has the formula."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from w2vcli.runtime.arrays import Array
from w2vcli.search.postings import Term, summed
from w2vcli.search.word_index import WordIndex

K1 = 1.2  # how soon further occurrences of a word stop counting; this and B are the usual values
B = 0.75  # how fully a count is discounted for the length of its document
TITLE_WEIGHT = 3  # occurrences in the text that one in the title counts for
_EXACT_SHARE = 0.25  # of a score, which only the form that was typed earns
_LEAST_MEAN_LENGTH = 1e-9  # so that nothing is divided by zero where every document is empty


def idf(having: Any, total: int) -> Any:
    """The inverse document frequency of a word that `having` of `total` documents have, or of an array of words."""
    return np.log(1 + (total - having + 0.5) / (having + 0.5))


def _saturated(counts: Array, relative_lengths: Array) -> Array:
    return counts * (K1 + 1) / (counts + K1 * (1 - B + B * relative_lengths))


def _counts_in_documents(index: WordIndex, term: Term) -> tuple[Array, Array]:
    """The documents that have the term, and its count in each one's passages, compounds and, weighted, title."""
    passages, counts = index.passages.of_term(term)
    documents = index.document_of_passage[passages]
    if len(documents):
        firsts = np.flatnonzero(np.diff(documents, prepend=-1))
        documents = documents[firsts]
        counts = np.add.reduceat(counts, firsts)
    titled, title_counts = index.titles.of_term(term)
    return summed([(documents, counts), (titled, TITLE_WEIGHT * title_counts), index.compounds.of_term(term)])


def bm25(index: WordIndex, terms: Sequence[Term]) -> Array:
    """A score for each document. A term that the query repeats counts as many times."""
    lengths = index.text_lengths + TITLE_WEIGHT * index.titles.lengths + index.compounds.lengths
    mean_length = max(float(lengths.mean()), _LEAST_MEAN_LENGTH)
    scores = np.zeros(index.document_count, np.float32)
    for term, repeats in collections.Counter(terms).items():
        documents, counts = _counts_in_documents(index, term)
        weight = repeats * idf(len(documents), index.document_count)
        scores[documents] += weight * _saturated(counts, lengths[documents] / mean_length)
    return scores


def bm25_of_forms(index: WordIndex, terms: Sequence[Term], exact: Sequence[Term]) -> Array:
    """Any form of a word counts, and the `exact` one counts more."""
    scores = bm25(index, terms)
    if list(exact) == list(terms):
        return scores
    return (1 - _EXACT_SHARE) * scores + _EXACT_SHARE * bm25(index, exact)
