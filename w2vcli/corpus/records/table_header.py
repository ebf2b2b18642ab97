"""Finding the header and the delimiter of a table, which spreadsheets may save with a title above it."""

import itertools
import re
from typing import NamedTuple

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.field_names import columns_named
from w2vcli.corpus.records.values import WantedFields, wanted_fields
from w2vcli.formats.delimited import split_line
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError

TITLE_LINES = 10  # at most so many may stand above a header
_DELIMITERS = ",;\t|"
_DELIMITER_LINE = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)  # Excel may write this first


class TableLayout(NamedTuple):
    start: int  # the number of lines above the header
    delimiter: str


def _filled_cells(line: str, delimiter: str) -> int:
    return len([cell for cell in split_line(line, delimiter) if cell.strip()])


def _layout_with_header(head: list[str], delimiters: str, fields: WantedFields, name: str) -> TableLayout:
    """The first line under the first delimiter if that has the named columns, or else the only layout that has.

    A title has fewer cells than the header below it, so that a row of data is never taken for a header.
    """
    required = [column for field in fields if field.required for column in field.names]
    layouts: dict[tuple[int, tuple[str, ...]], TableLayout] = {}
    for (start, line), delimiter in itertools.product(enumerate(head), delimiters):
        header = split_line(line, delimiter)
        if not all(columns_named(column, header) for column in required):
            continue
        title_cells = max((_filled_cells(title, delimiter) for title in head[:start]), default=0)
        if title_cells == 0 and delimiter == delimiters[0]:
            return TableLayout(start, delimiter)
        if title_cells < _filled_cells(line, delimiter):
            layouts.setdefault((start, tuple(header)), TableLayout(start, delimiter))
    if len(layouts) > 1:
        both = " and ".join(f"line {layout.start + 1} split at {layout.delimiter!r}" for layout in layouts.values())
        raise DataError(f"{name}: both {both} could be the header; give --delimiter, or remove the lines above it")
    return next(iter(layouts.values()), TableLayout(0, delimiters[0]))


def _layout_without_header(head: list[str], delimiters: str, fields: WantedFields) -> TableLayout:
    """With the only delimiter that gives the numbered columns, or else with the first."""
    needed = max((int(name) for field in fields for name in field.names if name.isdecimal()), default=1)
    lines = [line for line in head if line.strip()]
    fitting = []
    for delimiter in delimiters:
        if all(len(split_line(line, delimiter)) >= needed for line in lines):
            fitting.append(delimiter)
    return TableLayout(0, fitting[0] if len(fitting) == 1 else delimiters[0])


def find_layout(head: list[str], name: str, reading: Reading, usual_delimiter: str) -> TableLayout:
    """From the first lines of a table."""
    fields = wanted_fields(reading)
    delimiters = reading.delimiter or usual_delimiter + _DELIMITERS.replace(usual_delimiter, "")
    first_start = 0
    if head and (stated := _DELIMITER_LINE.fullmatch(head[0])):
        delimiters = reading.delimiter or stated[1]
        head = ["", *head[1:]]
        first_start = 1
    if reading.no_header:
        layout = _layout_without_header(head, delimiters, fields)
    else:
        layout = _layout_with_header(head, delimiters, fields, name)
    if any(_filled_cells(title, layout.delimiter) for title in head[: layout.start]):
        report.notice(f"{name}: line {layout.start + 1} is read as the header, and what stands above it as a title")
    return layout._replace(start=max(layout.start, first_start))
