"""What a file holds, told from its first bytes, where its name says nothing."""

import csv
import io
import itertools
import json
import os
import re

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import FIRST_DOCUMENTS, Piece, blocks_of, format_of, names_a_file
from w2vcli.formats.recognition import is_vector_text, table_format
from w2vcli.runtime.errors import DataError, shown

FOR_VECTORS = "to go on training from it use --init, and to change its format `w2vcli convert`"
AS_LINES = "--input-format lines reads it as plain text"

_HEAD_BYTES = 1 << 16  # holds two rows of a vector file of 2,000 dimensions
_TABLE_ROWS = 20  # under a header, which must all have its width
_JSON_START = re.compile(r'\s*\[?\s*\{\s*"[^"]*"\s*:')


def _is_json(head: str) -> bool:
    """It starts as JSON does, and no other text follows its first value on that line."""
    if not _JSON_START.match(head):
        return False
    first_line = head.lstrip().partition("\n")[0]
    try:
        json.loads(first_line, strict=False, parse_int=str)
    except json.JSONDecodeError as error:
        return error.msg != "Extra data"
    except RecursionError:
        return True
    return True


def _is_labelled(head: str, reading: Reading) -> bool:
    """Prose may mention a label token, so most lines must have one, unless the command is about labels."""
    label = re.compile(rf"(?<!\S){re.escape(reading.label_prefix)}\S")
    lines = [line for line in head.split("\n") if line.strip()]
    labelled = len(list(filter(label.search, lines)))
    if reading.labelled:
        return labelled > 0
    return labelled > len(lines) / 2


def _is_table(head: str, delimiter: str, text_field: str) -> bool:
    """A header that has the text's column, spelt exactly, above rows of its width."""
    whole_lines = head if len(head.encode()) < _HEAD_BYTES else head.rpartition("\n")[0]
    reader = csv.reader(io.StringIO(whole_lines, newline=""), delimiter=delimiter)
    rows = list(itertools.islice(filter(None, reader), _TABLE_ROWS + 1))
    if len(rows) < 2 or len(rows[0]) < 2:
        return False
    header = rows[0]
    return text_field in header and all(len(row) == len(header) for row in rows)


def _refuse_other_content(head: str, name: str) -> None:
    if is_vector_text(head.encode()):
        raise DataError(f"{name}: is a vector file, not text; {FOR_VECTORS}. Otherwise, {AS_LINES}")
    lines = head.splitlines()[:FIRST_DOCUMENTS]
    if len(lines) > 1 and all(map(names_a_file, lines)):
        raise DataError(
            f"{name}: is a list of files, such as {shown(lines[0])}; give those files, or their folder, as the corpus. "
            f"Otherwise, {AS_LINES}"
        )


def format_of_content(first_bytes: bytes, name: str, reading: Reading, in_folder: bool) -> str:
    """The --input-format of a file that starts so. Content that is no corpus is refused.

    A folder of prose may hold some JSON, so there only objects with the text's field are records.
    """
    if table := table_format(first_bytes):
        return table
    head = first_bytes[:_HEAD_BYTES].decode(reading.encoding, "replace").lstrip("\ufeff").replace("\0", " ")
    if _is_json(head):
        has_text = re.search(rf'"{re.escape(reading.text_field)}"\s*:', head)
        return "jsonl" if has_text or not in_folder else "lines"
    if _is_labelled(head, reading) and not is_vector_text(head.encode()):
        return "fasttext"
    for delimiter in reading.delimiter or ",;\t|":
        if _is_table(head, delimiter, reading.text_field):
            return "tsv" if delimiter == "\t" else "csv"
    _refuse_other_content(head, name)
    return "lines"


def head_of(piece: Piece) -> bytes:
    """The first bytes of its file. A pipe gives none unless it has been peeked at."""
    if _is_unread_pipe(piece):
        return b""
    whole_file = piece._replace(start=0, stop=None)
    return next(blocks_of(whole_file, _HEAD_BYTES), b"")


def _is_unread_pipe(piece: Piece) -> bool:
    return piece.head is None and (piece.path == "-" or not os.path.isfile(piece.path))


def format_of_piece(piece: Piece, reading: Reading) -> str:
    """By --input-format, the name, or else the content. A pipe is looked into only if it has been peeked at."""
    named = format_of(piece.name, reading)
    if reading.input_format or named != "lines" or _is_unread_pipe(piece):
        return named
    return format_of_content(head_of(piece), piece.name, reading, piece.in_folder)
