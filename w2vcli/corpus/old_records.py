"""Records: documents that come with an id, a label or other fields. `table_records.py` reads those of CSV and TSV."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from w2vcli.corpus.catalog import BETWEEN_LABELS
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.tokenizers import SEPARATORS
from w2vcli.runtime import limits
from w2vcli.runtime.errors import DataError, shown
from w2vcli.runtime.rules import flag

Lines = Iterator[tuple[int, str]]

# Numbers stay as they were typed: the id 007 or 9300000 is a string.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False)
_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?')
_SURROGATE = re.compile("[\ud800-\udfff]")


class Record(NamedTuple):
    line: int
    text: str | list[str]  # a list holds tokens that are cut already
    id: str = ""
    label: str = ""
    tag: str = ""
    whole: str | Mapping[str, object] | None = None  # all of its fields: a line of JSON, or values by name


class Field(NamedTuple):
    option: str
    name: str
    required: bool


def wanted_fields(reading: Reading) -> list[Field]:
    """Those of a record's text, id, label and tag. An event has its group and its time as its id and its tag."""
    if reading.group_by:
        return [
            Field("text_field", reading.text_field, True),
            Field("group_by", reading.group_by, True),
            Field("label_field", "", False),
            Field("order_by", reading.order_by, bool(reading.order_by)),
        ]
    return [
        Field("text_field", reading.text_field, True),
        Field("id_field", reading.id_field or "id", bool(reading.id_field)),
        Field("label_field", reading.label_field or "label", bool(reading.label_field)),
        Field("tag_field", reading.tag_field, bool(reading.tag_field)),
    ]


def listed(names: Iterable[object]) -> str:
    return ", ".join(shown(str(name), 40) for name in itertools.islice(names, 12)) or "none"


def is_missing(value: object) -> bool:
    """None, or what NumPy and pandas have for it."""
    return (
        value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value)
    )


def _scalar(value: object) -> str | None:
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    return json.dumps(value) if isinstance(value, bool) else None if isinstance(value, Iterable) else str(value)


def _items(value: object) -> list[str] | None:
    if not isinstance(value, Iterable) or isinstance(value, (Mapping, bytes)):
        return None
    items = [item for item in map(_scalar, value) if item != ""]
    return None if None in items else list(map(str, items))


def record_of(values: Mapping[str, object], place: str, line: int, fields: list[Field]) -> Record:
    """The text may be a list of tokens, and the label a list of labels."""
    found: list[str] = []
    tokens = None
    for option, name, required in fields:
        if required and name not in values:
            raise DataError(f"{place}: has no field {name!r}, only {listed(values)}; name one with {flag(option)}")
        if (value := _scalar(values.get(name) if name else None)) is None:
            items = _items(values[name]) if option in ("text_field", "label_field") else None
            if items is None and (required or option == "id_field"):
                raise DataError(f"{place}: the field {name!r} is not a string; name another with {flag(option)}")
            tokens, value = items if option == "text_field" else tokens, BETWEEN_LABELS.join(items or ())
        found.append(value)
    text, id, label, tag = found
    return Record(line, text if tokens is None else tokens, id, label, tag, values)


def _nesting(line: str) -> int:
    brackets = re.findall(r"[][{}]", _JSON_STRING.sub("", line))
    return max(itertools.accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0)


def _json_object(line: str, place: str) -> dict[str, object]:
    if line.count("[") + line.count("{") > limits.JSON_NESTING and _nesting(line) > limits.JSON_NESTING:
        raise DataError(f"{place}: nested deeper than the limit of {limits.JSON_NESTING} levels")
    if line.lstrip().startswith("[") or line.strip() == "{":
        raise DataError(
            f'{place}: not a JSON object; each line must be a whole one, such as {{"text": "..."}}. '
            "`jq -c '.[]'` turns one JSON array into such lines"
        )
    try:
        values = _JSON.decode(line)
    except json.JSONDecodeError as error:
        raise DataError(
            f"{place}: not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}); "
            "each line must be one whole JSON object"
        ) from None
    if not isinstance(values, dict):
        raise DataError(f'{place}: not a JSON object; each line must be one, such as {{"text": "..."}}')
    return values


def json_records(lines: Lines, name: str, reading: Reading) -> Iterator[Record]:
    fields = wanted_fields(reading)
    for number, line in lines:
        if not line or line.isspace():
            continue
        place = f"{name}, line {number}"
        values = _json_object(line, place)
        for field in fields if "\\ud" in line or "\\uD" in line else ():
            if _SURROGATE.search(spelt := json.dumps(values.get(field.name), ensure_ascii=False)):
                if reading.errors == "strict":
                    raise DataError(
                        f"{place}: {field.name!r} holds half of an escaped character; pass --errors replace"
                    )
                values[field.name] = _JSON.decode(_SURROGATE.sub("\ufffd", spelt))
        yield Record(*record_of(values, place, number, fields)[:-1], line)


def label_pattern(prefix: str) -> str:
    """A token that starts so. The pattern opens with the prefix, which makes the search for it quick."""
    return rf"{re.escape(prefix)}(?<![^{SEPARATORS}]{re.escape(prefix)})([^{SEPARATORS}]+)"


def fasttext_records(lines: Lines, prefix: str) -> Iterator[Record]:
    """Each line is a document, and its tokens of the form __label__x, wherever they stand, are its labels."""
    label = re.compile(label_pattern(prefix))
    for number, line in lines:
        yield Record(number, label.sub("", line).strip(), label=BETWEEN_LABELS.join(dict.fromkeys(label.findall(line))))
