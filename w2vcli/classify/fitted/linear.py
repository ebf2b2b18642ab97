"""Logistic regression on the unit vectors that a model infers for documents. `methods.py` has the interface."""

import warnings

import numpy as np

from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.errors import import_extra
from w2vcli.runtime.parallel import library_threads
from w2vcli.vectors.texts import Texts

LIBRARY = ("sklearn", "analysis")
HAS_EPOCHS = False
SCALED = ("weights", "bias")
ENOUGH_HELD_OUT = 2000  # a fit is quick, so a small corpus holds out each document in turn

_INVERSE_PENALTY = 3  # scikit-learn's C, for inputs whose variances sum to 1
# With fewer examples for each label, C rises in proportion. Otherwise the weights stay so small that the biases, which
# have no penalty, give most texts the commonest label.
_ENOUGH_EXAMPLES = 60
_LEAST_VARIANCE = 0.01
_MOST_ITERATIONS = 1000


def shapes(dimension: int, label_count: int) -> dict[str, tuple[int, ...]]:
    return {"weights": (label_count, dimension), "bias": (label_count,)}


def inputs(texts: Texts) -> Array:
    return unit(texts.vectors())


def _inverse_penalty(inputs: Array, label_count: int) -> float:
    """It follows the inputs' variance, since means of word vectors all point nearly the same way."""
    variance = max(float(inputs.var(axis=0).sum()), _LEAST_VARIANCE)
    examples_per_label = len(inputs) / label_count
    scarcity = max(_ENOUGH_EXAMPLES / examples_per_label, 1)
    return _INVERSE_PENALTY * scarcity / variance


def fit(
    texts: Texts, inputs: Array, targets: Array, *, label_count: int, seed: int, epochs: int | None
) -> dict[str, Array]:
    linear_model = import_extra("sklearn.linear_model", "analysis")
    regression = linear_model.LogisticRegression(C=_inverse_penalty(inputs, label_count), max_iter=_MOST_ITERATIONS)
    with warnings.catch_warnings(), library_threads(1):  # on products this small, more threads only spin
        warnings.simplefilter("ignore")  # of many classes for few documents, and of slow convergence
        regression.fit(inputs, targets)
    missing = label_count - len(regression.coef_)  # of two labels it scores only the second, so the first gets zeros
    return {
        "weights": np.pad(regression.coef_, ((missing, 0), (0, 0))),
        "bias": np.pad(regression.intercept_, (missing, 0)),
    }


def scores(texts: Texts, inputs: Array, parameters: dict[str, Array]) -> Array:
    with np.errstate(all="ignore"):  # the caller refuses what damaged weights give
        return np.einsum("nd,ld->nl", inputs, parameters["weights"]) + parameters["bias"]
