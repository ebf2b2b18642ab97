"""Counts of the candidates for phrases: two words that are adjacent, or have only connector words between them."""

from typing import NamedTuple

import numpy as np

from w2vcli.corpus.corpus import Corpus
from w2vcli.runtime.arrays import Array

_BATCH = 1 << 22  # tokens
_SIEVE_SLOTS = 1 << 21
_HASH_FACTOR = np.int32(40503)  # 2^16 divided by the golden ratio, as in Fibonacci hashing
Chain = tuple[int, ...]  # the connector words between a pair


class Collocations(NamedTuple):
    firsts: Array
    links: Array  # indices into `chains`
    seconds: Array
    counts: Array
    chains: list[Chain]  # the first is empty


class _PairSet:
    """Pairs of words, with a table of hashed flags that rules out most other pairs without a search."""

    def __init__(self, pairs: Array) -> None:
        self._pairs = pairs
        self._sieve = np.zeros(_SIEVE_SLOTS, bool)
        self._sieve[self._slots(pairs >> 32, pairs & 0xFFFFFFFF)] = True

    @staticmethod
    def _slots(firsts: Array, seconds: Array) -> Array:
        return (firsts * _HASH_FACTOR + seconds) & (_SIEVE_SLOTS - 1)

    def places_in(self, words: Array) -> Array:
        """The places of the words that make one of the pairs with the next word."""
        places = np.flatnonzero(self._sieve.take(self._slots(words[:-1], words[1:])))
        keys = (words[places].astype(np.int64) << 32) | words[places + 1]
        nearest = self._pairs.take(np.searchsorted(self._pairs, keys), mode="clip")
        return places[nearest == keys]


def _number_chains(tokens: Array, starts: Array, stops: Array, size: int, chains: dict[Chain, int]) -> Array:
    """For each pair of positions, the number of the chain between them. New chains are added to `chains`.

    All chains grow together, by one word a round. `size` is the vocabulary's.
    """
    links = np.zeros(len(starts), np.int64)
    depth = 1
    growing = np.flatnonzero(stops - starts > depth)
    while len(growing):
        keys = links[growing] * size + tokens[starts[growing] + depth]
        distinct, which = np.unique(keys, return_inverse=True)
        known = list(chains)
        numbers = []
        for key in distinct.tolist():
            link, word = divmod(key, size)
            numbers.append(chains.setdefault((*known[link], word), len(chains)))
        links[growing] = np.array(numbers)[which]
        depth += 1
        growing = growing[stops[growing] - starts[growing] > depth]
    return links


def _tally(pairs: Array, links: Array) -> Array:
    """A row of (pair, link, count) for each distinct pair and link."""
    distinct, which = np.unique(pairs, return_inverse=True)
    keys, counts = np.unique(links * len(distinct) + which, return_counts=True)
    link, pair = np.divmod(keys, len(distinct))
    return np.column_stack([distinct[pair], link, counts])


def _added_up(tallies: Array) -> Array:
    """The rows in order, with the counts of equal pairs and links added."""
    if not len(tallies):
        return tallies
    tallies = tallies[np.lexsort((tallies[:, 1], tallies[:, 0]))]
    starts = np.flatnonzero(np.diff(tallies[:, :2], axis=0, prepend=-1).any(axis=1))
    return np.column_stack([tallies[starts, :2], np.add.reduceat(tallies[:, 2], starts)])


def count_collocations(corpus: Corpus, is_connector: Array, among: Array | None = None) -> Collocations:
    """`is_connector` has a flag for each word, and the corpus has no unknown token.

    `among` has the only pairs to count, ascending: the first word's id << 32 | the second's.
    """
    wanted = None if among is None else _PairSet(among)
    size = corpus.vocabulary.size
    chains: dict[Chain, int] = {(): 0}
    is_skipped = np.append(is_connector, [False, False])  # END and UNKNOWN index from the end
    tallies = [np.zeros((0, 3), np.int64)]
    for tokens in corpus.whole_documents(_BATCH):
        places = np.flatnonzero(~is_skipped[tokens])
        words = tokens[places]
        paired = (words[:-1] >= 0) & (words[1:] >= 0) if wanted is None else wanted.places_in(words)
        starts = places[:-1][paired]
        stops = places[1:][paired]
        if len(starts):
            links = _number_chains(tokens, starts, stops, size, chains)
            tallies.append(_tally(tokens[starts].astype(np.int64) * size + tokens[stops], links))
    pairs, links, counts = _added_up(np.concatenate(tallies)).T
    return Collocations(pairs // size, links, pairs % size, counts, list(chains))
