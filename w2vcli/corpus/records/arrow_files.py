"""Opening Parquet and Arrow files, whose chosen columns are then read a batch of rows at a time."""

import contextlib
import io
import json
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple

from w2vcli.corpus.records.items import OpenFile
from w2vcli.corpus.sources import Piece, seekable_file
from w2vcli.formats.streams import ByteReader, with_head
from w2vcli.runtime.errors import DataError, import_extra

_BATCH_BYTES = 1 << 18  # about as much text as a thread tokenises at a time
_BATCH_ROWS = 1 << 12  # at most, since a Parquet file may hold one long text once for many rows
_READ_BYTES = 1 << 20  # without a buffer, pyarrow reads a row group's whole column at once


class ArrowTable(NamedTuple):
    schema: Any
    batches: Callable[[list[str]], Iterator[Any]]  # of the columns with these names
    first_row: int = 0  # the number of rows in the file before those that are read
    count_rows: Callable[[], int] | None = None  # in the whole file, if it can tell without being read


@contextlib.contextmanager
def _explaining_damage(name: str, kind: str) -> Iterator[None]:
    pyarrow = import_extra("pyarrow", "tables")
    try:
        yield
    except MemoryError:
        raise
    except (pyarrow.ArrowException, OSError, UnicodeError, json.JSONDecodeError) as error:
        cause = " ".join(str(error).split())
        raise DataError(f"{name}: is cut short, damaged, or not {kind} ({cause}); copy it again") from None


def _parquet_file(file: IO[bytes]) -> Any:
    parquet = import_extra("pyarrow.parquet", "tables")
    return parquet.ParquetFile(file, buffer_size=_READ_BYTES, pre_buffer=False, page_checksum_verification=True)


def _column_chunks(row_group: Any) -> list[Any]:
    return [row_group.column(number) for number in range(row_group.num_columns)]


def _rows_in_a_batch(row_count: int, size: int) -> int:
    fitting = row_count * _BATCH_BYTES // max(size, 1)
    return min(max(fitting, 1), _BATCH_ROWS)


def _parquet_batches(parquet: Any, groups: range, names: list[str]) -> Iterator[Any]:
    prefixes = tuple(f"{name}." for name in names)  # a list or a struct is stored as several columns
    for number in groups:
        group = parquet.metadata.row_group(number)
        chunks = [chunk for chunk in _column_chunks(group) if f"{chunk.path_in_schema}.".startswith(prefixes)]
        rows = _rows_in_a_batch(group.num_rows, sum(chunk.total_uncompressed_size for chunk in chunks))
        for batch in parquet.iter_batches(rows, row_groups=[number], columns=names, use_threads=False):
            batch.validate(full=True)
            yield batch


@contextlib.contextmanager
def open_parquet(file: OpenFile) -> Iterator[ArrowTable]:
    with _explaining_damage(file.name, "Parquet"), seekable_file(file.piece, file.blocks) as content:
        parquet = _parquet_file(content)
        groups = file.piece.row_groups or range(parquet.num_row_groups)
        yield ArrowTable(
            schema=parquet.schema_arrow,
            batches=lambda names: _parquet_batches(parquet, groups, names),
            first_row=sum(parquet.metadata.row_group(number).num_rows for number in range(groups.start)),
            count_rows=lambda: parquet.metadata.num_rows,
        )


def row_group_sizes(piece: Piece) -> list[int]:
    """The bytes that each row group of a plain Parquet file takes in it."""
    with _explaining_damage(piece.name, "Parquet"), open(piece.path, "rb") as content:
        metadata = _parquet_file(content).metadata
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return [sum(chunk.total_compressed_size for chunk in _column_chunks(group)) for group in groups]


class _BlockStream(io.RawIOBase):
    """Blocks as a file that pyarrow can read."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._reader = ByteReader(blocks)

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        return bytes(self._reader.read(size))


def _small_batches(stored_batches: Iterable[Any], names: list[str]) -> Iterator[Any]:
    """An Arrow file's batches are as large as its writer made them."""
    for stored in stored_batches:
        batch = stored.select([number for number, name in enumerate(stored.schema.names) if name in names])
        batch.validate(full=True)
        rows = _rows_in_a_batch(batch.num_rows, batch.get_total_buffer_size())
        for start in range(0, batch.num_rows, rows):
            yield batch.slice(start, rows)


def _arrow_file_batches(content: IO[bytes], schema: Any, names: list[str]) -> Iterator[Any]:
    ipc = import_extra("pyarrow.ipc", "tables")
    numbers = [number for number, name in enumerate(schema.names) if name in names]
    options = ipc.IpcReadOptions(included_fields=numbers, use_threads=False)
    reader = ipc.open_file(content, options=options)
    return _small_batches(map(reader.get_batch, range(reader.num_record_batches)), names)


@contextlib.contextmanager
def open_arrow(file: OpenFile) -> Iterator[ArrowTable]:
    """Arrow's file format, which is also Feather, or its stream format, in which Hugging Face saves."""
    ipc = import_extra("pyarrow.ipc", "tables")
    head, blocks = with_head(file.blocks)
    if head.startswith(b"FEA1"):
        raise DataError(f"{file.name}: is in version 1 of Feather; save it again as version 2, or as Parquet")
    with _explaining_damage(file.name, "Arrow"):
        if not head.startswith(b"ARROW1"):
            stream = ipc.open_stream(_BlockStream(blocks), options=ipc.IpcReadOptions(use_threads=False))
            yield ArrowTable(stream.schema, lambda names: _small_batches(stream, names))
            return
        with seekable_file(file.piece, blocks) as content:
            reader = ipc.open_file(content)
            yield ArrowTable(
                schema=reader.schema,
                batches=lambda names: _arrow_file_batches(content, reader.schema, names),
                count_rows=reader.count_rows,
            )
