"""Rows of results as text: TSV for programs, JSON Lines, and CSV for spreadsheets."""

import csv
import io
import json
from collections.abc import Iterable, Sequence

from w2vcli.formats.atomic import atomic_write, suffix_of

_TSV_ESCAPES = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})
_JSON = json.JSONEncoder(ensure_ascii=False)
# Some readers of lines also split at these, which JSON lets stand.
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


class Exact(float):
    """A number to print in full, where a score would be rounded."""


def plain(value: object, decimals: int = 6) -> str:
    if isinstance(value, float):
        return f"{value:.9g}" if isinstance(value, Exact) else f"{value:.{decimals}f}"
    if isinstance(value, list):
        return " ".join(map(plain, value))
    return "nan" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def tsv_line(row: Sequence[object]) -> str:
    """A list of numbers takes a column for each."""
    fields = [
        item
        for value in row
        for item in (value if value and isinstance(value, list) and isinstance(value[0], float) else [value])
    ]
    return "\t".join([plain(value).translate(_TSV_ESCAPES) for value in fields]) + "\n"


def json_line(columns: Sequence[str], row: Sequence[object]) -> str:
    line = _JSON.encode({name: round(value, 6) if type(value) is float else value for name, value in zip(columns, row)})
    return (line if line.isascii() else line.translate(_JSON_ESCAPES)) + "\n"


def _as_spreadsheet_text(value: object) -> object:
    return "'" + value if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def write_table(path: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The name selects the form. In a CSV file, text that a spreadsheet would run as a formula gets a leading `'`."""
    if suffix_of(path) == ".csv":
        text = io.StringIO()
        csv.writer(text).writerows([columns, *(map(_as_spreadsheet_text, row) for row in rows)])
        lines: Iterable[str] = [text.getvalue()]
    elif suffix_of(path) in (".jsonl", ".json"):
        lines = (json_line(columns, row) for row in rows)
    else:
        lines = map(tsv_line, rows)
    with atomic_write(path) as file:
        file.writelines(line.encode() for line in lines)
