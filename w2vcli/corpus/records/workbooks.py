"""Excel and OpenDocument workbooks. A sheet is read as the CSV file that it would be saved as."""

import collections
import contextlib
import itertools
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.cell_errors import rows_with_errors, with_errors_as_text
from w2vcli.corpus.records.field_names import columns_named
from w2vcli.corpus.records.items import OpenFile, Record
from w2vcli.corpus.records.table_header import TITLE_LINES
from w2vcli.corpus.records.tables import records_of
from w2vcli.corpus.records.values import listed, wanted_fields
from w2vcli.corpus.records.verbatim import CellError
from w2vcli.corpus.sources import seekable_file
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, import_extra
from w2vcli.runtime.rules import flag

WORKBOOK_BYTES = 512 << 20  # unpacked; a sheet is held in memory whole
_EXCEL_DIGITS = 15  # that Excel shows of a number; the rest is rounding error

Row = tuple[int, list[str]]  # its number in the sheet, and its cells
TypedRow = tuple[int, list[Any]]  # whose cells may be numbers, dates or None


class _MergedCell(NamedTuple):
    column: int
    last_row: int


class _Sheet(NamedTuple):
    name: str
    top: list[Row]  # its first rows that are not blank, among which the header is
    rest: Iterator[Row]
    stored: Any  # as calamine holds it


@contextlib.contextmanager
def _explaining_damage(name: str) -> Iterator[None]:
    calamine = import_extra("python_calamine", "tables")
    try:
        yield
    except calamine.PasswordError:
        raise DataError(f"{name}: is protected by a password; save a copy without one") from None
    except (
        calamine.CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        NotImplementedError,
        OSError,
        UnicodeError,
    ) as error:
        raise DataError(
            f"{name}: cannot be read as a workbook ({error}); copy it again, or save its sheet as CSV. "
            "If it is text, name its format with --input-format"
        ) from None


def _unpacked_size(content: IO[bytes]) -> int:
    if not zipfile.is_zipfile(content):
        return content.seek(0, os.SEEK_END)
    with zipfile.ZipFile(content) as parts:
        return sum(part.file_size for part in parts.infolist())


def _open_workbook(content: IO[bytes], name: str) -> Any:
    calamine = import_extra("python_calamine", "tables")
    size = _unpacked_size(content)
    if size > WORKBOOK_BYTES:
        raise DataError(
            f"{name}: holds {size >> 20:,} MB, and the limit for a workbook is {WORKBOOK_BYTES >> 20} MB; "
            "save its sheet as CSV"
        )
    content.seek(0)
    return calamine.CalamineWorkbook.from_filelike(content)


def _cell_text(value: object) -> str:
    """A workbook holds every number as a float, also the id 101."""
    if value is None or isinstance(value, CellError):
        return ""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.{_EXCEL_DIGITS}g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _filled_cells(cells: list[str]) -> int:
    return len([cell for cell in cells if cell.strip()])


def _merged_downwards(sheet: Any) -> dict[int, list[_MergedCell]]:
    """By the number of their first row. One that is merged sideways counts for its first column, as a title does."""
    cells = collections.defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        cells[top + 1].append(_MergedCell(left, last_row=bottom + 1))
    return cells


def _with_merged_cells(rows: Iterator[TypedRow], merged: dict[int, list[_MergedCell]]) -> Iterator[TypedRow]:
    """A merged cell's value is stored in its first row, and holds for all of them."""
    values: dict[_MergedCell, Any] = {}
    for number, cells in rows:
        values = {cell: value for cell, value in values.items() if number <= cell.last_row}
        for cell, value in values.items():
            cells[cell.column] = value
        values.update((cell, cells[cell.column]) for cell in merged.get(number, ()) if cell.column < len(cells))
        yield number, cells


def _rows_of(sheet: Any) -> Iterator[Row]:
    """Those that are not blank, from column A on. calamine leaves out the empty columns at the left."""
    if sheet.start is None:
        return
    _, first_column = sheet.start
    for number, values in enumerate(sheet.iter_rows(), 1):
        cells = [""] * first_column + list(map(_cell_text, values))
        if _filled_cells(cells):
            yield number, cells


def _read_sheet(workbook: Any, name: str) -> _Sheet:
    sheet = workbook.get_sheet_by_name(name)
    rows = _with_merged_cells(_rows_of(sheet), _merged_downwards(sheet))
    return _Sheet(name, list(itertools.islice(rows, TITLE_LINES + 1)), rows, sheet)


def _missing_fields(header: list[str], reading: Reading) -> list[tuple[str, str]]:
    """The name of each, and the option that asks for it."""
    required = [(name, field.option) for field in wanted_fields(reading) if field.required for name in field.names]
    return [(name, option) for name, option in required if not columns_named(name, header)]


