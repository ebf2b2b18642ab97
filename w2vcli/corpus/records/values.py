"""From the values of a record's fields to its text, id, labels and tag."""

import itertools
import json
import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.items import Record
from w2vcli.corpus.sources import Joined
from w2vcli.runtime.errors import DataError, shown
from w2vcli.runtime.rules import flag

_LISTED_NAMES = 12  # in a message
_LISTED_CHARACTERS = 40  # of each


class WantedField(NamedTuple):
    option: str  # that names it
    name: str
    required: bool


class WantedFields(NamedTuple):
    text: WantedField
    id: WantedField
    label: WantedField
    tag: WantedField


def wanted_fields(reading: Reading) -> WantedFields:
    """An event has its group as its id, and its time as its tag."""
    text = WantedField("text_field", reading.text_field, required=True)
    if reading.group_by:
        return WantedFields(
            text=text,
            id=WantedField("group_by", reading.group_by, required=True),
            label=WantedField("label_field", "", required=False),
            tag=WantedField("order_by", reading.order_by, required=bool(reading.order_by)),
        )
    return WantedFields(
        text=text,
        id=WantedField("id_field", reading.id_field or "id", required=bool(reading.id_field)),
        label=WantedField("label_field", reading.label_field or "label", required=bool(reading.label_field)),
        tag=WantedField("tag_field", reading.tag_field, required=bool(reading.tag_field)),
    )


def listed(names: Iterable[object]) -> str:
    """The first few, for a message."""
    first_names = itertools.islice(names, _LISTED_NAMES)
    return ", ".join(shown(str(name), _LISTED_CHARACTERS) for name in first_names) or "none"


def is_missing(value: object) -> bool:
    """Whether it is None, or what NumPy and pandas have for that."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def joined_tokens(tokens: list[str], place: str) -> Joined:
    text = "\0".join(tokens)
    if "\n" in text or text.count("\0") > max(len(tokens) - 1, 0):
        token = next(token for token in tokens if "\n" in token or "\0" in token)
        raise DataError(f"{place}: the token {shown(token)} holds a newline or NUL; leave it out")
    return Joined(text)


def _as_string(value: object) -> str | None:
    """None for a value that has several parts."""
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    if isinstance(value, bool):
        return json.dumps(value)
    return None if isinstance(value, Iterable) else str(value)


def _as_strings(value: object) -> list[str] | None:
    """The items of a flat list, without empty ones. None for any other value."""
    if not isinstance(value, Iterable) or isinstance(value, (Mapping, bytes)):
        return None
    strings = list(map(_as_string, value))
    if None in strings:
        return None
    return [string for string in strings if string]


def _string_in(values: Mapping[str, object], field: WantedField, place: str) -> str | None:
    if not field.name:
        return ""
    if field.name in values:
        value = values[field.name]
        return value if isinstance(value, str) else _as_string(value)
    if field.required:
        raise DataError(
            f"{place}: has no field {field.name!r}, only {listed(values)}; name one with {flag(field.option)}"
        )
    return ""


def _not_a_string(field: WantedField, place: str) -> DataError:
    return DataError(f"{place}: the field {field.name!r} is not a string; name another with {flag(field.option)}")


def _key_in(values: Mapping[str, object], field: WantedField, place: str) -> str:
    key = _string_in(values, field, place)
    if key is None:
        raise _not_a_string(field, place)
    return key


def _text_in(values: Mapping[str, object], field: WantedField, place: str) -> str:
    text = _string_in(values, field, place)
    if text is not None:
        return text
    tokens = _as_strings(values[field.name])
    if tokens is None:
        raise _not_a_string(field, place)
    return joined_tokens(tokens, place)


def _labels_in(values: Mapping[str, object], field: WantedField, place: str) -> tuple[str, ...]:
    label = _string_in(values, field, place)
    if label is not None:
        return (label,) if label else ()
    labels = _as_strings(values[field.name])
    if labels is None and field.required:
        raise _not_a_string(field, place)
    return tuple(labels or ())


def record_of(values: Mapping[str, object], fields: WantedFields, place: str, line: int = 0) -> Record:
    """The text may be a list of tokens, and the label a list of labels."""
    text = _text_in(values, fields.text, place)
    id = _key_in(values, fields.id, place)
    labels = _labels_in(values, fields.label, place)
    tag = _key_in(values, fields.tag, place)
    return Record(text, id, labels, tag, line, values)
