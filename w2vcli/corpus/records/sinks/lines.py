"""Writing JSON Lines, plain lines and labelled lines."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import IO

from w2vcli.corpus.records.sinks.base import Chunk, FieldTypes, added_names, as_json, cell_text
from w2vcli.corpus.records.verbatim import Column, Rows, unused_names
from w2vcli.corpus.records.verbatim_lines import LineRows, object_in
from w2vcli.formats.tables import tsv_field
from w2vcli.runtime.errors import DataError

_ESCAPED_LETTER = re.compile(rb"\\u00[5-7]")  # a key may be spelt so
_REMEMBERED_STRINGS = 1 << 12  # an added field repeats a few labels


@functools.lru_cache(_REMEMBERED_STRINGS, typed=True)
def _json_scalar(value: str | None) -> bytes:
    return as_json(value).encode(errors="backslashreplace")


def _json_values(column: Column) -> list[bytes]:
    return [
        _json_scalar(value) if isinstance(value, str) else as_json(value).encode(errors="backslashreplace")
        for value in column
    ]


def _json_lines(rows: Rows) -> Sequence[bytes]:
    if isinstance(rows, LineRows) and rows.format == "jsonl":
        return rows.lines
    return [as_json(record).encode(errors="backslashreplace") for record in rows.records()]


def _write_lines(file: IO[bytes], lines: Iterable[bytes], rows: Rows) -> None:
    newline = rows.newline if isinstance(rows, LineRows) else b"\n"
    file.write(newline.join([*lines, b""]))


def _template(names: Sequence[str]) -> bytes:
    """For an object without its last brace, and the added values."""
    return ("%b" + "".join(f", {as_json(name)}: %b" for name in names) + "}").encode()


class JsonLinesSink:
    """Added fields are spliced in before a line's last brace, so that its own bytes stay as they are."""

    def __init__(self, file: IO[bytes], path: str, added: FieldTypes) -> None:
        self._file = file
        self._path = path
        self._added = added
        self._names: list[str] = []  # chosen for the first records
        self._has_told_of_clash = False

    def _keys_that_may_clash(self, lines: Sequence[bytes]) -> dict[int, set[str]]:
        """By row. Few lines have such a key, and only those are parsed."""
        openings = [f'"{name}'.encode() for name in self._added]

        def may_clash(text: bytes) -> bool:
            return any(opening in text for opening in openings) or bool(_ESCAPED_LETTER.search(text))

        if not may_clash(b"".join(lines)):
            return {}
        return {row: set(object_in(line)) for row, line in enumerate(lines) if may_clash(line)}

    def write(self, chunk: Chunk) -> None:
        lines = _json_lines(chunk.rows)
        if self._added and lines:
            lines = self._with_added(lines, chunk.added)
        _write_lines(self._file, lines, chunk.rows)

    def _with_added(self, lines: Sequence[bytes], added: list[Column]) -> list[bytes]:
        keys = self._keys_that_may_clash(lines)
        if not self._names:
            self._names = added_names(self._added, set().union(*keys.values()), self._path)
        parts = list(zip([line.rstrip()[:-1] for line in lines], *map(_json_values, added)))
        spliced = list(map(_template(self._names).__mod__, parts))
        for row, used in keys.items():
            if used.intersection(self._names):
                spliced[row] = _template(self._later_names(used)) % parts[row]
        return spliced

    def _later_names(self, used: set[str]) -> list[str]:
        """For a record that has a field which the first records lacked. Those are written already."""
        if self._has_told_of_clash:
            return unused_names(self._added, used)
        self._has_told_of_clash = True
        return added_names(self._added, used, self._path)

    def close(self) -> None:
        pass


class TextSink:
    """A line has no fields, so added values follow it after tabs."""

    def __init__(self, file: IO[bytes], path: str) -> None:
        self._file = file
        self._path = path

    def write(self, chunk: Chunk) -> None:
        rows = chunk.rows
        if not len(rows):
            return
        if not isinstance(rows, LineRows) or rows.format == "jsonl":
            raise DataError(
                f"{self._path}: plain text cannot hold the fields of records; end the name in .jsonl or .csv"
            )
        added = [[tsv_field(cell_text(value)).encode() for value in column] for column in chunk.added]
        _write_lines(self._file, map(b"\t".join, zip(rows.lines, *added)) if added else rows.lines, rows)

    def close(self) -> None:
        pass
