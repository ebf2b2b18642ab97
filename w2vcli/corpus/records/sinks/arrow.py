"""Writing Parquet and Arrow."""

import collections
import contextlib
from collections.abc import Iterable, Iterator
from typing import IO, Any, get_args, get_origin, get_type_hints

import pyarrow as pa
import pyarrow.parquet as pq

from w2vcli.corpus.records.field_names import columns_named
from w2vcli.corpus.records.sinks.base import Chunk, FieldTypes, LikeField, added_names, padded_columns
from w2vcli.corpus.records.sinks.column_types import ColumnType, array_of
from w2vcli.corpus.records.verbatim import Column
from w2vcli.corpus.records.verbatim_arrow import ArrowRows
from w2vcli.formats.atomic import suffix_of
from w2vcli.runtime.errors import DataError

_GROUP_BYTES = 1 << 24  # of the rows that are held until they are written together
_SCALAR_TYPES = {str: pa.string(), float: pa.float64()}


def _declared_type(field_type: Any) -> Any:
    if field_type in _SCALAR_TYPES:
        return _SCALAR_TYPES[field_type]
    if get_origin(field_type) is list:
        return pa.list_(_declared_type(*get_args(field_type)))
    return pa.struct({name: _declared_type(key_type) for name, key_type in get_type_hints(field_type).items()})


def _type_like(name: str, schema: Any, columns: Iterable[Column]) -> Any:
    """The type that fits the values. A shard that has none must still get the type of the other shards."""
    column_type = ColumnType()
    for column in columns:
        column_type.add(column)
    if column_type.is_empty:
        for index in columns_named(name, schema.names):
            if pa.types.is_integer(schema[index].type):
                return pa.int64()
            if pa.types.is_floating(schema[index].type):
                return pa.float64()
    return column_type.arrow_type()


def _added_types(added: FieldTypes, schema: Any, chunks: Iterable[Chunk]) -> list[Any]:
    types = []
    for number, field_type in enumerate(added.values()):
        if isinstance(field_type, LikeField):
            types.append(_type_like(field_type.name, schema, (chunk.added[number] for chunk in chunks)))
        else:
            types.append(_declared_type(field_type))
    return types


def _stored_schema(chunks: Iterable[Chunk]) -> Any:
    """The schema of the files that the rows come from. None if one has none, or if theirs do not agree."""
    schemas = []
    for chunk in chunks:
        if not isinstance(chunk.rows, ArrowRows):
            return None
        if chunk.rows.table.schema not in schemas:
            schemas.append(chunk.rows.table.schema)
    if len(schemas) == 1:
        return schemas[0]
    try:
        unified = pa.unify_schemas(schemas)
    except pa.ArrowException:
        return None
    return pa.schema([field.with_nullable(True) for field in unified], unified.metadata)


def _inferred_schema(chunks: Iterable[Chunk]) -> Any:
    types: dict[str, ColumnType] = collections.defaultdict(ColumnType)
    for chunk in chunks:
        for name, column in chunk.rows.columns().items():
            types[name].add(column)
    return pa.schema({name: column_type.arrow_type() for name, column_type in types.items()})


def _for_parquet(field: Any) -> Any:
    """pyarrow cannot write the categories of Polars, which are string views."""
    if pa.types.is_dictionary(field.type) and field.type.value_type == pa.string_view():
        return field.with_type(pa.dictionary(field.type.index_type, pa.large_string(), field.type.ordered))
    return field


def _stored_columns(table: Any, schema: Any) -> list[Any]:
    if table.schema == schema:
        return table.columns
    return [
        table[field.name].cast(field.type) if field.name in table.schema.names else pa.nulls(len(table), field.type)
        for field in schema
    ]


class ArrowSink:
    """Columns that were read from Parquet or Arrow are written as they are. Others get the type that fits them."""

    def __init__(self, file: IO[bytes], path: str, format: str, added: FieldTypes, chunks: Iterable[Chunk]) -> None:
        """`chunks` show all fields and types that there will be. They are gone through several times."""
        self._path = path
        self._tables: list[Any] = []
        self._held = 0
        with self._explaining_refusals():
            stored = _stored_schema(chunks)
            self._is_stored = stored is not None
            self._fields = stored if self._is_stored else _inferred_schema(chunks)
            if format == "parquet":
                self._fields = pa.schema(map(_for_parquet, self._fields), self._fields.metadata)
            self._added_types = _added_types(added, self._fields, chunks)
            added_fields = map(pa.field, added_names(added, self._fields.names, path), self._added_types)
            self._schema = pa.schema([*self._fields, *added_fields], self._fields.metadata)
            self._writer = self._new_writer(file, format)

    def _new_writer(self, file: IO[bytes], format: str) -> Any:
        """Hugging Face's `datasets` opens only Arrow's stream format."""
        if format == "parquet":
            return pq.ParquetWriter(file, self._schema)
        is_from_datasets = b"huggingface" in (self._schema.metadata or {}) and suffix_of(self._path) == ".arrow"
        if is_from_datasets or suffix_of(self._path) == ".arrows":
            return pa.ipc.new_stream(file, self._schema)
        return pa.ipc.new_file(file, self._schema, options=pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True))

    @contextlib.contextmanager
    def _explaining_refusals(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except (pa.ArrowException, UnicodeEncodeError) as error:
            raise DataError(f"{self._path}: cannot hold these records ({error}); write another format") from None

    def write(self, chunk: Chunk) -> None:
        with self._explaining_refusals():
            if self._is_stored and isinstance(chunk.rows, ArrowRows):
                columns = _stored_columns(chunk.rows.table, self._fields)
            else:
                values = padded_columns(Chunk(chunk.rows, []), self._fields.names)
                columns = list(map(array_of, values, self._fields.types))
            columns += map(array_of, chunk.added, self._added_types)
            table = pa.Table.from_arrays(columns, schema=self._schema)
            self._tables.append(table)
            self._held += table.nbytes
            if self._held >= _GROUP_BYTES:
                self._write_group()

    def _write_group(self) -> None:
        if not any(map(len, self._tables)):
            return
        table = pa.concat_tables(self._tables)
        self._tables = []
        self._held = 0
        if isinstance(self._writer, pa.ipc.RecordBatchFileWriter):
            table = table.unify_dictionaries()
            self._tables = [table.slice(0, 0)]  # this format lets the next group's categories only extend these
        self._writer.write_table(table)

    def close(self) -> None:
        with self._explaining_refusals():
            self._write_group()
            self._writer.close()

    def abandon(self) -> None:
        """Or else pyarrow would finish the file once it is closed, and print that error."""
        with contextlib.suppress(pa.ArrowException, OSError, ValueError):
            self._writer.close()
