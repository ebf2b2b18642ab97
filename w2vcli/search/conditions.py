"""`--where`: the conditions that a document's fields must meet."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array
from w2vcli.search.records import BETWEEN_ITEMS, StoredRecords, stored_text


class Condition(NamedTuple):
    """The field is this value, or a list that has it."""

    field: str
    value: object


def _rows_equal_to(column: Strings, text: str) -> Array:
    """All rows are compared at once, a byte at a time."""
    raw = text.encode()
    rows = np.flatnonzero(np.diff(column.offsets) == len(raw))
    for place, byte in enumerate(raw):
        rows = rows[column.text[column.offsets[rows] + place] == byte]
    return rows


def _rows_with_lists(column: Strings) -> Array:
    separators = np.flatnonzero(column.text == ord(BETWEEN_ITEMS))
    return np.unique(np.searchsorted(column.offsets, separators, "right") - 1)


def _meets(records: StoredRecords, condition: Condition) -> Array:
    """For each document, whether it meets the condition."""
    column = records.field(condition.field)
    wanted = stored_text(condition.value)
    meets = np.zeros(len(records), bool)
    meets[_rows_equal_to(column, wanted)] = True
    for row in _rows_with_lists(column).tolist():
        meets[row] = wanted in column[row].split(BETWEEN_ITEMS)
    return meets


def rows_meeting(records: StoredRecords, conditions: Sequence[Condition]) -> Array:
    """The documents that meet all of one or more conditions."""
    return np.flatnonzero(np.all([_meets(records, condition) for condition in conditions], axis=0))
