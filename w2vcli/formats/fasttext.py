"""fastText's `.bin` and `.ftz` files: its arguments, its dictionary, an input matrix and an output matrix.

The input matrix has a row for each word, and then one for each hash bucket or, if it is pruned, for each kept one.
"""

import dataclasses
import mmap
import re
import struct
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from w2vcli.formats.decoding import Decoding
from w2vcli.formats.keyed import KeyedRows, Ngrams, check_claim, check_dimension, decode_key
from w2vcli.formats.ngrams import mean_rows
from w2vcli.formats.pieces import in_memory, map_of
from w2vcli.formats.quantised import CENTROIDS, AnyMatrix, Quantised, row_count, rows_of
from w2vcli.formats.streams import ByteReader, byte_blocks, name_of, plain_size
from w2vcli.formats.strings import Strings
from w2vcli.formats.subword_rows import SubwordRows
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.formats.write_behind import write_behind
from w2vcli.runtime import limits, system
from w2vcli.runtime.arrays import Array, all_finite, within
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import spans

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
_ENTRY = re.compile(rb"[^\0]*\0.{9}", re.DOTALL)  # a word, which pretrained vectors can leave empty, and its tail
_ENTRY_TAIL = np.dtype([("end", "u1"), ("count", "<i8"), ("kind", "u1")])
_LONGEST_ENTRY_BYTES = 1 << 20
_ENTRIES_AT_ONCE = 1 << 15
_BLOCK_BYTES = 1 << 19  # of rows that are put together for one write; they stay in the CPU's cache meanwhile
LEAST_MAPPED_BYTES = 1 << 25  # a smaller file is read in a moment, and may then be overwritten without harm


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
    input: AnyMatrix
    output: Array | Quantised
    unchecked_file: str = ""  # the name of the file that `input` maps, if its numbers have not been read

    def check_numbers(self) -> None:
        """Do this before any use of all input rows. Predicting touches only a few, and checks their sums."""
        if self.unchecked_file and not all_finite(rows_of(self.input)):
            raise _damaged(self.unchecked_file)

    def has_every_bucket(self) -> bool:
        """Whether each bucket has a row, and in the buckets' order."""
        return len(self.used) == self.arguments.buckets and bool((self.used == np.arange(len(self.used))).all())

    def stored_rows(self) -> Array:
        """For each word and then each bucket, its row of `input`, or -1."""
        word_count = self.words.size
        rows = np.full(word_count + self.arguments.buckets, -1, np.int32)
        rows[:word_count] = np.arange(word_count)
        rows[word_count + self.used] = word_count + np.arange(len(self.used))
        return rows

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
        self.check_numbers()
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


def _damaged(name: str) -> DataError:
    return DataError(f"{name}: this fastText model is cut short or damaged; copy it again")


class _MapReader:
    """Reads a mapped file as a `ByteReader` reads a stream, but without copying."""

    def __init__(self, pages: mmap.mmap) -> None:
        self._rest = memoryview(pages)

    def read(self, size: int) -> memoryview:
        data = self._rest[:size]
        self._rest = self._rest[size:]
        return data

    def peek(self, size: int) -> bytes:
        return bytes(self._rest[:size])


