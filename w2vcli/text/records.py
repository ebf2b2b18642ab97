"""Records from JSON Lines, CSV and TSV."""

import csv
import itertools
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from w2vcli import limits
from w2vcli.errors import DataError, shown
from w2vcli.formats.streams import too_long
from w2vcli.settings.reading import Reading
from w2vcli.settings.rules import flag

Lines = Iterator[tuple[int, str]]
# Numbers stay as they were typed: the id 007 or 9300000 is a string.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False)
_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?')
_SURROGATE = re.compile("[\ud800-\udfff]")


class Record(NamedTuple):
    line: int
    text: str
    id: str = ""
    label: str = ""
    tag: str = ""


def _fields(reading: Reading) -> list[tuple[str, str, bool]]:
    """For a record's text, id, label and tag: the option, the field's name, and whether it must be there."""
    return [
        ("text_field", reading.text_field, True),
        ("id_field", reading.id_field or "id", bool(reading.id_field)),
        ("label_field", reading.label_field or "label", bool(reading.label_field)),
        ("tag_field", reading.tag_field, bool(reading.tag_field)),
    ]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(shown(name, 40) for name in itertools.islice(names, 12)) or "none"


def _nesting(line: str) -> int:
    brackets = re.findall(r"[][{}]", _JSON_STRING.sub("", line))
    return max(itertools.accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0)


def json_records(lines: Lines, name: str, reading: Reading) -> Iterator[Record]:
    fields = _fields(reading)
    for number, line in lines:
        if not line or line.isspace():
            continue
        place = f"{name}, line {number}"
        if line.count("[") + line.count("{") > limits.JSON_NESTING and _nesting(line) > limits.JSON_NESTING:
            raise DataError(f"{place}: nested deeper than the limit of {limits.JSON_NESTING} levels")
        try:
            record = _JSON.decode(line)
        except json.JSONDecodeError as error:
            raise DataError(
                f"{place}: not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}); "
                "each line must be one whole JSON object"
            ) from None
        if not isinstance(record, dict):
            raise DataError(f'{place}: not a JSON object; each line must be one, such as {{"text": "..."}}')
        values = []
        for option, field, required in fields:
            if required and field not in record:
                raise DataError(
                    f"{place}: has no field {field!r}, only {_listed(record)}; name one with {flag(option)}"
                )
            value = record.get(field) if field else None
            if isinstance(value, (list, dict)):
                if required or option == "id_field":
                    raise DataError(f"{place}: the field {field!r} is not a string; name another with {flag(option)}")
                value = None
            value = "" if value is None else json.dumps(value) if isinstance(value, bool) else value
            if ("\\ud" in line or "\\uD" in line) and _SURROGATE.search(value):
                if reading.errors == "strict":
                    raise DataError(f"{place}: {field!r} holds half of an escaped character; pass --errors replace")
                value = _SURROGATE.sub("\ufffd", value)
            values.append(value)
        yield Record(number, *values)


def _rows(lines: Lines, name: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_CHARACTERS))
    taken: list[tuple[int, str]] = []
    returned: deque[tuple[int, str]] = deque()

    def feed() -> Iterator[str]:
        while numbered := (returned.popleft() if returned else next(lines, None)):
            taken.append(numbered)
            yield numbered[1].replace("\0", " ") + "\n"

    def reader() -> Iterator[list[str]]:
        return csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=delimiter != " ")

    rows = reader()
    while True:
        taken.clear()
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            place = f"{name}, line {taken[0][0]}"
            if delimiter != "\t":
                if "field limit" in str(error):
                    raise too_long(place) from None
                raise DataError(
                    f'{place}: broken quoting ({error}); write a quote as "", or check --delimiter'
                ) from None
            # Spreadsheets quote the fields of a TSV file, and programs mostly do not: this quote is just text.
            row, rows = taken[0][1].split("\t"), reader()
            returned.extendleft(reversed(taken[1:]))
        yield taken[0][0], row


def table_records(lines: Lines, name: str, reading: Reading, delimiter: str) -> Iterator[Record]:
    rows = _rows(lines, name, delimiter)
    number, header = next(((number, row) for number, row in rows if any(map(str.strip, row))), (0, []))
    if not header:
        return
    plain = [column.strip().casefold() for column in header]
    columns: list[int | None] = []
    for option, field, required in _fields(reading):
        matches = [index for index, column in enumerate(header) if field and column == field]
        matches = matches or [index for index, column in enumerate(plain) if field and column == field.casefold()]
        if len(matches) > 1 or (required and not matches):
            raise DataError(
                f"{name}, line {number}: the header has {len(matches) or 'no'} columns named {field!r}; "
                f"its columns are {_listed(header)}.\n"
                f"Name one with {flag(option)}, or the character between columns with --delimiter."
            )
        columns.append(matches[0] if matches else None)
    needed = max(index for index, column in enumerate(plain) if column) + 1
    for number, row in rows:
        if not any(map(str.strip, row)) and (len(header) > 1 or not row):
            continue
        if len(row) < needed or any(row[len(header) :]):
            raise DataError(
                f"{name}, line {number}: has {len(row)} fields, and the header has {len(header)}; "
                f"quote any field that holds {delimiter!r}, or check --delimiter"
            )
        text, *names = ["" if column is None else row[column] for column in columns]
        yield Record(number, text, *map(str.strip, names))
