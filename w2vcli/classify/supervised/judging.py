"""A classifier on documents that it has not learnt from: its precision, and the scaling that calibrates it."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.classify.supervised.calibration import content_hashes, fit_scaling
from w2vcli.classify.supervised.examples import Judged
from w2vcli.classify.supervised.features import Featuriser
from w2vcli.classify.supervised.predictor import LEADING, Predictor, sharpened
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import rows_of
from w2vcli.runtime.arrays import Array

_TOP = 3


def precision(
    model: LabelModel, featuriser: Featuriser, batches: Sequence[Judged], k: int = 1, label: int = -1
) -> float:
    """The share of the k likeliest labels that are right; for k above 1, or one `label`, their F1."""
    predictor, right, said, wanted = Predictor(model, featuriser), 0, 0, 0
    for batch in batches:
        labels = predictor.best(predictor.hidden(batch.features), k, 0.0)[0]
        counted = labels == label if label >= 0 else labels >= 0
        right, said = right + int((batch.hits(labels) & counted).sum()), said + int(counted.sum())
        wanted += int((batch.labels.ids == label).sum()) if label >= 0 else len(batch.labels.ids)
    return right / max(said if k == 1 and label < 0 else (said + wanted) / 2, 1)


class Scaling(NamedTuple):
    """What calibrates a classifier. None of it changes the order of the labels."""

    factor: float = 1.0  # of the scores
    shift: float = 0.0  # of the scores, under a loss that judges each label alone
    exponent: float = 1.0  # of a tree's probabilities


def distinct_documents(batches: Sequence[Judged]) -> int:
    hashes = [content_hashes(batch.features.rows, batch.features.ends) for batch in batches]
    return len(np.unique(np.concatenate(hashes)))


def as_new_text(model: LabelModel, batch: Judged) -> Judged:
    """Held-out documents, weighted as if the features that only they have were not in the table.

    New text has no such features. Under tf-idf they would take a share of the weights, and lower every score.
    """
    if not len(model.rarities):
        return batch
    found = batch.features
    rows, places = np.unique(found.rows, return_inverse=True)
    weights = found.weights * rows_of(model.input, rows).any(axis=1).take(places)
    documents = np.repeat(np.arange(len(found.totals)), np.diff(found.ends))
    lengths = np.sqrt(np.bincount(documents, weights**2))
    weights = weights / np.maximum(lengths[documents], 1e-30)
    return batch._replace(features=found._replace(weights=weights.astype(np.float32)))


def _tree_exponent(predictor: Predictor, hidden: Sequence[Array], batches: Sequence[Judged]) -> float:
    answers = [predictor.best(vectors, LEADING, 0.0) for vectors in hidden]
    hits = np.concatenate([batch.hits(labels[:, :1]) for batch, (labels, _) in zip(batches, answers)])
    leading = np.concatenate([chances for _, chances in answers])
    count = predictor.model.labels.size
    return fit_scaling(lambda exponent, _: (sharpened(leading, exponent, count)[:, :1], hits))[0]


def calibration(model: LabelModel, featuriser: Featuriser, batches: Sequence[Judged]) -> Scaling:
    """A softmax, or a model without biases, has no use for a shift."""
    predictor = Predictor(model, featuriser)
    hidden = [predictor.hidden(batch.features) for batch in batches]
    if model.arguments.loss == "hs":
        return Scaling(exponent=_tree_exponent(predictor, hidden, batches))
    rows = predictor.rows.copy()
    is_binary = model.arguments.loss in ("ova", "ns")

    def claims(factor: float, shift: float) -> tuple[Array, Array]:
        predictor.rows[:] = rows * factor
        predictor.rows[:-1, model.arguments.dim] += shift
        answers = [predictor.best(vectors, _TOP if is_binary else 1, 0.0) for vectors in hidden]
        hits = [batch.hits(labels) for batch, (labels, _) in zip(batches, answers)]
        return np.concatenate([chances for _, chances in answers]), np.concatenate(hits)

    return Scaling(*fit_scaling(claims, with_shift=is_binary and len(model.biases) > 0))


def scaled(model: LabelModel, scaling: Scaling) -> LabelModel:
    output = rows_of(model.output) * np.float32(scaling.factor)
    biases = model.biases * np.float32(scaling.factor) + np.float32(scaling.shift)
    return dataclasses.replace(model, output=output, biases=biases, exponent=scaling.exponent)
