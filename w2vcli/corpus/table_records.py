"""Records from CSV and TSV files, as spreadsheets and programs save them."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from w2vcli.corpus.old_records import Field, Lines, Record, listed, wanted_fields
from w2vcli.corpus.reading import Reading
from w2vcli.formats.delimited import Rows, split_line
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.rules import flag

_DELIMITERS = ",;\t|"
_TITLE_LINES = 10  # that may stand above a header
_NAMES_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)  # Excel's first line


class _Layout(NamedTuple):
    start: int  # the header's place among the first lines
    delimiter: str


def _matches(header: list[str], name: str) -> list[int]:
    """The columns of exactly this name, or else of this name in any letter case."""
    exact = [index for index, column in enumerate(header) if column == name]
    loose = [index for index, column in enumerate(header) if column.strip().casefold() == name.casefold()]
    return (exact or loose) if name else []


def _filled(line: str, delimiter: str) -> int:
    return sum(bool(cell.strip()) for cell in split_line(line, delimiter))


def _find_header(head: list[str], delimiters: str, fields: list[Field], name: str) -> _Layout:
    """The first line under the first delimiter if that has the named columns, or else the only reading that has.

    A title has fewer cells than the header below it, so that a row of data is never taken for one.
    """
    found: dict[tuple[int, tuple[str, ...]], _Layout] = {}
    for (start, line), delimiter in itertools.product(enumerate(head), delimiters):
        header = split_line(line, delimiter)
        if all(_matches(header, field.name) for field in fields if field.required):
            above = max((_filled(title, delimiter) for title in head[:start]), default=0)
            if above == 0 and delimiter == delimiters[0]:
                return _Layout(start, delimiter)
            if above < _filled(line, delimiter):
                found.setdefault((start, tuple(header)), _Layout(start, delimiter))
    if len(found) > 1:
        readings = " and ".join(f"line {own.start + 1} split at {own.delimiter!r}" for own in found.values())
        raise DataError(f"{name}: both {readings} could be the header; give --delimiter, or remove the lines above it")
    return next(iter(found.values()), _Layout(0, delimiters[0]))


def _columns(header: list[str], fields: list[Field], place: str, numbered: bool) -> list[int | None]:
    columns: list[int | None] = []
    for option, name, required in fields:
        matches = _matches(header, name)
        if numbered and required and not matches:
            raise DataError(
                f"{place}: has {report.counted(len(header), 'column')}, and with --no-header {flag(option)} takes the "
                f"number of one, not {name!r}; or name the character between columns with --delimiter"
            )
        if len(matches) > 1 or (required and not matches):
            raise DataError(
                f"{place}: the header has {len(matches) or 'no'} columns named {name!r}; "
                f"its columns are {listed(header)}.\n"
                f"Name one with {flag(option)}, or the character between columns with --delimiter. "
                f"If there is no header, give --no-header and a number, as in {flag(option)} {len(header)}."
            )
        columns.append(matches[0] if matches else None)
    return columns


def _numbered_layout(head: list[str], delimiters: str, fields: list[Field]) -> _Layout:
    """Without a header: the only delimiter that gives the numbered columns, or else the first."""
    needed = max((int(field.name) for field in fields if field.name.isdecimal()), default=1)
    fitting = [own for own in delimiters if all(len(split_line(line, own)) >= needed for line in head if line.strip())]
    return _Layout(0, fitting[0] if len(fitting) == 1 else delimiters[0])


def table_records(lines: Lines, name: str, reading: Reading, usual_delimiter: str) -> Iterator[Record]:
    fields, head = wanted_fields(reading), list(itertools.islice(lines, _TITLE_LINES + 1))
    delimiters = reading.delimiter or usual_delimiter + _DELIMITERS.replace(usual_delimiter, "")
    if head and (named := _NAMES_SEPARATOR.fullmatch(head[0][1])):
        delimiters, head[0] = reading.delimiter or named[1], (1, "")
    texts = [line for _, line in head]
    start, delimiter = (
        _numbered_layout(texts, delimiters, fields)
        if reading.no_header
        else _find_header(texts, delimiters, fields, name)
    )
    if any(_filled(title, delimiter) for title in texts[:start]):
        report.notice(f"{name}: line {start + 1} is read as the header, and what stands above it as a title")
    rows: Iterator[tuple[int, list[str]]] = iter(Rows(itertools.chain(head[start:], lines), name, delimiter))
    number, header = first = next(((number, row) for number, row in rows if any(map(str.strip, row))), (0, []))
    if not header:
        return
    needed = max(index for index, column in enumerate(header) if column.strip()) + 1
    if reading.no_header:
        rows, header = itertools.chain([first], rows), [str(index) for index in range(1, len(header) + 1)]
        if len(header) == 1 and reading.text_field == Reading.text_field:
            header = [reading.text_field]
    columns = _columns(header, fields, f"{name}, line {number}", reading.no_header)
    first_row = "first row" if reading.no_header else "header"
    for number, row in rows:
        if not any(map(str.strip, row)) and (len(header) > 1 or not row):
            continue
        if len(row) < needed or any(row[len(header) :]):
            raise DataError(
                f"{name}, line {number}: has {len(row)} fields, and the {first_row} has {len(header)}; "
                f"quote any field that holds {delimiter!r}, or check --delimiter"
            )
        text, id, label, tag = ("" if column is None or column >= len(row) else row[column] for column in columns)
        values = dict(zip(header, row))
        if columns[0] is not None and header[columns[0]] != reading.text_field:  # it matched in another letter case
            values = {reading.text_field if key == header[columns[0]] else key: own for key, own in values.items()}
        yield Record(number, text, id.strip(), label.strip(), tag.strip(), values)
