"""What every reader of another tool's vectors returns, and the checks that they share."""

from typing import Any, NamedTuple

import numpy as np

from w2vcli.formats.decoding import Decoding
from w2vcli.formats.streams import undecodable
from w2vcli.runtime import limits, report
from w2vcli.runtime.arrays import Array, all_finite
from w2vcli.runtime.errors import CutShort, DataError, shown


class Ngrams(NamedTuple):
    """Vectors of hashed character n-grams."""

    shortest: int
    longest: int
    buckets: int  # the hash is taken modulo this
    used: Array  # int32, ascending: the buckets that have a row
    rows: Any  # (len(used), d): float32, or `Packed` in a small file


class KeyedRows(NamedTuple):
    keys: list[str]
    vectors: Array
    counts: Array | None = None
    ngrams: Ngrams | None = None


def check_dimension(name: str, dimension: int) -> None:
    if not 1 <= dimension <= limits.DIMENSION:
        raise DataError(
            f"{name}: its vectors have {dimension:,} numbers, and the limits are 1 and {limits.DIMENSION:,}"
        )


def check_claim(name: str, claimed: int, row_bytes: int, file_bytes: int | None) -> None:
    if file_bytes is not None and claimed * row_bytes > file_bytes:
        raise CutShort(
            f"{name}: the header claims {claimed:,} rows, but the file cannot hold row "
            f"{file_bytes // row_bytes + 1:,}; it is cut short or damaged"
        )


def wrong_row_count(name: str, claimed: int, found: int) -> DataError:
    place = f"{name}: the header says {claimed:,} rows, and row {found + 1:,}"
    if found < claimed:
        return CutShort(f"{place} is missing or cut short; copy the file again")
    return DataError(f"{place} is one too many; copy the file again")


def decode_key(raw: bytes, name: str, row: int, decoding: Decoding) -> str:
    try:
        return raw.decode(decoding.encoding, decoding.errors)
    except UnicodeError:
        raise undecodable(f"{name}, the key of row {row + 1}", decoding) from None


def cleaned(name: str, rows: KeyedRows) -> KeyedRows:
    """Refuse numbers that are not finite, and keep the first row of a repeated key."""
    keys = rows.keys
    vectors = rows.vectors
    if not keys:
        raise DataError(f"{name}: holds no vectors")
    if not all_finite(vectors):
        row = int(np.flatnonzero(~np.isfinite(vectors).all(axis=1))[0])
        raise DataError(f"{name}, row {row + 1} ({shown(keys[row])}): holds NaN or infinity; mend or remove the row")
    first_rows = dict(zip(reversed(keys), range(len(keys) - 1, -1, -1)))
    if len(first_rows) == len(keys):
        return rows
    example = next(key for row, key in enumerate(keys) if first_rows[key] != row)
    repeats = report.counted(len(keys) - len(first_rows), "repeated key")
    report.notice(f"{name}: {repeats}, such as {shown(example)}; the first row of each is used")
    kept = sorted(first_rows.values())
    counts = None if rows.counts is None else rows.counts[kept]
    return KeyedRows([keys[row] for row in kept], vectors[kept], counts, rows.ngrams)
