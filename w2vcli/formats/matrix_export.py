"""Writing a count matrix for other tools: Stanford's records, Matrix Market, SciPy's `.npz` and TSV."""

import zipfile
from typing import IO

import numpy as np

from w2vcli.formats.atomic import COMPRESSED, atomic_write, stem_of
from w2vcli.formats.matrix import NAMED_ROWS, Matrix, spool, write_native_matrix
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
    return [] if format in ("w2v", "tsv") or path == "-" else list(name_paths(path)[: 1 + (kind in NAMED_ROWS)])


def _write_records(file: IO[bytes], matrix: Matrix) -> None:
    for cells in matrix.cells():
        if len(cells.rows) and cells.rows[-1] >= 2**31 - 1:
            raise DataError("Stanford's records number at most 2,147,483,647 rows; write a .w2v file")
        records = np.empty(len(cells.rows), STANFORD_RECORD)
        records["row"], records["column"], records["value"] = cells.rows + 1, cells.columns + 1, cells.values
        file.write(records.data)


def _write_market(file: IO[bytes], matrix: Matrix, folder: str) -> None:
    stored = spool(matrix, folder)  # the header counts the cells
    file.write(b"%%MatrixMarket matrix coordinate real general\n")
    file.write(b"%d %d %d\n" % (matrix.row_count(), matrix.vocabulary.size, len(stored.values)))
    for rows, columns, values in stored.cells():
        for start, stop in spans(len(rows), _LINES_AT_ONCE):
            lines = zip(
                (rows[start:stop] + 1).tolist(), (columns[start:stop] + 1).tolist(), values[start:stop].tolist()
            )
            file.write(b"".join([b"%d %d %.17g\n" % line for line in lines]))


def _write_npz(file: IO[bytes], matrix: Matrix, folder: str) -> None:
    stored = spool(matrix, folder)
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in zip(("indptr", "indices", "data"), stored):
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                write_header(member, array.dtype, (len(array),))
                for batch in array.batches():
                    member.write(batch.tobytes())
        for name, value in (
            ("format", np.array(b"csr")),
            ("shape", np.array([matrix.row_count(), matrix.vocabulary.size])),
        ):
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.lib.format.write_array(member, value)


def _write_tsv(file: IO[bytes], path: str, matrix: Matrix) -> None:
    def spelling(names: Strings) -> list[bytes]:
        """A file may be opened in a spreadsheet, and a pipe is read by a program."""
        return names.encoded() if is_stream(path) else [as_text(name).encode() for name in names]

    words = spelling(matrix.vocabulary.words)
    for rows, columns, values in matrix.cells():
        for start, stop in spans(len(rows), _LINES_AT_ONCE):
            names = matrix.row_names(int(rows[start]), int(rows[stop - 1]) + 1)
            check_keys(path, names, "tsv")
            spelt = spelling(names)
            lines = zip(
                (rows[start:stop] - rows[start]).tolist(), columns[start:stop].tolist(), values[start:stop].tolist()
            )
            file.write(
                b"".join([b"%b\t%b\t%.16g\n" % (spelt[row], words[column], value) for row, column, value in lines])
            )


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
        else:
            (_write_market if format == "mtx" else _write_npz)(file, matrix, folder)
        file.flush()
        beside = companions(path, format, matrix.kind)
        if len(beside) == 2:
            with atomic_write(beside[1]) as rows:
                for names in matrix.name_batches():
                    check_keys(beside[1], names, "npy")
                    rows.writelines(name + b"\n" for name in names.encoded())
        if beside:
            write_vocabulary(beside[0], matrix.vocabulary.entries())