def _header_index(top: list[Row], reading: Reading) -> int | None:
    """A title is narrower than the header, or a blank row parts them. So a row of data is not taken for a header."""
    if reading.no_header:
        return 0
    title_cells = 0
    previous_number = 0
    for index, (number, cells) in enumerate(top):
        stands_apart = _filled_cells(cells) > title_cells or number > previous_number + 1
        if stands_apart and not _missing_fields(cells, reading):
            return index
        title_cells = max(title_cells, _filled_cells(cells))
        previous_number = number
    return None


def _sheet_names(workbook: Any, name: str, reading: Reading) -> list[str]:
    """The sheet that --sheet names, or else all that have cells and are not hidden."""
    calamine = import_extra("python_calamine", "tables")
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    if not reading.sheet:
        return [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets]
    matches = columns_named(reading.sheet, names)
    if not matches:
        raise DataError(f"{name}: has no sheet {reading.sheet!r}, only {listed(names)}; name one with --sheet")
    return [names[match] for match in matches]


def _no_header(sheets: list[_Sheet], name: str, reading: Reading) -> DataError:
    sheet = sheets[0]
    widest = max((cells for _, cells in sheet.top), key=_filled_cells)
    column, option = (_missing_fields(widest, reading) or _missing_fields([], reading))[0]
    others = f" The other sheets have no such header either: {listed(other.name for other in sheets[1:])}."
    return DataError(
        f"{name}, sheet {sheet.name!r}: the header has no column named {column!r}; its columns are "
        f"{listed(filter(None, widest))}.{others if len(sheets) > 1 else ''}\n"
        f"Name one with {flag(option)}. If there is no header, give --no-header and the number of a column."
    )


def _chosen_sheet(sheets: list[_Sheet], name: str, reading: Reading) -> _Sheet:
    """The only one that has the columns which are asked for."""
    fitting = [sheet for sheet in sheets if _header_index(sheet.top, reading) is not None]
    if not fitting:
        raise _no_header(sheets, name, reading)
    if len(fitting) > 1:
        names = listed(sheet.name for sheet in fitting)
        raise DataError(f"{name}: has {len(fitting)} sheets that could be meant, {names}; name one with --sheet")
    if len(sheets) > 1:
        report.notice(f"{name}: the sheet {fitting[0].name!r} is read, since no other has the columns")
    return fitting[0]


def _table_in(content: IO[bytes], name: str, reading: Reading) -> _Sheet | None:
    """The sheet to read, from its header on."""
    workbook = _open_workbook(content, name)
    sheets = [_read_sheet(workbook, sheet_name) for sheet_name in _sheet_names(workbook, name, reading)]
    filled_sheets = [sheet for sheet in sheets if sheet.top]
    if not filled_sheets:
        return None
    sheet = _chosen_sheet(filled_sheets, name, reading)
    header_index = _header_index(sheet.top, reading)
    if header_index:
        header_number, _ = sheet.top[header_index]
        report.notice(f"{name}: row {header_number} is read as the header, and what stands above it as a title")
    return sheet._replace(top=sheet.top[header_index:])


def read_workbook(file: OpenFile, reading: Reading) -> Iterator[Record]:
    with _explaining_damage(file.name), seekable_file(file.piece, file.blocks) as content:
        sheet = _table_in(content, file.name, reading)
    if sheet:
        yield from records_of(itertools.chain(sheet.top, sheet.rest), file.name, ",", reading)


def _cell_value(value: object) -> object:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**sys.float_info.mant_dig:
        return int(value)
    return None if value == "" else value


def typed_rows(file: OpenFile, reading: Reading) -> Iterator[tuple[int, list[str], list[object]]]:
    """From the header on, blank ones too: each row's number, its cells as text, and their values."""
    with _explaining_damage(file.name), seekable_file(file.piece, file.blocks) as content:
        sheet = _table_in(content, file.name, reading)
        if not sheet:
            return
        rows = sheet.stored.iter_rows()
        if copy := with_errors_as_text(content):
            calamine = import_extra("python_calamine", "tables")
            copied_sheet = calamine.CalamineWorkbook.from_filelike(copy).get_sheet_by_name(sheet.name)
            rows = rows_with_errors(rows, copied_sheet.iter_rows())
    header_number, _ = sheet.top[0]
    _, first_column = sheet.stored.start
    margin = 0 if reading.no_header else first_column  # empty columns are no fields, but they count in numbering them
    cells = ([None] * first_column + list(map(_cell_value, values)) for values in rows)
    for number, values in _with_merged_cells(enumerate(cells, 1), _merged_downwards(sheet.stored)):
        if number >= header_number:
            yield number, list(map(_cell_text, values[margin:])), values[margin:]