class _FastTextParser:
    """Reads a file's parts in their order, and checks each. `size` is the file's, if that is known."""

    def __init__(self, reader: ByteReader | _MapReader, name: str, size: int | None) -> None:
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
        stays_mapped = isinstance(self._reader, _MapReader) and arguments.model == "supervised" and not is_quantised
        inputs = (
            self._unchecked_matrix(rows, arguments.dim)
            if stays_mapped
            else self._matrix(is_quantised, rows, arguments.dim)
        )
        if not is_pruned:  # only now, when the matrix has shown that there really are so many
            used = np.arange(arguments.buckets, dtype=np.int32)

        outputs: Array | Quantised = np.zeros((0, arguments.dim), np.float32)
        if with_output:
            targets = label_count if arguments.model == "supervised" else word_count
            outputs = self._matrix(self._flag() and is_quantised, targets, arguments.dim)
        return FastTextFile(arguments, words, labels, tokens, used, inputs, outputs, self._name if stays_mapped else "")

    def _require(self, condition: object) -> None:
        if not condition:
            raise _damaged(self._name)

    def _unpack(self, layout: str) -> tuple[Any, ...]:
        size = struct.calcsize(layout)
        data = self._reader.read(size)
        self._require(len(data) == size)
        return struct.unpack(layout, data)

    def _flag(self) -> bool:
        """Whether the next matrix is quantised. The oldest files do not say, since none of theirs is."""
        return self._has_magic and self._unpack("<?")[0]

    def _unchecked_array(self, dtype: str, rows: int, columns: int) -> Array:
        row_bytes = columns * np.dtype(dtype).itemsize
        check_claim(self._name, rows, row_bytes, self._size)
        self._require(rows >= 0)
        data = self._reader.read(rows * row_bytes)
        self._require(len(data) == rows * row_bytes)
        return np.frombuffer(data, dtype).reshape(rows, columns)

    def _array(self, dtype: str, rows: int, columns: int) -> Array:
        numbers = in_memory(self._unchecked_array(dtype, rows, columns))
        self._require(all_finite(numbers))
        return numbers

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
        entries: list[bytes] = []
        while len(entries) < size:
            entries += self._next_entries(min(size - len(entries), _ENTRIES_AT_ONCE))
        words = Strings.of_bytes([entry[: -_ENTRY_TAIL.itemsize] for entry in entries])
        tails = np.frombuffer(b"".join([entry[-_ENTRY_TAIL.itemsize :] for entry in entries]), _ENTRY_TAIL)
        counts = tails["count"].astype(np.int64)
        self._require(within(counts, 0, _LARGEST_COUNT))
        return Vocabulary(words, counts)

    def _next_entries(self, most: int) -> list[bytes]:
        """One entry of the dictionary at least."""
        data = self._reader.peek(_LONGEST_ENTRY_BYTES)
        run = re.compile(b"(?:%b){1,%d}" % (_ENTRY.pattern, most), re.DOTALL).match(data)
        if not run:
            raise _damaged(self._name)
        self._reader.read(run.end())
        return _ENTRY.findall(data, 0, run.end())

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

    def _unchecked_matrix(self, rows: int, dimension: int) -> Array:
        self._require(self._unpack("<2q") == (rows, dimension))
        return self._unchecked_array("<f4", rows, dimension)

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
    """The input matrix of a large classifier is mapped, so all threads and processes share the pages that they use."""
    size = plain_size(path)
    if size and size >= LEAST_MAPPED_BYTES and system.REPLACES_MAPPED_FILES:
        return _FastTextParser(_MapReader(map_of(open(path, "rb"))), path, size).file(output)
    return parse_fasttext(ByteReader(byte_blocks(path)), name_of(path), size, output)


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


def _blocks_with_every_bucket(model: FastTextFile) -> Iterator[memoryview]:
    """fastText prunes only quantised matrices, so here a bucket without a row gets zeros."""
    dimension = model.arguments.dim
    stored_rows = model.stored_rows()
    block_rows = max(_BLOCK_BYTES // (dimension * np.dtype(np.float32).itemsize), 1)
    for start, stop in spans(len(stored_rows), block_rows):
        wanted = stored_rows[start:stop]
        has_row = wanted >= 0
        block = np.zeros((len(wanted), dimension), np.float32)
        block[has_row] = rows_of(model.input, wanted[has_row])
        yield block.data


def write_fasttext(file: IO[bytes], model: FastTextFile) -> None:
    assert row_count(model.input) == model.words.size + len(model.used)
    model.check_numbers()
    file.write(MAGIC + struct.pack("<i", _VERSION))
    _write_arguments(file, model.arguments)
    _write_dictionary(file, model)
    if isinstance(model.input, Quantised):
        _write_matrix(file, model.input)
    else:
        file.write(struct.pack("<?2q", False, model.words.size + model.arguments.buckets, model.arguments.dim))
        write_behind(file, _blocks_with_every_bucket(model))
    _write_matrix(file, model.output)
