"""Telling a MODEL from a CORPUS by its content, for a command that may be given either first."""

import os
import re
from collections.abc import Sequence

from w2vcli.formats import vector_csv
from w2vcli.formats.archives import member_at, open_archive
from w2vcli.formats.recognition import is_binary_model
from w2vcli.formats.streams import byte_blocks

_HEAD_BYTES = 1 << 18  # holds some rows of the widest vectors
_SAMPLED_ROWS = 5
_FEWEST_NUMBERS = 2  # in a row with no header above it; `error 404` is text
_HEADER = re.compile(r"\s*\d+[ \t]+(\d+)\s*")
_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)", re.IGNORECASE)


def _final_numbers(row: str) -> int:
    """How many numbers end the row, after its first field."""
    fields = row.split()[1:]
    words = [place for place, field in enumerate(fields, 1) if not _NUMBER.fullmatch(field)]
    return len(fields) - max(words, default=0)


def _are_rows_of_vectors(start: str) -> bool:
    """Under a header the first row decides, so that a damaged file is reported as that."""
    rows = [row for row in start.splitlines() if row.strip()][:_SAMPLED_ROWS]
    if not rows:
        return False
    if header := _HEADER.fullmatch(rows[0]):
        return len(rows) > 1 and _final_numbers(rows[1]) >= int(header[1]) > 0
    numbers = len(rows[0].split()) - 1
    return numbers >= _FEWEST_NUMBERS and all(_final_numbers(row) >= numbers for row in rows[:2])


def _is_model(path: str, *, is_alone: bool) -> bool:
    """A pipe can be read only once, so it is taken for a model unless nothing follows it."""
    if os.path.isdir(path):
        return False
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        return not is_alone
    archive = open_archive(path)
    if archive and len(archive.members()) != 1:
        return False
    if not os.path.exists(path) and not member_at(path):
        return not is_alone  # opening it will say that it is missing
    head = next(byte_blocks(path, size=_HEAD_BYTES), b"")
    start = head.decode("utf-8-sig", "replace")
    return is_binary_model(head) or bool(vector_csv.HEADER.match(start)) or _are_rows_of_vectors(start)


def model_and_corpus(paths: Sequence[str]) -> tuple[str | None, tuple[str, ...]]:
    """The first path is the model, if it holds a model or vectors."""
    if _is_model(paths[0], is_alone=len(paths) == 1):
        return paths[0], tuple(paths[1:])
    return None, tuple(paths)
