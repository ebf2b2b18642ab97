"""fastText's `.bin` and `.ftz` files: its arguments, its dictionary, an input matrix and an output matrix.

The input matrix has a row for each word, and then one for each hash bucket or, if it is pruned, for each kept one.
"""

import dataclasses
import struct
from typing import IO, Any, NamedTuple

import numpy as np

from w2vcli.formats.decoding import Decoding
from w2vcli.formats.keyed import KeyedRows, Ngrams, check_claim, check_dimension, decode_key
from w2vcli.formats.ngrams import mean_rows
from w2vcli.formats.quantised import CENTROIDS, Quantised, row_count, rows_of
from w2vcli.formats.streams import ByteReader, byte_blocks, name_of, plain_size
from w2vcli.formats.strings import Strings
from w2vcli.formats.subword_rows import SubwordRows
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array, all_finite, within
from w2vcli.runtime.errors import DataError

MAGIC = struct.pack("<i", 793712314)
LOSSES = {1: "hs", 2: "ns", 3: "softmax", 4: "ova"}
MODELS = {1: "cbow", 2: "sgns", 3: "supervised"}
_VERSION = 12  # that is written
_OLD_VERSION = 11  # also stands for the files from before it, which have no magic number
_NOT_PRUNED = -1  # in the place of the number of kept buckets
_WORD_ENTRY = 0
_LABEL_ENTRY = 1
_LEAST_ENTRY_BYTES = 10  # a NUL, a count and a kind
_LARGEST_COUNT = 2**62
_ZERO_ROWS_AT_ONCE = 1 << 14


class Arguments(NamedTuple):
    """The settings that a file records, in the file's order."""

    dim: int
    window: int
    epochs: int
    min_count: int
    negative: int
    word_ngrams: int
    loss: str
    model: str
    buckets: int
    shortest: int  # of character n-grams
    longest: int
    rate_interval: int = 100
    sample: float = 1e-4


@dataclasses.dataclass
class FastTextFile:
    arguments: Arguments
    words: Vocabulary
    labels: Vocabulary
    tokens: int  # in the training corpus
    used: Array  # int32: the buckets that have a row, in the rows' order
    input: Array | Quantised
    output: Array | Quantised

    def has_every_bucket(self) -> bool:
        """Whether each bucket has a row, and in the buckets' order."""
        return len(self.used) == self.arguments.buckets and bool((self.used == np.arange(len(self.used))).all())

    def ngrams(self) -> Ngrams | None:
        """The character n-grams' rows."""
        arguments = self.arguments
        shortest = max(arguments.shortest, 1)
        if not len(self.used) or arguments.longest < shortest:
            return None
        order = np.argsort(self.used, kind="stable")
        if self.has_every_bucket():  # a slice spares a copy of what may be gigabytes
            rows = rows_of(self.input, slice(self.words.size, None))
        else:
            rows = rows_of(self.input, self.words.size + order)
        return Ngrams(shortest, arguments.longest, arguments.buckets, self.used[order], rows)

    def keyed_rows(self, name: str, decoding: Decoding, limit: int | None = None) -> KeyedRows:
        """A word's vector is the mean of its own row and those of its n-grams that the file has kept."""
        words = self.words.words.first(limit or self.words.size)
        vectors = rows_of(self.input, slice(len(words)))
        ngrams = self.ngrams()
        if ngrams:
            kept = SubwordRows(ngrams, words)
            vectors = mean_rows(vectors, ngrams.rows, kept.offsets, kept.rows)
        keys = [decode_key(raw, name, row, decoding) for row, raw in enumerate(words.encoded())]
        return KeyedRows(keys, vectors, self.words.counts[: len(keys)], ngrams)


def no_labels() -> Vocabulary:
    """The labels of a model of words."""
    return Vocabulary(Strings.of([]), np.zeros(0, np.int64))


