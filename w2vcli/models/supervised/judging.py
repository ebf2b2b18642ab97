"""A classifier on documents that it has not learnt from: its precision, and the scaling that calibrates it."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import rows_of
from w2vcli.models.supervised.examples import Judged
from w2vcli.models.supervised.features import Featuriser
from w2vcli.models.supervised.predictor import Predictor

FEWEST = 30  # documents, from which calibration is worth more than its noise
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


def calibration(model: LabelModel, featuriser: Featuriser, batches: Sequence[Judged]) -> tuple[float, float]:
    """The factor and the shift of the scores at which the likeliest labels are right as often as they claim (Platt,
    1999). A softmax or a tree, or a model without biases, has no use for a shift."""
    if sum(len(batch.features.totals) for batch in batches) < FEWEST:
        return 1.0, 0.0
    predictor, dimension = Predictor(model, featuriser), model.arguments.dim
    hidden, rows = [predictor.hidden(batch.features) for batch in batches], predictor.rows.copy()
    is_binary = model.arguments.loss in ("ova", "ns")

    def loss(point: tuple[float, float]) -> float:
        predictor.rows[:] = rows * math.exp(point[0])
        predictor.rows[:-1, dimension] += point[1]
        total = 0.0
        for batch, own in zip(batches, hidden):
            labels, chances = predictor.best(own, _TOP if is_binary else 1, 0.0)
            total -= np.log(np.maximum(np.where(batch.hits(labels), chances, 1 - chances), 1e-4)).sum()
        return total + point[0] ** 2 + point[1] ** 2  # where all are right, the scores would grow without end

    # A model that has learnt its documents by heart is so sure that small steps from 0 would change nothing.
    least, best = min((loss((scale, 0.0)), (scale, 0.0)) for scale in (0.0, -1.5, -3.0))
    for step in (0.4, 0.4, 0.4, 0.2, 0.2, 0.1, 0.05, 0.025):
        moves = [(step, 0.0)] + [(0.0, 2 * step)] * (is_binary and bool(len(model.biases)))
        for scale, shift in moves:
            tried = [(best[0] + sign * scale, best[1] + sign * shift) for sign in (1, -1)]
            least, best = min((least, best), *((loss(point), point) for point in tried))
    return math.exp(best[0]), best[1]


def scaled(model: LabelModel, factor: float, shift: float) -> LabelModel:
    output, biases = rows_of(model.output) * np.float32(factor), model.biases * np.float32(factor) + np.float32(shift)
    return dataclasses.replace(model, output=output, biases=biases)
