"""Reading a count matrix in any of its formats."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from w2vcli.formats.atomic import COMPRESSED, suffix_of
from w2vcli.formats.decoding import UTF8, Decoding
from w2vcli.formats.matrix import BATCH, Cells, Matrix, checked_cells, names_in, numbered, read_native_matrix
from w2vcli.formats.matrix_export import STANFORD_RECORD, name_paths
from w2vcli.formats.native import NativeFile, is_native
from w2vcli.formats.streams import ByteReader, byte_blocks, read_lines
from w2vcli.formats.strings import Strings
from w2vcli.formats.tables import from_text
from w2vcli.formats.vocabulary import Vocabulary, read_vocabulary
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array, valid_offsets
from w2vcli.runtime.errors import DataError, UsageError, shown


class Listing(NamedTuple):
    """A file's cells, unchecked, and what else it says of itself."""

    format: str
    shape: tuple[int, int]
    cell_count: int
    cells: Callable[[], Iterator[Cells]]
    rows: Strings | None = None
    columns: Strings | None = None


def looks_like_records(path: str) -> bool:
    """Stanford's records have no header, but the high bytes of their first two ids are zero, as no text's are."""
    if not os.path.isfile(path):
        return False
    head = next(byte_blocks(path, stop=None if path.lower().endswith(COMPRESSED) else 16), b"")
    return len(head) >= 16 and head[3] == head[7] == 0 and 0x30 <= head[15] <= 0x43


def _records(path: str) -> Listing:
    def cells() -> Iterator[Cells]:
        # A record can begin like a compressed file, so here only the name says whether it is one.
        reader = ByteReader(
            byte_blocks(path, stop=None if path.lower().endswith(COMPRESSED) else 2**62, size=16 * BATCH)
        )
        done = 0
        while data := reader.read(16 * BATCH):
            if len(data) % 16:
                raise DataError(
                    f"{path}, record {done + len(data) // 16 + 1:,}: cut short, or not a file of Stanford's records"
                )
            records = np.frombuffer(data, STANFORD_RECORD)
            done += len(records)
            yield Cells(
                records["row"].astype(np.int64) - 1, records["column"].astype(np.int64) - 1, records["value"].copy()
            )

    height = width = count = 0
    for batch in cells():
        rows, columns, _ = checked_cells(path, batch, (limits.VOCABULARY, limits.VOCABULARY), count)
        height, width = max(height, int(rows.max(initial=0)) + 1), max(width, int(columns.max(initial=0)) + 1)
        count += len(batch.rows)
    return Listing("glove", (height, width), count, cells)


def _market(path: str, decoding: Decoding) -> Listing:
    def body() -> Iterator[tuple[int, list[str]]]:
        return (
            (number, line.split()) for number, line in read_lines(path, decoding) if line.strip() and line[0] != "%"
        )

    banner = next(read_lines(path, decoding), (0, ""))[1].lower().split()
    sizes = next(body(), (0, []))[1]
    known = banner[:3] == ["%%matrixmarket", "matrix", "coordinate"] and banner[-1] in ("general", "symmetric")
    if not known or len(sizes) != 3 or not all(size.isdecimal() and len(size) < 16 for size in sizes):
        raise DataError(f"{path}: not a Matrix Market file of the coordinate kind, general or symmetric")
    height, width, count = map(int, sizes)

    def cells() -> Iterator[Cells]:
        lines, done = itertools.islice(body(), 1, None), 0
        while batch := list(itertools.islice(lines, 1 << 16)):
            table = np.empty((len(batch), 3))
            for place, (number, fields) in enumerate(batch):
                try:
                    row, column, value = [*fields, "1"] if "pattern" in banner else fields
                    table[place] = int(row[:18]) - 1, int(column[:18]) - 1, float(value)
                except ValueError:
                    raise DataError(f"{path}, line {number}: expected a row, a column and a value") from None
            done += len(batch)
            if banner[-1] == "symmetric":
                table = np.concatenate([table, table[table[:, 0] != table[:, 1]][:, [1, 0, 2]]])
            yield Cells(table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), table[:, 2])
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
    offsets, lines = archive["indptr"].astype(np.int64), shape[layout == "csc"]
    if offsets.shape != (lines + 1,) or not valid_offsets(offsets, count):
        raise ValueError("its offsets are out of order")
    major, minor = np.repeat(np.arange(lines), np.diff(offsets)), archive["indices"]
    return (major, minor) if layout == "csr" else (minor, major)


def _npz(path: str) -> Listing:
    try:
        with np.load(path) as archive:
            layout, (height, width) = str(archive["format"].astype(str)), archive["shape"].tolist()
            if layout in ("csr", "csc", "coo"):
                values = archive["data"].astype(np.float64)
                rows, columns = (
                    own.astype(np.int64).reshape(len(values))
                    for own in _npz_places(archive, layout, (height, width), len(values))
                )
                whole = _in_row_order([Cells(rows, columns, values)])
                return Listing("npz", (int(height), int(width)), len(whole.rows), lambda: _batched(whole))
    except Exception as error:  # zipfile, zlib and NumPy each have exceptions of their own
        raise DataError(
            f"{path}: not a whole sparse matrix as scipy.sparse.save_npz writes it ({str(error)[:80]})"
        ) from None
    raise DataError(f"{path}: is a sparse matrix in {shown(layout, 9)} form; save `matrix.tocsr()` instead")


