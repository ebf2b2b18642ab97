"""Writing CSV and TSV."""

import re
from collections.abc import Iterable, Sequence
from typing import IO

from w2vcli.corpus.records.sinks.base import Chunk, FieldTypes, added_names, cell_text, padded_columns
from w2vcli.corpus.records.verbatim import Column, DelimitedTexts, Rows, TableHead
from w2vcli.formats.tables import as_text
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError

_DELIMITERS = {"csv": ",", "tsv": "\t"}
# A number, an amount, a phone number or a dash: with no letter, it can name no function and no cell.
_SIGN_AND_DIGITS = re.compile(r"\s*[-+][-+\d\s.,:/()%$€£]*([eE][-+]?\d+)?")


def _head_of(rows: Rows, format: str) -> TableHead | None:
    """None unless the rows are spelt in this format."""
    return rows.head if isinstance(rows, DelimitedTexts) and rows.format == format else None


def _shared_head(chunks: Iterable[Chunk], format: str) -> TableHead | None:
    """The first one, if the rows of all fit under it."""
    heads = dict.fromkeys(_head_of(chunk.rows, format) for chunk in chunks)
    layouts = {head and (head.names, head.delimiter) for head in heads}
    return next(iter(heads)) if len(layouts) == 1 else None


class DelimitedSink:
    """Rows that were read in this format are written as they were spelt. No other text can be run as a formula."""

    def __init__(self, file: IO[bytes], path: str, format: str, added: FieldTypes, chunks: Iterable[Chunk]) -> None:
        """`chunks` show all fields that there will be. They are gone through twice."""
        self._file = file
        self._path = path
        self._format = format
        self._marked_cells = 0
        self._head = _shared_head(chunks, format)
        self._delimiter = self._head.delimiter if self._head else _DELIMITERS[format]
        self._newline = self._head.newline if self._head else "\n"
        self._needs_quotes = re.compile(rf'^ |["\r\n{re.escape(self._delimiter)}]')
        if self._head:
            self._names = list(self._head.names)
            self._write_spelt_header(self._head, added_names(added, self._names, path))
        else:
            self._names = list(dict.fromkeys(name for chunk in chunks for name in chunk.rows.columns()))
            if header := self._names + added_names(added, self._names, path):
                self._write_rows([self._cells(header)])

    def _write_spelt_header(self, head: TableHead, added: list[str]) -> None:
        self._file.write(head.above.encode())
        if head.header is not None:
            self._write_rows([[head.header, *added]])

    def _quoted(self, text: str) -> str:
        return '"' + text.replace('"', '""') + '"' if self._needs_quotes.search(text) else text

    def _cell(self, value: object) -> str:
        text = cell_text(value)
        if isinstance(value, str) and as_text(text) != text and not _SIGN_AND_DIGITS.fullmatch(text):
            self._marked_cells += 1
            text = as_text(text)
        return self._quoted(text)

    def _cells(self, values: Column) -> list[str]:
        return list(map(self._cell, values))

    def _write_rows(self, rows: Iterable[Sequence[str]]) -> None:
        """An empty line would be no row."""
        lines = [self._delimiter.join(row) or '""' for row in rows]
        try:
            self._file.write(self._newline.join([*lines, ""]).encode())
        except UnicodeEncodeError:
            raise DataError(f"{self._path}: a field holds half of an escaped character; write .jsonl") from None

    def write(self, chunk: Chunk) -> None:
        rows = chunk.rows
        if self._head and isinstance(rows, DelimitedTexts):
            columns = [rows.texts]
        else:
            values = padded_columns(Chunk(rows, []), self._names)
            if _head_of(rows, self._format):
                columns = [[self._quoted(cell or "") for cell in column] for column in values]
            else:
                columns = list(map(self._cells, values))
        self._write_rows(zip(*columns, *map(self._cells, chunk.added)))

    def close(self) -> None:
        if self._marked_cells:
            report.notice(
                f"{self._path}: put ' before {report.counted(self._marked_cells, 'cell')} that a spreadsheet would "
                "run as a formula; .xlsx, .jsonl and .parquet need no such mark"
            )
