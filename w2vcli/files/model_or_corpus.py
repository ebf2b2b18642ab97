"""Telling a MODEL from a CORPUS by its content, for a command that may be given either first."""

import os
import re
import statistics
from collections.abc import Sequence

from w2vcli.formats import projector, vector_csv
from w2vcli.formats.archives import member_at, open_archive
from w2vcli.formats.gensim_objects import is_pickle_file
from w2vcli.formats.recognition import is_binary_model, is_vector_text
from w2vcli.formats.static_folder import is_model_folder
from w2vcli.formats.streams import byte_blocks
from w2vcli.formats.vector_text import trailing_numbers
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError

_HEAD_BYTES = 1 << 18  # holds some rows of the widest vectors
_SAMPLED_ROWS = 5
_FEWEST_NUMBERS = 2  # in a row with no header above it; `error 404` is text
_HEADER = re.compile(rb"\s*\d+[ \t]+(\d+)\s*")


def _are_ids(rows: list[bytes]) -> bool:
    """Whether they hold only whole numbers, as sessions such as `101 102 103` do."""
    return all(field.isdigit() for row in rows for field in row.split())


def _fit_header(rows: list[bytes], dimension: int) -> bool:
    """The first row decides, so that a damaged file is reported as that. Rows that may be ids must all fit."""
    if not rows or not dimension:
        return False
    if _are_ids(rows):
        return all(trailing_numbers(row) == dimension for row in rows)
    return trailing_numbers(rows[0]) >= dimension


def _are_bare_vectors(rows: list[bytes]) -> bool:
    """A key may hold spaces. So may a line of a log, so if every key does, the numbers must be a vector's decimals."""
    dimension = statistics.mode(map(trailing_numbers, rows))
    if dimension < _FEWEST_NUMBERS or _are_ids(rows):
        return False
    if any(trailing_numbers(row) < dimension for row in rows[:2]):
        return False
    if any(len(row.split()) == dimension + 1 for row in rows):
        return True
    with_short_keys = [b" ".join(row.split()[-dimension - 1 :]) + b"\n" for row in rows]
    return is_vector_text(b"".join(with_short_keys))


def _is_text_of_vectors(path: str, head: bytes) -> bool:
    start = head.decode("utf-8-sig", "replace")
    if vector_csv.HEADER.match(start):
        return True
    rows = [row for row in start.encode().splitlines() if row.strip()][:_SAMPLED_ROWS]
    if not rows:
        return False
    if projector.metadata_beside(path) and trailing_numbers(b"key " + rows[0]) == len(rows[0].split()):
        return True
    if header := _HEADER.fullmatch(rows[0]):
        return _fit_header(rows[1:], int(header[1]))
    return _are_bare_vectors(rows)


def _head(path: str) -> bytes:
    """It is empty for an archive that stands for no one file. Reading that as a corpus reports any damage."""
    try:
        return next(byte_blocks(path, size=_HEAD_BYTES), b"")
    except DataError:
        if open_archive(path):
            return b""
        raise


def _is_model(path: str, *, is_alone: bool) -> bool:
    """A pipe can be read only once, so it is taken for a model unless nothing follows it."""
    if is_model_folder(path) or is_pickle_file(path):
        return True
    if os.path.isdir(path):
        return False
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):
        return not is_alone
    if not os.path.exists(path) and not member_at(path):
        return not is_alone  # opening it will say that it is missing
    head = _head(path)
    if is_binary_model(head):
        return True
    if _is_text_of_vectors(path, head):
        report.notice(f"{path}: is taken as the MODEL, since its lines read as vectors")
        return True
    return False


def model_and_corpus(paths: Sequence[str]) -> tuple[str | None, tuple[str, ...]]:
    """The first path is the model, if it holds a model or vectors."""
    if _is_model(paths[0], is_alone=len(paths) == 1):
        return paths[0], tuple(paths[1:])
    return None, tuple(paths)
