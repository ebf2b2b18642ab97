"""Spreading a few documents' labels to the documents that are like them, in three ways.

- Labels pass from each document to its nearest neighbours (Zhou et al., 2004).
- Neighbours are often alike only in their phrasing. So those guesses serve to find the directions that tell the labels
  apart. The neighbours are found anew in those directions, and the labels pass again. This suits many close classes.
- A regression learns its own answers again and again. This suits a few broad topics.
"""

import numpy as np

from w2vcli.classify.calibration import softmax
from w2vcli.classify.supervised.latent import centred_directions, sparse_rows, times
from w2vcli.kernels.features import Features
from w2vcli.runtime.arrays import Array, row_dots
from w2vcli.runtime.parallel import spans
from w2vcli.vectors.best import best_in_tiles

# These were chosen on training documents of Banking77 and 20 Newsgroups whose labels were hidden.
_NEIGHBOURS = 10
_COSINE_POWER = 3  # of an edge's weight, so that the nearest neighbours count most
_PROPAGATION_HOPS = 20
_PROPAGATION_SHARE = 0.95  # of a document's weights, which comes from its neighbours in each hop
_DISCRIMINANT_ROUNDS = 2
_DISCRIMINANT_SHARPNESS = 4  # the standard deviation of the scores that a softmax gets
_DISCRIMINANT_RIDGE = 3.0  # of the mean variance within classes
_SELF_TRAINING_ROUNDS = 5
_SELF_TRAINING_SHARPNESS = 2
_SELF_TRAINING_HOPS = 2
_SELF_TRAINING_SHARE = 0.85
_SELF_TRAINING_RIDGE = 2.0
_SELF_TRAINING_LABEL_WEIGHT = 5  # of a given label, where a guess has 1
_BALANCING_STEPS = 2
_LEAST_PROBABILITY = 1e-3

_TILE = 512  # documents that are compared with as many others at once
_TINY = 1e-12


def _nearest(some: Array, vectors: Array) -> Array:
    """For each of `some`, the places of its nearest among all the vectors: itself and _NEIGHBOURS others."""
    tiles = (some @ vectors[first:last].T for first, last in spans(len(vectors), _TILE))
    return best_in_tiles(tiles, _NEIGHBOURS + 1)


def _neighbour_graph(vectors: Array) -> Features:
    """The edges to each document's nearest neighbours and back, each divided by the roots of its ends' degrees."""
    count = len(vectors)
    neighbours = np.concatenate([_nearest(vectors[first:last], vectors) for first, last in spans(count, _TILE)])
    cosines = np.column_stack([row_dots(vectors, vectors[column]) for column in neighbours.T])
    cosines[neighbours == np.arange(count)[:, None]] = 0  # no document is its own neighbour
    documents = np.repeat(np.arange(count), neighbours.shape[1])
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


def _guesses(scores: Array, sharpness: float, known: Array, given: Array) -> Array:
    """Probabilities from the scores, with the `given` rows in place of those of the known documents."""
    probabilities = softmax(sharpness * _standardised(scores)).astype(np.float32)
    guesses = _balanced(probabilities, _normalised(given).mean(axis=0))
    guesses[known] = given
    return guesses


def _ridge_inverse(vectors: Array) -> Array:
    """Times the vectors' products with some targets, it gives the weights of a ridge regression."""
    return np.linalg.inv(vectors.T @ vectors + _SELF_TRAINING_RIDGE * np.eye(vectors.shape[1])).astype(np.float32)


def _smoothed(graph: Features, weights: Array, hops: int, neighbour_share: float) -> Array:
    from_itself = (1 - neighbour_share) * weights
    smoothed = weights
    for _ in range(hops):
        smoothed = neighbour_share * times(graph, smoothed) + from_itself
    return smoothed


def _log_probabilities(weights: Array) -> Array:
    return np.log(_normalised(weights) + _LEAST_PROBABILITY)


def _propagated(graph: Features, known: Array, given: Array) -> Array:
    """Scores from the given labels alone."""
    only_given = np.zeros((len(graph.totals), given.shape[1]), np.float32)
    only_given[known] = given
    weights = _smoothed(graph, only_given, _PROPAGATION_HOPS, _PROPAGATION_SHARE)
    return _log_probabilities(_balanced(weights, given.mean(axis=0)))


def discriminant_vectors(vectors: Array, probabilities: Array) -> Array:
    """Centred unit vectors, by Fisher's linear discriminants for classes that have these shares of each document."""
    sizes = probabilities.sum(axis=0) + _TINY
    means = probabilities.T @ vectors / sizes[:, None]
    variances, axes = np.linalg.eigh(vectors.T @ vectors - (means.T * sizes) @ means)  # within the classes
    variances = np.maximum(variances, _TINY)
    whitening = axes / np.sqrt(variances / variances.mean() + _DISCRIMINANT_RIDGE)
    between_means, _ = np.linalg.qr(((means[1:] - means[0]) @ whitening).T)
    return centred_directions(vectors @ (whitening @ between_means).astype(np.float32))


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
        propagated = _propagated(self._graph, known, given)
        discriminated = self._along_discriminants(propagated, known, given)
        return np.stack([first, propagated, discriminated, self._self_trained(first, known, given)])

    def _along_discriminants(self, scores: Array, known: Array, given: Array) -> Array:
        for _ in range(_DISCRIMINANT_ROUNDS):
            classes = _guesses(scores, _DISCRIMINANT_SHARPNESS, known, given)
            graph = _neighbour_graph(discriminant_vectors(self._vectors, classes))
            scores = _propagated(graph, known, given)
        return scores

    def _self_trained(self, first: Array, known: Array, given: Array) -> Array:
        examples = self._vectors[known]
        regressed = self._vectors @ (_ridge_inverse(examples) @ (examples.T @ given))
        scores = _standardised(first) + _standardised(regressed)
        weighted = _SELF_TRAINING_LABEL_WEIGHT * given
        for _ in range(_SELF_TRAINING_ROUNDS):
            guesses = _guesses(scores, _SELF_TRAINING_SHARPNESS, known, weighted)
            smoothed = _smoothed(self._graph, guesses, _SELF_TRAINING_HOPS, _SELF_TRAINING_SHARE)
            targets = _normalised(_normalised(smoothed) ** 2)
            targets[known] = weighted
            scores = self._vectors @ (self._inverse @ (self._vectors.T @ targets))
        return _log_probabilities(smoothed)
