"""Spreading a few documents' labels to the documents that are like them, in several ways.

Which way is best depends on the corpus. Many close classes gain from their nearest neighbours (Zhou et al., 2004), and
a few broad topics from a regression that learns its own answers again and again.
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
_NEIGHBOUR_SHARE = 0.85  # of a document's probabilities, in each hop
_HOPS = 8
_LABEL_WEIGHT = 20  # of a given label among its neighbours, where a guess has 1
_SCORE_SPREAD = 2  # the standard deviation of the scores that a softmax gets
_RIDGE = 2.0
_SELF_TRAINING_ROUNDS = 5
_SELF_TRAINING_HOPS = 2
_SELF_TRAINING_LABEL_WEIGHT = 5
_BALANCING_STEPS = 2
_LEAST_PROBABILITY = 1e-3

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


def _standardised(scores: Array) -> Array:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / (centred.std() + _TINY)


def _balanced(weights: Array, shares: Array) -> Array:
    """Probabilities whose means come near these shares of the labels. Without that, some labels take over."""
    for _ in range(_BALANCING_STEPS):
        weights = _normalised(weights * (shares / (weights.mean(axis=0) + _TINY)))
    return weights


def _guesses(scores: Array, known: Array, given: Array, label_weight: float) -> Array:
    """Probabilities from the scores, with the given labels in place of those of the known documents."""
    guesses = _balanced(softmax(_SCORE_SPREAD * _standardised(scores)).astype(np.float32), given.mean(axis=0))
    guesses[known] = label_weight * given
    return guesses


def _ridge_inverse(vectors: Array) -> Array:
    """Times the vectors' products with some targets, it gives the weights of a ridge regression."""
    return np.linalg.inv(vectors.T @ vectors + _RIDGE * np.eye(vectors.shape[1])).astype(np.float32)


class Spreader:
    """For documents with these centred unit vectors."""

    def __init__(self, vectors: Array) -> None:
        self._vectors = vectors
        self._graph = _neighbour_graph(vectors)
        self._inverse = _ridge_inverse(vectors)

    def opinions(self, first: Array, known: Array, labels: Array) -> Array:
        """Scores of shape (ways, documents, labels), from a `first` classifier's and the `known` documents' labels."""
        given = np.zeros((len(known), first.shape[1]), np.float32)
        given[np.arange(len(known)), labels] = 1
        examples = self._vectors[known]
        regressed = _standardised(self._vectors @ (_ridge_inverse(examples) @ (examples.T @ given)))
        combined = _standardised(first) + regressed
        only_given = np.zeros_like(first)
        only_given[known] = given
        probabilities = [
            _balanced(self._smoothed(only_given, _HOPS), given.mean(axis=0)),
            self._smoothed(_guesses(combined, known, given, _LABEL_WEIGHT), _HOPS),
            self._self_trained(combined, known, given),
        ]
        logarithms = [np.log(_normalised(way) + _LEAST_PROBABILITY) for way in probabilities]
        return np.stack([first, regressed, *logarithms])

    def _self_trained(self, scores: Array, known: Array, given: Array) -> Array:
        for _ in range(_SELF_TRAINING_ROUNDS):
            guesses = _guesses(scores, known, given, _SELF_TRAINING_LABEL_WEIGHT)
            probabilities = _normalised(self._smoothed(guesses, _SELF_TRAINING_HOPS))
            targets = _normalised(probabilities**2)
            targets[known] = _SELF_TRAINING_LABEL_WEIGHT * given
            scores = self._vectors @ (self._inverse @ (self._vectors.T @ targets))
        return probabilities

    def _smoothed(self, weights: Array, hops: int) -> Array:
        smoothed = weights
        for _ in range(hops):
            smoothed = _NEIGHBOUR_SHARE * times(self._graph, smoothed) + (1 - _NEIGHBOUR_SHARE) * weights
        return smoothed
