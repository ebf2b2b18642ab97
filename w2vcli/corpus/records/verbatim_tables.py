"""Reading CSV, TSV and sheets so that each row can be written again as it was."""

import codecs
import collections
import itertools
import re
from collections.abc import Iterable, Iterator

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.items import OpenFile, Record, Stretch
from w2vcli.corpus.records.labelled_lines import labelled_records
from w2vcli.corpus.records.table_header import TITLE_LINES, find_layout
from w2vcli.corpus.records.tables import TableColumns, holds_labelled_lines, is_blank, without_cells
from w2vcli.corpus.records.verbatim import DelimitedTexts, TableHead, ValueRows, distinct_names
from w2vcli.corpus.records.verbatim_lines import LineRows
from w2vcli.corpus.records.workbooks import typed_rows
from w2vcli.formats.delimited import DelimitedRows, exact_cells
from w2vcli.formats.streams import numbered_lines, with_head

STRETCH_ROWS = 1 << 12  # at most, however short they are
_BYTE_ORDER_MARK = "\ufeff"
_LINE_END = re.compile(r"\r\n?|\n")


class _LineEnds:
    """Notes how each line of a file ends, since the reader of lines makes all ends alike."""

    def __init__(self, reading: Reading) -> None:
        self._decoder = codecs.getincrementaldecoder(reading.encoding)("replace")
        self._pattern = re.compile(r"\r?\n") if reading.cr_is_space else _LINE_END
        self._ends: collections.deque[str] = collections.deque()

    def watching(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Each block is held back until the next shows whether a CR at its end is half of a CRLF."""
        held_block = b""
        held_return = ""
        for block in blocks:
            text = held_return + self._decoder.decode(block)
            held_return = "\r" if text.endswith("\r") else ""
            self._ends.extend(self._pattern.findall(text.removesuffix("\r")))
            if held_return:
                held_block += block
            else:
                yield held_block + block
                held_block = b""
        self._ends.extend(held_return)
        yield held_block

    def next(self) -> str:
        return self._ends.popleft() if self._ends else ""


class _SpeltLines:
    """Hands on the lines of a file, and keeps each until it is asked for as it was spelt."""

    def __init__(self, file: OpenFile, reading: Reading) -> None:
        self._ends = _LineEnds(reading)
        self._kept: collections.deque[str] = collections.deque()
        self.numbered = self._keeping(numbered_lines(self._ends.watching(file.blocks), file.name, reading))

    def _keeping(self, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
        for number, line in lines:
            self._kept.append(line)
            yield number, line

    def take(self, count: int) -> str:
        """The next lines, with their ends."""
        return "".join([self._kept.popleft() + self._ends.next() for _ in range(count)])


def _with_width(text: str, cell_count: int, width: int, delimiter: str) -> str:
    """A row may lack the empty cells at its end, or have too many. An added cell has to come under its name."""
    if cell_count <= width:
        return text + delimiter * (width - cell_count)
    return delimiter.join(text.split(delimiter)[: width - cell_count])


def _labelled_stretches(
    lines: Iterator[tuple[int, str]], spelt: _SpeltLines, delimiter: str, reading: Reading
) -> Iterator[Stretch]:
    while some := list(itertools.islice(lines, STRETCH_ROWS)):
        spelt.take(len(some))
        plain = [(number, without_cells(line, delimiter, reading.label_prefix)) for number, line in some]
        rows = LineRows([line.encode() for _, line in plain], b"\n", reading, "fasttext")
        yield Stretch(labelled_records(plain, reading), rows)


def _spelt_rows(rows: DelimitedRows, spelt: _SpeltLines) -> Iterator[tuple[int, list[str], str]]:
    for line, cells in rows:
        yield line, cells, spelt.take(rows.row_line_count)


def _stretches_below(
    head: TableHead, rows: Iterator[tuple[int, list[str], str]], columns: TableColumns, format: str, size: int
) -> Iterator[Stretch]:
    """An empty line is no record, and a row of empty cells is one."""
    yield Stretch([], DelimitedTexts(head, [], [], format))
    while True:
        records: list[Record] = []
        texts = []
        cell_rows = []
        held = 0
        for line, cells, spelt in rows:
            if not cells or (columns.width > 1 and len(cells) == 1 and is_blank(cells)):
                continue
            if not is_blank(cells):
                columns.check_width(cells, line, head.delimiter)
            text = spelt.removesuffix("\n").removesuffix("\r")
            padded = exact_cells(text, cells, head.delimiter) + [""] * (columns.width - len(cells))
            records.append(columns.record(cells, line))
            texts.append(_with_width(text, len(cells), columns.width, head.delimiter))
            cell_rows.append(padded)
            held += len(text)
            if held >= size or len(texts) >= STRETCH_ROWS:
                break
        if not records:
            return
        yield Stretch(records, DelimitedTexts(head, texts, cell_rows, format))


def table_stretches(file: OpenFile, reading: Reading, format: str, size: int) -> Iterator[Stretch]:
    first_bytes, blocks = with_head(file.blocks)
    spelt = _SpeltLines(file._replace(blocks=blocks), reading)
    top = list(itertools.islice(spelt.numbered, TITLE_LINES + 1))
    layout = find_layout([line for _, line in top], file.name, reading, "," if format == "csv" else "\t")
    if holds_labelled_lines([line for _, line in top[layout.start :]], layout.delimiter, reading):
        yield from _labelled_stretches(itertools.chain(top, spelt.numbered), spelt, layout.delimiter, reading)
        return
    # Excel takes a file for UTF-8 only by its mark, which a file that was in another encoding therefore gets too.
    is_marked = first_bytes.startswith(codecs.BOM_UTF8) or reading.encoding != "utf-8"
    above = _BYTE_ORDER_MARK if is_marked else ""
    above += spelt.take(layout.start)
    parsed = DelimitedRows(itertools.chain(top[layout.start :], spelt.numbered), file.name, layout.delimiter)
    rows = _spelt_rows(parsed, spelt)
    first = next(((line, cells, text) for line, cells, text in rows if not is_blank(cells)), None)
    if not first:
        return
    line, cells, text = first
    columns = TableColumns(cells, file.name, line, reading)
    header = text.removesuffix("\n").removesuffix("\r")
    head = TableHead(above, header, tuple(columns.header), layout.delimiter, text[len(header) :] or "\n")
    if reading.no_header:
        head = head._replace(header=None)
        rows = itertools.chain([first], rows)
    yield from _stretches_below(head, rows, columns, format, size)


def sheet_stretches(file: OpenFile, reading: Reading) -> Iterator[Stretch]:
    rows = typed_rows(file, reading)
    first = next(rows, None)
    if not first:
        return
    header_line, header, _ = first
    columns = TableColumns(header, file.name, header_line, reading)
    names = distinct_names(columns.header)
    if reading.no_header:
        rows = itertools.chain([first], rows)
    yield Stretch([], ValueRows([], names, "excel"))
    while some := list(itertools.islice(rows, STRETCH_ROWS)):
        records = [columns.record(cells, line) for line, cells, _ in some]
        yield Stretch(records, ValueRows([dict(zip(names, values)) for _, _, values in some], names, "excel"))
