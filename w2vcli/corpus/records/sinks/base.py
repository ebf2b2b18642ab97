"""What the writers of all formats share."""

import base64
import datetime
import decimal
import json
import math
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from w2vcli.corpus.records.json_lines import SpeltFloat
from w2vcli.corpus.records.verbatim import Column, Rows, unused_names
from w2vcli.formats.tables import json_text
from w2vcli.runtime import report

# Of each added field: str, float, a named tuple for an object with its keys, a list of any of those, or a `LikeField`.
FieldTypes = Mapping[str, Any]


class LikeField(NamedTuple):
    """The type of an added field whose values come from this field of other records."""

    name: str


class Chunk(NamedTuple):
    """Records, and the values to add to them."""

    rows: Rows
    added: list[Column]  # in the order of the `FieldTypes`


def added_names(added: FieldTypes, used: Collection[str], path: str) -> list[str]:
    """An added field never replaces one that the records have."""
    names = unused_names(added, used)
    if clashes := [name for name in added if name in used]:
        report.notice(f"{path}: a record has a field {clashes[0]!r} already, so what is added is {', '.join(names)}")
    return names


def _iso_duration(duration: datetime.timedelta) -> str:
    sign = "-" if duration < datetime.timedelta(0) else ""
    hours, rest = divmod(abs(duration), datetime.timedelta(hours=1))
    minutes, rest = divmod(rest, datetime.timedelta(minutes=1))
    fraction = f".{rest.microseconds:06}" if rest.microseconds else ""
    return f"{sign}PT{hours}H{minutes}M{rest.seconds}{fraction}S"


def _scalar_text(value: object) -> str:
    """For a value that JSON has no type for."""
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return _iso_duration(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value)


def as_json(value: object) -> str:
    """A decimal keeps all of its digits. JSON has no NaN and no infinity, so those are null and a string."""
    if isinstance(value, dict):
        pairs = [f"{as_json(cell_text(name))}: {as_json(part)}" for name, part in value.items()]
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ", ".join(map(as_json, value)) + "]"
    if isinstance(value, SpeltFloat) or (isinstance(value, decimal.Decimal) and value.is_finite()):
        return str(value)
    if isinstance(value, (float, decimal.Decimal)):
        if math.isfinite(value):
            return str(value)
        return "null" if math.isnan(value) else f'"{value}"'
    if value is None or isinstance(value, int):
        return json.dumps(value)
    return json_text(_scalar_text(value))[:-1]


def cell_text(value: object) -> str:
    """A value where only text can stand. A list or an object is JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    return as_json(value) if isinstance(value, (dict, list, tuple, bool)) else _scalar_text(value)


def padded_columns(chunk: Chunk, names: Collection[str]) -> list[Column]:
    """The columns of these names, and then the added ones."""
    columns = chunk.rows.columns()
    blank = [None] * len(chunk.rows)
    return [columns.get(name, blank) for name in names] + chunk.added
