"""Batches of documents that carry their records as they were read, for `output.py` to write again."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.arrow_files import open_arrow, open_parquet
from w2vcli.corpus.records.batch import RecordBatch
from w2vcli.corpus.records.formats import FileOpener
from w2vcli.corpus.records.gathering import Gatherer
from w2vcli.corpus.records.items import OpenFile, PlainText, Record, Stretch
from w2vcli.corpus.records.json_lines import NUMBERS_AS_TEXT, records_in
from w2vcli.corpus.records.labelled_lines import labelled_records
from w2vcli.corpus.records.line_blocks import LineBlock, line_blocks, parsed_blocks
from w2vcli.corpus.records.python_documents import read_documents
from w2vcli.corpus.records.reader import BATCH_SIZE, LEAST_READ
from w2vcli.corpus.records.values import is_missing, wanted_fields
from w2vcli.corpus.records.verbatim import NO_ROWS, Rows, ValueRows
from w2vcli.corpus.records.verbatim_lines import LineRows
from w2vcli.corpus.records.verbatim_tables import STRETCH_ROWS, sheet_stretches, table_stretches
from w2vcli.corpus.sources import Joined, Piece, PythonDocuments, Source
from w2vcli.formats.streams import BLOCK_BYTES, decoded, utf8_blocks, with_head
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.parallel import Pool

_MOST_READ = 8 * BLOCK_BYTES  # a block is a batch, and the threads hold one each


def _json_stretch(block: LineBlock, file: OpenFile, reading: Reading, no_rows: LineRows) -> Stretch:
    records = list(records_in(block.numbered_lines(), file, reading))
    lines = block.data.split(b"\n")
    return Stretch(
        records, dataclasses.replace(no_rows, lines=[lines[record.line - block.first] for record in records])
    )


def _json_stretches(file: OpenFile, reading: Reading, no_rows: LineRows) -> Iterator[Stretch]:
    """A block that the kernel declines is read line by line."""
    blocks = utf8_blocks(file.blocks, file.name, reading)
    fields = wanted_fields(reading)
    if not file.pool or any(len(field.names) > 1 for field in fields):
        for block in line_blocks(blocks, file.name):
            yield _json_stretch(block, file, reading, no_rows)
        return
    from w2vcli.corpus.records.json_columns import ColumnParser  # it loads Numba

    for block, columns in parsed_blocks(blocks, file.name, ColumnParser(fields, NUMBERS_AS_TEXT).parse, file.pool):
        if not columns:
            yield _json_stretch(block, file, reading, no_rows)
            continue
        rows = dataclasses.replace(no_rows, lines=block.data.split(b"\n")[:-1])
        has_blank_lines = len(columns.lines) < block.line_count
        yield Stretch([columns], rows.take(columns.lines - block.first) if has_blank_lines else rows)


def _line_stretches(file: OpenFile, reading: Reading, format: str) -> Iterator[Stretch]:
    head, blocks = with_head(file.blocks)
    first_line, newline, _ = head.partition(b"\n")
    no_rows = LineRows([], b"\r\n" if newline and first_line.endswith(b"\r") else b"\n", reading, format)
    yield Stretch([], no_rows)
    if format == "jsonl":
        yield from _json_stretches(file._replace(blocks=blocks), reading, no_rows)
        return
    for block in line_blocks(utf8_blocks(blocks, file.name, reading), file.name):
        rows = dataclasses.replace(no_rows, lines=block.data.split(b"\n")[:-1])
        if format == "lines":
            yield Stretch([PlainText(block.data)], rows)
        else:
            yield Stretch(labelled_records(block.numbered_lines(), reading), rows)


def _arrow_stretches(file: OpenFile, reading: Reading, format: str) -> Iterator[Stretch]:
    with open_parquet(file) if format == "parquet" else open_arrow(file) as table:
        from w2vcli.corpus.records.verbatim_arrow import arrow_stretches  # pyarrow is an extra

        yield from arrow_stretches(table, file, reading, format)


def _whole_file(file: OpenFile, reading: Reading) -> Stretch:
    text = "".join(decoded(file.blocks, file.name, reading))
    id = file.piece.id or file.name
    return Stretch([Record(text, id)], ValueRows([{"id": id, "text": text}]))


def _stretches_of(piece: Piece, reading: Reading, size: int, pool: Pool | None) -> Iterable[Stretch]:
    block_bytes = min(max(size, LEAST_READ), _MOST_READ)
    format, file = FileOpener(reading, block_bytes=block_bytes, with_fields=False, eager=True, pool=pool).unread(piece)
    if piece.path == "-":
        file = file._replace(pool=None)  # threads that work ahead would hold back what has arrived
    if format in ("csv", "tsv"):
        return table_stretches(file, reading, format, size)
    if format in ("parquet", "arrow"):
        return _arrow_stretches(file, reading, format)
    if format == "excel":
        return sheet_stretches(file, reading)
    if format == "files":
        return [_whole_file(file, reading)]
    return _line_stretches(file, reading, format)


def _plain_value(value: Any) -> Any:
    """Python's own type for a value of NumPy's or pandas's."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if isinstance(value, (np.generic, np.ndarray)):
        value = value.tolist()
    if isinstance(value, (list, tuple)):
        return list(map(_plain_value, value))
    if isinstance(value, dict):
        return {str(name): _plain_value(part) for name, part in value.items()}
    return None if is_missing(value) else value


def _fields_of_document(document: Any, record: Record, reading: Reading) -> dict[str, Any]:
    if record.original is not None:
        return _plain_value(dict(document))
    return {reading.text_field: record.text.tokens() if isinstance(record.text, Joined) else record.text}


def _document_stretches(documents: PythonDocuments, reading: Reading) -> Iterator[Stretch]:
    given, to_read = itertools.tee(documents.items)
    pairs = zip(given, read_documents(PythonDocuments(to_read), reading))
    read = ((record, _fields_of_document(document, record, reading)) for document, record in pairs)
    while some := list(itertools.islice(read, STRETCH_ROWS)):
        records, values = zip(*some)
        yield Stretch(records, ValueRows(values))


def _parts_of(
    source: Source, reading: Reading, size: int, pool: Pool | None
) -> Iterator[tuple[str, Iterable[Stretch]]]:
    if isinstance(source, PythonDocuments):
        yield "the documents", _document_stretches(source, reading)
        return
    for piece in source:
        yield piece.name, _stretches_of(piece, reading, size, pool)


def read_verbatim(
    source: Source, reading: Reading, *, size: int = BATCH_SIZE, pool: Pool | None = None
) -> Iterator[RecordBatch]:
    """As `read_batches`, and each batch has its `verbatim` rows. No batch is empty, or spans two files."""
    if reading.group_by:
        raise UsageError("--group-by makes one document of many records, so they cannot be written out; leave it out")
    gatherer = Gatherer(size, with_fields=False)
    for name, stretches in _parts_of(source, reading, size, pool):
        gatherer.start_file(name)
        for items, rows in stretches:
            for item in items:
                gatherer.add(item)
            if len(rows):
                yield dataclasses.replace(gatherer.take(), verbatim=rows)


def no_rows_of(piece: Piece, reading: Reading) -> Rows:
    """The header or schema of a file that has no record."""
    return next((stretch.rows for stretch in _stretches_of(piece, reading, BATCH_SIZE, None)), NO_ROWS)
