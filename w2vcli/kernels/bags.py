"""The sparse half of the document model's gradients, and its Adam step.

X is the matrix of some documents' words, given by `offsets`, `words` and `amounts` as in `Bags`.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.jit import kernel
from w2vcli.kernels.products import add_columns
from w2vcli.runtime.arrays import Array

_EPSILON = np.float32(1e-12)  # keeps Adam from dividing by zero


@kernel
def sum_word_rows(offsets: Array, words: Array, amounts: Array, weights: Array, sums: Array) -> None:
    """sums += X weights, for padded rows."""
    for document in range(len(offsets) - 1):
        for cell in range(offsets[document], offsets[document + 1]):
            add_columns(sums[document], weights[words[cell]], weights.shape[1], amounts[cell])


@kernel
def add_observed(
    offsets: Array,
    words: Array,
    amounts: Array,
    documents: Array,
    first_word: int,
    gradient: Array,
    bias_gradient: Array,
) -> None:
    """For the words from `first_word`: gradient += Xᵀ documents, and bias_gradient += X's column sums."""
    for document in range(len(offsets) - 1):
        for cell in range(offsets[document], offsets[document + 1]):
            row = words[cell] - first_word
            if 0 <= row < len(gradient):
                add_columns(gradient[row], documents[document], gradient.shape[1], amounts[cell])
                bias_gradient[row] += amounts[cell]


class Adam(NamedTuple):
    rate: np.float32  # with the correction for the moments' zero start
    penalty: np.float32
    momentum: np.float32  # β₁, the decay of the gradients' mean
    memory: np.float32  # β₂, the decay of their mean square


@kernel
def adam_step(weights: Array, gradient: Array, means: Array, squares: Array, adam: Adam) -> None:
    """Climb gradient - penalty * weights, on flat arrays."""
    one = np.float32(1)
    for index in range(len(weights)):
        slope = gradient[index] - adam.penalty * weights[index]
        mean = adam.momentum * means[index] + (one - adam.momentum) * slope
        square = adam.memory * squares[index] + (one - adam.memory) * slope * slope
        means[index] = mean
        squares[index] = square
        weights[index] += adam.rate * mean / np.sqrt(square + _EPSILON)
