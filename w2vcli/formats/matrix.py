"""A sparse count matrix as a stream of cells, and its native file."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from w2vcli.formats.native import NativeFile, Stream, write_native
from w2vcli.formats.scratch import DiskArray, Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.tokenizer_rules import TOKENIZER_NAMES
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array, all_finite, offsets_of, within
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import spans

KINDS = ("window", "follow", "context", "ngram", "bow")
NAMED_ROWS = ("ngram", "bow")  # the kinds whose rows have names of their own, which are not the vocabulary's words
BATCH = 1 << 19  # the number of cells that are in memory at once
_NAMES_AT_ONCE = 1 << 16


class Cells(NamedTuple):
    rows: Array  # int64
    columns: Array  # int32
    values: Array  # float64

    def select(self, which: Array | slice) -> "Cells":
        return Cells(self.rows[which], self.columns[which], self.values[which])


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
        for start, stop in spans(self.row_count(), _NAMES_AT_ONCE):
            yield self.row_names(start, stop)


def names_in(names: Strings) -> Callable[[int, int], Strings]:
    return lambda start, stop: names[start:stop]


def numbered(start: int, stop: int) -> Strings:
    return Strings.of_bytes([b"%d" % row for row in range(start + 1, stop + 1)])


def checked_cells(name: str, cells: Cells, shape: tuple[int, int], first: int) -> Cells:
    """Check cells that were read from a file after `first` others, and leave out those whose value is zero."""

    def error_at(is_bad: Array, cause: str) -> DataError:
        return DataError(f"{name}, cell {first + int(np.argmax(is_bad)) + 1:,}: {cause}")

    rows, columns, values = cells
    height, width = shape
    if not (within(rows, 0, height) and within(columns, 0, width)):
        is_outside = (rows < 0) | (rows >= height) | (columns < 0) | (columns >= width)
        raise error_at(
            is_outside, f"lies outside {height:,} x {width:,}; the file is damaged, or was made with another vocabulary"
        )
    least = values.min(initial=1)
    if not all_finite(values) or least < 0:
        is_count = np.isfinite(values) & (values >= 0)
        raise error_at(~is_count, "its value is negative or not a number, and a count is needed")
    if least == 0:
        rows, columns, values = cells.select(values > 0)
    return Cells(rows.astype(np.int64, copy=False), columns.astype(np.int32, copy=False), values)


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
                rows = first_row + _rows_of_cells(offsets, start, stop)
                yield Cells(rows, self.columns.read(start, stop), self.values.read(start, stop))


def _rows_of_cells(offsets: Array, start: int, stop: int) -> Array:
    """The row of each of the cells `start` to `stop`, where row i begins at the cell `offsets[i]`."""
    first_row = np.searchsorted(offsets, start, "right") - 1
    end_row = np.searchsorted(offsets, stop)
    cells_per_row = np.diff(np.clip(offsets[first_row : end_row + 1], start, stop))
    return np.repeat(np.arange(first_row, end_row), cells_per_row)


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
    """Write a matrix whose cells come by row to scratch files, from which it can be read many times."""
    offsets = Scratch(folder, np.int64)
    columns = Scratch(folder, np.int32)
    values = Scratch(folder, dtype)
    for batch in _set_aside(matrix, offsets, columns):
        values.append(batch)
    return StoredRows(offsets, columns, values)


def write_native_matrix(path: str, matrix: Matrix, folder: str) -> None:
    offsets = Scratch(folder, np.int64)
    columns = Scratch(folder, np.int32)

    def later(array: DiskArray) -> Iterator[Array]:
        """A generator, so that the array's length is read only once it has been filled."""
        yield from array.batches()

    def name_offsets() -> Iterator[Array]:
        ends = offsets_of([])
        yield ends
        for names in matrix.name_batches():
            ends = ends[-1] + names.offsets[1:]
            yield ends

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


def _stored_rows_in(file: NativeFile) -> StoredRows:
    values = file.on_disk("values", np.float64)
    offsets = file.on_disk("row_offsets", np.int64)
    columns = file.on_disk("columns", np.int32, len(values))
    end = 0
    for batch in offsets.batches():
        ascending = (np.diff(batch, prepend=end) >= 0).all()
        file.require(ascending and within(batch, 0, len(values) + 1), "its rows are out of order")
        end = batch[-1]
    file.require(len(offsets) > 0 and end == len(values) and offsets.read(0, 1)[0] == 0, "its rows do not add up")
    return StoredRows(offsets, columns, values)


def read_native_matrix(file: NativeFile) -> Matrix:
    file.verify()
    vocabulary = Vocabulary.stored_in(file)
    kind = file.value("matrix", str)
    details = file.value("settings", dict)
    stored = _stored_rows_in(file)
    height = len(stored.offsets) - 1
    file.require(kind in KINDS and str(details.get("tokenizer")) in TOKENIZER_NAMES, "its kind is unknown")
    file.require(kind not in ("window", "follow") or height == vocabulary.size, "it is not square")
    row_names: Callable[[int, int], Strings]
    if kind == "context":
        row_names = numbered
    elif kind in NAMED_ROWS:
        row_names = names_in(file.strings("rows", height))
    else:
        row_names = names_in(vocabulary.words)

    def cells() -> Iterator[Cells]:
        done = 0
        for batch in stored.cells():
            yield checked_cells(file.path, batch, (height, vocabulary.size), done)
            done += len(batch.rows)

    return Matrix(
        name=file.path,
        kind=kind,
        vocabulary=vocabulary,
        cells=cells,
        row_count=lambda: height,
        row_names=row_names,
        details=details,
        cell_count=len(stored.values),
    )
