"""A sparse count matrix as a stream of cells, and its native file."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from w2vcli.formats.native import NativeFile, Stream, write_native
from w2vcli.formats.scratch import DiskArray, Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array, all_finite, offsets_of, within
from w2vcli.runtime.errors import DataError

KINDS = ("window", "follow", "context", "ngram", "bow")
NAMED_ROWS = ("ngram", "bow")
BATCH = 1 << 19


class Cells(NamedTuple):
    rows: Array  # int64
    columns: Array  # int32
    values: Array  # float64


@dataclasses.dataclass
class Matrix:
    """A matrix that is still being counted knows its rows only as far as its cells have been read."""

    name: str
    kind: str
    vocabulary: Vocabulary  # the columns
    cells: Callable[[], Iterator[Cells]]
    row_count: Callable[[], int]
    row_names: Callable[[int, int], Strings]  # of the rows start..stop
    details: Mapping[str, object] = dataclasses.field(default_factory=dict)
    cell_count: int | None = None

    def name_batches(self) -> Iterator[Strings]:
        count = self.row_count()
        return (self.row_names(start, min(start + (1 << 16), count)) for start in range(0, count, 1 << 16))


def names_in(names: Strings) -> Callable[[int, int], Strings]:
    return lambda start, stop: names[start:stop]


def numbered(start: int, stop: int) -> Strings:
    return Strings.of_bytes([b"%d" % row for row in range(start + 1, stop + 1)])


def checked_cells(name: str, cells: Cells, shape: tuple[int, int], first: int) -> Cells:
    """Cells from a file, of which `first` came before. A stored zero is no cell."""
    rows, columns, values = cells
    if not (within(rows, 0, shape[0]) and within(columns, 0, shape[1])):
        bad = (rows < 0) | (rows >= shape[0]) | (columns < 0) | (columns >= shape[1])
        cause = f"lies outside {shape[0]:,} x {shape[1]:,}; the file is damaged, or was made with another vocabulary"
    elif not all_finite(values) or (least := values.min(initial=1)) < 0:
        bad, cause = (
            ~(np.isfinite(values) & (values >= 0)),
            "its value is negative or not a number, and a count is needed",
        )
    else:
        if least == 0:
            rows, columns, values = (part[values > 0] for part in cells)
        return Cells(rows.astype(np.int64, copy=False), columns.astype(np.int32, copy=False), values)
    raise DataError(f"{name}, cell {first + int(np.argmax(bad)) + 1:,}: {cause}")


class StoredRows(NamedTuple):
    """Compressed sparse rows on disk."""

    offsets: DiskArray
    columns: DiskArray
    values: DiskArray

    def cells(self) -> Iterator[Cells]:
        for first_row in range(0, len(self.offsets) - 1, BATCH):
            offsets = self.offsets.read(first_row, first_row + BATCH + 1)
            for start in range(offsets[0], offsets[-1], BATCH):
                stop = min(start + BATCH, offsets[-1])
                low, high = np.searchsorted(offsets, start, "right") - 1, np.searchsorted(offsets, stop)
                rows = np.repeat(
                    np.arange(low, high) + first_row, np.diff(np.clip(offsets[low : high + 1], start, stop))
                )
                yield Cells(rows, self.columns.read(start, stop), self.values.read(start, stop))


def _set_aside(matrix: Matrix, offsets: Scratch, columns: Scratch) -> Iterator[Array]:
    """The values of a matrix whose cells come by row, while its offsets and columns go to scratch files."""

    def add_offsets(rows: Array, until: int) -> None:
        for start in range(len(offsets), until, BATCH):
            offsets.append(len(columns) + np.searchsorted(rows, np.arange(start, min(start + BATCH, until))))

    for cells in matrix.cells():
        if len(cells.rows):
            add_offsets(cells.rows, int(cells.rows[-1]) + 1)
            columns.append(cells.columns)
            yield cells.values
    add_offsets(np.zeros(0, np.int64), matrix.row_count() + 1)


def spool(matrix: Matrix, folder: str, dtype: DTypeLike = np.float64) -> StoredRows:
    offsets, columns, values = Scratch(folder, np.int64), Scratch(folder, np.int32), Scratch(folder, dtype)
    for batch in _set_aside(matrix, offsets, columns):
        values.append(batch)
    return StoredRows(offsets, columns, values)


def write_native_matrix(path: str, matrix: Matrix, folder: str) -> None:
    offsets, columns = Scratch(folder, np.int64), Scratch(folder, np.int32)

    def later(array: DiskArray) -> Iterator[Array]:
        yield from array.batches()

    def name_offsets() -> Iterator[Array]:
        yield (end := offsets_of([]))
        for names in matrix.name_batches():
            yield (end := end[-1] + names.offsets[1:])

    def name_text() -> Iterator[Array]:
        yield from (names.text for names in matrix.name_batches())

    # The values come first in the file; the rest is known once they have been made.
    tensors: dict[str, Array | Stream] = {
        "values": Stream(np.float64, _set_aside(matrix, offsets, columns)),
        "row_offsets": Stream(np.int64, later(offsets)),
        "columns": Stream(np.int32, later(columns)),
        **matrix.vocabulary.tensors(),
    }
    if matrix.kind in NAMED_ROWS:
        tensors |= {"rows.offsets": Stream(np.int64, name_offsets()), "rows.text": Stream(np.uint8, name_text())}
    metadata = {"matrix": matrix.kind, "settings": matrix.details, "vocabulary_hash": matrix.vocabulary.hash}
    write_native(path, "matrix", metadata, tensors)


def read_native_matrix(file: NativeFile) -> Matrix:
    file.verify()
    vocabulary, kind, details = Vocabulary.stored_in(file), file.value("matrix", str), file.value("settings", dict)
    values = file.on_disk("values", np.float64)
    stored = StoredRows(file.on_disk("row_offsets", np.int64), file.on_disk("columns", np.int32, len(values)), values)
    shape, end = (len(stored.offsets) - 1, vocabulary.size), 0
    for batch in stored.offsets.batches():
        file.require(
            (np.diff(batch, prepend=end) >= 0).all() and within(batch, 0, len(values) + 1), "its rows are out of order"
        )
        end = batch[-1]
    file.require(shape[0] >= 0 and end == len(values) and stored.offsets.read(0, 1)[0] == 0, "its rows do not add up")
    file.require(kind in KINDS and details.get("tokenizer") in ("whitespace", "words"), "its kind is unknown")
    file.require(kind not in ("window", "follow") or shape[0] == shape[1], "it is not square")
    names = (
        numbered
        if kind == "context"
        else names_in(file.strings("rows", shape[0]) if kind in NAMED_ROWS else vocabulary.words)
    )

    def cells() -> Iterator[Cells]:
        done = 0
        for batch in stored.cells():
            yield checked_cells(file.path, batch, shape, done)
            done += len(batch.rows)

    return Matrix(file.path, kind, vocabulary, cells, lambda: shape[0], names, details, len(values))
