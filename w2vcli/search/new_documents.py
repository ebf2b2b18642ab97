"""Reading the documents that go into a collection: their texts and fields, and the ids that they will have."""

import dataclasses
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.catalog import Catalog, CatalogBuilder
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import read_batches
from w2vcli.corpus.sources import PythonDocuments, Source, paths_of, peeked
from w2vcli.formats.strings import Strings, StringsBuilder
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.search.file_ids import ids_of_files, path_hashes
from w2vcli.search.ids import check_given_ids, check_missing_ids, check_new_groups, numbered
from w2vcli.search.reading import reading_to_add, to_remember
from w2vcli.search.records import DEFAULT_TITLE_FIELD, NO_FILE, KeyedRecords, StoredRecords, stored_text


class _Columns(NamedTuple):
    texts: Strings
    fields: dict[str, Strings]
    catalog: Catalog
    has_records: bool  # whether any document was a record, and not a line or a file


class _FieldsBuilder:
    """Gathers a column for each field, though a document may lack any of them."""

    def __init__(self, left_out: set[str]) -> None:
        self._left_out = left_out
        self._columns: dict[str, StringsBuilder] = {}

    def add(self, name: str, first: int, values: list[object]) -> None:
        if name in self._left_out:
            return
        column = self._columns.setdefault(name, StringsBuilder())
        column.pad(first)
        for value in values:
            column.append(stored_text(value))

    def build(self, count: int) -> dict[str, Strings]:
        for column in self._columns.values():
            column.pad(count)
        return {name: column.build() for name, column in self._columns.items()}


def _read_columns(source: Source, reading: Reading) -> _Columns:
    stored_apart = {reading.text_field}
    if reading.id_field in ("", "id"):
        stored_apart.add("id")
    texts = StringsBuilder()
    fields = _FieldsBuilder(stored_apart)
    catalog = CatalogBuilder()
    has_records = False
    for batch in read_batches(source, reading, with_fields=True):
        catalog.add(batch)
        has_records = has_records or batch.has_records
        for text in batch.one_line_texts():
            texts.append(text)
        for name, values in batch.fields.items():
            fields.add(str(name), batch.first, values)
        if not batch.has_records and any(batch.labels):  # lines that start with __label__ tokens
            fields.add("label", batch.first, list(batch.labels))
    if not len(texts):
        raise DataError("the corpus is empty; it has no documents")
    return _Columns(texts.build(), fields.build(len(texts)), catalog.build(), has_records)


def _title_field(asked: str | None, old: KeyedRecords | None, fields: dict[str, Strings]) -> str:
    usual = old.records.title_field if old else DEFAULT_TITLE_FIELD
    if asked is None:
        return usual
    if old and asked != usual:
        raise UsageError(f"this collection's titles are in the field {usual!r}; leave out --title-field")
    if asked not in fields:
        raise DataError(f"no document has the field {asked!r}, which --title-field names")
    return asked


def _given_ids(catalog: Catalog) -> list[bytes]:
    """An id is empty where a document has none."""
    return [b""] * catalog.count if catalog.ids is None else catalog.ids.encoded()


def _ids_beside(
    old: KeyedRecords, columns: _Columns, files: list[str], reading: Reading, removed: set[str]
) -> list[bytes]:
    """The given ids of documents that join a collection, checked so that none replaces a document by accident."""
    if files:
        given = ids_of_files(files, columns.catalog.names(), columns.texts, old, removed).encoded()
    else:
        given = _given_ids(columns.catalog)
    check_given_ids(given, old, removed)
    if reading.group_by and "group_by" not in reading.given:
        check_new_groups(columns.catalog.names(), reading.group_by, old.ids, removed)
    if "id_field" not in reading.given:
        check_missing_ids(given, columns.fields, old)
    return given


def read_new_documents(
    source: Source, reading: Reading, *, title_field: str | None, old: KeyedRecords | None, removed: set[str]
) -> KeyedRecords:
    """`old` are the documents that these will join, and `removed` the ids that will be dropped from those."""
    if old:
        if not isinstance(source, PythonDocuments):
            source = [peeked(piece) for piece in source]
        reading = reading_to_add(source, reading, old)
    columns = _read_columns(source, reading)
    files = paths_of(source) if reading.input_format == "files" else []
    if old:
        given = _ids_beside(old, columns, files, reading, removed)
        ids, last_number = numbered(given, old.ids.encoded(), old.records.last_number)
    else:
        given = _given_ids(columns.catalog)
        ids, last_number = numbered(given, [], 0)
    dataclasses.replace(columns.catalog, ids=ids).check_ids()
    records = StoredRecords(
        texts=columns.texts,
        fields=columns.fields,
        title_field=_title_field(title_field, old, columns.fields),
        last_number=last_number,
        path_hashes=path_hashes(files) if files else np.full(len(ids), NO_FILE, np.int64),
        has_automatic_id=np.array([not name for name in given], bool),
        reading=to_remember(reading, columns.has_records, old),
    )
    return KeyedRecords(ids, records)
