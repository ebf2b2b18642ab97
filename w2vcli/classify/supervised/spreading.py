"""Spreading a few documents' labels to the documents that are like them.

Two steps take turns. Each document's probabilities are mixed with its nearest neighbours' (Zhou et al., 2004). Then a
ridge regression on the documents' vectors learns the sharpened result, which carries it to related words.
"""

import numpy as np

from w2vcli.classify.calibration import softmax
from w2vcli.classify.supervised.latent import sparse_rows, times
from w2vcli.kernels.features import Features
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.parallel import spans

# These were chosen on training documents of Banking77 and 20 Newsgroups whose labels were hidden.
_NEIGHBOURS = 10
_COSINE_POWER = 3  # of an edge's weight, so that the nearest neighbours count most
_NEIGHBOUR_SHARE = 0.7  # of a document's probabilities, in each hop
_HOPS = 5
_ROUNDS = 5
_LABEL_WEIGHT = 5  # of a given label, where a guess has 1
_SCORE_SPREAD = 2  # the standard deviation of the scores that the softmax gets
_RIDGE = 1.0

_COSINES_AT_ONCE = 1 << 22
_TINY = 1e-12


def _neighbour_graph(vectors: Array) -> Features:
    """The edges to each document's nearest neighbours and back, each divided by the roots of its ends' degrees."""
    count = len(vectors)
    neighbours = np.empty((count, _NEIGHBOURS), np.int64)
    cosines = np.empty((count, _NEIGHBOURS), np.float32)
    for first, last in spans(count, max(_COSINES_AT_ONCE // count, 1)):
        block = vectors[first:last] @ vectors.T
        places = np.arange(last - first)
        block[places, first + places] = -1
        for rank in range(_NEIGHBOURS):  # for so few, this is quicker than a partition
            nearest = block.argmax(axis=1)
            neighbours[first:last, rank] = nearest
            cosines[first:last, rank] = block[places, nearest]
            block[places, nearest] = -1
    documents = np.repeat(np.arange(count), _NEIGHBOURS)
    sources = np.concatenate([documents, neighbours.ravel()])
    targets = np.concatenate([neighbours.ravel(), documents])
    weights = np.tile(np.maximum(cosines.ravel(), 0) ** _COSINE_POWER, 2)
    degrees = np.bincount(sources, weights) + _TINY
    return sparse_rows(sources, targets, weights / np.sqrt(degrees[sources] * degrees[targets]), count)


def _normalised(weights: Array) -> Array:
    return weights / (weights.sum(axis=1, keepdims=True) + _TINY)


class Spreader:
    """For documents with these centred unit vectors."""

    def __init__(self, vectors: Array) -> None:
        self._vectors = vectors
        self._graph = _neighbour_graph(vectors)
        covariance = vectors.T @ vectors + _RIDGE * np.eye(vectors.shape[1])
        self._regression = np.linalg.inv(covariance).astype(np.float32) @ vectors.T

    def spread(self, scores: Array, known: Array, labels: Array) -> Array:
        """Every document's probabilities, from a first classifier's `scores` and the `labels` of the `known` ones."""
        given = np.zeros((len(known), scores.shape[1]), np.float32)
        given[np.arange(len(known)), labels] = _LABEL_WEIGHT
        shares = given.mean(axis=0) / _LABEL_WEIGHT
        for _ in range(_ROUNDS):
            scores = scores - scores.mean(axis=1, keepdims=True)
            guesses = softmax(scores * (_SCORE_SPREAD / (scores.std() + _TINY))).astype(np.float32)
            guesses = _normalised(guesses * (shares / (guesses.mean(axis=0) + _TINY)))  # or some labels take over
            guesses[known] = given
            probabilities = self._smoothed(guesses)
            targets = _normalised(probabilities**2)
            targets[known] = given
            scores = self._vectors @ (self._regression @ targets)
        return probabilities

    def _smoothed(self, guesses: Array) -> Array:
        smoothed = guesses
        for _ in range(_HOPS):
            smoothed = _NEIGHBOUR_SHARE * times(self._graph, smoothed) + (1 - _NEIGHBOUR_SHARE) * guesses
        return _normalised(smoothed)
