"""Reading the cells of other tools' count matrices: Stanford's records, Matrix Market, SciPy's `.npz` and TSV."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from w2vcli.formats.atomic import COMPRESSED, suffix_of
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.matrix import BATCH, Cells, checked_cells
from w2vcli.formats.matrix_export import STANFORD_RECORD
from w2vcli.formats.streams import ByteReader, byte_blocks, read_lines
from w2vcli.formats.strings import Strings
from w2vcli.formats.tables import from_text
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array, valid_offsets
from w2vcli.runtime.errors import DataError, shown

_RECORD_BYTES = STANFORD_RECORD.itemsize
_COUNT_EXPONENTS = range(0x30, 0x44)  # the top byte of a float64 from 2**-255 to 2**65
_WHOLE_FILE = 2**62  # bytes
_LINES_AT_ONCE = 1 << 16
_SIZE_DIGITS = 15  # a float64 holds a whole number of so many digits exactly
_INDEX_DIGITS = 18  # an int64 holds so many; an index that is cut to them is still out of range
_ParsedCell = tuple[int, int, float]


class Listing(NamedTuple):
    """A file's cells, unchecked, and what else it says of itself."""

    format: str
    shape: tuple[int, int]
    cell_count: int
    cells: Callable[[], Iterator[Cells]]
    rows: Strings | None = None
    columns: Strings | None = None


def list_matrix(path: str, decoding: Decoding) -> Listing:
    if not os.path.isfile(path):
        raise DataError(f"{path}: no such file; a matrix is read more than once, so it cannot be a pipe")
    suffix = suffix_of(path)
    if suffix == ".mtx":
        return _list_market(path, decoding)
    if suffix == ".tsv":
        return _list_tsv(path, decoding)
    if suffix == ".npz":
        return _list_npz(path)
    return _list_records(path)


def by_row(listing: Listing) -> Listing:
    """The listing with its cells in the order of their rows. They are sorted in memory if the file's are not."""
    if _has_row_order(listing):
        return listing
    whole = _sorted_cells(listing.cells())
    return listing._replace(cells=lambda: _batched(whole))


def _has_row_order(listing: Listing) -> bool:
    last = 0
    for cells in listing.cells():
        if (np.diff(cells.rows, prepend=last) < 0).any():
            return False
        last = cells.rows[-1]
    return True


def _sorted_cells(batches: Iterable[Cells]) -> Cells:
    """All cells in memory, sorted, without zeros, and with a repeated cell's values added up, as SciPy reads them."""
    cells = Cells(*map(np.concatenate, zip(*batches)))
    order = np.lexsort((cells.columns, cells.rows))
    rows, columns, values = cells.select(order[cells.values[order] != 0])
    firsts = np.flatnonzero(np.diff(rows, prepend=-1) | np.diff(columns, prepend=-1))
    sums = np.add.reduceat(values, firsts) if len(firsts) else values
    return Cells(rows[firsts], columns[firsts], sums)


def _batched(whole: Cells) -> Iterator[Cells]:
    for start in range(0, len(whole.rows), BATCH):
        yield whole.select(slice(start, start + BATCH))


def _batches_of_parsed(parsed: Iterator[_ParsedCell]) -> Iterator[Cells]:
    while batch := list(itertools.islice(parsed, _LINES_AT_ONCE)):
        rows, columns, values = zip(*batch)
        yield Cells(np.array(rows, np.int64), np.array(columns, np.int64), np.array(values, np.float64))


def _record_blocks(path: str, size: int) -> Iterator[bytes]:
    """A record can begin like a compressed file, so here only the name says whether the file is one."""
    if path.lower().endswith(COMPRESSED):
        return byte_blocks(path, size=size)
    return byte_blocks(path, stop=_WHOLE_FILE, size=size)


def looks_like_records(path: str) -> bool:
    """Stanford's records have no header, but the high bytes of their first two ids are zero, as no text's are."""
    if not os.path.isfile(path):
        return False
    head = next(_record_blocks(path, BATCH), b"")
    return len(head) >= _RECORD_BYTES and head[3] == head[7] == 0 and head[15] in _COUNT_EXPONENTS


def _record_cells(path: str) -> Iterator[Cells]:
    reader = ByteReader(_record_blocks(path, _RECORD_BYTES * BATCH))
    done = 0
    while data := reader.read(_RECORD_BYTES * BATCH):
        done += len(data) // _RECORD_BYTES
        if len(data) % _RECORD_BYTES:
            raise DataError(f"{path}, record {done + 1:,}: cut short, or not a file of Stanford's records")
        records = np.frombuffer(data, STANFORD_RECORD)
        yield Cells(
            records["row"].astype(np.int64) - 1, records["column"].astype(np.int64) - 1, records["value"].copy()
        )


def _list_records(path: str) -> Listing:
    height = width = count = 0
    for batch in _record_cells(path):
        cells = checked_cells(path, batch, (limits.VOCABULARY, limits.VOCABULARY), count)
        height = max(height, int(cells.rows.max(initial=0)) + 1)
        width = max(width, int(cells.columns.max(initial=0)) + 1)
        count += len(batch.rows)
    return Listing("glove", (height, width), count, lambda: _record_cells(path))


