"""A supervised classifier on documents that it has not learnt from: its score there, and its calibration."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.classify.calibration import Scaling, content_hashes, fit_scaling
from w2vcli.classify.labels import LabelIds
from w2vcli.classify.ranking import NO_LABEL
from w2vcli.classify.supervised.examples import LabelledBatch
from w2vcli.classify.supervised.features import Featuriser
from w2vcli.classify.supervised.predictor import BINARY_LOSSES, Predictor
from w2vcli.classify.supervised.sharpening import LEADING, sharpened
from w2vcli.classify.supervised.static_features import first_vector_row
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import rows_of
from w2vcli.runtime.arrays import Array

_BINARY_LABELS_FITTED = 3  # for each document, since under a binary loss more labels than the best may be right
_LEAST_NORM = 1e-30


class Calibration(NamedTuple):
    """What changes a model's probabilities, and not the order of its labels."""

    scaling: Scaling = Scaling()
    exponent: float = 1.0  # of a tree's probabilities

    def applied_to(self, model: LabelModel) -> LabelModel:
        factor = np.float32(self.scaling.factor)
        output = rows_of(model.output) * factor
        biases = model.biases * factor + np.float32(self.scaling.shift)
        return dataclasses.replace(model, output=output, biases=biases, exponent=self.exponent)


class Validation:
    """Batches of labelled documents, with the features that `featuriser` finds."""

    def __init__(self, batches: Sequence[LabelledBatch], featuriser: Featuriser) -> None:
        self._batches = batches
        self._featuriser = featuriser
        self.documents = sum(batch.size for batch in batches)

    def distinct_documents(self) -> int:
        hashes = [content_hashes(batch.features.rows, batch.features.ends) for batch in self._batches]
        return len(np.unique(np.concatenate(hashes)))

    def score(self, model: LabelModel, k: int = 1, label: int | None = None) -> float:
        """The share of the best labels that are right. For k above 1, or for one `label`, it is their F1."""
        predictor = Predictor(model, self._featuriser)
        right = 0
        given = 0
        wanted = 0
        for features, truth in self._batches:
            best = predictor.best(predictor.hidden(features), k).labels
            is_counted = best != NO_LABEL if label is None else best == label
            right += int((truth.are_right(best) & is_counted).sum())
            given += int(is_counted.sum())
            wanted += len(truth.ids) if label is None else int((truth.ids == label).sum())
        if k == 1 and label is None:
            return right / max(given, 1)
        return right / max((given + wanted) / 2, 1)

    def as_new_text(self, model: LabelModel) -> "Validation":
        """For held-out training documents: weighted as if the features that only they have were not in the table.

        New text has no such features. Under tf-idf they would take a share of the weights, and lower every score.
        """
        if not model.has_idf:
            return self
        return Validation([_without_untrained_features(batch, model) for batch in self._batches], self._featuriser)

    def trial(self, model: LabelModel) -> "Trial":
        predictor = Predictor(model, self._featuriser)
        hidden = [predictor.hidden(batch.features) for batch in self._batches]
        without_input_rows = dataclasses.replace(model, input=np.zeros((0, model.arguments.dim), np.float32))
        truths = [batch.labels for batch in self._batches]
        return Trial(Predictor(without_input_rows, self._featuriser), hidden, truths)


class Trial(NamedTuple):
    """A model's output layer, and batches of documents that it has not learnt: their hidden vectors and labels."""

    predictor: Predictor
    hidden: list[Array]
    truths: list[LabelIds]


def calibration_of(trials: Sequence[Trial]) -> Calibration:
    """For models that were trained alike."""
    if trials[0].predictor.model.arguments.loss == "hs":
        return Calibration(exponent=_tree_exponent(trials))
    return Calibration(scaling=_score_scaling(trials))


def _outcomes(trials: Sequence[Trial], k: int) -> tuple[Array, Array]:
    """The probabilities of each document's k best labels, and whether each label is right."""
    probabilities = []
    is_right = []
    for trial in trials:
        for vectors, truth in zip(trial.hidden, trial.truths):
            best = trial.predictor.best(vectors, k)
            probabilities.append(best.probabilities)
            is_right.append(truth.are_right(best.labels))
    return np.concatenate(probabilities), np.concatenate(is_right)


def _tree_exponent(trials: Sequence[Trial]) -> float:
    leading, is_right = _outcomes(trials, LEADING)
    label_count = trials[0].predictor.model.labels.size

    def outcomes(scaling: Scaling) -> tuple[Array, Array]:
        probabilities = sharpened(leading, scaling.factor, label_count)
        return probabilities[:, :1], is_right[:, :1]

    return fit_scaling(outcomes).factor


def _score_scaling(trials: Sequence[Trial]) -> Scaling:
    """A softmax has no use for a shift, and a model without biases has no place for one."""
    model = trials[0].predictor.model
    is_binary = model.arguments.loss in BINARY_LOSSES
    unscaled = [trial.predictor.rows.copy() for trial in trials]

    def outcomes(scaling: Scaling) -> tuple[Array, Array]:
        for trial, unscaled_rows in zip(trials, unscaled):
            trial.predictor.rows[:] = unscaled_rows * scaling.factor
            trial.predictor.rows[:-1, model.arguments.dim] += scaling.shift
        return _outcomes(trials, _BINARY_LABELS_FITTED if is_binary else 1)

    return fit_scaling(outcomes, with_shift=is_binary and model.has_biases)


def _without_untrained_features(batch: LabelledBatch, model: LabelModel) -> LabelledBatch:
    """A feature whose row is still zero gets no weight, and each document's weights have the length 1 again."""
    features = batch.features
    rows, places = np.unique(features.rows, return_inverse=True)
    is_trained = rows_of(model.input, rows).any(axis=1)
    weights = np.where(is_trained.take(places), features.weights, np.float32(0))
    documents = np.repeat(np.arange(batch.size), np.diff(features.ends))
    is_tfidf = features.rows < first_vector_row(model)
    norms = np.sqrt(np.bincount(documents, np.where(is_tfidf, weights**2, 0)))
    weights = np.where(is_tfidf, weights / np.maximum(norms[documents], _LEAST_NORM), weights)
    return batch._replace(features=features._replace(weights=weights.astype(np.float32)))
