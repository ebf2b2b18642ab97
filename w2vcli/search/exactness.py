"""How sure it is, from 0 to 1, that a query names a document by its title, or quotes it."""

import collections
from collections.abc import Mapping, Sequence

import numpy as np

from w2vcli.runtime.arrays import Array, run_indices
from w2vcli.search.bm25 import idf
from w2vcli.search.postings import Term
from w2vcli.search.word_index import WordIndex

_SHARPNESS = 3  # the power to which a share is raised, so that only a nearly whole match counts
_QUOTATION_WORTH = 0.5  # against 1 for a title


def passage_idf(index: WordIndex, term: Term) -> float:
    """How rare the term is among passages and titles."""
    having = len(index.passages.of_term(term)[0]) + len(index.titles.of_term(term)[0])
    having = max(having, len(index.compounds.of_term(term)[0]))
    return float(idf(min(having, index.passage_count), index.passage_count))


def _naming(index: WordIndex, terms: Sequence[Term], idfs: Mapping[Term, float]) -> Array:
    """A query names a document whose title is nearly its words and no others."""
    idf_in_title = np.zeros(index.document_count, np.float32)
    words_in_title = np.zeros(index.document_count, np.float32)
    for term, repeats in collections.Counter(terms).items():
        documents, counts = index.titles.of_term(term)
        idf_in_title[documents] += idfs[term]
        words_in_title[documents] += np.minimum(counts, repeats)
    share_of_query = idf_in_title / np.float32(sum(idfs.values()))
    return (share_of_query * words_in_title / np.maximum(index.titles.lengths, 1)) ** _SHARPNESS


def _passages_with(index: WordIndex, term: Term) -> Array:
    """A compound has no place in its document, so it counts for all the passages there."""
    passages, _ = index.passages.of_term(term)
    documents, _ = index.compounds.of_term(term)
    starts = index.first_passages[documents]
    return np.concatenate([passages, run_indices(starts, index.first_passages[documents + 1] - starts)])


def _quoting(index: WordIndex, idfs: Mapping[Term, float]) -> Array:
    """A query quotes a document if two adjacent passages hold nearly all of its words, weighted by their idf, and
    those are too rare to meet there by chance."""
    document_of = index.document_of_passage
    idf_in_pair = np.zeros(index.passage_count, np.float32)  # in each passage and the one after it
    for term, term_idf in idfs.items():
        passages = _passages_with(index, term)
        follows_another = (passages > 0) & (document_of[passages - 1] == document_of[passages])
        pairs = np.concatenate([passages, passages[follows_another] - 1])
        idf_in_pair[pairs] += term_idf  # NumPy adds once to an index that is repeated
    total_idf = sum(idfs.values())
    share = np.maximum.reduceat(idf_in_pair, index.first_passages[:-1]) / np.float32(total_idf)
    share_above_half = np.maximum(2 * share - 1, 0)
    # Words with this much idf meet by chance in about one place. Twice as much rules chance out.
    idf_of_chance = np.log(2 * index.passage_count)
    return share_above_half**_SHARPNESS * min(total_idf / idf_of_chance, 2) / 2


def exactness(index: WordIndex, terms: Sequence[Term]) -> Array:
    """For each document."""
    idfs = {term: passage_idf(index, term) for term in terms}
    if not idfs:
        return np.zeros(index.document_count, np.float32)
    return np.maximum(_naming(index, terms, idfs), _QUOTATION_WORTH * _quoting(index, idfs))
