"""A collection: documents that can be searched, with the encoder that made their vectors.

`w2vcli index` makes one that stores its documents' texts and fields. A trained model of documents is one that does not.
"""

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING

from w2vcli.corpus.catalog import opening
from w2vcli.formats.atomic import keep_private
from w2vcli.formats.native import NativeFile, StoredForm, write_native
from w2vcli.formats.privacy import Input
from w2vcli.formats.strings import Strings
from w2vcli.runtime.errors import UsageError
from w2vcli.search.postings import Postings
from w2vcli.search.records import FieldValue, KeyedRecords, StoredRecords
from w2vcli.search.word_forms import WordForms
from w2vcli.search.word_index import WordIndex
from w2vcli.vectors.encoder import Encoder, stored_encoder, tagged
from w2vcli.vectors.origin import Origin
from w2vcli.vectors.vectors import Vectors

if TYPE_CHECKING:
    from w2vcli.corpus.counts.documents import BagFile

DOCUMENT_NOUN = "document id"  # what a message calls a key of `documents`


@dataclasses.dataclass(eq=False)
class Collection:
    """What is kept for each language is keyed by its name, as the encoder's words are."""

    encoder: Encoder
    documents: Vectors
    indexes: dict[str, WordIndex] = dataclasses.field(default_factory=dict)  # empty after --no-index
    records: StoredRecords | None = None
    snippets: dict[str, Strings] = dataclasses.field(default_factory=dict)  # first words, in files of old releases

    @classmethod
    def of_trained(
        cls, encoder: Encoder, documents: Vectors, word_counts: "Mapping[str, BagFile] | None"
    ) -> "Collection":
        """A model of documents. With each language's `word_counts`, it gets an index of its words."""
        indexes = {}
        for language, bags in (word_counts or {}).items():
            words = encoder.words[language]
            postings = Postings.of_bags(bags)
            forms = WordForms.of(words.keys, postings.totals(), is_prose=False)
            indexes[language] = WordIndex.of_whole_documents(words, postings, forms)
        return cls(encoder, documents, indexes)

    @classmethod
    def of_records(cls, encoder: Encoder, documents: Vectors, index: WordIndex, records: StoredRecords) -> "Collection":
        """The one index of the texts serves a query in any of the encoder's languages."""
        return cls(encoder, documents, dict.fromkeys(encoder.words, index), records)

    @property
    def origin(self) -> Origin:
        return self.encoder.origin

    @property
    def name(self) -> str:
        return self.origin.name

    @property
    def has_text(self) -> bool:
        return self.records is not None

    @property
    def has_snippets(self) -> bool:
        return self.has_text or bool(self.snippets)

    def index(self, language: str | None = None) -> WordIndex | None:
        return self.indexes.get(self.encoder.language(language))

    def snippet(self, row: int, language: str | None = None) -> str:
        """A document's first words. They are empty if the file has no text."""
        if self.records is not None:
            return opening(self.records.texts[row])
        snippets = self.snippets.get(self.encoder.language(language))
        return snippets[row] if snippets else ""

    def stored_documents(self) -> tuple[KeyedRecords, WordIndex]:
        """The documents as they were given, and their index, for a job that cannot do without their text."""
        if self.records is None:
            raise UsageError("only a collection stores its documents; make one with `index`")
        return KeyedRecords(self.documents.keys, self.records), self.indexes[self.encoder.language(None)]

    def record(self, key: str) -> dict[str, FieldValue]:
        """A document's text, and each field that it has."""
        records = self.stored_documents()[0].records
        row, _ = self.documents.lookup(key)
        values = {name: records.value(name, row) for name in records.fields}
        fields = {name: value for name, value in values.items() if value}
        return fields | {"text": records.texts[row]}

    def first(self, count: int) -> "Collection":
        """With only the encoder's first words. A trained model's index is of its words, so that goes."""
        encoder = self.encoder.first(count)
        if encoder is self.encoder:
            return self
        encoder = dataclasses.replace(encoder, settings=self.encoder.settings)  # they describe the documents too
        if self.has_text:
            return dataclasses.replace(self, encoder=encoder)
        return Collection(encoder, self.documents)

    def stored_as(self, dtype: str) -> "Collection":
        """With the vectors of its words and documents as float32, float16 or int8."""
        encoder = self.encoder.stored_as(dtype)
        return dataclasses.replace(self, encoder=encoder, documents=self.documents.stored_as(dtype))

    def inputs(self) -> list[Input]:
        """For `check_outputs`. An output may replace the file that this came from."""
        return self.encoder.inputs()

    def stored_form(self) -> StoredForm:
        form = self.encoder.stored_form() | StoredForm({}, self.documents.tensors("documents"))
        if self.records is not None:
            index = self.indexes[self.encoder.language(None)]
            return form | self.records.stored_form() | index.stored_form()
        for language, index in self.indexes.items():
            form.tensors.update(index.passages.tensors(tagged("index", language)))
            if index.forms is not None:
                form |= index.forms.stored_form(tagged("forms", language))
        for language, snippets in self.snippets.items():
            form.tensors.update(snippets.tensors(tagged("openings", language)))
        return form

    def save(self, path: str) -> None:
        keep_private([path], self.origin.privacy)
        write_native(path, "model", *self.stored_form())

    @staticmethod
    def is_in(file: NativeFile) -> bool:
        return bool(file.names("documents."))

    @classmethod
    def stored_in(cls, file: NativeFile) -> "Collection":
        encoder = stored_encoder(file)
        documents = Vectors.stored_in(file, "documents", DOCUMENT_NOUN, encoder.dimension)
        count = len(documents)
        if StoredRecords.is_in(file):
            records = StoredRecords.stored_in(file, count)
            return cls.of_records(encoder, documents, WordIndex.stored_in(file, count), records)
        collection = cls(encoder, documents)
        for language, words in encoder.words.items():
            index_name = tagged("index", language)
            if file.names(f"{index_name}."):
                postings = Postings.stored_in(file, index_name, len(words), count)
                forms = WordForms.stored_in(file, tagged("forms", language), len(words))
                collection.indexes[language] = WordIndex.of_whole_documents(words, postings, forms)
            if snippets := file.optional_strings(tagged("openings", language), count):
                collection.snippets[language] = snippets
        return collection
