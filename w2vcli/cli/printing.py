"""Results on stdout: an aligned table on a terminal, tab-separated rows in a pipe, or JSON Lines."""

import os
from collections.abc import Iterable, Sequence

import click

from w2vcli.formats.tables import json_line, plain, tsv_line
from w2vcli.runtime.errors import printable


def emit(text: str) -> None:
    """UTF-8, whatever the locale, and at once."""
    with open(1, "wb", closefd=False) as stdout:
        stdout.write(text.encode(errors="surrogateescape"))


def print_path(path: str) -> None:
    """Say what was written, unless it went to stdout itself."""
    if path != "-" and not (os.path.exists(path) and os.path.samestat(os.stat(path), os.fstat(1))):
        emit(path + "\n")


def aligned(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    from wcwidth import wcswidth

    cells = [list(columns), *([printable(plain(value, 4)) for value in row] for row in rows)]
    lines = [""] * len(cells)
    for place in range(len(columns)):
        if not any(row[place] for row in cells[1:]):
            continue
        widest = max(wcswidth(row[place]) for row in cells)
        numbers = all(isinstance(row[place], (int, float, type(None))) for row in rows)
        for index, row in enumerate(cells):
            padding = " " * (widest - wcswidth(row[place]))
            lines[index] += (padding + row[place] if numbers else row[place] + padding) + "  "
    return "".join(line.rstrip() + "\n" for line in lines)


def print_header(columns: Sequence[str], first: Sequence[object] = ()) -> None:
    """With --header, and only when the columns change. A vector in the `first` row has a column for each number."""
    state = click.get_current_context().meta
    if state.get("header") and state.get("columns") != columns:
        state["columns"] = columns
        extra = tsv_line(first).count("\t") + 1 - len(columns)
        numbered = [f"{columns[-1]}_{number}" for number in range(1, extra + 2)] if extra > 0 else columns[-1:]
        emit(tsv_line([*columns[:-1], *numbered]))


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[object]], as_json: bool) -> None:
    if as_json:
        emit("".join(json_line(columns, row) for row in rows))
    elif not os.isatty(1):
        rows = list(rows)
        print_header(columns, *rows[:1])
        emit("".join(map(tsv_line, rows)))
    elif listed := list(rows):
        emit(aligned(columns, listed))