def _in_row_order(batches: Iterable[Cells]) -> Cells:
    """All cells in memory, sorted, without zeros, and with a repeated cell's values added up, as SciPy reads them."""
    rows, columns, values = map(np.concatenate, zip(*batches))
    order = np.lexsort((columns, rows))
    rows, columns, values = (part[order[values[order] != 0]] for part in (rows, columns, values))
    firsts = np.flatnonzero(np.diff(rows, prepend=-1) | np.diff(columns, prepend=-1))
    return Cells(rows[firsts], columns[firsts], np.add.reduceat(values, firsts) if len(firsts) else values)


def _has_row_order(listing: Listing) -> bool:
    last = 0
    for rows, _, _ in listing.cells():
        if (np.diff(rows, prepend=last) < 0).any():
            return False
        last = rows[-1]
    return True


def _batched(whole: Cells) -> Iterator[Cells]:
    return (Cells(*(part[start : start + BATCH] for part in whole)) for start in range(0, len(whole.rows), BATCH))


def _tsv(path: str, decoding: Decoding) -> Listing:
    names: tuple[dict[str, int], dict[str, int]] = ({}, {})

    def cells() -> Iterator[Cells]:
        lines = ((number, line) for number, line in read_lines(path, decoding) if line.strip())
        while batch := list(itertools.islice(lines, 1 << 16)):
            table = np.empty((len(batch), 3))
            for place, (number, line) in enumerate(batch):
                try:
                    *keys, value = line.rstrip().split("\t")
                    row, column = (
                        known.setdefault(from_text(key), len(known)) for known, key in zip(names, keys, strict=True)
                    )
                    table[place] = row, column, float(value)
                except ValueError:
                    raise DataError(
                        f"{path}, line {number}: expected a row, a column and a value, but found {shown(line)}"
                    ) from None
            yield Cells(table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), table[:, 2])

    count = sum(len(batch.rows) for batch in cells())
    return Listing("tsv", (len(names[0]), len(names[1])), count, cells, *map(Strings.of, names))


def list_matrix(path: str, decoding: Decoding) -> Listing:
    if not os.path.isfile(path):
        raise DataError(f"{path}: no such file; a matrix is read more than once, so it cannot be a pipe")
    suffix = suffix_of(path)
    if suffix in (".mtx", ".tsv"):
        return (_market if suffix == ".mtx" else _tsv)(path, decoding)
    return _npz(path) if suffix == ".npz" else _records(path)


def _other_vocabulary(path: str, evidence: str) -> DataError:
    return DataError(
        f"{path}: was made with another vocabulary ({evidence}); give the --vocab that it was counted with"
    )


def _wrong_kind(path: str, found: str, wanted: str) -> DataError:
    return DataError(
        f"{path}: is a {found} matrix, and this model needs a {wanted} one; count it with cooc --kind {wanted}"
    )


def read_matrix(path: str, wanted: str, vocabulary: Vocabulary | None, decoding: Decoding) -> Matrix:
    """A `window` or `bow` matrix to train on."""
    if is_native(path):
        matrix = read_native_matrix(NativeFile(path, "matrix"))
        if matrix.kind != wanted:
            raise _wrong_kind(path, matrix.kind, wanted)
        if vocabulary and vocabulary.hash != matrix.vocabulary.hash:
            raise _other_vocabulary(path, "the words or their order differ")
        return matrix
    listing = list_matrix(path, decoding)
    column_file, row_file = name_paths(path)
    if listing.format != "tsv" and os.path.exists(column_file):
        beside = read_vocabulary(column_file, UTF8)
        if vocabulary and vocabulary.hash != beside.hash:
            raise _other_vocabulary(path, f"the one in {column_file}")
        vocabulary = beside
    if vocabulary is None:
        raise UsageError(f"{path}: does not hold its vocabulary; give it with --vocab")
    size, (height, width), names = vocabulary.size, listing.shape, listing.rows
    if names is None and os.path.exists(row_file):
        names = Strings.of(line for _, line in read_lines(row_file, UTF8))
        if wanted == "window" and height != width:
            raise _wrong_kind(path, "bow or ngram", wanted)
    column_ids = row_ids = None
    if listing.columns is not None and listing.rows is not None:
        ids = {word: index for index, word in enumerate(vocabulary.words)}
        column_ids = np.array([ids.get(word, -1) for word in listing.columns], np.int64)
        row_ids = np.array([ids.get(word, -1) for word in listing.rows], np.int64) if wanted == "window" else None
    elif width > size or width < (
        size if listing.format != "glove" else 1 if os.path.exists(column_file) else 0.9 * size - 1
    ):
        raise _other_vocabulary(path, f"it has {width:,} words, not {size:,}")
    elif wanted == "window" and listing.format != "glove" and height != width:
        raise _wrong_kind(path, f"{height:,} x {width:,}", wanted)
    if wanted == "window":
        height, names = size, vocabulary.words
    elif names is not None:
        height = len(names)

    if wanted == "bow" and not _has_row_order(listing):
        whole = _in_row_order(listing.cells())
        listing = listing._replace(cells=lambda: _batched(whole))

    def cells() -> Iterator[Cells]:
        done = 0
        for rows, columns, values in listing.cells():
            mapped = Cells(
                rows if row_ids is None else row_ids[rows],
                columns if column_ids is None else column_ids[columns],
                values,
            )
            if len((kept := checked_cells(path, mapped, (height, size), done)).rows):
                yield kept
            done += len(rows)

    details = {"tokenizer": ""}
    return Matrix(
        path,
        wanted,
        vocabulary,
        cells,
        lambda: height,
        names_in(names) if names else numbered,
        details,
        listing.cell_count,
    )
