"""From files, folders and Python iterables to blocks of text in which a newline ends each document."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from w2vcli import limits
from w2vcli.errors import DataError, UsageError, shown
from w2vcli.formats.atomic import suffix_of
from w2vcli.formats.streams import BLOCK_BYTES, byte_blocks, decoded, name_of, numbered_lines
from w2vcli.settings.reading import Reading
from w2vcli.settings.rules import flag
from w2vcli.text.catalog import OPENING_CHARACTERS, CatalogBuilder
from w2vcli.text.records import json_records, table_records
from w2vcli.text.tokenizers import SEPARATORS, fold

_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "tsv"}
_HEAD = 4 * OPENING_CHARACTERS


class Piece(NamedTuple):
    """A file, or a range of a plain file's bytes."""

    path: str
    start: int = 0
    stop: int | None = None
    open_end: bool = False  # the range stops within a line


class Documents(NamedTuple):
    """Documents from Python: strings, or lists of tokens."""

    items: Iterable[Any]


Source = Sequence[Piece] | Documents


class Block(NamedTuple):
    text: str
    tokenizer: str


def format_of(path: str, reading: Reading) -> str:
    return reading.input_format or _BY_SUFFIX.get(suffix_of(path), "lines")


def _files_in(folder: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    if (real := os.path.realpath(folder)) not in above:  # a link may lead back up
        for name in sorted(name for name in os.listdir(folder) if not name.startswith(".")):
            path = os.path.join(folder, name)
            yield from _files_in(path, (*above, real)) if os.path.isdir(path) else [path]


def list_pieces(paths: Sequence[str]) -> list[Piece]:
    pieces = []
    for path in paths:
        if path != "-" and not os.path.exists(path):
            raise DataError(f"{path}: no such file or folder")
        files = list(_files_in(path)) if os.path.isdir(path) else [path]
        if not files:
            raise DataError(f"{path}: the folder is empty, or has only hidden files")
        pieces += [Piece(file) for file in files]
    return pieces


def source_of(corpus: Any) -> Source:
    """A path, a list of `pathlib` paths, or any other iterable of documents."""
    if isinstance(corpus, (str, os.PathLike)):
        return list_pieces([os.fspath(corpus)])
    if isinstance(corpus, (list, tuple)) and corpus and all(isinstance(item, os.PathLike) for item in corpus):
        return list_pieces([os.fspath(item) for item in corpus])
    return Documents(corpus)


def paths_of(source: Source) -> list[str]:
    return [] if isinstance(source, Documents) else [piece.path for piece in source]


def source_name(source: Source) -> str:
    if isinstance(source, Documents) or not source:
        return "the corpus"
    return name_of(source[0].path) + (f" and {len(source) - 1:,} more" if len(source) > 1 else "")


def _line_texts(texts: Iterator[str], catalog: CatalogBuilder, open_end: bool) -> Iterator[str]:
    head, unfinished = "", False
    for text in texts:
        if catalog.wants_openings:
            *lines, head = (head + text).split("\n")
            head = head[:_HEAD]
            for line in lines:
                catalog.add(line)
        else:
            catalog.count += text.count("\n")
        unfinished = not text.endswith("\n")
        yield text
    if unfinished or open_end:
        catalog.add(head)
        catalog.unterminated += 1
        yield "\n"


def _file_texts(piece: Piece, reading: Reading, catalog: CatalogBuilder, size: int) -> Iterator[str]:
    name, kind = name_of(piece.path), format_of(piece.path, reading)
    if piece.start:
        name += f" from byte {piece.start:,}"
    blocks = byte_blocks(piece.path, piece.start, piece.stop, size)
    catalog.start_file(name)
    if kind in ("lines", "files"):
        for option in ("id_field", "label_field", "tag_field", "delimiter", "text_field"):
            if getattr(reading, option) != getattr(Reading, option):
                raise UsageError(
                    f"{name}: is read as {kind}, which have no {flag(option)}; add --input-format jsonl, csv or tsv"
                )
    if kind == "lines":
        yield from _line_texts(decoded(blocks, name, reading), catalog, piece.open_end)
    elif kind == "files":
        head = ""
        for text in decoded(blocks, name, reading):
            head = head or text[:_HEAD]
            yield text.replace("\n", " ")
        catalog.add(head, id=name)
        yield "\n"
    else:
        lines = numbered_lines(blocks, name, reading)
        delimiter = reading.delimiter or ("," if kind == "csv" else "\t")
        for record in (
            json_records(lines, name, reading) if kind == "jsonl" else table_records(lines, name, reading, delimiter)
        ):
            if reading.tag_field and not record.tag:
                raise DataError(
                    f"{name}, line {record.line}: {reading.tag_field!r} is empty, and --tag-field needs a value"
                )
            catalog.add(record.text, record.line, record.id, record.label, record.tag)
            yield record.text.replace("\n", " ") + "\n"


def _python_texts(documents: Documents, tokenizer: str, catalog: CatalogBuilder) -> Iterator[Block]:
    catalog.start_file("the documents")
    for number, document in enumerate(documents.items, 1):
        if isinstance(document, str):
            block = Block(document.replace("\n", " ") + "\n", tokenizer)
        else:
            try:
                tokens = list(document)
                block = Block("\0".join(tokens) + "\n", "given")
            except TypeError:
                raise DataError(f"document {number}: is neither a string nor a list of strings") from None
            if block.text.count("\n") > 1 or block.text.count("\0") > max(len(tokens) - 1, 0):
                token = next(token for token in tokens if "\n" in token or "\0" in token)
                raise DataError(f"document {number}: the token {shown(token)} holds a newline or NUL; leave it out")
        catalog.add(block.text)
        yield block


def _last_boundary(text: str, tokenizer: str) -> int:
    """The length of the longest start of `text` that ends between tokens."""
    boundary = 0
    for separator in "\0\n" if tokenizer == "given" else SEPARATORS:
        boundary = max(boundary, text.rfind(separator, boundary) + 1)
    if tokenizer == "words" and len(text) - boundary > limits.TOKEN_BYTES:  # Chinese has no spaces
        for place in range(len(text) - 1, len(text) - limits.TOKEN_BYTES, -1):
            before, after = text[place - 1], text[place : place + 2]
            if fold(text[place]).startswith(" ") and fold(before + after) == fold(before) + fold(after):
                return place
    return boundary


def text_blocks(
    source: Source, reading: Reading, catalog: CatalogBuilder, longest: int, size: int = BLOCK_BYTES
) -> Iterator[Block]:
    """Blocks of about `size` characters that never cut a token, however long the lines are."""
    tokenizer = reading.tokenizer or "whitespace"
    if isinstance(source, Documents):
        parts = _python_texts(source, tokenizer, catalog)
    else:
        parts = (Block(text, tokenizer) for piece in source for text in _file_texts(piece, reading, catalog, size))
    pending: list[str] = []
    held = 0
    for part in parts:
        if part.tokenizer != tokenizer and pending:
            yield Block("".join(pending), tokenizer)
            pending, held = [], 0
        tokenizer = part.tokenizer
        for start in range(0, len(part.text), size):
            pending.append(part.text[start : start + size])
            held += len(pending[-1])
            if held >= size // 2:
                text = "".join(pending)
                boundary = _last_boundary(text, tokenizer)
                if boundary:
                    yield Block(text[:boundary], tokenizer)
                # Of a token past the limit, keep only enough that it is still past the limit.
                pending, held = [text[boundary : boundary + 2 * longest]], 0
    if text := "".join(pending):
        yield Block(text, tokenizer)
