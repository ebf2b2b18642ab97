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


_SMALLEST_NORM = np.float32(1e-30)  # so that a zero vector has a cosine of 0
_COSMUL_EPSILON = 1e-6  # keeps the divisor above zero; the value is gensim's


def _listed(items: Any) -> list[Any]:
    """A key, a vector, a matrix, or any collection of keys and vectors, as a list of keys and vectors."""
    if items is None:
        return []
    is_one_vector = getattr(items, "ndim", 0) == 1 and items.dtype.kind == "f"
    if is_one_vector or isinstance(items, KEY_TYPES):
        return [items]
    return list(items)


def _weighted(items: Any, default_weight: float) -> list[tuple[Key, float]]:
    """Each key or vector with the weight that it came with, or else the default."""
    return [(item, default_weight) if isinstance(item, (*KEY_TYPES, np.ndarray)) else item for item in _listed(items)]


def _shares(bag: collections.Counter[Key]) -> Array:
    return np.array(list(bag.values())) / bag.total()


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
        self,
        keys: Sequence[Key],
        weights: Any = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Array:
        if not len(keys):
            raise ValueError("cannot compute mean with no input")
        if weights is not None and len(weights) != len(keys):
            raise ValueError("keys and weights array must have same number of elements")
        if weights is None:
            weights = [1.0] * len(keys)
        total = np.zeros(self.vector_size, self.vectors.dtype)
        total_weight = 0.0
        for key, weight in zip(keys, weights):
            if isinstance(key, np.ndarray):
                vector = key
            elif key in self:
                vector = self.get_vector(key, pre_normalize)
            elif ignore_missing:
                continue
            else:
                raise KeyError(f"Key '{key}' not present in vocabulary")
            total += weight * vector
            total_weight += abs(weight)
        divisor = np.sqrt(total @ total) if post_normalize else total_weight
        return total / float(divisor or 1)

    def _cosines(self, probe: Array, span: slice = slice(None)) -> Array:
        self.fill_norms()
        scores = self.vectors[span] @ probe
        scores /= np.maximum(self.norms[span], _SMALLEST_NORM)
        return scores

    def _best(self, scores: Array, topn: int | None, asked: Iterable[Key], first: int = 0) -> Ranking:
        """`scores` are those of the rows from `first` on. The keys that were `asked` about are no answers."""
        if topn is None:
            return scores
        excluded = {self.get_index(key, -1) - first for key in asked if isinstance(key, KEY_TYPES)}
        count = int(topn)  # gensim's soft cosine passes a uint8, whose sums overflow
        candidates = best_of(scores, count + len(excluded)).tolist()
        rows = [row for row in candidates if row not in excluded][:count]
        return [(self.index_to_key[first + row], score) for row, score in zip(rows, scores[rows].tolist())]

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Ranking:
        """Each of `positive` and `negative` is a key, a vector, or a list of those or of (key, weight) pairs."""
        if topn is not None and topn < 1:
            return []
        terms = _weighted(positive, 1.0) + _weighted(negative, -1.0)
        keys = [term[0] for term in terms]
        weights = [term[1] for term in terms]
        mean = self.get_mean_vector(keys, weights, post_normalize=True, ignore_missing=False)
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
        plus = _listed(positive)
        minus = _listed(negative)
        if not plus:
            raise ValueError("cannot compute similarity with no input")

        def product(items: list[Any]) -> Array:
            probes = (self.get_vector(item, norm=True) if isinstance(item, KEY_TYPES) else item for item in items)
            return np.prod([(1 + self._cosines(probe, slice(restrict_vocab))) / 2 for probe in probes], axis=0)

        scores = product(plus) / (product(minus) + _COSMUL_EPSILON)
        return self._best(scores, topn, plus + minus)

    def similarity(self, w1: Key, w2: Key) -> np.float32:
        return np.float32(similarity(self.get_vector(w1), self.get_vector(w2)))

    def distance(self, w1: Key, w2: Key) -> np.float32:
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: Sequence[Key], ws2: Sequence[Key]) -> np.float32:
        if not (len(ws1) and len(ws2)):
            raise ZeroDivisionError("At least one of the passed list is empty.")
        first = self.get_mean_vector(ws1, pre_normalize=False)
        second = self.get_mean_vector(ws2, pre_normalize=False)
        return np.float32(similarity(first, second))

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
        distances = self.distances(key1)
        itself = self.get_index(key1)
        closer = np.flatnonzero(distances < distances[self.get_index(key2)]).tolist()
        return [self.index_to_key[row] for row in closer if row != itself]

    def words_closer_than(self, word1: Key, word2: Key) -> list[Key]:
        return self.closer_than(word1, word2)

    def rank(self, key1: Key, key2: Key) -> int:
        return len(self.closer_than(key1, key2)) + 1

    def rank_by_centrality(self, words: Iterable[Key], use_norm: bool = True) -> list[tuple[np.float32, Key]]:
        known = [word for word in words if word in self]
        if not known:
            raise ValueError("cannot select a word from an empty list")
        vectors = np.array([self.get_vector(word, use_norm) for word in known], np.float32)
        return sorted(zip(vectors @ unit(vectors.mean(axis=0)), known), reverse=True)

    def doesnt_match(self, words: Iterable[Key]) -> Key:
        return self.rank_by_centrality(words)[-1][1]

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        """Their cosine, as a share of the sum of the cosines of `wa`'s nearest keys."""
        nearest = self.similar_by_key(wa, topn)
        if not nearest:
            raise ValueError("Cannot calculate relative cosine similarity without any similar words.")
        return float(self.similarity(wa, wb)) / sum(score for _, score in nearest)

    def wmdistance(self, document1: Iterable[Key], document2: Iterable[Key], norm: bool = True) -> float:
        """The word mover's distance (Kusner et al., 2015); infinite if either text has no known word."""
        solver = import_extra("ot", "gensim")
        first_bag = collections.Counter(word for word in document1 if word in self)
        second_bag = collections.Counter(word for word in document2 if word in self)
        if not first_bag or not second_bag:
            return float("inf")
        first_vectors = np.array([self.get_vector(word, norm) for word in first_bag], np.float64)
        second_vectors = np.array([self.get_vector(word, norm) for word in second_bag], np.float64)
        costs = np.array([np.linalg.norm(second_vectors - vector, axis=1) for vector in first_vectors])
        return float(solver.emd2(_shares(first_bag), _shares(second_bag), costs))
