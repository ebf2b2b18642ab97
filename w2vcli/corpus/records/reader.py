"""The one reader of a corpus's documents."""

from collections.abc import Iterator

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.batch import RecordBatch
from w2vcli.corpus.records.events import events_in_documents, events_in_files, grouped
from w2vcli.corpus.records.formats import FileOpener
from w2vcli.corpus.records.gathering import ArrivingBatches, Gatherer, full_batches
from w2vcli.corpus.records.items import Item, Part, PlainText, Record
from w2vcli.corpus.records.python_documents import read_documents
from w2vcli.corpus.sources import PythonDocuments, Source, paths_of, source_name
from w2vcli.formats.streams import BLOCK_BYTES, count_lines, too_long
from w2vcli.runtime import limits
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import Pool

BATCH_SIZE = 1 << 18
LEAST_READ = 1 << 16  # bytes, which are enough to tell a file's format from its first block


def read_batches(
    source: Source,
    reading: Reading,
    *,
    with_fields: bool = False,
    size: int = BATCH_SIZE,
    cut_lines: bool = False,
    pool: Pool | None = None,
) -> Iterator[RecordBatch]:
    """The documents in order, in batches of about `size` characters, or of as many as have arrived on stdin.

    With `with_fields`, a batch has every field of its records.

    With `cut_lines`, plain text may be cut anywhere, so that a line of any length takes bounded memory. A batch then
    counts the documents that end in it, its text is only for `blocks_of`, and it waits for stdin until it is full.

    With a `pool`, records may be parsed on its threads, and a text may have spaces for its newlines.
    """
    as_they_arrive = "-" in paths_of(source) and not cut_lines
    block_bytes = min(max(size, LEAST_READ), BLOCK_BYTES)
    if with_fields or as_they_arrive or reading.group_by or reading.tag_field:
        pool = None  # these need each record by itself
    opener = FileOpener(reading, block_bytes=block_bytes, with_fields=with_fields, eager=as_they_arrive, pool=pool)
    parts = _parts_of(source, reading, opener)
    if reading.tag_field:
        parts = (Part(part.name, _with_tags(part, reading.tag_field)) for part in parts)
    if not cut_lines:
        parts = (Part(part.name, _with_whole_lines(part)) for part in parts)
    gatherer = Gatherer(size, with_fields)
    if as_they_arrive:
        return iter(ArrivingBatches(parts, gatherer))
    return full_batches(parts, gatherer)


def _parts_of(source: Source, reading: Reading, opener: FileOpener) -> Iterator[Part]:
    if reading.group_by:
        if isinstance(source, PythonDocuments):
            events = events_in_documents(source, reading)
        else:
            events = events_in_files(map(opener.open, source))
        yield Part(source_name(source), grouped(events, reading))
    elif isinstance(source, PythonDocuments):
        yield Part("the documents", read_documents(source, reading))
    else:
        yield from map(opener.open, source)


def _with_tags(part: Part, tag_field: str) -> Iterator[Item]:
    """Refuses a record that has no tag."""
    for number, item in enumerate(part.items, 1):
        if isinstance(item, Record) and not item.tag:
            place = f"{part.name}, line {item.line}" if item.line else f"document {number}"
            raise DataError(f"{place}: {tag_field!r} is empty, and --tag-field needs a value")
        yield item


def _with_whole_lines(part: Part) -> Iterator[Item]:
    """Plain text is held back until its line has ended."""
    unfinished = bytearray()
    finished_lines = 0
    for item in part.items:
        if not isinstance(item, PlainText):
            yield item
            continue
        end = item.data.rfind(b"\n") + 1
        if end:
            yield item._replace(data=b"".join([unfinished, item.data[:end]]))
            finished_lines += count_lines(item.data)
            unfinished.clear()
        unfinished += item.data[end:]
        if len(unfinished) > limits.RECORD_CHARACTERS:
            raise too_long(f"{part.name}, document {finished_lines + 1}")
