"""Predictions as the rows of a table."""

from collections.abc import Iterator

import numpy as np

from w2vcli.classify.classifier import Predictions
from w2vcli.classify.explanation import as_objects, as_phrase
from w2vcli.classify.ranking import NO_LABEL
from w2vcli.corpus.records import RecordBatch
from w2vcli.formats.tables import tsv_field
from w2vcli.runtime.arrays import Array

_ROW = "%s\t%s\t%.6f\n"


def explained_rows(predictions: Predictions, labels: list[str], as_json: bool) -> Iterator[tuple[object, ...]]:
    """An id, a label, its probability and its explanation. A document that gets no label has a row with none."""
    shown = as_objects if as_json else as_phrase
    no_label = None if as_json else ""
    for id, answers in zip(predictions.records.names(), predictions.explained(labels)):
        if not answers:
            yield id, no_label, None, shown([])
        for label, probability, explanation in answers:
            yield id, label, probability, shown(explanation)


def _ids(records: RecordBatch) -> Array:
    if any(records.ids):
        return np.array([tsv_field(name) for name in records.names()], object)
    return records.first + 1 + np.arange(len(records))


def tab_separated(predictions: Predictions, labels: list[str]) -> str:
    """An id, a label and its probability in each row. A document that gets no label has a row with none, and nan.

    There may be millions, so no Python code runs for each.
    """
    names = np.array([*map(tsv_field, labels), ""], object)  # NO_LABEL indexes the last
    is_given = predictions.labels != NO_LABEL
    has_row = is_given.copy()
    has_row[:, 0] |= ~is_given.any(axis=1)
    documents, _ = np.nonzero(has_row)
    cells = np.empty((len(documents), 3), object)
    cells[:, 0] = _ids(predictions.records)[documents]
    cells[:, 1] = names[predictions.labels[has_row]]
    cells[:, 2] = np.where(is_given, predictions.probabilities, np.nan)[has_row]
    return _ROW * len(cells) % tuple(cells.ravel().tolist())
