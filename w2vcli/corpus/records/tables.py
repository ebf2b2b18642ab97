"""CSV and TSV, as spreadsheets and programs save them."""

import itertools
import re
from collections.abc import Iterator

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.field_names import columns_named
from w2vcli.corpus.records.items import OpenFile, Record
from w2vcli.corpus.records.labelled_lines import label_pattern, labelled_records
from w2vcli.corpus.records.table_header import TITLE_LINES, find_layout
from w2vcli.corpus.records.values import WantedField, found_fields, listed, record_with, wanted_fields
from w2vcli.formats.delimited import DelimitedRows, split_line
from w2vcli.formats.streams import numbered_lines
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.rules import flag

_TABLE_OPTIONS = ("text_field", "id_field", "label_field", "tag_field", "group_by", "delimiter", "no_header")


def is_blank(row: list[str]) -> bool:
    return not any(map(str.strip, row))


def _check_column(name: str, field: WantedField, header: list[str], place: str, reading: Reading) -> None:
    matches = columns_named(name, header)
    if len(matches) == 1 or (not matches and not field.required):
        return
    option = flag(field.option)
    if not matches and reading.no_header:
        raise DataError(
            f"{place}: has {report.counted(len(header), 'column')}, and with --no-header {option} takes the "
            f"number of one, not {name!r}; or name the character between columns with --delimiter"
        )
    raise DataError(
        f"{place}: the header has {len(matches) or 'no'} columns named {name!r}; "
        f"its columns are {listed(header)}.\n"
        f"Name one with {option}, or the character between columns with --delimiter. "
        f"If there is no header, give --no-header and a number, as in {option} {len(header)}."
    )


def _numbered_header(width: int, reading: Reading) -> list[str]:
    """A table's only column is its text."""
    if width == 1 and not reading.is_set("text_field"):
        return [reading.text_field]
    return [str(number) for number in range(1, width + 1)]


class TableColumns:
    """Turns the rows of one table into records."""

    def __init__(self, first_row: list[str], name: str, line: int, reading: Reading) -> None:
        place = f"{name}, line {line}"
        self._name = name
        self._first_row = "first row" if reading.no_header else "header"
        self.header = _numbered_header(len(first_row), reading) if reading.no_header else first_row
        self.width = len(self.header)
        # Spreadsheets add empty columns at the end, which a row may lack.
        self._least_width = 1 + max(index for index, cell in enumerate(first_row) if cell.strip())
        self._fields = wanted_fields(reading)
        for field in self._fields:
            for column in field.names:
                _check_column(column, field, self.header, place, reading)
        self._found = found_fields(self.header, self._fields, place)

    def check_width(self, row: list[str], line: int, delimiter: str) -> None:
        if len(row) < self._least_width or any(row[self.width :]):
            raise DataError(
                f"{self._name}, line {line}: has {len(row)} fields, and the {self._first_row} has {self.width}; "
                f"quote any field that holds {delimiter!r}, or check --delimiter"
            )

    def record(self, row: list[str], line: int) -> Record:
        if len(row) < self.width:
            row = row + [""] * (self.width - len(row))
        return record_with(dict(zip(self.header, row)), self._fields, self._found, f"{self._name}, line {line}", line)


def records_of(rows: Iterator[tuple[int, list[str]]], name: str, delimiter: str, reading: Reading) -> Iterator[Record]:
    first_line, first_row = next(((line, row) for line, row in rows if not is_blank(row)), (0, []))
    if not first_row:
        return
    columns = TableColumns(first_row, name, first_line, reading)
    if reading.no_header:
        yield columns.record(first_row, first_line)
    for line, row in rows:
        # In a table of one column, an empty cell is an empty document.
        if not row or (columns.width > 1 and is_blank(row)):
            continue
        columns.check_width(row, line, delimiter)
        yield columns.record(row, line)


def holds_labelled_lines(head: list[str], delimiter: str, reading: Reading) -> bool:
    """Whether label tokens stand where the header should, and no option says that this is a table."""
    if reading.input_format or any(map(reading.is_set, _TABLE_OPTIONS)):
        return False
    cells = split_line(next(filter(str.strip, head), ""), delimiter)
    has_label = re.search(label_pattern(reading.label_prefix), " ".join(cells))
    return bool(has_label) and not columns_named(reading.text_field, cells)


def without_cells(line: str, delimiter: str, prefix: str) -> str:
    """A line that was saved as a row: in quotes, or with its label in a cell. Any other keeps its delimiters."""
    cells = split_line(line, delimiter)
    has_label_cell = any(cell.startswith(prefix) and " " not in cell for cell in cells)
    return " ".join(cells) if has_label_cell or line.startswith('"') else line


def _read_table(file: OpenFile, reading: Reading, usual_delimiter: str) -> Iterator[Record]:
    lines = numbered_lines(file.blocks, file.name, reading)
    head = list(itertools.islice(lines, TITLE_LINES + 1))
    layout = find_layout([line for _, line in head], file.name, reading, usual_delimiter)
    if holds_labelled_lines([line for _, line in head[layout.start :]], layout.delimiter, reading):
        numbered = itertools.chain(head, lines)
        plain = ((number, without_cells(line, layout.delimiter, reading.label_prefix)) for number, line in numbered)
        return labelled_records(plain, reading)
    rows = DelimitedRows(itertools.chain(head[layout.start :], lines), file.name, layout.delimiter)
    return records_of(iter(rows), file.name, layout.delimiter, reading)


def read_csv(file: OpenFile, reading: Reading) -> Iterator[Record]:
    return _read_table(file, reading, ",")


def read_tsv(file: OpenFile, reading: Reading) -> Iterator[Record]:
    return _read_table(file, reading, "\t")
