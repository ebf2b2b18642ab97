"""Evening out the axes of a collection's vectors, which differ mostly along a few that say little about meaning."""

import numpy as np

from w2vcli.formats.pieces import pieces_of
from w2vcli.runtime.arrays import Array

_POWER = 0.4  # of the variances, by which the axes are divided; 0.5 would make them all equal
_ZEROS_IN_CENTRE = 5  # vectors that draw the centre towards zero, so that a lone document keeps a direction
_LEAST_VARIANCE = 0.01  # as a share of the mean one, so that an axis with none is not blown up
_TINY = 1e-30


def fitted_whitening(sample: Array) -> Array:
    """From unit vectors, a matrix, and in its last row the centre."""
    count, dimension = sample.shape
    centre = sample.sum(axis=0, dtype=np.float64) / (count + _ZEROS_IN_CENTRE)
    scatter = np.zeros((dimension, dimension))
    for _, piece in pieces_of(sample):
        centred = piece - centre
        scatter += centred.T @ centred
    variances, axes = np.linalg.eigh(scatter / max(count, 1))
    uncertainty = dimension / max(count, 1)  # with few documents, this draws the variances towards their mean
    variances = variances / max(variances.mean(), _TINY) + _LEAST_VARIANCE + uncertainty
    return np.vstack([axes * variances**-_POWER @ axes.T, centre]).astype(np.float32)
