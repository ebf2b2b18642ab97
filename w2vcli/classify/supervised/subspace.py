"""Training fastText's classifier in no more dimensions than its labels need.

A step of SGD adds only sums of output rows to the input rows, and sums of input rows to the output rows. So if all
rows start in a subspace they never leave it, and the same steps can be taken on their coordinates in an orthonormal
basis of it. The scores of n labels need n dimensions at most. With 20 labels and `-dim 100`, rows of 31 coordinates
thus learn the same classifier as whole rows do, from a third of the memory.
"""

import dataclasses
import math

import numpy as np

from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import InSubspace, rows_of
from w2vcli.runtime.arrays import padded

_DIMENSIONS_PER_LABEL = 1.5  # with none to spare, the random start would be weak in some direction that a label needs
_BASIS_STREAM = 7  # of random numbers


def subspace_dimension(dimension: int, labels: int) -> int:
    """It fills whole cache lines, but for the column that the kernels keep for a bias."""
    needed = math.ceil(_DIMENSIONS_PER_LABEL * labels)
    row = padded(needed + 1)
    return row - 1 if row < padded(dimension + 1) else dimension


def widened(model: LabelModel, dimension: int, seed: int) -> LabelModel:
    """Take the model's rows as coordinates in a random subspace of so many dimensions. No score changes."""
    if model.arguments.dim == dimension:
        return model
    directions = np.random.default_rng([seed, _BASIS_STREAM]).standard_normal((dimension, model.arguments.dim))
    orthonormal, _ = np.linalg.qr(directions)
    basis = np.ascontiguousarray(orthonormal.T, np.float32)
    return dataclasses.replace(
        model,
        arguments=model.arguments._replace(dim=dimension),
        input=InSubspace(rows_of(model.input), basis),
        output=rows_of(model.output) @ basis,
    )
