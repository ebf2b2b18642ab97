"""Writing an Excel workbook of one sheet."""

import datetime
import decimal
import math
from collections.abc import Iterable, Sequence
from typing import IO, Any

import xlsxwriter

from w2vcli.corpus.records.sinks.base import Chunk, FieldTypes, added_names, cell_text, padded_columns
from w2vcli.corpus.records.verbatim import CellError
from w2vcli.runtime.errors import DataError

SHEET_ROWS = 1 << 20
SHEET_COLUMNS = 1 << 14
CELL_CHARACTERS = (1 << 15) - 1  # in UTF-16
_EXCEL_DIGITS = 15  # it rounds a number that has more
_FIRST_DAY = datetime.date(1900, 3, 1)  # Excel has no earlier year, and takes this one for a leap year
_EXCEL_MICROSECONDS = 1000  # it keeps times to the millisecond
_DATE_WIDTH = 19  # characters; in a narrower column, Excel shows a date as ####
# XlsxWriter stores an error only as a formula's result, and each of these is a formula that gives itself.
_CONSTANT_ERRORS = ("#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


class _ExactFloat(float):
    """XlsxWriter would spell it with 16 digits, and some floats need 17."""

    def __format__(self, specification: str) -> str:
        return repr(self).removesuffix(".0").upper()


def _fits_a_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, decimal.Decimal):
        return value.is_finite() and decimal.Decimal(f"{float(value):.{_EXCEL_DIGITS}g}") == value
    return isinstance(value, int) and abs(value) < 10**_EXCEL_DIGITS


def _time_type(value: Any) -> type | None:
    """None unless Excel can hold the value as a date or a time. It has no time zones."""
    if getattr(value, "tzinfo", None) or getattr(value, "microsecond", 0) % _EXCEL_MICROSECONDS:
        return None
    if isinstance(value, datetime.date) and value.toordinal() < _FIRST_DAY.toordinal():
        return None
    return next((time_type for time_type in _TIME_FORMATS if isinstance(value, time_type)), None)


class WorkbookSink:
    """Text is always a cell of text, never a formula. So is a value of which Excel would lose a part."""

    def __init__(self, file: IO[bytes], path: str, added: FieldTypes, chunks: Iterable[Chunk], scratch: str) -> None:
        """`chunks` are all that will be written. The sheet waits in the folder `scratch` until it is packed."""
        self._path = path
        self._names = list(dict.fromkeys(name for chunk in chunks for name in chunk.rows.columns()))
        self._header = self._names + added_names(added, self._names, path)
        if len(self._header) > SHEET_COLUMNS:
            raise self._refusal(f"a sheet holds {SHEET_COLUMNS:,} columns, and there are {len(self._header):,} fields")
        if sum(len(chunk.rows) for chunk in chunks) >= SHEET_ROWS:
            raise self._refusal(f"a sheet holds {SHEET_ROWS - 1:,} records, and there are more")
        self._workbook = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        self._sheet = self._workbook.add_worksheet()
        self._formats = {kind: self._workbook.add_format({"num_format": code}) for kind, code in _TIME_FORMATS.items()}
        self._date_columns: set[int] = set()
        self._row = 0
        self._write_row(self._header)

    def _refusal(self, reason: str) -> DataError:
        return DataError(f"{self._path}: {reason}; write .csv, .parquet or .jsonl instead")

    def _write_text(self, column: int, text: str) -> None:
        place = f"{self._header[column]!r} of record {self._row:,}"
        try:
            length = len(text.encode("utf-16-le")) // 2
        except UnicodeEncodeError:
            raise DataError(f"{self._path}: {place} holds half of an escaped character; write .jsonl") from None
        if length > CELL_CHARACTERS:
            raise self._refusal(f"a cell holds {CELL_CHARACTERS:,} characters, and {place} has {length:,}")
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:])
        elif text:
            self._sheet.write_string(self._row, column, text)

    def _write_row(self, values: Sequence[Any], is_from_sheet: bool = False) -> None:
        for column, value in enumerate(values):
            if isinstance(value, CellError) and value in _CONSTANT_ERRORS:
                self._sheet.write_formula(self._row, column, value, None, value)
            elif isinstance(value, str):
                self._write_text(column, value)
            elif isinstance(value, bool):
                self._sheet.write_boolean(self._row, column, value)
            elif _fits_a_number(value) or (is_from_sheet and isinstance(value, int)):
                self._sheet.write_number(self._row, column, _ExactFloat(value))
            elif time_type := _time_type(value):
                self._sheet.write_datetime(self._row, column, value, self._formats[time_type])
                self._date_columns.add(column)
            elif value is not None:
                self._write_text(column, cell_text(value))
        self._row += 1

    def write(self, chunk: Chunk) -> None:
        for values in zip(*padded_columns(chunk, self._names)):
            self._write_row(values, is_from_sheet=chunk.rows.format == "excel")

    def close(self) -> None:
        for column in self._date_columns:
            self._sheet.set_column(column, column, _DATE_WIDTH)
        try:
            self._workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
