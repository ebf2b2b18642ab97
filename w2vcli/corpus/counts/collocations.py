"""Counts of the candidates for phrases: two words that are adjacent, or have only connector words between them."""

from typing import NamedTuple

import numpy as np

from w2vcli.corpus.corpus import Corpus
from w2vcli.runtime.arrays import Array

_BATCH = 1 << 22
_SIEVE = 1 << 21


class Collocations(NamedTuple):
    firsts: Array
    links: Array  # indices into `chains`
    seconds: Array
    counts: Array
    chains: list[tuple[int, ...]]  # runs of connector words; the first is empty


def _listed(words: Array, pairs: Array, sieve: Array) -> Array:
    """The places of the words that, with the next one, are among the `pairs`."""
    places = np.flatnonzero(sieve.take(_slots(words[:-1], words[1:])))
    keys = words[places].astype(np.int64) << 32 | words[places + 1]
    return places[pairs.take(np.searchsorted(pairs, keys), mode="clip") == keys]


def _slots(firsts: Array, seconds: Array) -> Array:
    return (firsts * np.int32(40503) + seconds) & (_SIEVE - 1)


def count_collocations(corpus: Corpus, is_connector: Array, among: Array | None = None) -> Collocations:
    """`is_connector` has a flag for each word, and the corpus has no unknown token.

    `among` has the only pairs to count, ascending: the first word's id << 32 | the second's.
    """
    sieve = np.zeros(_SIEVE, bool)  # rules out most other pairs without a search
    if among is not None:
        sieve[_slots(among >> 32, among & 0xFFFFFFFF)] = True
    size = corpus.vocabulary.size
    chains: dict[tuple[int, ...], int] = {(): 0}
    skipped, parts = np.append(is_connector, [False, False]), [np.zeros((0, 3), np.int64)]
    for tokens in corpus.whole_documents(_BATCH):
        places = np.flatnonzero(~skipped[tokens])
        words = tokens[places]
        paired = (words[:-1] >= 0) & (words[1:] >= 0) if among is None else _listed(words, among, sieve)
        starts, stops = places[:-1][paired], places[1:][paired]
        links, growing, depth = np.zeros(len(starts), np.int64), np.arange(len(starts)), 1
        while len(growing := growing[stops[growing] - starts[growing] > depth]):
            longer, which = np.unique(links[growing] * size + tokens[starts[growing] + depth], return_inverse=True)
            known = list(chains)
            numbers = [chains.setdefault((*known[key // size], key % size), len(chains)) for key in longer.tolist()]
            links[growing], depth = np.array(numbers)[which], depth + 1
        pairs, which = np.unique(tokens[starts].astype(np.int64) * size + tokens[stops], return_inverse=True)
        keys, counts = np.unique(links * len(pairs) + which, return_counts=True)
        if len(keys):
            parts.append(np.column_stack([pairs[keys % len(pairs)], keys // len(pairs), counts]))
    rows = np.concatenate(parts)
    rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
    starts = np.flatnonzero(np.diff(rows[:, :2], axis=0, prepend=-1).any(axis=1))
    counts = np.add.reduceat(rows[:, 2], starts) if len(rows) else rows[:, 2]
    return Collocations(rows[starts, 0] // size, rows[starts, 1], rows[starts, 0] % size, counts, list(chains))