class _FastTextParser:
    """Reads a file's parts in their order, and checks each. `size` is the file's, if that is known."""

    def __init__(self, reader: ByteReader, name: str, size: int | None) -> None:
        self._reader = reader
        self._name = name
        self._size = size
        self._has_magic = reader.peek(len(MAGIC)) == MAGIC

    def file(self, with_output: bool) -> FastTextFile:
        arguments = self._arguments(self._version())
        entries, word_count, label_count, tokens = self._unpack("<3iq")
        kept_buckets = self._unpack("<q")[0] if self._has_magic else _NOT_PRUNED
        self._require(min(word_count, label_count) >= 0 and 0 < entries == word_count + label_count)
        words = self._vocabulary(word_count)
        labels = self._vocabulary(label_count)
        is_pruned = kept_buckets >= 0
        used = self._kept_buckets(max(kept_buckets, 0), arguments.buckets)

        is_quantised = self._flag()
        rows = word_count + (kept_buckets if is_pruned else arguments.buckets)
        inputs = self._matrix(is_quantised, rows, arguments.dim)
        if not is_pruned:  # only now, when the matrix has shown that there really are so many
            used = np.arange(arguments.buckets, dtype=np.int32)

        outputs: Array | Quantised = np.zeros((0, arguments.dim), np.float32)
        if with_output:
            targets = label_count if arguments.model == "supervised" else word_count
            outputs = self._matrix(self._flag() and is_quantised, targets, arguments.dim)
        return FastTextFile(arguments, words, labels, tokens, used, inputs, outputs)

    def _require(self, condition: object) -> None:
        if not condition:
            raise DataError(f"{self._name}: this fastText model is cut short or damaged; copy it again")

    def _unpack(self, layout: str) -> tuple[Any, ...]:
        size = struct.calcsize(layout)
        data = self._reader.read(size)
        self._require(len(data) == size)
        return struct.unpack(layout, data)

    def _flag(self) -> bool:
        """Whether the next matrix is quantised. The oldest files do not say, since none of theirs is."""
        return self._has_magic and self._unpack("<?")[0]

    def _array(self, dtype: str, rows: int, columns: int) -> Array:
        row_bytes = columns * np.dtype(dtype).itemsize
        check_claim(self._name, rows, row_bytes, self._size)
        self._require(rows >= 0)
        data = self._reader.read(rows * row_bytes)
        self._require(len(data) == rows * row_bytes)
        numbers = np.frombuffer(data, dtype)
        self._require(all_finite(numbers))
        return numbers.reshape(rows, columns)

    def _version(self) -> int:
        if not self._has_magic:
            return _OLD_VERSION
        _, version = self._unpack("<2i")
        if version not in (_OLD_VERSION, _VERSION):
            raise DataError(f"{self._name}: fastText format version {version}; only 11 and 12 can be read")
        return version

    def _arguments(self, version: int) -> Arguments:
        values = dict(zip(Arguments._fields, self._unpack("<12id")))
        self._require(values["loss"] in LOSSES and values["model"] in MODELS)
        values["loss"] = LOSSES[values["loss"]]
        values["model"] = MODELS[values["model"]]
        if version == _OLD_VERSION and values["model"] == "supervised":  # which stated n-grams that it did not use
            values["longest"] = 0
        arguments = Arguments(**values)
        check_dimension(self._name, arguments.dim)
        self._require(arguments.longest <= limits.SUBWORD_LENGTH and arguments.word_ngrams <= limits.WINDOW)
        self._require(0 <= arguments.buckets <= limits.BUCKETS)
        return arguments

    def _vocabulary(self, size: int) -> Vocabulary:
        check_claim(self._name, size, _LEAST_ENTRY_BYTES, self._size)
        entries = []
        for _ in range(size):
            word = self._reader.read_until(b"\0") or b""
            self._require(word)
            count, _ = self._unpack("<qb")
            self._require(0 <= count < _LARGEST_COUNT)
            entries.append((-count, word))
        return Vocabulary.of(entries)

    def _kept_buckets(self, count: int, buckets: int) -> Array:
        """In the order of their rows. The file has pairs of a bucket and its row, in any order."""
        pairs = self._array("<i4", count, 2)
        pairs = pairs[np.argsort(pairs[:, 1])]
        self._require(within(pairs[:, 0], 0, buckets) and (pairs[:, 1] == np.arange(count)).all())
        return np.array(pairs[:, 0])

    def _centroids(self, dimension: int) -> Array:
        stated_dimension, parts, width, last_width = self._unpack("<4i")
        self._require(stated_dimension == dimension and parts > 0 and 0 < last_width <= width)
        self._require((parts - 1) * width + last_width == dimension)
        numbers = self._array("<f4", dimension, CENTROIDS).ravel()
        last_start = len(numbers) - last_width * CENTROIDS
        centroids = np.zeros((parts, CENTROIDS, min(width, dimension)), np.float32)
        centroids[:-1] = numbers[:last_start].reshape(centroids[:-1].shape)
        centroids[-1, :, :last_width] = numbers[last_start:].reshape(CENTROIDS, last_width)
        return centroids

    def _matrix(self, is_quantised: bool, rows: int, dimension: int) -> Array | Quantised:
        if is_quantised:
            return self._quantised_matrix(rows, dimension)
        self._require(self._unpack("<2q") == (rows, dimension))
        return self._array("<f4", rows, dimension)

    def _quantised_matrix(self, rows: int, dimension: int) -> Quantised:
        has_norms, stated_rows, stated_dimension, code_count = self._unpack("<?2qi")
        self._require(stated_rows == rows and stated_dimension == dimension)
        codes = self._array("u1", code_count, 1)
        centroids = self._centroids(dimension)
        self._require(code_count == rows * len(centroids))
        norm_codes = np.zeros(0, np.uint8)
        norms = np.ones(CENTROIDS, np.float32)
        if has_norms:
            norm_codes = self._array("u1", rows, 1).ravel()
            norms = self._centroids(1).ravel()
        return Quantised(codes.reshape(rows, len(centroids)), centroids, dimension, norm_codes, norms)