def _market_lines(path: str, decoding: Decoding) -> Iterator[tuple[int, list[str]]]:
    """The number and the fields of each line that is no comment. The first holds the sizes."""
    for number, line in read_lines(path, decoding):
        if line.strip() and not line.startswith("%"):
            yield number, line.split()


def _parse_market(path: str, decoding: Decoding, has_values: bool) -> Iterator[_ParsedCell]:
    for number, fields in itertools.islice(_market_lines(path, decoding), 1, None):
        try:
            row, column, value = fields if has_values else [*fields, "1"]
            yield int(row[:_INDEX_DIGITS]) - 1, int(column[:_INDEX_DIGITS]) - 1, float(value)
        except ValueError:
            raise DataError(f"{path}, line {number}: expected a row, a column and a value") from None


def _with_mirror_images(cells: Cells) -> Cells:
    """A symmetric file lists only one of each two cells that face each other across the diagonal."""
    mirrored = cells.select(cells.rows != cells.columns)
    return Cells(
        np.concatenate([cells.rows, mirrored.columns]),
        np.concatenate([cells.columns, mirrored.rows]),
        np.concatenate([cells.values, mirrored.values]),
    )


def _list_market(path: str, decoding: Decoding) -> Listing:
    _, first_line = next(read_lines(path, decoding), (0, ""))
    _, sizes = next(_market_lines(path, decoding), (0, []))
    banner = first_line.lower().split()
    is_known = banner[:3] == ["%%matrixmarket", "matrix", "coordinate"] and banner[-1] in ("general", "symmetric")
    has_sizes = len(sizes) == 3 and all(size.isdecimal() and len(size) <= _SIZE_DIGITS for size in sizes)
    if not (is_known and has_sizes):
        raise DataError(f"{path}: not a Matrix Market file of the coordinate kind, general or symmetric")
    height, width, count = map(int, sizes)

    def cells() -> Iterator[Cells]:
        done = 0
        for batch in _batches_of_parsed(_parse_market(path, decoding, has_values="pattern" not in banner)):
            done += len(batch.rows)
            yield _with_mirror_images(batch) if banner[-1] == "symmetric" else batch
        if done != count:
            raise DataError(
                f"{path}: the header says {count:,} cells, and there are {done:,}; it is cut short or damaged"
            )

    return Listing("mtx", (height, width), count, cells)


def _npz_places(archive: Mapping[str, Array], layout: str, shape: tuple[int, int], count: int) -> tuple[Array, Array]:
    """Each value's row and column."""
    if layout == "coo":
        rows, columns = archive["coords"] if "coords" in archive else (archive["row"], archive["col"])
        return rows, columns
    offsets = archive["indptr"].astype(np.int64)
    major_size = shape[0] if layout == "csr" else shape[1]
    if offsets.shape != (major_size + 1,) or not valid_offsets(offsets, count):
        raise ValueError("its offsets are out of order")
    major = np.repeat(np.arange(major_size), np.diff(offsets))
    minor = archive["indices"]
    return (major, minor) if layout == "csr" else (minor, major)


def _list_sparse_archive(archive: Mapping[str, Array], layout: str) -> Listing:
    height, width = archive["shape"].tolist()
    values = archive["data"].astype(np.float64)
    rows, columns = _npz_places(archive, layout, (height, width), len(values))
    cells = Cells(rows.astype(np.int64).reshape(len(values)), columns.astype(np.int64).reshape(len(values)), values)
    whole = _sorted_cells([cells])
    return Listing("npz", (int(height), int(width)), len(whole.rows), lambda: _batched(whole))


def _list_npz(path: str) -> Listing:
    try:
        with np.load(path) as archive:
            layout = str(archive["format"].astype(str))
            if layout in ("csr", "csc", "coo"):
                return _list_sparse_archive(archive, layout)
    except Exception as error:  # zipfile, zlib and NumPy each have exceptions of their own
        raise DataError(
            f"{path}: not a whole sparse matrix as scipy.sparse.save_npz writes it ({str(error)[:80]})"
        ) from None
    raise DataError(f"{path}: is a sparse matrix in {shown(layout, 9)} form; save `matrix.tocsr()` instead")


def _list_tsv(path: str, decoding: Decoding) -> Listing:
    """Rows and columns are numbered in the order in which their names first appear."""
    row_ids: dict[str, int] = {}
    column_ids: dict[str, int] = {}

    def parse() -> Iterator[_ParsedCell]:
        for number, line in read_lines(path, decoding):
            if not line.strip():
                continue
            try:
                row_name, column_name, value = line.rstrip().split("\t")
                row = row_ids.setdefault(from_text(row_name), len(row_ids))
                column = column_ids.setdefault(from_text(column_name), len(column_ids))
                yield row, column, float(value)
            except ValueError:
                raise DataError(
                    f"{path}, line {number}: expected a row, a column and a value, but found {shown(line)}"
                ) from None

    count = sum(1 for _ in parse())
    return Listing(
        format="tsv",
        shape=(len(row_ids), len(column_ids)),
        cell_count=count,
        cells=lambda: _batches_of_parsed(parse()),
        rows=Strings.of(row_ids),
        columns=Strings.of(column_ids),
    )
