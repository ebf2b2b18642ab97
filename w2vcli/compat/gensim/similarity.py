"""The questions that gensim's `KeyedVectors` answers, on the vectors that a subclass holds."""

import abc
import collections
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from w2vcli.compat.gensim.keys import KEY_TYPES, Key
from w2vcli.runtime.arrays import Array, row_norms, unit
from w2vcli.runtime.errors import import_extra
from w2vcli.vectors.best import best_of
from w2vcli.vectors.ranking import similarity

Ranking = Any  # (key, cosine) pairs or, with `topn=None`, every key's cosine


def _listed(items: Any) -> list[Any]:
    """Of a key, a vector, a matrix, or any collection of keys and vectors."""
    if items is None:
        return []
    return (
        [items]
        if isinstance(items, KEY_TYPES) or getattr(items, "ndim", 0) == 1 and items.dtype.kind == "f"
        else list(items)
    )


class Similarities(abc.ABC):
    vectors: Array
    norms: Any  # None until they are needed
    vector_size: int
    index_to_key: list[Key]

    @abc.abstractmethod
    def get_index(self, key: Key, default: int | None = None) -> int: ...

    @abc.abstractmethod
    def get_vector(self, key: Key, norm: bool = False) -> Array: ...

    @abc.abstractmethod
    def __contains__(self, key: Key) -> bool: ...

    def fill_norms(self, force: bool = False) -> None:
        """After changing `vectors` in place, call this with `force`."""
        if force or self.norms is None:
            self.norms = row_norms(self.vectors)

    def get_normed_vectors(self) -> Array:
        return unit(self.vectors)

    def get_mean_vector(
        self, keys: Sequence[Key], weights: Any = None, pre_normalize: bool = True, post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Array:  # fmt: skip
        if not len(keys):
            raise ValueError("cannot compute mean with no input")
        if weights is not None and len(weights) != len(keys):
            raise ValueError("keys and weights array must have same number of elements")
        mean, total = np.zeros(self.vector_size, self.vectors.dtype), 0.0
        for key, weight in zip(keys, [1.0] * len(keys) if weights is None else weights):
            if isinstance(key, np.ndarray) or key in self:
                mean += weight * (key if isinstance(key, np.ndarray) else self.get_vector(key, pre_normalize))
                total += abs(weight)
            elif not ignore_missing:
                raise KeyError(f"Key '{key}' not present in vocabulary")
        return mean / float(np.sqrt(mean @ mean) or 1 if post_normalize else total or 1)

    def _cosines(self, probe: Array, span: slice = slice(None)) -> Array:
        self.fill_norms()
        scores = self.vectors[span] @ probe
        scores /= np.maximum(self.norms[span], np.float32(1e-30))
        return scores

    def _best(self, scores: Array, topn: int | None, asked: Iterable[Key], first: int = 0) -> Ranking:
        if topn is None:
            return scores
        excluded = {self.get_index(key, -1) - first for key in asked if isinstance(key, KEY_TYPES)}
        rows = [row for row in best_of(scores, topn + len(excluded)).tolist() if row not in excluded][:topn]
        return [(self.index_to_key[first + row], score) for row, score in zip(rows, scores[rows].tolist())]

    def most_similar(
        self, positive: Any = None, negative: Any = None, topn: int | None = 10, clip_start: int = 0,
        clip_end: int | None = None, restrict_vocab: int | None = None, indexer: Any = None,
    ) -> Ranking:  # fmt: skip
        """Each of `positive` and `negative` is a key, a vector, or a list of those or of (key, weight) pairs."""
        if topn is not None and topn < 1:
            return []
        terms = [
            (item, sign) if isinstance(item, (*KEY_TYPES, np.ndarray)) else item
            for items, sign in ((positive, 1.0), (negative, -1.0))
            for item in _listed(items)
        ]
        keys = [term[0] for term in terms]
        mean = self.get_mean_vector(keys, [term[1] for term in terms], post_normalize=True, ignore_missing=False)
        if indexer is not None and topn is not None:
            return indexer.most_similar(mean, topn)
        span = slice(0, restrict_vocab) if restrict_vocab else slice(clip_start, clip_end or None)
        return self._best(self._cosines(mean, span), topn, keys, span.start)

    def similar_by_key(self, key: Key, topn: int | None = 10, restrict_vocab: int | None = None) -> Ranking:
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None) -> Ranking:
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(self, vector: Array, topn: int | None = 10, restrict_vocab: int | None = None) -> Ranking:
        return self.similar_by_key(np.asarray(vector), topn, restrict_vocab)

    def most_similar_cosmul(
        self, positive: Any = None, negative: Any = None, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Ranking:
        """Levy and Goldberg's rule: the product of the cosines, shifted to 0..1, over that of the negative ones."""
        if topn is not None and topn < 1:
            return []
        if not (plus := _listed(positive)):
            raise ValueError("cannot compute similarity with no input")

        def product(items: list[Any]) -> Array:
            probes = (self.get_vector(item, norm=True) if isinstance(item, KEY_TYPES) else item for item in items)
            return np.prod([(1 + self._cosines(probe, slice(restrict_vocab))) / 2 for probe in probes], axis=0)

        minus = _listed(negative)
        return self._best(product(plus) / (product(minus) + 1e-6), topn, plus + minus)

    def similarity(self, w1: Key, w2: Key) -> np.float32:
        return np.float32(similarity(self.get_vector(w1), self.get_vector(w2)))

    def distance(self, w1: Key, w2: Key) -> np.float32:
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: Sequence[Key], ws2: Sequence[Key]) -> np.float32:
        if not (len(ws1) and len(ws2)):
            raise ZeroDivisionError("At least one of the passed list is empty.")
        return np.float32(similarity(*(self.get_mean_vector(words, pre_normalize=False) for words in (ws1, ws2))))

    @staticmethod
    def cosine_similarities(vector_1: Array, vectors_all: Array) -> Array:
        return unit(np.asarray(vectors_all)) @ unit(np.asarray(vector_1))

    def distances(self, word_or_vector: Key, other_words: Sequence[Key] = ()) -> Array:
        vector = self.get_vector(word_or_vector) if isinstance(word_or_vector, KEY_TYPES) else word_or_vector
        others = self.vectors[[self.get_index(key) for key in other_words]] if len(other_words) else self.vectors
        return 1 - self.cosine_similarities(vector, others)

    def most_similar_to_given(self, key1: Key, keys_list: Sequence[Key]) -> Key:
        return max(keys_list, key=lambda key: float(self.similarity(key1, key)))

    def closer_than(self, key1: Key, key2: Key) -> list[Key]:
        distances, own = self.distances(key1), self.get_index(key1)
        closer = np.flatnonzero(distances < distances[self.get_index(key2)]).tolist()
        return [self.index_to_key[row] for row in closer if row != own]

    def words_closer_than(self, word1: Key, word2: Key) -> list[Key]:
        return self.closer_than(word1, word2)

    def rank(self, key1: Key, key2: Key) -> int:
        return len(self.closer_than(key1, key2)) + 1

    def rank_by_centrality(self, words: Iterable[Key], use_norm: bool = True) -> list[tuple[np.float32, Key]]:
        if not (known := [word for word in words if word in self]):
            raise ValueError("cannot select a word from an empty list")
        vectors = np.array([self.get_vector(word, use_norm) for word in known], np.float32)
        return sorted(zip(vectors @ unit(vectors.mean(axis=0)), known), reverse=True)

    def doesnt_match(self, words: Iterable[Key]) -> Key:
        return self.rank_by_centrality(words)[-1][1]

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        """Their cosine, as a share of the sum of the cosines of `wa`'s nearest keys."""
        if not (nearest := self.similar_by_key(wa, topn)):
            raise ValueError("Cannot calculate relative cosine similarity without any similar words.")
        return float(self.similarity(wa, wb)) / sum(score for _, score in nearest)

    def wmdistance(self, document1: Iterable[Key], document2: Iterable[Key], norm: bool = True) -> float:
        """The word mover's distance (Kusner et al., 2015); infinite if either text has no known word."""
        solver = import_extra("ot", "gensim")
        bags = [collections.Counter(word for word in text if word in self) for text in (document1, document2)]
        if not all(bags):
            return float("inf")
        first, second = (np.array([self.get_vector(word, norm) for word in bag], np.float64) for bag in bags)
        costs = np.array([np.linalg.norm(second - vector, axis=1) for vector in first])
        return float(solver.emd2(*(np.array(list(bag.values())) / bag.total() for bag in bags), costs))
