"""Vectors as text, a row a line: word2vec's and fastText's with a `rows dimension` header, GloVe's without."""

import itertools
import re
import statistics
from collections.abc import Callable, Iterator
from typing import IO

import numpy as np

from w2vcli.formats.keyed import KeyedRows, check_dimension, wrong_row_count
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, NotAModel, shown

Speller = Callable[[Strings, Array], Iterator[bytes]]  # keys and their rows -> their lines, one or more at a time

EXACT = b" %.9g"  # enough digits to give back the same float32
_SAMPLE_ROWS = 100  # the rows from which the dimension of a file with no header is judged
_MANY_DECIMALS = 4  # more than a version or a price in a key has
_BLANK_KEY = re.compile(rb"[ \t]{2}")  # and the separator after it
_LAST_NUMBER = re.compile(rb"[ \t](-?)(\d+)(?:\.(\d+))?(e[-+]?\d+)?$", re.IGNORECASE)


def trailing_numbers(line: bytes) -> int:
    """How many of the fields after the first are numbers, counted from the end."""
    fields = line.split()[1:]
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)


def _ends_in_stray_number(key: bytes, fields: list[bytes]) -> bool:
    """A key may end in a number, as `web 2.0` does. One that is written as the vector's are belongs to the vector."""
    match = _LAST_NUMBER.search(key)
    if not match:
        return False
    sign, whole, decimals, exponent = match.groups(b"")
    if exponent or len(decimals) >= _MANY_DECIMALS:
        return True
    if decimals and (sign or whole == b"0"):
        return True
    usual_decimals = statistics.mode(len(field.partition(b".")[2]) for field in fields)
    return len(decimals) == usual_decimals


def _split(line: bytes, dimension: int) -> tuple[bytes, list[bytes]]:
    """The key and the numbers. Only spaces and tabs end a key, and a key may itself be a space or a tab."""
    key, *fields = line.rsplit(None, dimension) or [b""]
    if b"\f" in line or b"\v" in line:
        words = re.split(rb"[ \t]+", line.strip(b" \t"))
        return b" ".join(words[:-dimension]), words[-dimension:]
    if len(fields) == dimension - 1 and _BLANK_KEY.match(line):
        return line[:1], [key, *fields]
    return key.lstrip(), fields


def _bad_row(place: str, line: bytes, dimension: int) -> DataError:
    return DataError(
        f"{place}: expected a key and {dimension} numbers, but found {trailing_numbers(line)} numbers at the end of "
        f"{shown(line.decode().strip(), 40)}; mend or remove the row"
    )


def _filled_rows(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, bytes]]:
    """As bytes, which split at ASCII white space only, so that a no-break space stays in its key."""
    for number, line in lines:
        row = line.encode()
        if row.strip():
            yield number, row


def _usual_dimension(rows: list[tuple[int, bytes]], name: str) -> int:
    dimension = statistics.mode([trailing_numbers(line) for _, line in rows] or [0])
    if dimension == 0:
        raise NotAModel(f"{name}: not a model or a vector file (lines of a key and numbers); `w2vcli train` makes one")
    check_dimension(name, dimension)
    return dimension


def _vector_of(key: bytes, fields: list[bytes], dimension: int) -> Array:
    if len(fields) < dimension or not key or _ends_in_stray_number(key, fields):
        raise ValueError("not a key and a vector")
    return np.fromiter(map(float, fields), np.float32, dimension)


def read_text(
    lines: Iterator[tuple[int, str]], name: str, header: tuple[int, int] | None, limit: int | None
) -> KeyedRows:
    """The last `dimension` fields of a line are its numbers, so a key may hold spaces."""
    rows = _filled_rows(lines)
    claimed = None
    if header:
        next(rows)
        claimed, dimension = header
    else:
        sample = list(itertools.islice(rows, _SAMPLE_ROWS))
        dimension = _usual_dimension(sample, name)
        rows = itertools.chain(sample, rows)
    keys: list[str] = []
    numbers = bytearray()
    with np.errstate(over="ignore"):
        for number, line in itertools.islice(rows, limit):
            key, fields = _split(line, dimension)
            is_uncounted = len(keys) == claimed and key == b"<unk>"  # Stanford's header leaves out this last row
            if claimed is not None and len(keys) >= claimed and not is_uncounted:
                raise wrong_row_count(name, claimed, len(keys))
            try:
                numbers += _vector_of(key, fields, dimension).data
            except ValueError:
                raise _bad_row(f"{name}, row {len(keys) + 1} (line {number})", line, dimension) from None
            keys.append(key.decode())
    if claimed is not None and len(keys) < min(claimed, limit or claimed):
        raise wrong_row_count(name, claimed, len(keys))
    return KeyedRows(keys, np.frombuffer(numbers, np.float32).reshape(-1, dimension))


def text_lines(keys: Strings, vectors: Array, number: bytes = EXACT, end: bytes = b"\n") -> Iterator[bytes]:
    layout = b"%b" + number * vectors.shape[1] + end
    for key, vector in zip(keys.encoded(), vectors):
        yield layout % (key, *vector.tolist())


def write_text(file: IO[bytes], keys: Strings, vectors: Array, header: bool, spell: Speller = text_lines) -> None:
    if header:
        file.write(b"%d %d\n" % vectors.shape)
    for lines in spell(keys, vectors):
        file.write(lines)
