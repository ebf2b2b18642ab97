"""From the batches of a Parquet or Arrow file to records, or to whole columns where no row needs work in Python."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.arrow_files import ArrowTable
from w2vcli.corpus.records.arrow_values import holds_bytes, is_string, period_frequency, plain_type, values_of
from w2vcli.corpus.records.batch import CodedLabels
from w2vcli.corpus.records.cells import key_of, labels_of_cell
from w2vcli.corpus.records.implied_columns import index_ranges, partition_values
from w2vcli.corpus.records.items import Columns, Item, OpenFile, Record
from w2vcli.corpus.records.values import found_fields, record_with, wanted_fields
from w2vcli.formats.streams import too_long
from w2vcli.formats.strings import Strings
from w2vcli.runtime import limits

_UNNAMED_INDEX = "__index_level_"  # how pandas starts the name of a column that only numbers the rows


class _Batch(NamedTuple):
    columns: Any
    rows: range  # their numbers in the file, from 0


def _arrow_strings(strings: Strings) -> Any:
    """From the buffers, since pyarrow imports all of pandas to convert a Python string."""
    return pa.LargeStringArray.from_buffers(len(strings), pa.py_buffer(strings.offsets), pa.py_buffer(strings.text))


_EMPTY_STRING, _NEWLINE = _arrow_strings(Strings.of(["", "\n"]))


def _as_large_strings(column: Any) -> Any:
    if pa.types.is_dictionary(column.type):  # pyarrow cannot cast Polars's categories in one step
        return column.dictionary.cast(pa.large_string()).take(column.indices)
    return column.cast(pa.large_string())


def _strings_of(column: Any) -> Strings:
    """A null is an empty string."""
    strings = _as_large_strings(column)
    if strings.null_count:
        strings = strings.fill_null(_EMPTY_STRING)
    _, offset_buffer, text_buffer = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, strings.offset + len(strings) + 1)[strings.offset :]
    text = np.frombuffer(text_buffer or b"", np.uint8)
    return Strings(text[offsets[0] : offsets[-1]], offsets - offsets[0])


def _as_lines(texts: Strings) -> bytes:
    spaced_text = texts.text.tobytes().replace(b"\n", b" ")
    spaced = _arrow_strings(Strings(np.frombuffer(spaced_text, np.uint8), texts.offsets))
    lines = pc.binary_join_element_wise(spaced, _EMPTY_STRING, _NEWLINE)
    return _strings_of(lines).text.tobytes()


class TableRows:
    """Reads the documents of one table."""

    def __init__(self, table: ArrowTable, file: OpenFile, reading: Reading) -> None:
        self._table = table
        self._file = file
        self._reading = reading
        self._indexes = index_ranges(table)
        self._partitions = partition_values(table, file.piece.name)
        self._fields = wanted_fields(reading)
        implied_names = dict.fromkeys([*self._indexes, *self._partitions])
        self._found = found_fields([*implied_names, *table.schema.names], self._fields, file.name)
        self._wanted = {name for field in self._found for name in field.names}

    def items(self) -> Iterator[Item]:
        names = [column.name for column in self._table.schema if self._is_read(column)]
        if self._file.pool and self._has_plain_columns():
            for items in self._file.pool.stream(self._whole_columns, self._batches(names)):
                yield from items
        else:
            for batch in self._batches(names):
                yield from self._records(batch)

    def with_all_columns(self) -> Iterator[tuple[Iterable[Item], Any, range]]:
        """Each batch's documents, its columns as they are stored, and its rows' numbers."""
        are_plain = self._has_plain_columns()
        for batch in self._batches(self._table.schema.names):
            numbers = [number for number, name in enumerate(batch.columns.schema.names) if name in self._wanted]
            wanted = batch._replace(columns=batch.columns.select(numbers))
            items = self._whole_columns(wanted) if self._file.pool and are_plain else self._records(wanted)
            yield items, batch.columns, batch.rows

    def _is_read(self, column: Any) -> bool:
        if column.name in self._wanted:
            return True
        return self._file.with_fields and not holds_bytes(column.type) and not column.name.startswith(_UNNAMED_INDEX)

    def _batches(self, names: list[str]) -> Iterator[_Batch]:
        start = self._table.first_row
        for columns in self._table.batches(names):
            rows = range(start, start + columns.num_rows)
            start = rows.stop
            if rows:
                yield _Batch(columns, rows)

    def _records(self, batch: _Batch) -> Iterator[Record]:
        columns: dict[str, Iterable[object]] = {name: keys[batch.rows.start :] for name, keys in self._indexes.items()}
        for field, column in zip(batch.columns.schema, batch.columns.columns):
            columns[field.name] = values_of(field, column, f"{self._file.name}, column {field.name!r}", self._reading)
        for name, value in self._partitions.items():
            columns[name] = itertools.repeat(value)
        for row, *values in zip(batch.rows, *columns.values()):
            place = f"{self._file.name}, row {row + 1}"
            record = record_with(dict(zip(columns, values)), self._fields, self._found, place, row + 1)
            if len(record.text) > limits.RECORD_CHARACTERS:
                raise too_long(place)
            yield record

    def _has_plain_columns(self) -> bool:
        """One column of text, and at most one each for the id and the label, of strings or whole numbers."""
        if any(len(field.names) > 1 for field in self._found) or not self._wanted <= set(self._table.schema.names):
            return False
        if any(period_frequency(self._table.schema.field(name)) for name in self._wanted):
            return False
        types = {name: plain_type(self._table.schema.field(name).type) for name in self._wanted}
        are_plain = all(is_string(data_type) or pa.types.is_integer(data_type) for data_type in types.values())
        return are_plain and is_string(types[self._found.text.name])

    def _whole_columns(self, batch: _Batch) -> Iterable[Item]:
        texts = _strings_of(batch.columns[self._found.text.name])
        if len(texts.text) > limits.RECORD_CHARACTERS:
            return self._records(batch)
        lines = np.arange(batch.rows.start + 1, batch.rows.stop + 1)
        return [Columns(_as_lines(texts), lines, self._ids(batch), self._labels(batch))]

    def _ids(self, batch: _Batch) -> Strings | None:
        if not self._found.id.names:
            return None
        column = batch.columns[self._found.id.name]
        if not is_string(column.type):
            return _strings_of(column)
        return Strings.of(key_of(id or "") for id in column.to_pylist())

    def _labels(self, batch: _Batch) -> CodedLabels | None:
        label = self._found.label
        if not label.names:
            return None
        coded = pc.dictionary_encode(_as_large_strings(batch.columns[label.name]), null_encoding="encode")
        distinct = [labels_of_cell(cell or "", label.separator) for cell in coded.dictionary.to_pylist()]
        return CodedLabels(distinct, np.from_dlpack(coded.indices))
