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


def exact_cells(row: str, cells: list[str], delimiter: str) -> list[str]:
    """The `cells` that were parsed from this text, with the leading spaces, line ends and NULs that parsing changed."""
    if not row.startswith(" ") and not any(mark in row for mark in ("\r", "\0", f"{delimiter} ")):
        return cells
    try:
        exact = next(csv.reader([row], delimiter=delimiter, strict=True), [])
    except csv.Error:
        return cells
    if [cell.replace("\0", " ").split() for cell in exact] != [cell.split() for cell in cells]:  # a quote after a space
        return cells
    return exact


class DelimitedRows:
    """Iterates over the rows, each with the number of its first line.

    Spreadsheets quote the fields of a TSV file, and programs mostly do not. So in a TSV file, a quote is plain text
    where it does not parse, or where it would join lines that are each a whole row.
    """

    def __init__(self, lines: Iterator[tuple[int, str]], name: str, delimiter: str) -> None:
        self._lines = lines
        self._name = name
        self._delimiter = delimiter
        self._row_lines: list[str] = []  # the lines of the row that is being read
        self._lines_to_reread: deque[str] = deque()
        self._line_number = 1  # of the row's first line
        self._started = False
        self._notice_given = False

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        parser = self._new_parser()
        width = 0
        while True:
            self._line_number += len(self._row_lines)
            self._row_lines.clear()
            try:
                row = next(parser)
                quotes_are_text = self._joins_whole_rows(width)
                if quotes_are_text:
                    self._notice_joined_rows()
            except StopIteration:
                return
            except csv.Error as error:
                if self._delimiter != "\t":
                    raise DataError(
                        f'{self._place()}: broken quoting ({error}); write a quote as "", or check --delimiter'
                    ) from None
                quotes_are_text = True
            if quotes_are_text:
                row = self._split_first_line()
                parser = self._new_parser()
            width = width or len(row)
            yield self._line_number, row

    @property
    def row_line_count(self) -> int:
        """The number of lines that the latest row spans."""
        return len(self._row_lines)

    def _place(self) -> str:
        return f"{self._name}, line {self._line_number}"

    def _new_parser(self) -> Iterator[list[str]]:
        return _reader(self._parser_input(), self._delimiter, strict=True)

    def _next_line(self) -> str | None:
        """Add a line to the current row, and return it."""
        if self._lines_to_reread:
            line = self._lines_to_reread.popleft()
        else:
            numbered = next(self._lines, None)
            if numbered is None:
                return None
            number, line = numbered
            if not self._started:
                self._line_number = number
                self._started = True
        self._row_lines.append(line)
        return line

    def _parser_input(self) -> Iterator[str]:
        """The parser needs 4 bytes a character, so it gets no more of a quoted field until a line could close it."""
        row_size = 0
        while (text := self._next_line()) is not None:
            lines_given = len(self._row_lines) - 1
            if lines_given == 0:
                row_size = len(text)
            else:
                row_size = self._read_to_next_quote(row_size + len(text))
                text = "\n".join(self._row_lines[lines_given:])
            yield text.replace("\0", " ") + "\n"

    def _read_to_next_quote(self, row_size: int) -> int:
        """Return the number of characters that the row has by then."""
        while '"' not in self._row_lines[-1]:
            if row_size > limits.RECORD_CHARACTERS or len(self._row_lines) > limits.RECORD_LINES:
                raise csv.Error(
                    f"a quote is not closed within the limit of {limits.RECORD_CHARACTERS:,} characters or "
                    f"{limits.RECORD_LINES:,} lines"
                )
            line = self._next_line()
            if line is None:
                raise csv.Error("a quote is never closed")
            row_size += len(line)
        return row_size

    def _joins_whole_rows(self, width: int) -> bool:
        """Whether the current row of a TSV file spans several lines that each have `width` filled cells."""
        if len(self._row_lines) < 2 or self._delimiter != "\t" or width < 2:
            return False
        return all(_is_whole_row(line, width) for line in self._row_lines)

    def _notice_joined_rows(self) -> None:
        if not self._notice_given:
            self._notice_given = True
            report.notice(f"{self._place()}: a quote that would join rows is read as text")

    def _split_first_line(self) -> list[str]:
        """Make the current row's first line a row by itself, and leave its other lines to be read again."""
        self._lines_to_reread.extendleft(reversed(self._row_lines[1:]))
        del self._row_lines[1:]
        return self._row_lines[0].split("\t")


def _is_whole_row(line: str, width: int) -> bool:
    cells = line.split("\t")
    has_escaped_quote = '""' in line
    return len(cells) == width and all(cell.strip('" ') for cell in cells) and not has_escaped_quote
