"""A NumPy matrix, with its keys a line each in `STEM.keys.txt`."""

import io
import os
import tokenize
import warnings
from typing import IO

import numpy as np

from w2vcli.formats.atomic import stem_of
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.keyed import KeyedRows, check_claim, check_dimension, wrong_row_count
from w2vcli.formats.streams import ByteReader, read_lines
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError

MAGIC = b"\x93NUMPY"


def keys_path(path: str) -> str:
    return stem_of(path) + ".keys.txt"


def read_header(file: IO[bytes], name: str) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether it is stored by column, and the type."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if np.lib.format.read_magic(file) == (1, 0):
                return np.lib.format.read_array_header_1_0(file)
            return np.lib.format.read_array_header_2_0(file)
    except (ValueError, SyntaxError, TypeError, tokenize.TokenError) as error:
        raise DataError(f"{name}: its NumPy header is damaged ({str(error)[:80]})") from None


def write_header(file: IO[bytes], dtype: np.dtype, shape: tuple[int, ...]) -> None:
    np.lib.format.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": shape})


def _keys_beside(path: str, count: int, decoding: Decoding) -> list[str]:
    keys_file = keys_path(path)
    if not os.path.exists(keys_file):
        raise DataError(f"{path}: its keys are missing; put them, one a line, in {keys_file}")
    keys = [line for _, line in read_lines(keys_file, decoding)]
    while len(keys) > count and not keys[-1].strip():
        keys.pop()
    if len(keys) != count:
        raise DataError(f"{path}: has {count:,} rows, but {keys_file} has {len(keys):,} keys; they must match")
    return keys


def read_npy(
    reader: ByteReader, head: bytes, path: str, size: int | None, decoding: Decoding, limit: int | None
) -> KeyedRows:
    start = io.BytesIO(head)
    shape, by_column, dtype = read_header(start, path)
    if len(shape) != 2 or dtype.kind not in "fiu" or shape[0] < 0:
        raise DataError(f"{path}: holds {dtype} of shape {shape}, and a matrix of numbers is needed")
    count, dimension = shape
    check_dimension(path, dimension)
    row_bytes = dimension * dtype.itemsize
    check_claim(path, count, row_bytes, size)
    keys = _keys_beside(path, count, decoding)
    reader.read(start.tell())  # past the header
    wanted = count if by_column else len(keys[:limit])
    data = reader.read(wanted * row_bytes)
    if len(data) < wanted * row_bytes:
        raise wrong_row_count(path, count, len(data) // row_bytes)
    vectors = np.frombuffer(data, dtype).reshape((wanted, dimension), order="F" if by_column else "C")
    with np.errstate(all="ignore"):
        return KeyedRows(keys[:limit], np.ascontiguousarray(vectors[:limit], np.float32))


def write_npy(file: IO[bytes], vectors: Array) -> None:
    write_header(file, vectors.dtype, vectors.shape)
    for start in range(0, len(vectors), 4096):
        file.write(vectors[start : start + 4096].tobytes())
