"""Cutting a corpus's files into one consecutive shard for each worker."""

import os
import re

from w2vcli.corpus.detection import format_of_file
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Documents, Piece, Source
from w2vcli.formats.streams import byte_blocks
from w2vcli.runtime.errors import DataError, UsageError

_NEARBY = 1 << 20  # bytes within which a line's end is looked for, before a space will do
_SPACE = re.compile(rb"[ \t]")


def _can_cut(path: str, reading: Reading) -> bool:
    """Whether the file's bytes are its text, in lines that mean the same wherever reading starts."""
    if format_of_file(path, reading) not in ("lines", "jsonl", "fasttext") or reading.encoding != "utf-8":
        return False
    return next(byte_blocks(path, size=1024), b"") == next(byte_blocks(path, stop=1024), b"")


def _cut_after(path: str, place: int, size: int, whole_lines: bool) -> tuple[int, bool]:
    """The first place from here on where the file can be cut, and whether that is within a line."""
    for block in byte_blocks(path, place, size, _NEARBY):
        if (end := block.find(b"\n")) >= 0:
            return place + end + 1, False
        if not whole_lines and (space := _SPACE.search(block)) and place + space.end() < size:
            return place + space.end(), True
        place += len(block)
    return size, False


def shards_of(source: Source, reading: Reading, workers: int, whole_lines: bool) -> list[list[Piece]]:
    """Of about equal bytes, as far as the files can be cut."""
    if isinstance(source, Documents) or any(piece.path == "-" for piece in source):
        raise UsageError("with --cluster the workers read the corpus themselves, so it must be in files; save it first")
    if reading.group_by:
        raise UsageError(
            "--group-by needs all events on one machine; first save the sequences with `w2vcli vocab --encode`"
        )
    paths = [os.path.abspath(piece.path) for piece in source]
    if missing := [path for path in paths if not os.path.isfile(path)]:
        raise DataError(
            f"{missing[0]}: is not a file that a worker can read; put the corpus where every machine has it"
        )
    sizes = [os.path.getsize(path) for path in paths]
    share, before = max(sum(sizes), 1) / workers, 0
    shards: list[list[Piece]] = [[] for _ in range(workers)]
    for piece, path, size in zip(source, paths, sizes):
        cuts = [(0, False)]
        edges = [round(share * worker) - before for worker in range(int(before / share) + 1, workers)]
        if (edges := [edge for edge in edges if 0 < edge < size]) and _can_cut(path, reading):
            for edge in edges:
                cuts.append(
                    _cut_after(
                        path, max(edge, cuts[-1][0]), size, whole_lines or format_of_file(path, reading) != "lines"
                    )
                )
        spans = [
            (start, stop, within)
            for (start, _), (stop, within) in zip(cuts, [*cuts[1:], (size, False)])
            if stop > start
        ]
        for start, stop, within in spans if len(spans) > 1 else [(0, size, False)]:
            owner = min(int((before + (start + stop) / 2) / share), workers - 1)
            shards[owner].append(piece._replace(start=start, stop=stop if len(spans) > 1 else None, open_end=within))
        before += size
    return shards
