"""What `get_meter` returns: precision against recall, as the threshold on the probability falls."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array

_MISSED_SCORE = -1.0  # of a true label that was not among the k predicted


class _Outcome(NamedTuple):
    score: float
    is_true: float


class _Meter:
    def __init__(self, labels: list[str], lines: Iterable[tuple[set[str], list[tuple[str, float]]]]) -> None:
        """Each of `lines` is its true labels, and the predicted ones with their probabilities."""
        self._outcomes: dict[str, list[_Outcome]] = {label: [] for label in labels}
        for truth, predicted in lines:
            for label, probability in predicted:
                self._outcomes[label].append(_Outcome(min(probability, 1.0), float(label in truth)))
            for label in truth.difference(label for label, _ in predicted):
                self._outcomes[label].append(_Outcome(_MISSED_SCORE, 1.0))

    def score_vs_true(self, label: str | None) -> tuple[Array, Array]:
        """A label's scores in rising order, and for each whether the line had that label. None is all labels."""
        if label is not None and label not in self._outcomes:
            raise ValueError(f"the model has no label {label!r}")
        labels = self._outcomes if label is None else [label]
        outcomes = sorted(outcome for name in labels for outcome in self._outcomes[name])
        scores, truths = np.array(outcomes, np.float64).reshape(-1, 2).T
        return scores, truths

    def precision_recall_curve(self, label: str | None = None) -> tuple[Array, Array]:
        """A point for each distinct score, from the highest until recall is full, and then the point (1, 0)."""
        scores, truths = self.score_vs_true(label or None)
        true_count = truths.sum()
        was_predicted = scores != _MISSED_SCORE
        falling_scores = scores[was_predicted][::-1]
        if not len(falling_scores):
            return np.zeros(0), np.zeros(0)
        last_of_ties = np.flatnonzero(np.diff(falling_scores, append=_MISSED_SCORE))
        hits = np.cumsum(truths[was_predicted][::-1])[last_of_ties]
        points = np.searchsorted(hits, true_count) + 1
        precision = hits / (last_of_ties + 1)
        recall = hits / true_count if true_count else np.full(len(hits), np.nan)
        return np.append(precision[:points], 1.0), np.append(recall[:points], 0.0)

    def precision_at_recall(self, recall: float, label: str | None = None) -> float:
        precisions, recalls = self.precision_recall_curve(label)
        return float(precisions[recalls >= recall].max(initial=0))

    def recall_at_precision(self, precision: float, label: str | None = None) -> float:
        precisions, recalls = self.precision_recall_curve(label)
        return float(np.nanmax(recalls[precisions >= precision], initial=0))
