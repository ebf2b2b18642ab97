"""Placing the words that `--init` adds among the old ones.

A new word's input row starts from nothing beside rows that are fully grown, and a short text leaves it mostly noise.
Its output row has learnt on equal terms with the old words'. So a ridge regression, fitted on the old words, turns
output rows into vectors, and a new word gets the mean of that estimate and its own row.
"""

import numpy as np

from w2vcli.arrays import Array

_RIDGE = 0.1  # of the output rows' mean variance
_ENOUGH = 100  # occurrences, after which an old word has its full say
_MOST_FITTED = 20_000


def placed(vectors: Array, outputs: Array, counts: Array, old: int) -> Array:
    """The vectors of the words from `old` on."""
    fitted = np.argsort(-counts[:old], kind="stable")[:_MOST_FITTED]
    say = np.minimum(counts[fitted], _ENOUGH).astype(np.float64)
    if np.count_nonzero(say) < 2:
        return vectors[old:]
    say /= say.sum()
    output_mean, vector_mean = say @ outputs[fitted], say @ vectors[fitted]
    known = outputs[fitted] - output_mean
    covariance = (known.T * say) @ known
    covariance += (_RIDGE * np.trace(covariance) / len(covariance) + 1e-30) * np.eye(len(covariance))
    mapping = np.linalg.solve(covariance, (known.T * say) @ (vectors[fitted] - vector_mean))
    return (vectors[old:] + (outputs[old:] - output_mean) @ mapping + vector_mean) / 2
