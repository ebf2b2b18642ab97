"""The formats that a corpus's files may have, and opening a file in its format."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from w2vcli.corpus.detection import AS_LINES, FOR_VECTORS, format_of_content, format_of_piece
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.columnar import read_arrow, read_parquet
from w2vcli.corpus.records.items import Item, OpenFile, Part
from w2vcli.corpus.records.json_lines import read_json_lines
from w2vcli.corpus.records.labelled_lines import read_labelled_lines
from w2vcli.corpus.records.plain_text import read_plain_lines, read_whole_file
from w2vcli.corpus.records.tables import read_csv, read_tsv
from w2vcli.corpus.records.workbooks import read_workbook
from w2vcli.corpus.sources import Piece, blocks_of, format_of
from w2vcli.formats.recognition import is_binary_model, table_format
from w2vcli.formats.streams import with_head
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.rules import flag

_RECORD_OPTIONS = ("id_field", "label_field", "tag_field", "group_by", "delimiter", "text_field")
_TABLE_OPTIONS = (*_RECORD_OPTIONS, "no_header")
_BINARY_FORMATS = ("parquet", "arrow", "excel")  # their first bytes leave no doubt


class InputFormat(NamedTuple):
    read: Callable[[OpenFile, Reading], Iterator[Item]]
    options: tuple[str, ...] = ()  # the fields of `Reading` that it takes, besides those that every format takes


FORMATS = {
    "lines": InputFormat(read_plain_lines),
    "files": InputFormat(read_whole_file),
    "fasttext": InputFormat(read_labelled_lines),
    "jsonl": InputFormat(read_json_lines, _RECORD_OPTIONS),
    "csv": InputFormat(read_csv, _TABLE_OPTIONS),
    "tsv": InputFormat(read_tsv, _TABLE_OPTIONS),
    "parquet": InputFormat(read_parquet, _RECORD_OPTIONS),
    "arrow": InputFormat(read_arrow, _RECORD_OPTIONS),
    "excel": InputFormat(read_workbook, (*_RECORD_OPTIONS, "no_header", "sheet")),
}


def _check_options(input_format: str, name: str, reading: Reading) -> None:
    if reading.sheet and "sheet" not in FORMATS[input_format].options:
        raise UsageError(f"{name}: is read as {input_format}, and only a workbook has sheets; leave out --sheet")
    if "label_separator" in reading.given and input_format in ("lines", "files"):
        raise UsageError(f"{name}: is read as {input_format}, which have no labels; leave out --label-separator")
    for option in _TABLE_OPTIONS:
        is_set = reading.is_set(option)
        if not is_set or option in FORMATS[input_format].options:
            continue
        if input_format in _BINARY_FORMATS:
            raise UsageError(f"{name}: is read as {input_format}, which has no {flag(option)}; leave it out")
        text_formats = [other for other in FORMATS if other not in _BINARY_FORMATS]
        *others, last = [other for other in text_formats if option in FORMATS[other].options]
        raise UsageError(
            f"{name}: is read as {input_format}, which have no {flag(option)}; "
            f"add --input-format {', '.join(others)} or {last}"
        )


class FileOpener:
    """Opens the files of one corpus. A format that is told by content is announced for the first file that has it."""

    def __init__(
        self, reading: Reading, *, block_bytes: int, with_fields: bool, eager: bool, pool: Pool | None = None
    ) -> None:
        """With `eager`, no read from stdin waits for more than has arrived. With a `pool`, items may be `Columns`."""
        self._pool = pool
        self._reading = reading
        self._block_bytes = block_bytes
        self._with_fields = with_fields
        self._eager = eager
        self._announced: set[str] = set()

    def open(self, piece: Piece) -> Part:
        input_format, file = self.unread(piece)
        return Part(file.name, FORMATS[input_format].read(file, self._reading))

    def unread(self, piece: Piece) -> tuple[str, OpenFile]:
        """The piece's format, and what the reader of that format is given."""
        name = piece.name
        if piece.start:
            name += f" from byte {piece.start:,}"
        head, blocks = with_head(blocks_of(piece, self._block_bytes, self._eager))
        if not piece.start and is_binary_model(head):
            raise DataError(f"{name}: is a model or a vector file, not text; {FOR_VECTORS}")
        input_format = self._format(piece, head, name)
        _check_options(input_format, name, self._reading)
        return input_format, OpenFile(name, piece, blocks, self._with_fields, self._pool)

    def _format(self, piece: Piece, head: bytes, name: str) -> str:
        given = self._reading.input_format
        binary_format = None if piece.start else table_format(head)
        if binary_format and given not in ("", binary_format):
            raise DataError(f"{name}: is in the format {binary_format}, not {given}; leave out --input-format")
        named = binary_format or format_of(piece.name, self._reading)
        return self._detected_format(piece, head, name) if named == "lines" and not given else named

    def _detected_format(self, piece: Piece, head: bytes, name: str) -> str:
        if piece.start:
            detected = format_of_piece(piece, self._reading)
        else:
            detected = format_of_content(head, name, self._reading, piece.in_folder)
        is_expected = detected == "lines" or (detected == "fasttext" and self._reading.labelled)
        if not is_expected and detected not in self._announced:
            self._announced.add(detected)
            report.notice(f"{name}: is read as --input-format {detected}, by its content; {AS_LINES}")
        return detected
