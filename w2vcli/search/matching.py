"""How well a collection's documents match a query's exact words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.runtime.arrays import Array
from w2vcli.search.collection import Collection
from w2vcli.search.word_index import rarity, saturated

_TITLE_WEIGHT = 3  # occurrences in the text that one in the title counts for
_SHOWN_WORDS = 24


class Matches(NamedTuple):
    """For each document."""

    bm25: Array
    exactness: Array  # from 0 to 1: how sure it is that the query names this document, or quotes it
    rarities: dict[str, float]  # of the query's words that occur


def matches(collection: Collection, words: Sequence[str]) -> Matches:
    """A query quotes a document if two adjacent passages hold nearly all of its words, weighed by their rarity, and
    those are too rare to meet there by chance. It names a document whose title is nearly those words and no others."""
    count, owners, passages, titles = len(collection), collection.owners, collection.passages, collection.titles
    lengths = np.add.reduceat(passages.lengths, collection.first_passages[:-1]) + _TITLE_WEIGHT * titles.lengths
    bm25, named, title_words, near = (np.zeros(size, np.float32) for size in (count, count, count, len(owners)))
    rarities, surprise, mean = {}, 0.0, max(float(lengths.mean()), 1e-9)
    for word in dict.fromkeys(words):
        if (term := collection.term(word)) < 0:
            continue
        (found, counts), (titled, in_title) = passages.postings(term), titles.postings(term)
        starts = np.flatnonzero(np.diff(owners[found], prepend=-1))
        documents, totals = owners[found[starts]], np.add.reduceat(counts, starts) if len(starts) else counts
        if len(titled):
            documents, places = np.unique(np.concatenate([documents, titled]), return_inverse=True)
            totals = np.bincount(places, np.concatenate([totals, _TITLE_WEIGHT * in_title]))
        bm25[documents] += (
            words.count(word) * rarity(len(documents), count) * saturated(totals, lengths[documents] / mean)
        )
        rarities[word] = own = float(rarity(min(len(found) + len(titled), len(owners)), len(owners)))
        named[titled] += own
        title_words[titled] += np.minimum(in_title, words.count(word))
        before = found[(found > 0) & (owners[found - 1] == owners[found])] - 1
        near[np.concatenate([found, before])] += own  # a repeated index is added to once
        surprise += own
    if not surprise:
        return Matches(bm25, named, rarities)
    quoted = np.maximum.reduceat(near, collection.first_passages[:-1]) / np.float32(surprise)
    quoted = np.maximum(2 * quoted - 1, 0) ** 3 * min(surprise / np.log(2 * len(owners)), 2) / 2
    naming = (named / np.float32(surprise) * title_words / np.maximum(titles.lengths, 1)) ** 3
    return Matches(bm25, np.maximum(naming, quoted / 2), rarities)


def best_passage(text: str, rarities: dict[str, float], tokenizer: Tokenizer) -> str:
    """The run of the text's words that holds most of the query's, by their rarity; or else its first words."""
    words = text.split()
    found = [(place, token) for place, word in enumerate(words) for token in tokenizer.split(word) if token in rarities]

    def worth(first: int) -> float:
        return sum(
            rarities[token]
            for token in {
                token
                for place, token in found[first : first + _SHOWN_WORDS]
                if place < found[first][0] + _SHOWN_WORDS - 3
            }
        )

    start = max(min(found[max(range(len(found)), key=worth)][0] - 3, len(words) - _SHOWN_WORDS), 0) if found else 0
    return (
        "… " * bool(start)
        + " ".join(words[start : start + _SHOWN_WORDS])[:400]
        + " …" * (start + _SHOWN_WORDS < len(words))
    )
