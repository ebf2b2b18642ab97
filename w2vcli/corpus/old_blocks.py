"""From a source to blocks of text in which a newline ends each document."""

import itertools
import operator
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from w2vcli.corpus.blocks import Block
from w2vcli.corpus.catalog import CatalogBuilder
from w2vcli.corpus.detection import AS_LINES, FOR_VECTORS, format_of_content, format_of_piece
from w2vcli.corpus.events import grouped
from w2vcli.corpus.old_records import Record, fasttext_records, is_missing, json_records, record_of, wanted_fields
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Documents, Joined, Piece, Source, format_of, source_name
from w2vcli.corpus.table_records import table_records
from w2vcli.corpus.tokenizers import GIVEN, WHITESPACE
from w2vcli.formats.recognition import is_binary_model
from w2vcli.formats.streams import (
    BLOCK_BYTES,
    byte_blocks,
    count_lines,
    name_of,
    numbered_lines,
    utf8_blocks,
    with_head,
)
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError, shown
from w2vcli.runtime.rules import flag

if TYPE_CHECKING:
    pass

_OF_RECORDS = ("id_field", "label_field", "tag_field", "group_by", "delimiter", "text_field", "no_header")


def _line_texts(texts: Iterator[bytes], catalog: CatalogBuilder, open_end: bool) -> Iterator[bytes]:
    unfinished = False
    for text in texts:
        catalog.count += count_lines(text)
        unfinished = not text.endswith(b"\n")
        yield text
    if unfinished or open_end:
        catalog.add()
        catalog.unterminated += 1
        yield b"\n"


def _detected_format(piece: Piece, head: bytes, name: str, reading: Reading, announced: set[str]) -> str:
    """For a file whose name says nothing. Each format is announced for the first file of a corpus that has it."""
    kind = format_of_piece(piece, reading) if piece.start else format_of_content(head, name, reading, piece.in_folder)
    is_expected = kind == "lines" or (kind == "fasttext" and reading.labelled)
    if not is_expected and kind not in announced:
        announced.add(kind)
        report.notice(f"{name}: is read as --input-format {kind}, by its content; {AS_LINES}")
    return kind


def _record_block(record: Record, place: str, reading: Reading, catalog: CatalogBuilder) -> Block:
    if reading.tag_field and not record.tag:
        raise DataError(f"{place}: {reading.tag_field!r} is empty, and --tag-field needs a value")
    if isinstance(tokens := record.text, str):
        text, tokenizer = tokens.replace("\n", " ") + "\n", reading.tokenizer or WHITESPACE
    else:
        text, tokenizer = "\0".join(tokens) + "\n", GIVEN
        if text.find("\n") < len(text) - 1 or text.count("\0") > max(len(tokens) - 1, 0):
            token = next(token for token in tokens if "\n" in token or "\0" in token)
            raise DataError(f"{place}: the token {shown(token)} holds a newline or NUL; leave it out")
    if catalog.on_record:
        catalog.on_record(catalog.count, record.whole)
    catalog.add(line=record.line, id=record.id, label=record.label, tag=record.tag)
    try:
        return Block(text.encode(), tokenizer)
    except UnicodeEncodeError:
        raise DataError(f"{place}: holds a lone surrogate, which is not a character") from None


def _opened(
    piece: Piece, reading: Reading, size: int, announced: set[str], eager: bool = False
) -> tuple[str, str, Iterator[bytes]]:
    """The file's name, what its documents are, and its bytes."""
    name, kind = name_of(piece.path), format_of(piece.path, reading)
    if piece.start:
        name += f" from byte {piece.start:,}"
    if piece.head is None:
        head, blocks = with_head(byte_blocks(piece.path, piece.start, piece.stop, size, eager))
    else:
        head = piece.head
        blocks = itertools.chain([head], piece.rest)
    if not piece.start and is_binary_model(head):
        raise DataError(f"{name}: is a model or a vector file, not text; {FOR_VECTORS}")
    if kind == "lines" and not reading.input_format:
        kind = _detected_format(piece, head, name, reading, announced)
    for option in _OF_RECORDS if kind in ("lines", "files", "fasttext") else ("no_header",) * (kind == "jsonl"):
        if getattr(reading, option) != getattr(Reading, option):
            others = "csv or tsv" if option == "no_header" else "jsonl, csv or tsv"
            raise UsageError(f"{name}: is read as {kind}, which have no {flag(option)}; add --input-format {others}")
    return name, kind, blocks


