"""What a collection stores of its documents as they were given: their texts, their fields and where they came from."""

import dataclasses
import functools
import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.records import is_missing, listed
from w2vcli.formats.native import NativeFile, StoredForm
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.rules import Scalar, checked_reading
from w2vcli.search.comparing import plain_text

NO_FILE = 0  # the path hash of a document that is a line or a record
DEFAULT_TITLE_FIELD = "title"
BETWEEN_ITEMS = "\0"  # in a stored field that is a list

FieldValue = str | list[str]


def stored_text(value: object) -> str:
    """A field's value as a collection stores it."""
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    if isinstance(value, (bool, Mapping)):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, Iterable):
        return BETWEEN_ITEMS.join(map(stored_text, value))
    return str(value)


def _empty_column(count: int) -> Strings:
    return Strings(np.zeros(0, np.uint8), np.zeros(count + 1, np.int64))


@dataclasses.dataclass(eq=False)
class StoredRecords:
    texts: Strings
    fields: dict[str, Strings]  # every value as text, which is empty where a document has none
    title_field: str
    last_number: int  # documents without an id get the numbers above this
    path_hashes: Array  # int64 (documents,): of the file that a document is, or of the folder that a section is from
    has_automatic_id: Array  # bool (documents,): whether its id is a number that it was given for lack of an id
    reading: dict[str, Scalar] | None  # the options that later documents are read with; None if the file does not say
    split: str = ""  # the --split that later files are cut with
    changes_since_training: int | None = None  # documents added or removed since; None if it was given its model

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def has_own_model(self) -> bool:
        """Whether the collection trained its model, and was not given one."""
        return self.changes_since_training is not None

    @property
    def titles(self) -> Strings | None:
        return self.fields.get(self.title_field)

    def field(self, name: str) -> Strings:
        """The name may differ in its case, and in the spaces around it."""
        if name in self.fields:
            return self.fields[name]
        for stored_name, column in self.fields.items():
            if plain_text(stored_name) == plain_text(name):
                return column
        raise DataError(f"the collection has no field {name!r}; its fields are {listed(self.fields)}")

    @functools.cached_property
    def _distinct_values(self) -> dict[str, tuple[Strings, Array]]:
        return {}

    def distinct_values(self, name: str) -> tuple[Strings, Array]:
        """A field's values, each once, and the number among those of every document's. They are found once."""
        if name not in self._distinct_values:
            self._distinct_values[name] = self.field(name).distinct()
        return self._distinct_values[name]

    def value(self, name: str, row: int) -> FieldValue:
        """A document's value of a field. It is a list if it has several items."""
        items = self.field(name)[row].split(BETWEEN_ITEMS)
        return items if len(items) > 1 else items[0]

    def joined(self, kept: Array, new: "StoredRecords", folder: str) -> "StoredRecords":
        """The documents that are `kept`, by a flag for each, and then the new ones. No field of the others stays."""
        fields = {}
        for name in self.fields | new.fields:
            old_column = self.fields.get(name, _empty_column(len(self)))
            new_column = new.fields.get(name, _empty_column(len(new)))
            column = old_column.followed_by(new_column, kept, folder)
            if len(column.text):
                fields[name] = column
        return dataclasses.replace(
            new,
            texts=self.texts.followed_by(new.texts, kept, folder),
            fields=fields,
            path_hashes=np.concatenate([self.path_hashes[kept], new.path_hashes]),
            has_automatic_id=np.concatenate([self.has_automatic_id[kept], new.has_automatic_id]),
        )

    def emptied(self) -> "StoredRecords":
        """With the same settings, and no documents."""
        return dataclasses.replace(
            self, texts=Strings.of([]), fields={}, path_hashes=np.zeros(0, np.int64), has_automatic_id=np.zeros(0, bool)
        )

    def stored_form(self) -> StoredForm:
        tensors = self.texts.tensors("texts")
        for number, column in enumerate(self.fields.values()):
            tensors |= column.tensors(f"fields.{number}")
        if self.path_hashes.any():
            tensors["path_hashes"] = self.path_hashes
        if self.has_automatic_id.any():
            tensors["automatic"] = self.has_automatic_id.astype(np.uint8)
        metadata: dict[str, object] = {
            "fields": list(self.fields),
            "title_field": self.title_field,
            "added": self.last_number,
        }
        if self.reading is not None:
            metadata["reading"] = self.reading
        if self.split:
            metadata["split"] = self.split
        if self.changes_since_training is not None:
            metadata["changes_since_training"] = self.changes_since_training
        return StoredForm(metadata, tensors)

    @staticmethod
    def is_in(file: NativeFile) -> bool:
        return "texts.text" in file

    @classmethod
    def stored_in(cls, file: NativeFile, count: int) -> "StoredRecords":
        names = file.value("fields", list)
        path_hashes = np.broadcast_to(np.int64(NO_FILE), count)  # which takes no memory
        if "path_hashes" in file:
            path_hashes = file.tensor("path_hashes", np.int64, count)
        has_automatic_id = np.zeros(count, bool)
        if "automatic" in file:
            has_automatic_id = file.tensor("automatic", np.uint8, count).astype(bool)
        changes = file.value("changes_since_training", int) if "changes_since_training" in file.metadata else None
        return cls(
            texts=file.strings("texts", count),
            fields={str(name): file.strings(f"fields.{number}", count) for number, name in enumerate(names)},
            title_field=file.value("title_field", str),
            last_number=file.value("added", int),
            path_hashes=path_hashes,
            has_automatic_id=has_automatic_id,
            reading=_stored_reading(file),
            split=file.value("split", str) if "split" in file.metadata else "",
            changes_since_training=changes,
        )


class KeyedRecords(NamedTuple):
    """Some documents, without their vectors."""

    ids: Strings
    records: StoredRecords


def _stored_reading(file: NativeFile) -> dict[str, Scalar] | None:
    if "reading" not in file.metadata:
        return None
    try:
        return checked_reading(file.value("reading", dict))
    except UsageError as error:
        raise file.damaged(str(error)) from None
