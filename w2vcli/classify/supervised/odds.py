"""The log-odds of one label for each hidden vector, under each loss. Probabilities would round to 0 or 1."""

import numpy as np

from w2vcli.classify.ranking import softmax_log_odds
from w2vcli.classify.supervised.output_layer import tree_turns
from w2vcli.classify.supervised.predictor import BINARY_LOSSES
from w2vcli.formats.label_model import LabelModel
from w2vcli.runtime.arrays import Array

_LEAST_DOUBT = 1e-300  # about the least of a float64


class LabelOdds:
    """`rows` are the model's `output_rows`."""

    def __init__(self, model: LabelModel, rows: Array) -> None:
        self._loss = model.arguments.loss
        self._rows = rows[:-1]
        self._turns = tree_turns(model)

    def log_odds(self, hidden: Array, labels: Array) -> Array:
        hidden = hidden[:, : self._rows.shape[1]]
        if self._loss in BINARY_LOSSES:
            return self._scores(hidden, labels)
        if self._loss == "hs":
            log_probabilities = self._log_probabilities_in_tree(hidden, labels)
            return log_probabilities - np.log(np.maximum(-np.expm1(log_probabilities), _LEAST_DOUBT))
        return softmax_log_odds(np.einsum("nd,ld->nl", hidden, self._rows), labels)

    def _scores(self, hidden: Array, rows: Array) -> Array:
        return np.einsum("nd,nd->n", hidden, self._rows[rows]).astype(np.float64)

    def _log_probabilities_in_tree(self, hidden: Array, labels: Array) -> Array:
        """All documents climb from their labels to the root, a step at a time."""
        label_count = len(self._rows)
        sums = np.zeros(len(labels))
        turns = self._turns[labels]
        while len(climbing := np.flatnonzero(turns >= 0)):
            parents, branches = np.divmod(turns[climbing], 2)
            scores = self._scores(hidden[climbing], parents)
            sums[climbing] -= np.logaddexp(0, np.where(branches == 1, -scores, scores))
            turns[climbing] = self._turns[label_count + parents]
        return sums