def _records(name: str, kind: str, blocks: Iterator[bytes], reading: Reading) -> Iterator[tuple[str, Record]]:
    """Each with its place."""
    lines = numbered_lines(blocks, name, reading)
    if kind in ("csv", "tsv"):
        records = table_records(lines, name, reading, "," if kind == "csv" else "\t")
    else:
        records = (
            json_records(lines, name, reading) if kind == "jsonl" else fasttext_records(lines, reading.label_prefix)
        )
    return ((f"{name}, line {record.line}", record) for record in records)


def _file_blocks(
    piece: Piece, reading: Reading, catalog: CatalogBuilder, size: int, announced: set[str], eager: bool
) -> Iterator[Block]:
    name, kind, blocks = _opened(piece, reading, size, announced, eager)
    tokenizer = reading.tokenizer or WHITESPACE
    catalog.start_file(name)
    if kind == "lines":
        yield from (
            Block(text, tokenizer) for text in _line_texts(utf8_blocks(blocks, name, reading), catalog, piece.open_end)
        )
    elif kind == "files":
        for text in utf8_blocks(blocks, name, reading):
            yield Block(text.replace(b"\n", b" "), tokenizer)
        catalog.add(id=piece.id or name)
        yield Block(b"\n", tokenizer)
    else:
        yield from (
            _record_block(record, place, reading, catalog) for place, record in _records(name, kind, blocks, reading)
        )


def _tokens_of(document: Any) -> list[str]:
    """Whole numbers, such as a graph's nodes or products' ids, are written in digits."""
    tokens = document.tolist() if isinstance(document, np.ndarray) else list(document)
    if set(map(type, tokens)) <= {str} or isinstance(document, bytes):
        return tokens
    return [token if isinstance(token, str) else str(operator.index(token)) for token in tokens]


def _python_blocks(documents: Documents, reading: Reading, catalog: CatalogBuilder) -> Iterator[Block]:
    catalog.start_file("the documents")
    fields = wanted_fields(reading)
    for number, document in enumerate(documents.items, 1):
        if type(document) is Joined:
            catalog.add()
            yield Block(document.encode() + b"\n", GIVEN)
            continue
        place = f"document {number}"
        try:
            if isinstance(document, Mapping):
                record = record_of(document, place, 0, fields)
            elif isinstance(document, str) or is_missing(document):
                record = Record(0, document if isinstance(document, str) else "")
            else:
                record = Record(0, _tokens_of(document))
            block = _record_block(record, place, reading, catalog)
        except TypeError:
            raise DataError(f"{place}: is neither a string, a list of strings or whole numbers, nor a record") from None
        yield block


def _events(source: Source, reading: Reading) -> Iterator[tuple[str, Record]]:
    if not isinstance(source, Documents):
        announced: set[str] = set()
        for piece in source:
            yield from _records(*_opened(piece, reading, BLOCK_BYTES, announced), reading)
        return
    fields = wanted_fields(reading)
    for number, event in enumerate(source.items, 1):
        if not isinstance(event, Mapping):
            raise DataError(
                f"event {number}: is not a record, which --group-by needs; give a data frame or dictionaries"
            )
        yield f"event {number}", record_of(event, f"event {number}", 0, fields)


def source_blocks(
    source: Source, reading: Reading, catalog: CatalogBuilder, size: int, eager: bool = False
) -> Iterator[Block]:
    """A block for each record, or pieces of the lines. With `eager`, none waits for more of stdin than it needs."""
    if reading.group_by:
        catalog.start_file(name := source_name(source))
        yield from (
            _record_block(group, name, reading, catalog) for group in grouped(_events(source, reading), reading)
        )
    elif isinstance(source, Documents):
        yield from _python_blocks(source, reading, catalog)
    else:
        announced: set[str] = set()
        for piece in source:
            yield from _file_blocks(piece, reading, catalog, size, announced, eager and piece.path == "-")


def text_blocks(
    source: Source, reading: Reading, catalog: CatalogBuilder, longest: int, size: int = BLOCK_BYTES
) -> Iterator[Block]:
    """Blocks of about `size` bytes that never cut a token, however long the lines are."""
    tokenizer = reading.tokenizer or WHITESPACE
    pending: list[bytes] = []
    held = 0
    for part in source_blocks(source, reading, catalog, size):
        if part.tokenizer != tokenizer and pending:
            yield Block(b"".join(pending), tokenizer)
            pending, held = [], 0
        tokenizer = part.tokenizer
        for start in range(0, len(part.text), size):
            pending.append(part.text[start : start + size])
            held += len(pending[-1])
            if held >= size // 2:
                text = b"".join(pending)
                boundary = tokenizer.last_boundary(text)
                if boundary:
                    yield Block(text[:boundary], tokenizer)
                # Of a token past the limit, keep only enough that it is still past the limit.
                pending, held = [text[boundary : boundary + 8 * longest]], 0
    if text := b"".join(pending):
        yield Block(text, tokenizer)
