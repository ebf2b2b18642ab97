"""Reading the documents that go into a collection: their texts and fields, and the ids that they will have."""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.catalog import Catalog, CatalogBuilder
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import read_batches
from w2vcli.corpus.records.field_names import columns_named
from w2vcli.corpus.sources import Source, places_of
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

    def __init__(self, left_out: set[str], known_names: list[str]) -> None:
        """A field that the collection has in another letter case goes into that column."""
        self._left_out = left_out
        self._known_names = known_names
        self._columns: dict[str, StringsBuilder] = {}

    def add_batch(self, fields: Mapping[str, list[object]], first: int) -> None:
        names = list(map(str, fields))
        for name, values in zip(names, fields.values()):
            if name not in self._left_out:
                self._add(self._stored_name(name, names), first, values)

    def _stored_name(self, name: str, names: list[str]) -> str:
        """Names of one batch that differ only in letter case stay apart."""
        known = columns_named(name, self._known_names)
        others = [other for other in names if other != name]
        return self._known_names[known[0]] if known and not columns_named(name, others) else name

    def _add(self, name: str, first: int, values: list[object]) -> None:
        column = self._columns.setdefault(name, StringsBuilder())
        column.pad(first)
        for value in values:
            column.append(stored_text(value))

    def build(self, count: int) -> dict[str, Strings]:
        for column in self._columns.values():
            column.pad(count)
        return {name: column.build() for name, column in self._columns.items()}


def _read_columns(source: Source, reading: Reading, title_field: str, known_names: list[str]) -> _Columns:
    stored_apart = set(reading.text_fields)
    if len(stored_apart) > 1:  # a title that is one of several texts stays a field too
        stored_apart = {name for name in stored_apart if not columns_named(title_field, [name])}
    if reading.id_field in ("", "id"):
        stored_apart.add("id")
    texts = StringsBuilder()
    fields = _FieldsBuilder(stored_apart, known_names)
    catalog = CatalogBuilder()
    has_records = False
    for batch in read_batches(source, reading, with_fields=True):
        catalog.add(batch)
        has_records = has_records or batch.has_records
        for text in batch.one_line_texts():
            texts.append(text)
        fields.add_batch(batch.fields, batch.first)
        if not batch.has_records and any(batch.labels):  # lines that start with __label__ tokens
            fields.add_batch({"label": list(batch.labels)}, batch.first)
    if not len(texts):
        raise DataError("the corpus is empty; it has no documents")
    return _Columns(texts.build(), fields.build(len(texts)), catalog.build(), has_records)


def _title_field(asked: str | None, old: KeyedRecords | None, fields: dict[str, Strings]) -> str:
    """As the first documents spell it."""
    if old and asked and not columns_named(asked, [old.records.title_field]):
        raise UsageError(
            f"this collection's titles are in the field {old.records.title_field!r}; leave out --title-field"
        )
    names = list(fields)
    matches = columns_named(asked or DEFAULT_TITLE_FIELD, names)
    if asked is not None and not matches:
        raise DataError(f"no document has the field {asked!r}, which --title-field names")
    if old:
        return old.records.title_field
    return names[matches[0]] if matches else DEFAULT_TITLE_FIELD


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
    """`old` are the documents that these will join, and `removed` the ids that will be dropped from those.

    A pipe must have been peeked at.
    """
    if old:
        reading = reading_to_add(source, reading, old)
    usual_title_field = old.records.title_field if old else DEFAULT_TITLE_FIELD
    columns = _read_columns(source, reading, title_field or usual_title_field, list(old.records.fields) if old else [])
    files = places_of(source) if reading.input_format == "files" else []
    if old:
        given = _ids_beside(old, columns, files, reading, removed)
        in_use = [] if all(given) else old.ids.encoded()
        ids, last_number = numbered(given, in_use, old.records.last_number)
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
