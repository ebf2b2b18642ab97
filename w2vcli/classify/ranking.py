"""From a classifier's scores to the labels that it gives."""

from typing import NamedTuple

import numpy as np

from w2vcli.classify.unknown_text import discounted
from w2vcli.runtime.arrays import Array

NO_LABEL = -1


def softmax_log_odds(scores: Array, labels: Array) -> Array:
    """For each row of scores, its label's against those of all others. A label with no rival has just its score."""
    rows = np.arange(len(labels))
    rivals = scores.astype(np.float64)
    label_scores = rivals[rows, labels]
    if scores.shape[1] == 1:
        return label_scores
    rivals[rows, labels] = -np.inf
    highest = rivals.max(axis=1)
    return label_scores - highest - np.log(np.exp(rivals - highest[:, None]).sum(axis=1))


class BestLabels(NamedTuple):
    """Two arrays of shape (documents, k), likeliest first. Where a document gets no more labels, NO_LABEL follows."""

    labels: Array
    probabilities: Array

    @classmethod
    def joined(cls, parts: list["BestLabels"]) -> "BestLabels":
        if len(parts) == 1:
            return parts[0]
        labels = np.concatenate([part.labels for part in parts])
        return cls(labels, np.concatenate([part.probabilities for part in parts]))

    def first(self, k: int) -> "BestLabels":
        return BestLabels(self.labels[:, :k], self.probabilities[:, :k])

    def above_threshold(
        self, threshold: float, known_shares: Array, usual_share: float, label_count: int
    ) -> "BestLabels":
        """Those that still reach the threshold when the doubt about unknown text is taken off."""
        probabilities = discounted(self.probabilities, known_shares, usual_share, label_count)
        labels = np.where(probabilities >= threshold, self.labels, NO_LABEL)
        return BestLabels(labels, probabilities)

    def named(self, names: list[str]) -> list[list[tuple[str, float]]]:
        """For each document, its (label, probability) pairs."""
        documents = []
        for labels, probabilities in zip(self.labels.tolist(), self.probabilities.tolist()):
            pairs = zip(labels, probabilities)
            documents.append([(names[label], probability) for label, probability in pairs if label != NO_LABEL])
        return documents
