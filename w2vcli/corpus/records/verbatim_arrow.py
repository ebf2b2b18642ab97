"""The rows of Parquet and Arrow files, in the columns that were read."""

import contextlib
import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import arrow_rows
from w2vcli.corpus.records.arrow_files import ArrowTable
from w2vcli.corpus.records.arrow_values import holds_bytes, values_of
from w2vcli.corpus.records.field_names import columns_named
from w2vcli.corpus.records.implied_columns import index_ranges, partition_values
from w2vcli.corpus.records.items import OpenFile, Stretch
from w2vcli.corpus.records.verbatim import Column, Rows, distinct_names, row_numbers
from w2vcli.runtime.arrays import Array


def _integers(numbers: Any) -> Any:
    """From the buffer, since pyarrow imports all of pandas to convert a list."""
    values = np.array(numbers, np.int64)
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(values)])


def _iso_seconds(nanoseconds: int | None) -> str | None:
    if nanoseconds is None:
        return None
    sign = "-" if nanoseconds < 0 else ""
    seconds, fraction = divmod(abs(nanoseconds), 10**9)
    return f"{sign}PT{seconds}.{fraction:09}S"


def _values(field: Any, column: Any) -> Column:
    if field.type == pa.time64("ns"):  # Python's times end at microseconds
        with contextlib.suppress(pa.ArrowInvalid):
            return column.cast(pa.time64("us")).to_pylist()
        return column.cast(pa.string()).to_pylist()
    if field.type == pa.duration("ns"):
        with contextlib.suppress(pa.ArrowInvalid):
            return column.cast(pa.duration("us")).to_pylist()
        return list(map(_iso_seconds, column.cast(pa.int64()).to_pylist()))
    if holds_bytes(field.type):
        return column.to_pylist(maps_as_pydicts="lossy")
    return values_of(field, column, f"column {field.name!r}", Reading())


@dataclasses.dataclass(frozen=True)
class ArrowRows(Rows):
    table: Any
    partitions: Mapping[str, object]  # the columns that only the names of the file's folders hold
    format: str = "parquet"

    def __len__(self) -> int:
        return self.table.num_rows

    def take(self, rows: Array) -> "ArrowRows":
        numbers = row_numbers(rows)
        try:
            table = self.table.take(_integers(numbers))
        except pa.ArrowNotImplementedError:  # for string views, in which Polars saves
            table = pa.concat_tables([self.table.slice(0, 0), *(self.table.slice(row, 1) for row in numbers)])
        return dataclasses.replace(self, table=table.combine_chunks())

    def columns(self) -> dict[str, Column]:
        names = distinct_names(self.table.schema.names)
        return dict(zip(names, map(_values, self.table.schema, self.table.columns)))

    def values_under(self, name: str) -> Column:
        """The other columns are not converted, since they may be large."""
        for column in columns_named(name, self.table.schema.names):
            return _values(self.table.schema[column], self.table[column])
        return [None] * len(self)

    def with_partitions(self, kept_in_folders: Mapping[str, object]) -> "ArrowRows":
        """With a column for each partition that the output's own folders do not name."""
        table = self.table
        for name, value in self.partitions.items():
            if (name, value) not in kept_in_folders.items():
                table = table.append_column(name, pa.repeat(value, len(self)))
        return ArrowRows(table, {}, self.format)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle would copy all of the batch that these rows are a slice of."""
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, self.table.schema) as writer:
            writer.write_table(self.table)
        return _from_stream, (stream.getvalue().to_pybytes(), self.partitions, self.format)


def _from_stream(stream: bytes, partitions: Mapping[str, object], format: str) -> ArrowRows:
    return ArrowRows(pa.ipc.open_stream(stream).read_all(), partitions, format)


def _with_indexes(table: Any, indexes: Mapping[str, range], rows: range) -> Any:
    """pandas stores a named index such as 101, 102, 103 as its range, which would not fit some of the rows."""
    if not indexes:
        return table
    about_frame = table.schema.pandas_metadata
    about_frame["index_columns"] = list(indexes)
    for name, keys in indexes.items():
        table = table.append_column(name, _integers(keys[rows.start : rows.stop]))
        about_column = {"name": name, "field_name": name, "pandas_type": "int64", "numpy_type": "int64"}
        about_frame["columns"].append({**about_column, "metadata": None})
    return table.replace_schema_metadata({**table.schema.metadata, b"pandas": json.dumps(about_frame)})


def arrow_stretches(table: ArrowTable, file: OpenFile, reading: Reading, format: str) -> Iterator[Stretch]:
    indexes = index_ranges(table)
    partitions = partition_values(table, file.piece.name)

    def rows_of(batches: list[Any], rows: range) -> ArrowRows:
        stored = pa.Table.from_batches(batches, table.schema)
        return ArrowRows(_with_indexes(stored, indexes, rows), partitions, format)

    yield Stretch([], rows_of([], range(0)))
    if table.schema.names:  # pandas saves an empty frame with no columns
        for items, columns, rows in arrow_rows.TableRows(table, file, reading).with_all_columns():
            yield Stretch(items, rows_of([columns], rows))
