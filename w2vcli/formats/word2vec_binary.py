"""word2vec's binary format: a `rows dimension` line, then for each row its key, a space and float32 numbers."""

from typing import IO

import numpy as np

from w2vcli.arrays import Array
from w2vcli.errors import DataError
from w2vcli.formats.keyed import KeyedRows, decode_key, wrong_row_count
from w2vcli.formats.streams import ByteReader
from w2vcli.formats.strings import Strings
from w2vcli.settings.reading import Reading


def read_binary(
    reader: ByteReader, name: str, claimed: int, dimension: int, reading: Reading, limit: int | None
) -> KeyedRows:
    """The C tool ends each record with a newline, and gensim does not."""
    reader.read_until(b"\n")
    keys, numbers = [], bytearray()
    for row in range(min(claimed, limit or claimed)):
        raw = reader.read_until(b" ")
        vector = reader.read(4 * dimension)
        if raw is None or len(vector) < 4 * dimension:
            raise wrong_row_count(name, claimed, row)
        if not (raw := raw.lstrip(b"\n")):
            raise DataError(f"{name}, row {row + 1}: has no key; the file is damaged")
        keys.append(decode_key(raw, name, row, reading))
        numbers += vector
    if len(keys) == claimed and reader.read(4096).strip():
        raise wrong_row_count(name, claimed, claimed)
    return KeyedRows(keys, np.frombuffer(numbers, "<f4").reshape(-1, dimension))


def write_binary(file: IO[bytes], keys: Strings, vectors: Array) -> None:
    file.write(b"%d %d\n" % vectors.shape)
    for key, vector in zip(keys.encoded(), vectors):
        file.write(b"%b %b\n" % (key, vector.tobytes()))
