"""Rows of results as text: TSV for programs, JSON Lines, and CSV for spreadsheets."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence

from w2vcli.formats.atomic import atomic_write, suffix_of
from w2vcli.formats.names import check_name

_DECIMALS = 6
_TSV_ESCAPES = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})
_FORMULA = re.compile(r"""['"\s]*[=+\-@]""")
_HARMLESS = re.compile(r"[-+]?[\d.]*|[=@]")
_JSON = json.JSONEncoder(ensure_ascii=False)
# Some readers of lines also split at these, which JSON lets stand.
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


class Exact(float):
    """A number to print in full, where a score would be rounded."""


def plain(value: object, decimals: int = _DECIMALS) -> str:
    if isinstance(value, float):
        return f"{value:.9g}" if isinstance(value, Exact) else f"{value:.{decimals}f}"
    if isinstance(value, list):
        return " ".join(map(plain, value))
    if isinstance(value, bool):
        return str(value).lower()
    return "nan" if value is None else str(value)


def tsv_field(text: str) -> str:
    return text if text.isprintable() else text.translate(_TSV_ESCAPES)


def tsv_line(row: Sequence[object]) -> str:
    """A list of numbers takes a column for each."""
    fields: list[object] = []
    for value in row:
        if isinstance(value, list) and value and isinstance(value[0], float):
            fields.extend(value)
        else:
            fields.append(value)
    return "\t".join([tsv_field(plain(value)) for value in fields]) + "\n"


def json_text(value: object) -> str:
    """One line of JSON Lines."""
    line = _JSON.encode(value)
    return (line if line.isascii() else line.translate(_JSON_ESCAPES)) + "\n"


def json_line(columns: Sequence[str], row: Sequence[object]) -> str:
    """Scores are rounded, and `Exact` numbers are not."""
    values = [round(value, _DECIMALS) if type(value) is float else value for value in row]
    return json_text(dict(zip(columns, values)))


def as_text(value: str, signs_too: bool = False) -> str:
    """With a leading `'` if a spreadsheet would run it as a formula; with `signs_too`, also for -5 or a lone sign."""
    if _FORMULA.match(value) and (signs_too or not _HARMLESS.fullmatch(value)):
        return "'" + value
    return value


def from_text(value: str, signs_too: bool = False) -> str:
    """The inverse of `as_text`."""
    return value[1:] if value.startswith("'") and as_text(value[1:], signs_too) == value else value


def check_table_name(path: str | None) -> None:
    check_name(path, "a table", (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json"))


def _json_array(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    separator = "\n"
    yield "["
    for row in rows:
        yield separator + json_line(columns, row).rstrip("\n")
        separator = ",\n"
    yield "\n]\n"


def _without_formulas(rows: Iterable[Sequence[object]], signs_too: bool) -> Iterator[list[object]]:
    for row in rows:
        yield [as_text(value, signs_too) if isinstance(value, str) else value for value in row]


def write_table(path: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The name selects the form: CSV with a header, JSON, JSON Lines, or tab-separated rows."""
    suffix = suffix_of(path)
    if suffix == ".csv":
        lines = csv_lines(itertools.chain([columns], _without_formulas(rows, signs_too=True)), ",")
    elif suffix == ".json":
        lines = _json_array(columns, rows)
    elif suffix in (".jsonl", ".ndjson"):
        lines = (json_line(columns, row) for row in rows)
    else:
        lines = map(tsv_line, _without_formulas(rows, signs_too=False))
    with atomic_write(path) as file:
        file.writelines(line.encode() for line in lines)


def csv_lines(rows: Iterable[Sequence[object]], delimiter: str) -> Iterator[str]:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    for row in rows:
        writer.writerow(row)
        yield text.getvalue()
        text.seek(0)
        text.truncate()
