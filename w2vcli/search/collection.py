"""What a collection holds beside its documents' vectors: their texts and fields, and an index of every word."""

import bisect
import dataclasses
import functools
from typing import Any

import numpy as np

from w2vcli.corpus.catalog import BETWEEN_LABELS, opening
from w2vcli.corpus.records import listed
from w2vcli.formats.native import NativeFile
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, offsets_of, valid_offsets
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.rules import Scalar, checked_reading
from w2vcli.search.word_index import Index

NO_FILE = 0  # the path hash of a document that is a line or a record


class Openings(Strings):
    """Whole texts, of which an item is the first words."""

    def __getitem__(self, index: Any) -> Any:
        return opening(found) if isinstance(found := super().__getitem__(index), str) else found


@dataclasses.dataclass(eq=False)
class Collection:
    texts: Strings
    fields: dict[str, Strings]  # a list's items are joined by NUL
    title_field: str
    terms: Strings  # in the order of their bytes
    passages: Index  # whose documents are runs of a text's words
    titles: Index
    first_passages: Array  # int64 (documents + 1,): every document has one or more
    added: int  # documents without an id get the numbers above this
    path_hashes: Array  # int64 (documents,): of the file that each document is
    automatic: Array  # bool (documents,): whether each one's id is a number that it was given for lack of an id
    reading: dict[str, Scalar] | None  # the options that later documents are read with; None in format version 2

    def __len__(self) -> int:
        return len(self.texts)

    def term(self, word: str) -> int:
        """Its number, or -1."""
        raw = word.encode(errors="surrogatepass")
        place = bisect.bisect_left(range(len(self.terms)), raw, key=self.terms.raw)
        return place if place < len(self.terms) and self.terms.raw(place) == raw else -1

    @functools.cached_property
    def owners(self) -> Array:
        """Each passage's document."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.first_passages))

    def field(self, name: str) -> Strings:
        if name not in self.fields:
            raise DataError(f"the collection has no field {name!r}; its fields are {listed(self.fields)}")
        return self.fields[name]

    def having(self, name: str, value: str) -> Array:
        """For each document, whether the field is this value, or a list with it."""
        column, raw = self.field(name), value.encode()
        rows = np.flatnonzero(np.diff(column.offsets) == len(raw))
        for place, byte in enumerate(raw):
            rows = rows[column.text[column.offsets[rows] + place] == byte]
        found = np.zeros(len(self), bool)
        found[rows] = True
        for row in np.unique(np.searchsorted(column.offsets, np.flatnonzero(column.text == 0), "right") - 1).tolist():
            found[row] = value in column[row].split(BETWEEN_LABELS)
        return found

    def joined(self, kept: Array, new: "Collection") -> "Collection":
        """The documents that are `kept`, by a flag for each, and then the new ones. No term or field of the others
        stays."""
        kept_passages = kept[self.owners]
        kept_terms = self.terms.select(self.passages.words_in(kept_passages) | self.titles.words_in(kept))
        terms = sorted({*kept_terms.encoded(), *new.terms.encoded()})
        numbers = {term: number for number, term in enumerate(terms)}
        renamed = [np.array([numbers.get(term, -1) for term in part.terms.encoded()], np.int32) for part in (self, new)]
        fields = {
            name: Strings.joined([_column(self, name).select(kept), _column(new, name)])
            for name in self.fields | new.fields
        }
        counts = np.concatenate([np.diff(self.first_passages)[kept], np.diff(new.first_passages)])
        return dataclasses.replace(
            new,
            texts=Strings.joined([self.texts.select(kept), new.texts]),
            fields={name: column for name, column in fields.items() if len(column.text)},
            terms=Strings.of_bytes(terms),
            passages=self.passages.joined(kept_passages, new.passages, renamed, len(terms)),
            titles=self.titles.joined(kept, new.titles, renamed, len(terms)),
            first_passages=offsets_of(counts),
            path_hashes=np.concatenate([self.path_hashes[kept], new.path_hashes]),
            automatic=np.concatenate([self.automatic[kept], new.automatic]),
        )

    def emptied(self) -> "Collection":
        """With the same settings, and no documents."""
        no_strings = Strings.of([])
        no_index = Index(np.zeros(1, np.int64), np.zeros(0, np.int32), *np.zeros((2, 0), np.float32))
        return dataclasses.replace(
            self,
            texts=no_strings,
            fields={},
            terms=no_strings,
            passages=no_index,
            titles=no_index,
            first_passages=np.zeros(1, np.int64),
            path_hashes=np.zeros(0, np.int64),
            automatic=np.zeros(0, bool),
        )

    def stored_form(self) -> tuple[dict[str, object], dict[str, Array]]:
        tensors = self.texts.tensors("texts") | self.terms.tensors("terms") | {"first_passages": self.first_passages}
        tensors |= self.passages.tensors("passages") | self.titles.tensors("titles")
        for number, column in enumerate(self.fields.values()):
            tensors |= column.tensors(f"fields.{number}")
        if self.path_hashes.any():
            tensors["path_hashes"] = self.path_hashes
        if self.automatic.any():
            tensors["automatic"] = self.automatic.astype(np.uint8)
        metadata: dict[str, object] = {
            "fields": list(self.fields),
            "title_field": self.title_field,
            "added": self.added,
        }
        if self.reading is not None:
            metadata["reading"] = self.reading
        return metadata, tensors

    @classmethod
    def stored_in(cls, file: NativeFile, count: int) -> "Collection":
        terms, firsts = file.strings("terms"), file.tensor("first_passages", np.int64, count + 1)
        file.require(valid_offsets(firsts, int(firsts[-1])) and np.diff(firsts).all(), "its passages are out of order")
        fields = {
            str(name): file.strings(f"fields.{number}", count) for number, name in enumerate(file.value("fields", list))
        }
        try:
            reading = checked_reading(file.value("reading", dict)) if "reading" in file.metadata else None
        except UsageError as error:
            raise file.damaged(str(error)) from None
        has_files = "path_hashes" in file
        automatic = file.tensor("automatic", np.uint8, count) if "automatic" in file else np.zeros(count, np.uint8)
        return cls(
            texts=file.strings("texts", count),
            fields=fields,
            title_field=file.value("title_field", str),
            terms=terms,
            passages=Index.stored_in(file, "passages", len(terms), int(firsts[-1])),
            titles=Index.stored_in(file, "titles", len(terms), count),
            first_passages=firsts,
            added=file.value("added", int),
            path_hashes=file.tensor("path_hashes", np.int64, count) if has_files else np.full(count, NO_FILE, np.int64),
            automatic=automatic.astype(bool),
            reading=reading,
        )


def _column(collection: Collection, name: str) -> Strings:
    return collection.fields.get(name) or Strings(np.zeros(0, np.uint8), np.zeros(len(collection) + 1, np.int64))
