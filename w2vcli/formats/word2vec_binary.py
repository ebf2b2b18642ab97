"""word2vec's binary format: a `rows dimension` line, then for each row its key, a space and float32 numbers."""

import re
from typing import IO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from w2vcli.formats.decoding import Decoding
from w2vcli.formats.keyed import KeyedRows, decode_key, wrong_row_count
from w2vcli.formats.streams import ByteReader
from w2vcli.formats.strings import Strings
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array, offsets_of, run_indices
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import spans

FLOAT_BYTES = 4
_OTHER_FLOAT_BYTES = (8, 2)  # float64 and float16, which some programs write by mistake
_RECORDS_AHEAD = 4  # a row of twice the length, and two more
_NUMBERS_AT_ONCE = 1 << 17  # that are written; their records stay in the cache
_NEXT_RECORD = re.compile(rb"\n|[!-~]+ ")


def _ends_a_record(data: bytes, place: int) -> bool:
    return len(data) == place or bool(_NEXT_RECORD.match(data, place))


def _check_number_size(data: bytes, name: str, dimension: int) -> None:
    """Refuse a file whose numbers are not float32. `data` is what follows the first key."""
    if _ends_a_record(data, FLOAT_BYTES * dimension) or _rest_of_key(data, dimension):
        return
    for size in _OTHER_FLOAT_BYTES:
        if _ends_a_record(data, size * dimension):
            raise DataError(
                f"{name}: its numbers take {size} bytes each, where word2vec's binary format has 4; "
                "write them as float32, or as text"
            )


def _rest_of_key(data: bytes, dimension: int) -> bytes:
    """Of a key that holds spaces, what follows the first, if a vector and a newline come after that."""
    printable_start = re.split(rb"[\0-\x1f]", data[: limits.TOKEN_BYTES], maxsplit=1)[0]
    for space in re.finditer(b" ", printable_start):
        rest = data[: space.end()]
        vector_end = len(rest) + FLOAT_BYTES * dimension
        if data.startswith(b"\n", vector_end) and "\ufffd" not in rest.decode(errors="replace"):
            return rest
    return b""


def _is_followed_by_records(data: bytes, dimension: int) -> bool:
    """Whether a newline comes after some whole numbers, and then two records that end in one, or the last record."""
    record = rb"[^\0- ]+ .{%d}\n" % (FLOAT_BYTES * dimension)
    return bool(re.match(rb"(?:.{%d})*?\n%b(?:%b|\Z)" % (FLOAT_BYTES, record, record), data, re.DOTALL))


def _wrong_length(name: str, row: int, dimension: int) -> DataError:
    return DataError(f"{name}, row {row + 1}: does not have the {dimension} numbers that the header gives each row")


def _rest_of_unended_key(reader: ByteReader, name: str, row: int, dimension: int) -> bytes:
    """For a record with no newline in its place. Nothing is left of the key if the file has no newlines at all."""
    ahead = reader.peek(_RECORDS_AHEAD * (FLOAT_BYTES * dimension + limits.TOKEN_BYTES))
    if row == 0:
        _check_number_size(ahead, name, dimension)
    rest = _rest_of_key(ahead, dimension)
    if not rest and (row > 0 or _is_followed_by_records(ahead, dimension)):
        raise _wrong_length(name, row, dimension)
    return rest


def _ends_in_letters(vector: bytes | bytearray) -> bool:
    """A short row takes in the start of the next key. Four small letters are a float32 of over 1e20."""
    last_number = vector[-FLOAT_BYTES:]
    return last_number.isalpha() and last_number[1:].islower()


def _checked_key(raw: bytes, name: str, row: int, decoding: Decoding) -> str:
    raw = raw.lstrip(b"\n")
    if not raw:
        raise DataError(f"{name}, row {row + 1}: has no key; the file is damaged")
    if b"\0" in raw or b"\n" in raw:
        raise DataError(f"{name}, row {row}: runs into the next; its key holds a space, or the file is damaged")
    return decode_key(raw, name, row, decoding)


def read_binary(
    reader: ByteReader, name: str, claimed: int, dimension: int, decoding: Decoding, limit: int | None
) -> KeyedRows:
    """The C tool ends each record with a newline, and gensim does not. Only the newline shows a key with a space."""
    reader.read_until(b"\n")
    keys = []
    numbers = bytearray()
    vector_bytes = FLOAT_BYTES * dimension
    has_newlines = True
    for row in range(min(claimed, limit or claimed)):
        key = reader.read_until(b" ")
        if key is None:
            raise wrong_row_count(name, claimed, row)
        if has_newlines and reader.peek(vector_bytes + 1)[vector_bytes:] not in (b"\n", b""):
            if rest := _rest_of_unended_key(reader, name, row, dimension):
                key += b" " + reader.read(len(rest))[:-1]
            else:
                has_newlines = False
        vector = reader.read(vector_bytes)
        if len(vector) < vector_bytes:
            raise wrong_row_count(name, claimed, row)
        if not has_newlines and _ends_in_letters(vector):
            raise _wrong_length(name, row, dimension)
        keys.append(_checked_key(key, name, row, decoding))
        numbers += vector
    if len(keys) == claimed and reader.read(4096).strip():
        raise wrong_row_count(name, claimed, claimed)
    return KeyedRows(keys, np.frombuffer(numbers, "<f4").reshape(-1, dimension))


def _records(text: Array, offsets: Array, vectors: Array) -> Array:
    """The bytes of some rows, whose keys `offsets` cuts from `text`."""
    numbers = np.ascontiguousarray(vectors, "<f4").view(np.uint8)
    vector_bytes = numbers.shape[1]
    key_lengths = np.diff(offsets)
    edges = offsets_of(key_lengths + vector_bytes + len(b" \n"))
    key_ends = edges[:-1] + key_lengths
    records = np.empty(edges[-1], np.uint8)
    records[run_indices(edges[:-1], key_lengths)] = text[offsets[0] : offsets[-1]]
    records[key_ends] = ord(" ")
    vector_at_each_byte = sliding_window_view(records, vector_bytes, writeable=True)
    vector_at_each_byte[key_ends + 1] = numbers
    records[edges[1:] - 1] = ord("\n")
    return records


def write_binary(file: IO[bytes], keys: Strings, vectors: Array, header: bool = True) -> None:
    if header:
        file.write(b"%d %d\n" % vectors.shape)
    for start, stop in spans(len(vectors), max(_NUMBERS_AT_ONCE // vectors.shape[1], 1)):
        file.write(_records(keys.text, keys.offsets[start : stop + 1], vectors[start:stop]).data)
