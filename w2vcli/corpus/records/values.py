"""From the values of a record's fields to its text, id, labels and tag."""

import datetime
import functools
import itertools
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.cells import key_of, labels_of_cell, labels_of_list, truth_of
from w2vcli.corpus.records.field_names import columns_named
from w2vcli.corpus.records.items import Record
from w2vcli.corpus.sources import Joined
from w2vcli.runtime.errors import DataError, shown
from w2vcli.runtime.rules import flag

BETWEEN_TIMES = "\0"  # in the tag of an event that is sorted by several fields

_LISTED_NAMES = 12  # in a message
_LISTED_CHARACTERS = 40  # of each
_REMEMBERED_LAYOUTS = 256  # the records of a file have a few sets of fields between them
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class WantedField(NamedTuple):
    option: str  # that names it
    names: tuple[str, ...]  # several, if the option was repeated
    required: bool
    separator: str = ""  # between the labels in one cell

    @property
    def name(self) -> str:
        """The first one."""
        return self.names[0] if self.names else ""


class WantedFields(NamedTuple):
    text: WantedField
    id: WantedField
    label: WantedField
    tag: WantedField


def _wanted(option: str, names: Iterable[str], default: str = "") -> WantedField:
    """A field is required if the user named it."""
    given = tuple(dict.fromkeys(filter(None, names)))
    if given or not default:
        return WantedField(option, given, required=bool(given))
    return WantedField(option, (default,), required=False)


def wanted_fields(reading: Reading) -> WantedFields:
    """An event has its group as its id, and its time as its tag."""
    text = _wanted("text_field", reading.text_fields)
    if reading.group_by:
        return WantedFields(
            text=text,
            id=_wanted("group_by", [reading.group_by]),
            label=_wanted("label_field", []),
            tag=_wanted("order_by", reading.order_by_fields),
        )
    return WantedFields(
        text=text,
        id=_wanted("id_field", [reading.id_field], default="id"),
        label=_wanted("label_field", reading.label_fields, default="label")._replace(separator=reading.label_separator),
        tag=_wanted("tag_field", [reading.tag_field]),
    )


def _spelt_as_in(header: Sequence[Any], field: WantedField) -> WantedField:
    names = []
    for name in field.names:
        matches = [header[column] for column in columns_named(name, header)]
        if len(matches) > 1:
            raise DataError(f"the fields {listed(matches)} could each be {name!r}; name one with {flag(field.option)}")
        if not matches and field.required:
            raise DataError(f"has no field {name!r}, only {listed(header)}; name one with {flag(field.option)}")
        names += matches
    return field._replace(names=tuple(names))


@functools.lru_cache(_REMEMBERED_LAYOUTS)
def _fields_in(header: tuple[object, ...], fields: WantedFields) -> WantedFields:
    return WantedFields(*(_spelt_as_in(header, field) for field in fields))


def found_fields(header: Iterable[object], fields: WantedFields, place: str) -> WantedFields:
    """The wanted fields as this header spells them. An optional one that it lacks has no name."""
    try:
        return _fields_in(tuple(header), fields)
    except DataError as error:
        raise DataError(f"{place}: {error}") from None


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
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")  # pandas holds a date as its midnight, and writes it without
    return None if isinstance(value, Iterable) else str(value)


def _as_strings(value: object) -> list[str] | None:
    """The items of a flat list, without empty ones. None for any other value."""
    if not isinstance(value, Iterable) or isinstance(value, (Mapping, bytes)):
        return None
    strings = list(map(_as_string, value))
    if None in strings:
        return None
    return [string for string in strings if string]


def _not_a_string(name: str, field: WantedField, place: str) -> DataError:
    return DataError(f"{place}: the field {name!r} is not a string; name another with {flag(field.option)}")


def _key_in(values: Mapping[str, object], field: WantedField, place: str) -> str:
    keys = []
    for name in field.names:
        cell = _as_string(values[name])
        if cell is None:
            raise _not_a_string(name, field, place)
        keys.append(key_of(cell))
    return BETWEEN_TIMES.join(keys)


def _text_under(name: str, value: object, field: WantedField, place: str) -> str:
    text = _as_string(value)
    if text is not None:
        return text
    tokens = _as_strings(value)
    if tokens is None:
        raise _not_a_string(name, field, place)
    return joined_tokens(tokens, place)


def _text_in(values: Mapping[str, object], field: WantedField, place: str) -> str:
    """Several texts stand on a line each. They stay a list of tokens only if all are lists."""
    if len(field.names) == 1:
        name = field.names[0]
        return _text_under(name, values[name], field, place)
    texts = list(filter(None, (_text_under(name, values[name], field, place) for name in field.names)))
    if texts and all(isinstance(text, Joined) for text in texts):
        return Joined("\0".join(texts))
    return "\n".join(text.replace("\0", " ") for text in texts)


def _labels_under(name: str, value: object, field: WantedField, place: str) -> tuple[str, ...]:
    cell = _as_string(value)
    if cell is not None:
        return labels_of_cell(cell, field.separator)
    items = _as_strings(value)
    if items is None and field.required:
        raise _not_a_string(name, field, place)
    return labels_of_list(items or (), field.separator)


def _labels_of_column(name: str, labels: tuple[str, ...], place: str) -> tuple[str, ...]:
    """One of several columns gives its own name if it is ticked, or else the names that it holds."""
    if len(labels) != 1:
        return labels
    is_ticked = truth_of(labels[0])
    if is_ticked is not None:
        return (str(name).strip(),) if is_ticked else ()
    if _NUMBER.fullmatch(labels[0]):  # if it were a class, so would be the 0 and the 1 in other rows
        raise DataError(
            f"{place}: {name!r} is {shown(labels[0])}, but with several --label-field each column holds 1 or 0, or a "
            "label's name; put the numbers of classes in one column, as in [2, 5]"
        )
    return labels


def _labels_in(values: Mapping[str, object], field: WantedField, place: str) -> tuple[str, ...]:
    if len(field.names) == 1:
        name = field.names[0]
        return _labels_under(name, values[name], field, place)
    labels: list[str] = []
    for name in field.names:
        labels += _labels_of_column(name, _labels_under(name, values[name], field, place), place)
    return tuple(dict.fromkeys(labels))


def record_with(
    values: Mapping[str, object], fields: WantedFields, found: WantedFields, place: str, line: int = 0
) -> Record:
    """As `record_of`, for a table, whose `found_fields` are the same in every row."""
    text = _text_in(values, found.text, place)
    id = _key_in(values, found.id, place) if found.id.names else ""
    labels = _labels_in(values, found.label, place) if found.label.names else ()
    tag = _key_in(values, found.tag, place) if found.tag.names else ""
    if found.text.names != fields.text.names:  # whoever stores or writes the fields knows the text by its wanted name
        wanted_names = dict(zip(found.text.names, fields.text.names))
        values = {wanted_names.get(name, name): value for name, value in values.items()}
    return Record(text, id, labels, tag, line, values)


def record_of(values: Mapping[str, object], fields: WantedFields, place: str, line: int = 0) -> Record:
    """The text may be a list of tokens, and the label a list of labels."""
    return record_with(values, fields, found_fields(values, fields, place), place, line)
