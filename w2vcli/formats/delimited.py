"""The rows of a CSV or TSV file. Python's `csv` parses them, and this file deals with stray quotes."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator

from w2vcli.runtime import limits, report
from w2vcli.runtime.errors import DataError


def _reader(lines: Iterable[str], delimiter: str, strict: bool) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_CHARACTERS + 1))
    return csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=delimiter != " ")


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of one line, whatever its quotes."""
    return next(_reader([line.replace("\0", " ")], delimiter, strict=False), [])


class Rows:
    """Each row, with the number of its first line.

    Spreadsheets quote the fields of a TSV file, and programs mostly do not. So in a TSV file, a quote is plain text
    where it does not parse, or where it would join lines that are each a whole row.
    """

    def __init__(self, lines: Iterator[tuple[int, str]], name: str, delimiter: str) -> None:
        self._lines, self._name, self._delimiter = lines, name, delimiter
        self._taken: list[str] = []  # the lines of the row that is being read
        self._returned: deque[str] = deque()  # lines to read again
        self._first = 1  # the number of the row's first line
        self._started = self._noticed = False

    def _take(self) -> str | None:
        if self._returned:
            self._taken.append(self._returned.popleft())
        elif numbered := next(self._lines, None):
            self._first = self._first if self._started else numbered[0]
            self._started = True
            self._taken.append(numbered[1])
        else:
            return None
        return self._taken[-1]

    def _feed(self) -> Iterator[str]:
        """Within a quoted field, the parser gets nothing until a line could close it: it needs 4 bytes a character."""
        size = 0
        while (line := self._take()) is not None:
            fed = len(self._taken) - 1
            size = len(line) + size * bool(fed)
            while fed and '"' not in line:
                if size > limits.RECORD_CHARACTERS or len(self._taken) > limits.RECORD_LINES:
                    raise csv.Error(
                        f"a quote is not closed within the limit of {limits.RECORD_CHARACTERS:,} characters or "
                        f"{limits.RECORD_LINES:,} lines"
                    )
                if (line := self._take()) is None:
                    raise csv.Error("a quote is never closed")
                size += len(line)
            yield ("\n".join(self._taken[fed:]) if fed else line).replace("\0", " ") + "\n"

    def _joins_whole_rows(self, width: int) -> bool:
        cells = (line.split("\t") for line in self._taken)
        whole = all(len(own) == width and all(cell.strip('" ') for cell in own) for own in cells)
        return width > 1 and whole and not any('""' in line for line in self._taken)

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        rows, width, is_tsv = _reader(self._feed(), self._delimiter, strict=True), 0, self._delimiter == "\t"
        while True:
            self._first += len(self._taken)
            self._taken.clear()
            try:
                if (row := next(rows, None)) is None:
                    return
                as_text = is_tsv and len(self._taken) > 1 and self._joins_whole_rows(width)
                if as_text and not self._noticed:
                    self._noticed = True
                    report.notice(f"{self._name}, line {self._first}: a quote that would join rows is read as text")
            except csv.Error as error:
                if not (as_text := is_tsv):
                    raise DataError(
                        f"{self._name}, line {self._first}: broken quoting ({error}); "
                        'write a quote as "", or check --delimiter'
                    ) from None
            if as_text:
                row, rows = self._taken[0].split("\t"), _reader(self._feed(), self._delimiter, strict=True)
                self._returned.extendleft(reversed(self._taken[1:]))
                del self._taken[1:]
            assert row is not None
            width = width or len(row)
            yield self._first, row
