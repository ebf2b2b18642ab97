"""Choosing the Arrow type that holds all values of a field. Where there is none, they are written as text."""

import datetime
import decimal
import itertools
import sys
from typing import Any

import pyarrow as pa

from w2vcli.corpus.records.sinks.base import cell_text
from w2vcli.corpus.records.verbatim import Column

_EXACT_IN_FLOAT = 2**sys.float_info.mant_dig
_DECIMAL_DIGITS = 38
_MOST_STRUCT_FIELDS = 1000  # an object with more keys uses them as data
_SIMPLE_TYPES = {
    bool: pa.bool_(),
    float: pa.float64(),
    bytes: pa.binary(),
    datetime.time: pa.time64("us"),
    datetime.date: pa.date32(),
    datetime.timedelta: pa.duration("us"),
}
# A subclass comes before its base.
_KINDS = (bool, int, float, decimal.Decimal, bytes, list, dict, datetime.datetime, *_SIMPLE_TYPES)


def _kind_of(value_type: type) -> type:
    return next((kind for kind in _KINDS if issubclass(value_type, kind)), str)


def _fits_a_decimal(value: decimal.Decimal) -> bool:
    return value.is_finite() and abs(value.adjusted()) <= _DECIMAL_DIGITS


class ColumnType:
    """Learns from all values of a field, of the items of its lists, or of a key of its objects."""

    def __init__(self) -> None:
        self._kinds: set[type] = set()
        self._least = 0
        self._most = 0
        self._decimals = 0
        self._zones: set[datetime.timedelta | None] = set()
        self._items: ColumnType | None = None
        self._fields: dict[str, ColumnType] = {}

    @property
    def is_empty(self) -> bool:
        """Whether it has met nothing but nulls."""
        return not self._kinds

    def add(self, column: Column) -> None:
        for value_type in set(map(type, column)) - {type(None)}:
            kind = _kind_of(value_type)
            self._kinds.add(kind)
            if kind not in (str, *_SIMPLE_TYPES):
                self._add_of_kind(kind, [value for value in column if type(value) is value_type])

    def _add_of_kind(self, kind: type, values: list[Any]) -> None:
        if kind is list:
            self._items = self._items or ColumnType()
            self._items.add(list(itertools.chain.from_iterable(values)))
        elif kind is dict:
            self._add_objects(values)
        elif kind is datetime.datetime:
            self._zones.update(value.utcoffset() for value in values)
        elif kind is decimal.Decimal and not all(map(_fits_a_decimal, values)):
            self._kinds.add(str)
        else:
            self._least = min(self._least, *values)
            self._most = max(self._most, *values)
            if kind is decimal.Decimal:
                self._decimals = max(self._decimals, *(-value.as_tuple().exponent for value in values))

    def _add_objects(self, objects: list[dict[Any, Any]]) -> None:
        names = dict.fromkeys(itertools.chain.from_iterable(objects))
        if len({*self._fields, *names}) > _MOST_STRUCT_FIELDS or set(map(type, names)) - {str}:
            self._kinds.add(str)
            return
        for name in names:
            self._fields.setdefault(name, ColumnType()).add([values.get(name) for values in objects])

    def _number_type(self) -> Any:
        largest = max(-self._least, self._most)
        if float in self._kinds:
            is_exact = decimal.Decimal not in self._kinds and largest <= _EXACT_IN_FLOAT
            return pa.float64() if is_exact else pa.string()
        if self._kinds == {int} and self._least >= -(2**63) and self._most < 2**63:
            return pa.int64()
        if self._kinds == {int} and self._least >= 0 and self._most < 2**64:
            return pa.uint64()
        if largest < 10 ** (_DECIMAL_DIGITS - self._decimals) and self._decimals <= _DECIMAL_DIGITS:
            return pa.decimal128(_DECIMAL_DIGITS, self._decimals)
        return pa.string()

    def arrow_type(self) -> Any:
        kinds = self._kinds
        if kinds and kinds <= {int, float, decimal.Decimal}:
            return self._number_type()
        if kinds <= {datetime.datetime, datetime.date} and self._zones == {None}:
            return pa.timestamp("us")
        if kinds == {datetime.datetime} and None not in self._zones:
            return pa.timestamp("us", "UTC")
        if kinds == {list} and self._items:
            return pa.list_(self._items.arrow_type())
        if kinds == {dict} and self._fields:
            return pa.struct({name: field.arrow_type() for name, field in self._fields.items()})
        if len(kinds) == 1:
            return _SIMPLE_TYPES.get(next(iter(kinds)), pa.string())
        return pa.string()


def _fitted(value: Any, data_type: Any) -> Any:
    if value is None:
        return None
    if pa.types.is_string(data_type):
        return cell_text(value)
    if pa.types.is_list(data_type):
        return [_fitted(item, data_type.value_type) for item in value]
    if pa.types.is_struct(data_type):
        return {field.name: _fitted(value.get(field.name), field.type) for field in data_type}
    if pa.types.is_timestamp(data_type) and not isinstance(value, datetime.datetime):
        return datetime.datetime.combine(value, datetime.time())
    return value


def array_of(column: Column, data_type: Any) -> Any:
    return pa.array([_fitted(value, data_type) for value in column], data_type)
