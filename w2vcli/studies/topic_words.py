"""The words that name a collection's topics, taken from its documents.

A static model knows far more words than any collection has, perhaps in many languages. So a topic is named by words of
the index: those that lie in the topic's direction, and that its documents have more often than the others.
"""

from collections.abc import Sequence

import numpy as np

from w2vcli.runtime.arrays import Array, unit
from w2vcli.search.bm25 import idf
from w2vcli.search.word_index import WordIndex
from w2vcli.vectors.best import best_of
from w2vcli.vectors.static.encoder import StaticEncoder

_CANDIDATES = 20_000  # the words that most passages and titles have
_LEAST_SHARE = 1e-6  # so that a word which the topic has no more often than the others is still ranked, by its vector


def _documents_having(index: WordIndex, terms: Array, topic_of_document: Array, topic_count: int) -> Array:
    """(terms, topics): how many of each topic's documents have each term."""
    having = np.zeros((len(terms), topic_count))
    for row, term in enumerate(terms.tolist()):
        passages, _ = index.passages.of_term((term,))
        titled, _ = index.titles.of_term((term,))
        documents = np.union1d(index.document_of_passage[passages], titled)
        having[row] = np.bincount(topic_of_document[documents], minlength=topic_count)
    return having


def words_of_topics(
    encoder: StaticEncoder, index: WordIndex, numbers: Array, directions: Sequence[Array], count: int
) -> list[list[str]]:
    """`count` words for each topic. `numbers` has each document's topic, from 1."""
    terms = index.commonest_terms(_CANDIDATES)
    words = index.terms.take(terms)
    vectors = unit(encoder.encode(list(words)))
    having = _documents_having(index, terms, numbers - 1, len(directions))
    sizes = np.bincount(numbers - 1)
    having_anywhere = having.sum(axis=1)
    idfs = idf(having_anywhere, len(numbers))
    named = []
    for topic, direction in enumerate(directions):
        share_inside = having[:, topic] / sizes[topic]
        share_outside = (having_anywhere - having[:, topic]) / max(len(numbers) - sizes[topic], 1)
        excess_share = np.maximum(share_inside - share_outside, _LEAST_SHARE)
        scores = (vectors @ direction) * np.sqrt(excess_share * idfs)
        in_topic = np.flatnonzero(share_inside)
        named.append(list(words.take(in_topic[best_of(scores[in_topic], count)])))
    return named
