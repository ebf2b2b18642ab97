"""Cutting a corpus's files into one consecutive shard for each worker."""

import itertools
import os
import re
from typing import NamedTuple

from w2vcli.corpus.detection import format_of_file
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Piece, PythonDocuments, Source
from w2vcli.formats.streams import byte_blocks
from w2vcli.runtime.errors import DataError, UsageError

_FORMATS_OF_LINES = ("lines", "jsonl", "fasttext")  # a line of these means the same wherever reading starts
_PROBE_BYTES = 1024
_NEARBY = 1 << 20  # bytes within which a line's end is looked for, before a space will do
_SPACE = re.compile(rb"[ \t]")


class Cut(NamedTuple):
    place: int
    is_within_line: bool = False


def _can_cut(path: str, reading: Reading) -> bool:
    if format_of_file(path, reading) not in _FORMATS_OF_LINES or reading.encoding != "utf-8":
        return False
    # A whole file is decompressed as it is read, and a range of one is not.
    text = next(byte_blocks(path, size=_PROBE_BYTES), b"")
    stored = next(byte_blocks(path, stop=_PROBE_BYTES), b"")
    return text == stored


def _cut_after(path: str, place: int, size: int, whole_lines: bool) -> Cut:
    """The first place from here on where the file can be cut."""
    for block in byte_blocks(path, place, size, _NEARBY):
        line_end = block.find(b"\n")
        if line_end >= 0:
            return Cut(place + line_end + 1)
        space = None if whole_lines else _SPACE.search(block)
        if space and place + space.end() < size:
            return Cut(place + space.end(), is_within_line=True)
        place += len(block)
    return Cut(size)


def _cut_file(piece: Piece, size: int, wanted: list[int], reading: Reading, whole_lines: bool) -> list[Piece]:
    """A file in pieces that end soon after the `wanted` places, or else whole."""
    if not wanted or not _can_cut(piece.path, reading):
        return [piece]
    whole_lines = whole_lines or format_of_file(piece.path, reading) != "lines"
    cuts = [Cut(0)]
    for place in wanted:
        cuts.append(_cut_after(piece.path, max(place, cuts[-1].place), size, whole_lines))
    cuts.append(Cut(size))
    pieces = [
        piece._replace(start=start.place, stop=stop.place, open_end=stop.is_within_line)
        for start, stop in itertools.pairwise(cuts)
        if stop.place > start.place
    ]
    return pieces if len(pieces) > 1 else [piece]


def _files_for_workers(source: Source, reading: Reading) -> list[Piece]:
    """Refuse a corpus that the workers cannot read for themselves."""
    if isinstance(source, PythonDocuments) or any(piece.path == "-" for piece in source):
        raise UsageError("with --cluster the workers read the corpus themselves, so it must be in files; save it first")
    if reading.group_by:
        raise UsageError(
            "--group-by needs all events on one machine; first save the sequences with `w2vcli vocab --encode`"
        )
    for piece in source:
        if not os.path.isfile(piece.path):
            raise DataError(
                f"{os.path.abspath(piece.path)}: is not a file that a worker can read; put the corpus where every "
                "machine has it"
            )
    return list(source)


def shards_of(source: Source, reading: Reading, workers: int, whole_lines: bool) -> list[list[Piece]]:
    """Shards of about equal bytes, as far as the files can be cut. A piece goes to the shard that has its middle."""
    files = _files_for_workers(source, reading)
    sizes = [os.path.getsize(file.path) for file in files]
    shard_bytes = max(sum(sizes), 1) / workers
    edges = [round(shard_bytes * worker) for worker in range(1, workers)]
    shards: list[list[Piece]] = [[] for _ in range(workers)]
    file_start = 0
    for file, size in zip(files, sizes):
        wanted = [edge - file_start for edge in edges if file_start < edge < file_start + size]
        for piece in _cut_file(file, size, wanted, reading, whole_lines):
            middle = file_start + (piece.start + (piece.stop or size)) / 2
            worker = min(int(middle / shard_bytes), workers - 1)
            shards[worker].append(piece)
        file_start += size
    return shards
