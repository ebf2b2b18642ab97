"""`query duplicates`: the pairs of documents that are nearly the same."""

from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Array, offsets_of, run_indices, unit
from w2vcli.errors import DataError
from w2vcli.parallel import spans
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.index import Index, rarity

MOST_PAIRS = 10_000_000
_BLOCK = 2048


class Pair(NamedTuple):
    a: str
    b: str
    score: float


class _Weights:
    """The documents' tf-idf rows, of length 1."""

    def __init__(self, index: Index, owners: Array, count: int) -> None:
        self._keys, places = np.unique(
            owners[index.documents].astype(np.int64) << 32 | index.words(), return_inverse=True
        )
        documents, words = self._keys >> 32, self._keys & 0xFFFFFFFF
        weights = (1 + np.log(np.bincount(places, index.counts))) * (1 + rarity(np.bincount(words), count))[words]
        self._weights = weights / np.sqrt(np.bincount(documents, weights**2))[documents]
        self._offsets = offsets_of(np.bincount(documents, minlength=count))

    def cosines(self, firsts: Array, seconds: Array) -> Array:
        lengths, found = np.diff(self._offsets)[firsts], list[Array]([np.zeros(0)])
        for start, stop in spans(len(firsts), max((1 << 21) // int(lengths.max(initial=1) or 1), 1)):
            entries = run_indices(self._offsets[firsts[start:stop]], lengths[start:stop])
            pairs = np.repeat(np.arange(stop - start), lengths[start:stop])
            wanted = seconds[start:stop][pairs] << 32 | self._keys[entries] & 0xFFFFFFFF
            places = np.minimum(np.searchsorted(self._keys, wanted), len(self._keys) - 1)
            products = self._weights[entries] * self._weights[places] * (self._keys[places] == wanted)
            found.append(np.bincount(pairs, products, stop - start))
        return np.concatenate(found)


def duplicate_rows(embedding: Embedding, least: float) -> tuple[Array, Array, Array]:
    """Each pair once, best first. Its score is the lower of the vectors' cosine and the root of the tf-idf cosine,
    since a vector hardly shows a word that its model does not know. Without an index it is the first alone."""
    vectors, collection = unit(embedding.require_documents().store.finite_matrix()), embedding.collection
    index = collection.passages if collection else embedding.indexes.get(embedding.language(None))
    weights = index and _Weights(index, collection.owners if collection else np.arange(len(vectors)), len(vectors))
    found, total = [], 0
    for start, stop in spans(len(vectors), _BLOCK):
        for other in range(start, len(vectors), _BLOCK):
            cosines = vectors[start:stop] @ vectors[other : other + _BLOCK].T
            near = np.flatnonzero(cosines.max(axis=1) >= least - 1e-6)
            rows, columns = np.nonzero(cosines[near] >= least - 1e-6)
            later = near[rows] + start < columns + other
            firsts, seconds, scores = (
                near[rows[later]] + start,
                columns[later] + other,
                cosines[near[rows[later]], columns[later]],
            )
            scores = np.minimum(scores, np.sqrt(weights.cosines(firsts, seconds)) if weights and len(scores) else 1)
            found.append([part[scores >= least - 1e-6] for part in (firsts, seconds, np.minimum(scores, 1))])
            if (total := total + len(found[-1][0])) > MOST_PAIRS:
                raise DataError(f"{embedding.name}: has over {MOST_PAIRS:,} such pairs; raise --min-score")
    firsts, seconds, scores = map(np.concatenate, zip(*found))
    order = np.lexsort((seconds, firsts, -scores.round(6)))
    return firsts[order], seconds[order], scores[order]


def duplicates(embedding: Embedding, least: float) -> list[Pair]:
    keys = list(embedding.require_documents().keys)
    return [
        Pair(keys[a], keys[b], score)
        for a, b, score in zip(*(part.tolist() for part in duplicate_rows(embedding, least)))
    ]
