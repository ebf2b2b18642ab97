"""Writing a count matrix for other tools: Stanford's records, Matrix Market, SciPy's `.npz` and TSV."""

import zipfile
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np

from w2vcli.formats.atomic import COMPRESSED, atomic_write, stem_of
from w2vcli.formats.matrix import NAMED_ROWS, Cells, Matrix, spool, write_native_matrix
from w2vcli.formats.npy import write_header
from w2vcli.formats.strings import Strings
from w2vcli.formats.tables import as_text
from w2vcli.formats.vector_files import check_keys, format_by_name
from w2vcli.formats.vocabulary import write_vocabulary
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.parallel import spans
from w2vcli.runtime.resources import scratch_folder
from w2vcli.runtime.system import is_stream

STANFORD_RECORD = np.dtype([("row", "<i4"), ("column", "<i4"), ("value", "<f8")])  # ids count from 1
_BY_SUFFIX = {".bin": "glove", ".mtx": "mtx", ".npz": "npz", ".tsv": "tsv"}
_LINES_AT_ONCE = 1 << 16


def matrix_format(path: str, chosen: str | None = None) -> str:
    chosen = chosen or format_by_name(path, _BY_SUFFIX)
    if chosen in ("w2v", "npz") and (path == "-" or path.lower().endswith(COMPRESSED)):
        raise UsageError(
            f"{path}: the {chosen} format cannot be compressed or piped; name a plain file, or use --format tsv"
        )
    return chosen


def name_paths(path: str) -> tuple[str, str]:
    """The files that name the columns and the rows, beside a format that only numbers them."""
    return stem_of(path) + ".columns.txt", stem_of(path) + ".rows.txt"


def companions(path: str, format: str, kind: str) -> list[str]:
    """The files of names that are written beside the matrix."""
    if format in ("w2v", "tsv") or path == "-":
        return []
    column_file, row_file = name_paths(path)
    return [column_file, row_file] if kind in NAMED_ROWS else [column_file]


def _write_records(file: IO[bytes], matrix: Matrix) -> None:
    for cells in matrix.cells():
        if len(cells.rows) and cells.rows[-1] >= np.iinfo(np.int32).max:
            raise DataError("Stanford's records number at most 2,147,483,647 rows; write a .w2v file")
        records = np.empty(len(cells.rows), STANFORD_RECORD)
        records["row"] = cells.rows + 1
        records["column"] = cells.columns + 1
        records["value"] = cells.values
        file.write(records.data)


def _in_small_batches(batches: Iterable[Cells]) -> Iterator[Cells]:
    """Cells take far more memory as text than as arrays, so few are turned into text at once."""
    for cells in batches:
        for start, stop in spans(len(cells.rows), _LINES_AT_ONCE):
            yield cells.select(slice(start, stop))


def _write_market(file: IO[bytes], matrix: Matrix, folder: str) -> None:
    stored = spool(matrix, folder)  # the header counts the cells
    file.write(b"%%MatrixMarket matrix coordinate real general\n")
    file.write(b"%d %d %d\n" % (matrix.row_count(), matrix.vocabulary.size, len(stored.values)))
    for rows, columns, values in _in_small_batches(stored.cells()):
        lines = zip((rows + 1).tolist(), (columns + 1).tolist(), values.tolist())
        file.write(b"".join([b"%d %d %.17g\n" % line for line in lines]))


def _write_npz(file: IO[bytes], matrix: Matrix, folder: str) -> None:
    stored = spool(matrix, folder)
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in zip(("indptr", "indices", "data"), stored):
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                write_header(member, array.dtype, (len(array),))
                for batch in array.batches():
                    member.write(batch.tobytes())
        description = {"format": np.array(b"csr"), "shape": np.array([matrix.row_count(), matrix.vocabulary.size])}
        for name, value in description.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.lib.format.write_array(member, value)


def _write_tsv(file: IO[bytes], path: str, matrix: Matrix) -> None:
    def spelling(names: Strings) -> list[bytes]:
        """A file may be opened in a spreadsheet, and a pipe is read by a program."""
        return names.encoded() if is_stream(path) else [as_text(name).encode() for name in names]

    column_labels = spelling(matrix.vocabulary.words)
    for rows, columns, values in _in_small_batches(matrix.cells()):
        names = matrix.row_names(int(rows[0]), int(rows[-1]) + 1)
        check_keys(path, names, "tsv")
        row_labels = spelling(names)
        cells = zip((rows - rows[0]).tolist(), columns.tolist(), values.tolist())
        lines = [b"%b\t%b\t%.16g\n" % (row_labels[row], column_labels[column], value) for row, column, value in cells]
        file.write(b"".join(lines))


def _write_companions(path: str, format: str, matrix: Matrix) -> None:
    wanted = companions(path, format, matrix.kind)
    column_file, row_file = name_paths(path)
    if row_file in wanted:
        with atomic_write(row_file) as file:
            for names in matrix.name_batches():
                check_keys(row_file, names, "npy")
                file.writelines(name + b"\n" for name in names.encoded())
    if column_file in wanted:
        write_vocabulary(column_file, matrix.vocabulary.entries())


def write_matrix(path: str, format: str, matrix: Matrix) -> None:
    folder = scratch_folder(path)
    if format == "w2v":
        write_native_matrix(path, matrix, folder)
        return
    with atomic_write(path) as file:
        if format == "glove":
            _write_records(file, matrix)
        elif format == "tsv":
            _write_tsv(file, path, matrix)
        elif format == "mtx":
            _write_market(file, matrix, folder)
        else:
            _write_npz(file, matrix, folder)
        file.flush()  # a full disk must show before any file is replaced
        _write_companions(path, format, matrix)
