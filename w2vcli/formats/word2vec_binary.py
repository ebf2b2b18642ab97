"""word2vec's binary format: a `rows dimension` line, then for each row its key, a space and float32 numbers."""

import re
from typing import IO

import numpy as np

from w2vcli.formats.decoding import Decoding
from w2vcli.formats.keyed import KeyedRows, decode_key, wrong_row_count
from w2vcli.formats.streams import ByteReader
from w2vcli.formats.strings import Strings
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError

_NEXT_RECORD = re.compile(rb"\n|[!-~]+ ")


def _ends_a_record(data: bytes, place: int) -> bool:
    return len(data) == place or bool(_NEXT_RECORD.match(data, place))


def _check_number_size(data: bytes, name: str, dimension: int) -> None:
    """`data` follows the first key."""
    for size in () if _ends_a_record(data, 4 * dimension) else (8, 2):
        if _ends_a_record(data, size * dimension) and not _rest_of_key(data, dimension):
            raise DataError(
                f"{name}: its numbers take {size} bytes each, where word2vec's binary format has 4; "
                "write them as float32, or as text"
            )


def _rest_of_key(data: bytes, dimension: int) -> bytes:
    """Of a key that holds spaces, what follows the first, if a vector and a newline come after that."""
    for space in re.finditer(b" ", re.split(rb"[\0-\x1f]", data[: limits.TOKEN_BYTES], maxsplit=1)[0]):
        rest = data[: space.end()]
        if data[len(rest) + 4 * dimension :][:1] == b"\n" and "\ufffd" not in rest.decode(errors="replace"):
            return rest
    return b""


def read_binary(
    reader: ByteReader, name: str, claimed: int, dimension: int, decoding: Decoding, limit: int | None
) -> KeyedRows:
    """The C tool ends each record with a newline, and gensim does not. Only the newline shows a key with a space."""
    reader.read_until(b"\n")
    keys, numbers, size, newlines = [], bytearray(), 4 * dimension, True
    for row in range(min(claimed, limit or claimed)):
        if (raw := reader.read_until(b" ")) is None:
            raise wrong_row_count(name, claimed, row)
        if newlines and reader.peek(size + 1)[size:] not in (b"\n", b""):
            ahead = reader.peek(2 * size + limits.TOKEN_BYTES)
            if row == 0:
                _check_number_size(ahead, name, dimension)
            if rest := _rest_of_key(ahead, dimension):
                raw += b" " + reader.read(len(rest))[:-1]
            newlines = bool(rest)
        if len(vector := reader.read(size)) < size:
            raise wrong_row_count(name, claimed, row)
        if not (raw := raw.lstrip(b"\n")):
            raise DataError(f"{name}, row {row + 1}: has no key; the file is damaged")
        if b"\0" in raw or b"\n" in raw:
            raise DataError(f"{name}, row {row}: runs into the next; its key holds a space, or the file is damaged")
        keys.append(decode_key(raw, name, row, decoding))
        numbers += vector
    if len(keys) == claimed and reader.read(4096).strip():
        raise wrong_row_count(name, claimed, claimed)
    return KeyedRows(keys, np.frombuffer(numbers, "<f4").reshape(-1, dimension))


def write_binary(file: IO[bytes], keys: Strings, vectors: Array, header: bool = True) -> None:
    if header:
        file.write(b"%d %d\n" % vectors.shape)
    for key, vector in zip(keys.encoded(), vectors):
        file.write(b"%b %b\n" % (key, vector.tobytes()))
