"""Logistic regression on the unit vectors that a model infers for documents."""

import warnings

import numpy as np

from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.errors import import_extra
from w2vcli.runtime.parallel import library_threads
from w2vcli.training.inference import Texts, report_empty

SCORING = ("weights", "bias")  # the parameters that the scores are in proportion to
ENOUGH_HELD = 2000  # documents for calibration; a fit is quick, so a small corpus holds out each in turn


def inputs(texts: Texts) -> Array:
    vectors = texts.infer()
    report_empty(vectors, texts.corpus.catalog.names())
    return unit(vectors)


def shapes(dimension: int, labels: int) -> dict[str, tuple[int, ...]]:
    return {"weights": (labels, dimension), "bias": (labels,)}


def fit(texts: Texts, features: Array, targets: Array, labels: int, seed: int, epochs: int | None) -> dict[str, Array]:
    spread = max(float(features.var(axis=0).sum()), 0.01)  # means of word vectors all point nearly the same way
    regression = import_extra("sklearn.linear_model", "analysis").LogisticRegression(C=3 / spread, max_iter=1000)
    with warnings.catch_warnings(), library_threads(1):  # on products this small, more threads only spin
        warnings.simplefilter("ignore")  # of many classes for few documents, and of slow convergence
        regression.fit(features, targets)
    missing = labels - len(regression.coef_)  # with two labels it gives only the second one's scores
    return {
        "weights": np.pad(regression.coef_, ((missing, 0), (0, 0))),
        "bias": np.pad(regression.intercept_, (missing, 0)),
    }


def scores(texts: Texts, features: Array, parameters: dict[str, Array]) -> Array:
    with np.errstate(all="ignore"):
        return np.einsum("nd,ld->nl", features, parameters["weights"]) + parameters["bias"]
