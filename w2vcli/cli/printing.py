"""Results on stdout: an aligned table on a terminal, tab-separated rows in a pipe, or JSON Lines."""

import os
from collections.abc import Iterable, Sequence

import click

from w2vcli.formats.tables import json_line, plain, tsv_line
from w2vcli.runtime.errors import printable

_STDOUT = 1
_TERMINAL_DECIMALS = 4


def emit(text: str) -> None:
    """Write to stdout at once, as UTF-8 whatever the locale."""
    with open(_STDOUT, "wb", closefd=False) as stdout:
        stdout.write(text.encode(errors="surrogateescape"))


def _is_stdout(path: str) -> bool:
    if path == "-":
        return True
    return os.path.exists(path) and os.path.samestat(os.stat(path), os.fstat(_STDOUT))


def print_path(path: str) -> None:
    """Say what was written, unless it went to stdout itself."""
    if not _is_stdout(path):
        emit(path + "\n")


def _padded_column(name: str, values: Sequence[object]) -> list[str]:
    """A column's name and cells, all as wide as each other. Numbers go to the right. An empty column gives nothing."""
    from wcwidth import wcswidth

    cells = [printable(plain(value, _TERMINAL_DECIMALS)) for value in values]
    if not any(cells):
        return []
    cells.insert(0, name)
    width = max(wcswidth(cell) for cell in cells)
    paddings = [" " * (width - wcswidth(cell)) for cell in cells]
    if all(isinstance(value, int | float | None) for value in values):
        return [padding + cell for cell, padding in zip(cells, paddings)]
    return [cell + padding for cell, padding in zip(cells, paddings)]


def aligned(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """A table for a terminal, without the columns that are empty."""
    padded = [_padded_column(name, values) for name, values in zip(columns, zip(*rows))]
    lines = zip(*filter(None, padded))
    return "".join("  ".join(cells).rstrip() + "\n" for cells in lines)


def print_header(columns: Sequence[str], first: Sequence[object] = ()) -> None:
    """With --header, and only when the columns change. A vector in the `first` row has a column for each number."""
    state = click.get_current_context().meta
    if not state.get("header") or state.get("columns") == columns:
        return
    state["columns"] = columns
    *names, last_name = columns
    fields_left = len(tsv_line(first).split("\t")) - len(names)
    if fields_left > 1:
        names += [f"{last_name}_{number}" for number in range(1, fields_left + 1)]
    else:
        names.append(last_name)
    emit(tsv_line(names))


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[object]], as_json: bool) -> None:
    if as_json:
        emit("".join(json_line(columns, row) for row in rows))
        return
    rows = list(rows)
    if os.isatty(_STDOUT):
        emit(aligned(columns, rows))
        return
    print_header(columns, rows[0] if rows else ())
    emit("".join(map(tsv_line, rows)))
