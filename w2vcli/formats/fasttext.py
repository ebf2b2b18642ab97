"""fastText's `.bin` and `.ftz` files: its arguments, its dictionary, an input matrix and an output matrix.

The input matrix has a row for each word, and then one for each hash bucket or, if it is pruned, for each kept one.
"""

import dataclasses
import struct
from typing import IO, Any, NamedTuple

import numpy as np

from w2vcli.formats.decoding import Decoding
from w2vcli.formats.keyed import KeyedRows, Ngrams, check_claim, check_dimension, decode_key
from w2vcli.formats.ngrams import bucket_lists, mean_rows
from w2vcli.formats.quantised import CENTROIDS, Quantised, row_count, rows_of
from w2vcli.formats.streams import ByteReader, byte_blocks, name_of, plain_size
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array, all_finite, offsets_of, within
from w2vcli.runtime.errors import DataError

LABEL_PREFIX = "__label__"
MAGIC = struct.pack("<i", 793712314)
LOSSES = {1: "hs", 2: "ns", 3: "softmax", 4: "ova"}
MODELS = {1: "cbow", 2: "sgns", 3: "supervised"}
_ZEROS_AT_ONCE = 1 << 14  # rows


class Arguments(NamedTuple):
    """In the file's order."""

    dim: int
    window: int
    epochs: int
    min_count: int
    negative: int
    word_ngrams: int
    loss: str
    model: str
    buckets: int
    shortest: int
    longest: int
    rate_interval: int = 100
    sample: float = 1e-4


@dataclasses.dataclass
class FastTextFile:
    arguments: Arguments
    words: Vocabulary
    labels: Vocabulary
    tokens: int
    used: Array  # int32: the buckets that have a row, in the rows' order
    input: Array | Quantised
    output: Array | Quantised

    def ngrams(self) -> Ngrams | None:
        """The character n-grams' rows."""
        arguments, order = self.arguments, np.argsort(self.used, kind="stable")
        if not len(order) or arguments.longest < max(arguments.shortest, 1):
            return None
        is_whole = len(order) == arguments.buckets and (order == self.used).all()
        rows = rows_of(self.input, slice(self.words.size, None) if is_whole else self.words.size + order)
        return Ngrams(max(arguments.shortest, 1), arguments.longest, arguments.buckets, self.used[order], rows)

    def keyed_rows(self, name: str, decoding: Decoding, limit: int | None = None) -> KeyedRows:
        """A word's vector is the mean of its own row and those of its n-grams that the file has kept."""
        words, ngrams = self.words.words.first(limit or self.words.size), self.ngrams()
        vectors = rows_of(self.input, slice(len(words)))
        if ngrams:
            offsets, hashed = bucket_lists(words, *ngrams[:3])
            places = np.minimum(np.searchsorted(ngrams.used, hashed), len(ngrams.used) - 1)
            kept = ngrams.used[places] == hashed
            vectors = mean_rows(vectors, ngrams.rows, offsets_of(kept)[offsets], places[kept])
        keys = [decode_key(raw, name, row, decoding) for row, raw in enumerate(words.encoded())]
        return KeyedRows(keys, vectors, self.words.counts[: len(keys)], ngrams)


class _Parser:
    def __init__(self, reader: ByteReader, name: str, size: int | None) -> None:
        self._reader, self._name, self._size = reader, name, size

    def require(self, condition: object) -> None:
        if not condition:
            raise DataError(f"{self._name}: this fastText model is cut short or damaged; copy it again")

    def unpack(self, layout: str) -> tuple[Any, ...]:
        self.require(len(data := self._reader.read(struct.calcsize(layout))) == struct.calcsize(layout))
        return struct.unpack(layout, data)

    def array(self, dtype: str, rows: int, columns: int) -> Array:
        row_bytes = columns * np.dtype(dtype).itemsize
        check_claim(self._name, rows, row_bytes, self._size)
        self.require(rows >= 0 and len(data := self._reader.read(rows * row_bytes)) == rows * row_bytes)
        self.require(all_finite(numbers := np.frombuffer(data, dtype)))
        return numbers.reshape(rows, columns)

    def entries(self, count: int) -> Vocabulary:
        check_claim(self._name, count, 10, self._size)
        entries = []
        for _ in range(count):
            self.require(raw := self._reader.read_until(b"\0"))
            entries.append((-self.unpack("<qb")[0], raw or b""))
            self.require(-(2**62) < entries[-1][0] <= 0)
        return Vocabulary.of(entries)

    def centroids(self, dimension: int) -> Array:
        stated, parts, width, last = self.unpack("<4i")
        self.require(
            stated == dimension and parts > 0 and 0 < last <= width and (parts - 1) * width + last == dimension
        )
        numbers = self.array("<f4", dimension, CENTROIDS).ravel()
        centroids = np.zeros((parts, CENTROIDS, min(width, dimension)), np.float32)
        centroids[:-1] = numbers[: -last * CENTROIDS].reshape(centroids[:-1].shape)
        centroids[-1, :, :last] = numbers[-last * CENTROIDS :].reshape(CENTROIDS, last)
        return centroids

    def matrix(self, is_quantised: bool, rows: int, dimension: int) -> Array | Quantised:
        if not is_quantised:
            self.require(self.unpack("<2q") == (rows, dimension))
            return self.array("<f4", rows, dimension)
        has_norms, *shape, size = self.unpack("<?2qi")
        self.require(shape == [rows, dimension])
        codes, centroids = self.array("u1", size, 1), self.centroids(dimension)
        self.require(size == rows * len(centroids))
        norm_codes = self.array("u1", rows * has_norms, 1).ravel()
        norms = self.centroids(1).ravel() if has_norms else np.ones(CENTROIDS, np.float32)
        return Quantised(codes.reshape(rows, len(centroids)), centroids, dimension, norm_codes, norms)