def parse_fasttext(reader: ByteReader, name: str, size: int | None, output: bool = True) -> FastTextFile:
    """Versions 11 and 12, and the files from before those. Without `output`, that matrix is left unread."""
    return _FastTextParser(reader, name, size).file(output)


def open_fasttext(path: str, output: bool = True) -> FastTextFile:
    return parse_fasttext(ByteReader(byte_blocks(path)), name_of(path), plain_size(path), output)


def _write_arguments(file: IO[bytes], arguments: Arguments) -> None:
    codes = {name: code for code, name in [*LOSSES.items(), *MODELS.items()]}
    values = arguments._asdict() | {"loss": codes[arguments.loss], "model": codes[arguments.model]}
    file.write(struct.pack("<12id", *values.values()))


def _write_vocabulary(file: IO[bytes], vocabulary: Vocabulary, kind: int) -> None:
    entries = zip(vocabulary.words.encoded(), vocabulary.counts.tolist())
    file.write(b"".join(word + struct.pack("<xqb", count, kind) for word, count in entries))


def _write_dictionary(file: IO[bytes], model: FastTextFile) -> None:
    is_pruned = isinstance(model.input, Quantised) and not model.has_every_bucket()
    kept_buckets = len(model.used) if is_pruned else _NOT_PRUNED
    entries = model.words.size + model.labels.size
    file.write(struct.pack("<3i2q", entries, model.words.size, model.labels.size, model.tokens, kept_buckets))
    _write_vocabulary(file, model.words, _WORD_ENTRY)
    _write_vocabulary(file, model.labels, _LABEL_ENTRY)
    if is_pruned:
        pairs = np.column_stack([model.used, np.arange(len(model.used))])
        file.write(pairs.astype("<i4").tobytes())


def _write_centroids(file: IO[bytes], centroids: Array, dimension: int) -> None:
    parts, _, width = centroids.shape
    last_width = dimension - (parts - 1) * width
    file.write(struct.pack("<4i", dimension, parts, width, last_width))
    file.write(centroids[:-1].tobytes())
    file.write(centroids[-1, :, :last_width].tobytes())


def _write_matrix(file: IO[bytes], matrix: Array | Quantised) -> None:
    if not isinstance(matrix, Quantised):
        file.write(struct.pack("<?2q", False, *matrix.shape))
        file.write(matrix.tobytes())
        return
    has_norms = len(matrix.norm_codes) > 0
    file.write(struct.pack("<2?2qi", True, has_norms, len(matrix.codes), matrix.dimension, matrix.codes.size))
    file.write(matrix.codes.tobytes())
    _write_centroids(file, matrix.centroids, matrix.dimension)
    if has_norms:
        file.write(matrix.norm_codes.tobytes())
        _write_centroids(file, matrix.norms.reshape(1, -1, 1), 1)


def _write_every_bucket(file: IO[bytes], model: FastTextFile, rows: Array) -> None:
    """fastText prunes only quantised matrices, so here a bucket without a row gets zeros."""
    word_count = model.words.size
    buckets = model.arguments.buckets
    dimension = rows.shape[1]
    file.write(struct.pack("<?2q", False, word_count + buckets, dimension))
    file.write(rows[:word_count].tobytes())
    order = np.argsort(model.used, kind="stable")
    used = model.used[order]
    for start in range(0, buckets, _ZERO_ROWS_AT_ONCE):
        stop = min(start + _ZERO_ROWS_AT_ONCE, buckets)
        first, last = np.searchsorted(used, [start, stop])
        block = np.zeros((stop - start, dimension), np.float32)
        block[used[first:last] - start] = rows[word_count + order[first:last]]
        file.write(block.data)


def write_fasttext(file: IO[bytes], model: FastTextFile) -> None:
    assert row_count(model.input) == model.words.size + len(model.used)
    file.write(MAGIC + struct.pack("<i", _VERSION))
    _write_arguments(file, model.arguments)
    _write_dictionary(file, model)
    if isinstance(model.input, Quantised):
        _write_matrix(file, model.input)
    else:
        _write_every_bucket(file, model, model.input)
    _write_matrix(file, model.output)
