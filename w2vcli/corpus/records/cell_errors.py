"""The errors of an .xlsx sheet, such as #N/A, which calamine gives as empty cells."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

from w2vcli.corpus.records.verbatim import CellError

_ERROR_TYPE = re.compile(rb"""t=["']e["']""")  # quick to find, and in no sheet that has no error
_ERROR_CELL = re.compile(rb"""(<(?:\w+:)?c\s(?:[^<>]*\s)?t=["'])e(?=["'])""")
_SHEETS_FOLDER = "xl/worksheets/"


def with_errors_as_text(content: IO[bytes]) -> IO[bytes] | None:
    """A copy of a workbook in which each error's type is text. None unless it is an .xlsx file with errors."""
    if not zipfile.is_zipfile(content):
        return None
    with zipfile.ZipFile(content) as parts:
        sheets = [name for name in parts.namelist() if name.startswith(_SHEETS_FOLDER) and name.endswith(".xml")]
        with_errors = {name for name in sheets if _ERROR_TYPE.search(parts.read(name))}
        if not with_errors:
            return None
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as copied_parts:
            for name in dict.fromkeys(parts.namelist()):
                part = parts.read(name)
                copied_parts.writestr(name, _ERROR_CELL.sub(rb"\1str", part) if name in with_errors else part)
    copy.seek(0)
    return copy


def rows_with_errors(rows: Iterable[list[Any]], rows_of_copy: Iterable[list[Any]]) -> Iterator[list[Any]]:
    """An error is a cell that is empty in the sheet, and has a text in its copy."""
    for values, copied_values in zip(rows, rows_of_copy):
        yield [CellError(copied) if value == "" and copied else value for value, copied in zip(values, copied_values)]