def parse_fasttext(reader: ByteReader, name: str, size: int | None, output: bool = True) -> FastTextFile:
    """Versions 11 and 12, and the files from before those, which have no magic number. `output` reads that matrix."""
    parser, has_magic = _Parser(reader, name, size), reader.peek(4) == MAGIC
    if (version := parser.unpack("<2i")[1] if has_magic else 11) not in (11, 12):
        raise DataError(f"{name}: fastText format version {version}; only 11 and 12 can be read")
    values = list(parser.unpack("<12id"))
    parser.require(values[6] in LOSSES and values[7] in MODELS)
    values[6:8] = LOSSES[values[6]], MODELS[values[7]]
    arguments = Arguments(*values)
    if version == 11 and arguments.model == "supervised":  # which stated n-grams that it did not use
        arguments = arguments._replace(longest=0)
    check_dimension(name, arguments.dim)
    entries, word_count, label_count, tokens = parser.unpack("<3iq")
    pruned = parser.unpack("<q")[0] if has_magic else -1
    parser.require(min(word_count, label_count, arguments.buckets) >= 0 and 0 < entries == word_count + label_count)
    parser.require(arguments.longest <= limits.SUBWORD_LENGTH and arguments.word_ngrams <= limits.WINDOW)
    parser.require(arguments.buckets <= limits.BUCKETS)
    words, labels = parser.entries(word_count), parser.entries(label_count)
    pairs = parser.array("<i4", max(pruned, 0), 2)
    pairs = pairs[np.argsort(pairs[:, 1])]
    parser.require(within(pairs[:, 0], 0, arguments.buckets) and (pairs[:, 1] == np.arange(len(pairs))).all())
    is_quantised = has_magic and parser.unpack("<?")[0]
    rows = parser.matrix(is_quantised, word_count + (arguments.buckets if pruned < 0 else pruned), arguments.dim)
    used = np.arange(arguments.buckets, dtype=np.int32) if pruned < 0 else np.array(pairs[:, 0])
    file = FastTextFile(arguments, words, labels, tokens, used, rows, np.zeros((0, arguments.dim), np.float32))
    if output:
        targets = label_count if arguments.model == "supervised" else word_count
        file.output = parser.matrix(has_magic and parser.unpack("<?")[0] and is_quantised, targets, arguments.dim)
    return file


def open_fasttext(path: str, output: bool = True) -> FastTextFile:
    return parse_fasttext(ByteReader(byte_blocks(path)), name_of(path), plain_size(path), output)


def _write_centroids(file: IO[bytes], centroids: Array, dimension: int) -> None:
    parts, _, width = centroids.shape
    last = dimension - (parts - 1) * width
    file.write(
        struct.pack("<4i", dimension, parts, width, last) + centroids[:-1].tobytes() + centroids[-1, :, :last].tobytes()
    )


def _write_matrix(file: IO[bytes], matrix: Array | Quantised) -> None:
    if not isinstance(matrix, Quantised):
        file.write(struct.pack("<?2q", False, *matrix.shape) + matrix.tobytes())
        return
    has_norms = bool(len(matrix.norm_codes))
    file.write(struct.pack("<2?2qi", True, has_norms, len(matrix.codes), matrix.dimension, matrix.codes.size))
    file.write(matrix.codes.tobytes())
    _write_centroids(file, matrix.centroids, matrix.dimension)
    if has_norms:
        file.write(matrix.norm_codes.tobytes())
        _write_centroids(file, matrix.norms.reshape(1, -1, 1), 1)


def _write_every_bucket(file: IO[bytes], model: FastTextFile, rows: Array) -> None:
    """fastText prunes only quantised matrices, so here a bucket without a row gets zeros."""
    count, buckets, order = model.words.size, model.arguments.buckets, np.argsort(model.used, kind="stable")
    file.write(struct.pack("<?2q", False, count + buckets, rows.shape[1]) + rows[:count].tobytes())
    used = model.used[order]
    for start in range(0, buckets, _ZEROS_AT_ONCE):
        block = np.zeros((min(_ZEROS_AT_ONCE, buckets - start), rows.shape[1]), np.float32)
        span = slice(*np.searchsorted(used, [start, start + len(block)]))
        block[used[span] - start] = rows[count + order[span]]
        file.write(block.data)


def write_fasttext(file: IO[bytes], model: FastTextFile) -> None:
    """In version 12."""
    codes = {name: code for names in (LOSSES, MODELS) for code, name in names.items()}
    file.write(MAGIC + struct.pack("<13id", 12, *(codes.get(str(value), value) for value in model.arguments)))
    is_whole = len(model.used) == model.arguments.buckets and (model.used == np.arange(len(model.used))).all()
    pruned = len(model.used) if isinstance(model.input, Quantised) and not is_whole else -1
    words, labels = model.words.size, model.labels.size
    assert row_count(model.input) == words + len(model.used)
    file.write(struct.pack("<3i2q", words + labels, words, labels, model.tokens, pruned))
    for kind, entries in enumerate((model.words, model.labels)):
        file.write(b"".join(word + struct.pack("<xqb", -count, kind) for count, word in entries.entries()))
    file.write(np.column_stack([model.used, np.arange(len(model.used))])[: max(pruned, 0)].astype("<i4").tobytes())
    if isinstance(model.input, Quantised):
        _write_matrix(file, model.input)
    else:
        _write_every_bucket(file, model, model.input)
    _write_matrix(file, model.output)


def no_labels() -> Vocabulary:
    return Vocabulary(Strings.of([]), np.zeros(0, np.int64))
