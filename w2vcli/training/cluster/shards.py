"""Cutting a corpus's files into one consecutive shard for each worker."""

import bisect
import itertools
import os
import re
from typing import NamedTuple

from w2vcli.corpus.detection import format_of_piece
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.arrow_files import row_group_sizes
from w2vcli.corpus.sources import Piece, PythonDocuments, Source
from w2vcli.formats.streams import byte_blocks
from w2vcli.runtime.errors import DataError, UsageError

_FORMATS_OF_LINES = ("lines", "jsonl", "fasttext")  # a line of these means the same wherever reading starts
_NEARBY = 1 << 20  # bytes within which a line's end is looked for, before a space will do
_SPACE = re.compile(rb"[ \t]")


class Cut(NamedTuple):
    place: int
    is_within_line: bool = False


class _PlacedPiece(NamedTuple):
    piece: Piece
    middle: float  # in bytes from the start of its file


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


def _cut_text(piece: Piece, size: int, wanted: list[int], whole_lines: bool) -> list[_PlacedPiece]:
    """Pieces that end soon after the `wanted` places."""
    cuts = [Cut(0)]
    for place in wanted:
        cuts.append(_cut_after(piece.path, max(place, cuts[-1].place), size, whole_lines))
    cuts.append(Cut(size))
    pieces = []
    for start, stop in itertools.pairwise(cuts):
        if stop.place > start.place:
            part = piece._replace(start=start.place, stop=stop.place, open_end=stop.is_within_line)
            pieces.append(_PlacedPiece(part, (start.place + stop.place) / 2))
    return pieces


def _cut_parquet(piece: Piece, size: int, wanted: list[int]) -> list[_PlacedPiece]:
    """Runs of row groups. A group lies on that side of a `wanted` place which has its middle."""
    group_sizes = row_group_sizes(piece)
    scale = size / max(sum(group_sizes), 1)  # the footer's bytes are shared among the groups
    bounds = [scale * bound for bound in itertools.accumulate(group_sizes, initial=0)]
    middles = [(start + stop) / 2 for start, stop in itertools.pairwise(bounds)]
    cuts = sorted({0, len(middles), *(bisect.bisect_left(middles, place) for place in wanted)})
    return [
        _PlacedPiece(piece._replace(row_groups=range(start, stop)), (middles[start] + middles[stop - 1]) / 2)
        for start, stop in itertools.pairwise(cuts)
    ]


def _cut_file(piece: Piece, size: int, wanted: list[int], reading: Reading, whole_lines: bool) -> list[_PlacedPiece]:
    """A file in pieces that end near the `wanted` places, or else whole."""
    pieces = []
    if wanted and piece.is_plain_file:
        input_format = format_of_piece(piece, reading)
        if input_format == "parquet":
            pieces = _cut_parquet(piece, size, wanted)
        elif input_format in _FORMATS_OF_LINES and reading.encoding == "utf-8":
            pieces = _cut_text(piece, size, wanted, whole_lines or input_format != "lines")
    return pieces if len(pieces) > 1 else [_PlacedPiece(piece, size / 2)]


def files_for_workers(source: Source, reading: Reading) -> list[Piece]:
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
    files = files_for_workers(source, reading)
    sizes = [file.stored_size for file in files]
    shard_bytes = max(sum(sizes), 1) / workers
    edges = [round(shard_bytes * worker) for worker in range(1, workers)]
    shards: list[list[Piece]] = [[] for _ in range(workers)]
    file_start = 0
    for file, size in zip(files, sizes):
        wanted = [edge - file_start for edge in edges if file_start < edge < file_start + size]
        for piece, middle in _cut_file(file, size, wanted, reading, whole_lines):
            worker = min(int((file_start + middle) / shard_bytes), workers - 1)
            shards[worker].append(piece)
        file_start += size
    return shards
