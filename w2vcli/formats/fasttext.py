"""fastText's `.bin` word models, versions 11 and 12: arguments, dictionary, then word and n-gram rows."""

import struct
from typing import Any

import numpy as np

from w2vcli import limits
from w2vcli.arrays import all_finite
from w2vcli.errors import DataError
from w2vcli.formats.keyed import KeyedRows, Ngrams, check_claim, check_dimension, decode_key
from w2vcli.formats.ngrams import bucket_lists, mean_rows
from w2vcli.formats.streams import ByteReader
from w2vcli.formats.strings import Strings
from w2vcli.settings.reading import Reading

MAGIC = struct.pack("<i", 793712314)
_SUPERVISED = 3


def read_fasttext(reader: ByteReader, name: str, size: int | None, reading: Reading, limit: int | None) -> KeyedRows:
    damaged = DataError(f"{name}: this fastText model is cut short or damaged; copy it again")
    quantised = DataError(
        f"{name}: a quantised fastText model, which cannot be read; use the .bin that it was made from"
    )

    def unpack(layout: str) -> tuple[Any, ...]:
        data = reader.read(struct.calcsize(layout))
        if len(data) < struct.calcsize(layout):
            raise damaged
        return struct.unpack(layout, data)

    _, version, dimension, *_, model, buckets, shortest, longest, _, _ = unpack("<14id")
    if version not in (11, 12):
        raise DataError(f"{name}: fastText format version {version}; only 11 and 12 can be read")
    check_dimension(name, dimension)
    entries, word_count, _, _, pruned = unpack("<3i2q")
    check_claim(name, entries, 10, size)
    raw_words, counts = [], []
    for _ in range(entries):
        if (raw := reader.read_until(b"\0")) is None:
            raise damaged
        raw_words.append(raw)
        counts.append(unpack("<qb")[0])
    if pruned >= 0 or unpack("<?")[0]:
        raise quantised
    if model == _SUPERVISED:
        raise DataError(
            f"{name}: a supervised fastText classifier, not a word model; use the .vec file saved beside it"
        )
    rows, columns = unpack("<2q")
    sound = entries >= word_count > 0 and buckets >= 0 and min(counts) >= 0 and longest <= limits.SUBWORD_LENGTH
    if not sound or (rows, columns) != (word_count + buckets, dimension):
        raise damaged
    check_claim(name, rows, 4 * dimension, size)
    data = reader.read(4 * rows * dimension)
    if len(data) < 4 * rows * dimension or not all_finite(np.frombuffer(data, "<f4")):
        raise damaged
    matrix = np.frombuffer(data, "<f4").reshape(rows, dimension)

    raw_words = raw_words[:word_count][:limit]  # the dictionary ends with any __label__ tokens, which have no row
    keys = [decode_key(raw, name, row, reading) for row, raw in enumerate(raw_words)]
    vectors, ngrams = matrix[: len(keys)], None
    if buckets and longest >= max(shortest, 1):
        ngrams = Ngrams(max(shortest, 1), longest, buckets, np.arange(buckets, dtype=np.int32), matrix[word_count:])
        offsets, hashed = bucket_lists(Strings.of_bytes(raw_words), ngrams.shortest, longest, buckets)
        vectors = mean_rows(vectors, ngrams.rows, offsets, hashed)
    return KeyedRows(keys, vectors, np.array(counts[: len(keys)], np.int64), ngrams)
