"""Vectors as CSV: the header `key,d1,d2,...`, and then a key and its numbers in each row."""

import itertools
import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from w2vcli.formats.delimited import split_line
from w2vcli.formats.keyed import KeyedRows, check_dimension
from w2vcli.formats.strings import Strings
from w2vcli.formats.tables import as_text, from_text
from w2vcli.formats.vector_text import EXACT
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError

HEADER = re.compile(r'\ufeff?"?key"?,"?d1"?[,\r\n]')


def read_csv(lines: Iterator[tuple[int, str]], name: str, limit: int | None) -> KeyedRows:
    rows = ((number, split_line(line, ",")) for number, line in lines if line.strip())
    _, header = next(rows)
    dimension = len(header) - 1
    check_dimension(name, dimension)
    keys: list[str] = []
    numbers = bytearray()
    for number, (key, *fields) in itertools.islice(rows, limit):
        try:
            with np.errstate(over="ignore"):
                numbers += np.fromiter(map(float, fields), np.float32).reshape(dimension).data
        except ValueError:
            raise DataError(
                f"{name}, row {len(keys) + 1} (line {number}): expected a key and {dimension} numbers; "
                "mend or remove the row"
            ) from None
        keys.append(from_text(key, signs_too=True))
    return KeyedRows(keys, np.frombuffer(numbers, np.float32).reshape(-1, dimension))


def write_csv(file: IO[bytes], keys: Strings, vectors: Array) -> None:
    """Every key is quoted, which tells readers that one such as 007 is text."""
    dimension = vectors.shape[1]
    columns = ["key", *(f"d{number}" for number in range(1, dimension + 1))]
    file.write(",".join(columns).encode() + b"\r\n")
    layout = b'"%b",' + b",".join([EXACT.strip()] * dimension) + b"\r\n"
    for key, vector in zip(keys, vectors):
        cell = as_text(key, signs_too=True).replace('"', '""')
        file.write(layout % (cell.encode(), *vector.tolist()))
