"""Plain text: a document on each line, or in each file."""

from collections.abc import Iterator

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.items import OpenFile, PlainText
from w2vcli.formats.streams import utf8_blocks


def read_plain_lines(file: OpenFile, reading: Reading) -> Iterator[PlainText]:
    ends_within_line = False
    for data in utf8_blocks(file.blocks, file.name, reading):
        ends_within_line = not data.endswith(b"\n")
        yield PlainText(data)
    if ends_within_line or file.piece.open_end:
        yield PlainText(b"\n", unterminated=True)


def read_whole_file(file: OpenFile, reading: Reading) -> Iterator[PlainText]:
    for data in utf8_blocks(file.blocks, file.name, reading):
        yield PlainText(data.replace(b"\n", b" "))
    yield PlainText(b"\n", id=file.piece.id or file.name)
