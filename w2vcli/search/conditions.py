"""`--where`: the conditions that a document's fields must meet."""

import collections
import operator
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import UsageError, shown
from w2vcli.search.comparing import comparison_with
from w2vcli.search.records import BETWEEN_ITEMS, StoredRecords, stored_text

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"(.+?)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
_NAMED_VALUES = 10  # in the notice that no document meets a condition

Where = Mapping[str, object] | str | Sequence[str]


class Condition(NamedTuple):
    """A field that is a list meets it if an item does; with `!=`, if no item is the value."""

    field: str
    sign: str
    value: str

    @classmethod
    def parsed(cls, typed: object) -> "Condition":
        parts = _CONDITION.fullmatch(typed) if isinstance(typed, str) else None
        if parts is None:
            raise UsageError("--where takes FIELD=VALUE, such as label=sport, or one of != < <= > >= for the =")
        field, sign, value = parts.groups()
        return cls(field, sign.replace("==", "="), value)


def conditions_of(where: Where | None) -> list[Condition]:
    """From the values that fields must have, or from one or more texts such as `year>=1969`."""
    if isinstance(where, Mapping):
        return [Condition(str(field), "=", stored_text(value)) for field, value in where.items()]
    if isinstance(where, str):
        return [Condition.parsed(where)]
    return [Condition.parsed(typed) for typed in where or ()]


def _items_meeting(items: Sequence[str], condition: Condition) -> set[str]:
    """With `!=`, those that are equal."""
    relation = _ORDERS.get(condition.sign, operator.eq)
    wanted, read = comparison_with(condition.value, items, is_ordered=condition.sign in _ORDERS)
    return {item for item in items if (value := read(item)) is not None and relation(value, wanted)}


def _report_values(condition: Condition, cells: Sequence[str], document_counts: Array) -> None:
    counts = collections.Counter[str]()
    for cell, count in zip(cells, document_counts.tolist()):
        for item in filter(None, map(str.strip, cell.split(BETWEEN_ITEMS))):
            counts[item] += count
    named = ", ".join(shown(value) for value, _ in counts.most_common(_NAMED_VALUES))
    if len(counts) > _NAMED_VALUES:
        named += f" and {len(counts) - _NAMED_VALUES:,} more"
    report.notice(f"no document has {shown(''.join(condition))}; the field's values are {named or 'all empty'}")


def _meets(records: StoredRecords, condition: Condition) -> Array:
    """For each document, whether it meets the condition. Each distinct value is read once."""
    distinct, cell_numbers = records.distinct_values(condition.field)
    cells = list(distinct)
    items = set(BETWEEN_ITEMS.join(cells).split(BETWEEN_ITEMS))
    meeting = _items_meeting(list(items), condition)
    cell_meets = np.array([not meeting.isdisjoint(cell.split(BETWEEN_ITEMS)) for cell in cells])
    if BETWEEN_ITEMS in condition.value:  # a whole list, from Python
        cell_meets |= [cell == condition.value for cell in cells]
    meets = cell_meets[cell_numbers]
    if condition.sign == "!=":
        meets = ~meets
    if not meets.any():
        _report_values(condition, cells, np.bincount(cell_numbers))
    return meets


def rows_meeting(records: StoredRecords, conditions: Sequence[Condition]) -> Array:
    """The documents that meet all of one or more conditions."""
    each = [_meets(records, condition) for condition in conditions]
    rows = np.flatnonzero(np.all(each, axis=0))
    if not len(rows) and all(meets.any() for meets in each):
        report.notice("each condition is met by some document, but no document meets them all")
    return rows
