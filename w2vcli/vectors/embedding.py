"""Everything that a model file holds."""

import dataclasses
import zlib
from typing import Any

import numpy as np

from w2vcli.corpus.stored_tokenizer import stored_tokenizer, tokenizer_form
from w2vcli.corpus.tokenizers import SEPARATORS, WHITESPACE, Tokenizer
from w2vcli.formats.atomic import atomic_write, keep_private
from w2vcli.formats.fasttext import write_fasttext
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.native import NativeFile, write_native
from w2vcli.formats.privacy import Input, Privacy
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import words_hash
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array, all_finite, unit
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.rules import Scalar
from w2vcli.search.collection import Collection, Openings
from w2vcli.search.word_index import Index
from w2vcli.training.settings import Settings, stored_settings
from w2vcli.vectors.fasttext_form import as_fasttext
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors


def tagged(name: str, language: str) -> str:
    return f"{name}:{language}" if language else name


@dataclasses.dataclass(eq=False)
class Embedding:
    """What is kept for each language is keyed by its name, which is empty in a model of one language."""

    words: dict[str, Vectors]
    documents: Vectors | None = None
    settings: Settings | None = None  # None for another tool's vectors
    tokenizer: Tokenizer | None = None
    weights: dict[str, Array] = dataclasses.field(default_factory=dict)  # what inference and further training need
    indexes: dict[str, Index] = dataclasses.field(default_factory=dict)
    # The documents' first words: of a collection's texts, or as a model of format version 1 or 2 stores them.
    openings: dict[str, Strings] = dataclasses.field(default_factory=dict)
    name: str = "the model"
    format: str = "w2v"
    infers: bool = False  # it had documents, and keeps what inferring new ones needs
    limit: int | None = None  # a model of documents was cut to this many words, and so cannot infer
    file: NativeFile | None = None  # that its arrays are mapped from
    notes: dict[str, Any] = dataclasses.field(default_factory=dict)  # JSON: how to search, or what an interface keeps
    classifier: LabelModel | None = None  # whose word vectors these are
    collection: Collection | None = None
    privacy: Privacy = Privacy()  # of the files that it was made or loaded from

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds the arrays themselves, and no open file."""
        self.verify()
        return vars(self) | {"file": None}

    @property
    def dimension(self) -> int:
        return next(iter(self.words.values())).store.dimension

    @property
    def learns_documents(self) -> bool:
        """Whether a text's vector comes from a model of documents, and not from the mean of its words."""
        return self.infers or (self.documents is not None and self.collection is None and not self.only_documents)

    @property
    def only_documents(self) -> bool:
        """Whether `infer` wrote it. Its one table then serves as words too."""
        return "inferred_by" in self.notes

    def fingerprint(self) -> str:
        """Tells the space of one model from another's."""
        parts = [table.store.rows(np.arange(min(len(table), 64))) for table in self.words.values()]
        parts.append(self.weights.get("whitening", np.zeros(0)))
        return f"{zlib.crc32(b''.join(part.tobytes() for part in parts)):08x}"

    def whitened(self, vectors: Array) -> Array:
        """In a collection's own space, where it has one. A zero vector stays zero."""
        if "whitening" not in self.weights:
            return vectors
        whitening = self.weight("whitening", self.dimension + 1, self.dimension)
        return np.einsum(
            "nd,de->ne", (unit(vectors) - whitening[-1]) * vectors.any(axis=1, keepdims=True), whitening[:-1]
        )

    def verify(self) -> None:
        """Test the checksums of the file that the model came from. Whatever writes its numbers elsewhere does this."""
        if self.file:
            self.file.verify()

    def language(self, wanted: str | None, flag: str = "--lang") -> str:
        """The first language is the default."""
        if not wanted:
            return next(iter(self.words))
        if wanted not in self.words:
            known = f"only {', '.join(self.words)}" if "" not in self.words else f"and no others; leave out {flag}"
            raise DataError(f"{self.name}: has no language {wanted!r}, {known}")
        return wanted

    def require_documents(self) -> Vectors:
        if self.documents is None:
            raise DataError(f"{self.name}: has no document vectors; train one with --model docmodel, pv-dbow or pv-dm")
        return self.documents

    def weight(self, name: str, *shape: int) -> Array:
        """A stored matrix, checked, since it is about to meet a kernel."""
        if name not in self.weights or self.weights[name].shape != shape or not all_finite(self.weights[name]):
            raise DataError(f"{self.name}: its {name} weights are missing or damaged; copy it again or train it anew")
        return self.weights[name]

    def tokens(self, text: str) -> list[str]:
        return (self.tokenizer or WHITESPACE).tokens(text)

    def is_stop_word(self, word: str) -> bool:
        return bool(self.tokenizer and not self.tokens(word) and self.tokenizer.split(word))

    def spelling(self, word: str, language: str) -> str:
        """A word as the model's tokenizer would have it."""
        if self.words[language].find(word) >= 0:
            return word
        tokens = self.tokens(word)
        return tokens[0] if len(tokens) == 1 else word.strip(SEPARATORS)

    def towards_documents(self, language: str) -> Vectors:
        """The words, with the vectors that the model scores documents against."""
        words = self.words[language]
        if "whitening" in self.weights:
            return Vectors(words.keys, VectorStore(self.whitened(words.store.matrix())), words.counts)
        if "affinity" not in self.weights:
            return words
        return Vectors(words.keys, VectorStore(self.weight("affinity", len(words), self.dimension)), words.counts)

    def settings_record(self) -> dict[str, Scalar]:
        """The settings as a file stores them and `info` shows them."""
        record = self.settings.record() if self.settings else {}
        record |= {name: value for name, value in (("infers", self.infers), ("limit", self.limit)) if value}
        return dict(sorted(record.items()))

    def stored_form(self) -> tuple[dict[str, object], dict[str, Array]]:
        """The metadata and tensors of the native file."""
        self.verify()
        tensors = {f"weights.{name}": weight for name, weight in self.weights.items()}
        for language, table in self.words.items():
            tensors |= table.tensors(tagged("words", language))
        tensors |= tokenizer_form(self.tokenizer).tensors
        if self.documents is not None and not self.only_documents:
            tensors |= self.documents.tensors("documents")
        for name, parts in (("index", self.indexes), ("openings", {} if self.collection else self.openings)):
            for language, part in parts.items():
                tensors |= part.tensors(tagged(name, language))
        metadata: dict[str, object] = {
            "dimension": self.dimension,
            "languages": list(self.words),
            "settings": self.settings_record(),
            "family": self.settings.family if self.settings else "",
            **tokenizer_form(self.tokenizer).metadata,
            "vocabulary_hash": words_hash(Strings.joined([table.keys for table in self.words.values()])),
        }
        if self.collection:
            described, parts_of_it = self.collection.stored_form()
            metadata, tensors = metadata | described, tensors | parts_of_it
        return metadata | ({"notes": self.notes} if self.notes else {}), tensors

    @classmethod
    def stored_in(cls, file: NativeFile) -> "Embedding":
        languages, dimension = file.value("languages", list), file.value("dimension", int)
        file.require(languages and all(isinstance(language, str) for language in languages), "it names no language")
        file.require(1 <= dimension <= limits.DIMENSION, "its dimension is out of range")
        words = {
            language: Vectors.stored_in(file, tagged("words", language), "word", dimension) for language in languages
        }
        embedding = cls(
            words,
            tokenizer=stored_tokenizer(file) if file.value("tokenizer", str) else None,
            name=file.path,
            file=file,
            privacy=file.privacy,
        )
        if record := file.value("settings", dict):
            try:
                embedding.settings = stored_settings(record, file.metadata.get("family"))
                embedding.limit = len(words[languages[0]]) if file.metadata.get("is_cut") else None
            except UsageError as error:
                raise file.damaged(str(error)) from None
            file.require(embedding.settings.dim == dimension, "its dimensions disagree")
            embedding.infers = file.metadata["encoder"] != "mean" and not file.metadata.get("is_cut")
        embedding.notes = file.value("notes", dict) if "notes" in file.metadata else {}
        if "inferred_by" in file.metadata:
            embedding.notes["inferred_by"] = file.metadata["inferred_by"]
        embedding.weights = {name.partition(".")[2]: file.floats(name) for name in file.names("weights.")}
        if file.names("documents."):
            embedding.documents = Vectors.stored_in(file, "documents", "document id", dimension)
            if "texts.text" in file:
                embedding.collection = Collection.stored_in(file, len(embedding.documents))
                embedding.openings = dict.fromkeys(
                    words, Openings(embedding.collection.texts.text, embedding.collection.texts.offsets)
                )
        elif embedding.only_documents:
            embedding.documents = words[languages[0]]
            embedding.documents.noun = "document id"
        for language, table in words.items():
            described = len(embedding.documents or table)
            if openings := file.optional_strings(tagged("openings", language), described):
                embedding.openings[language] = openings
            if file.names(tagged("index", language) + "."):
                embedding.indexes[language] = Index.stored_in(file, tagged("index", language), len(table), described)
        return embedding

    def only(self, table: Vectors) -> "Embedding":
        """Plain vectors, with nothing of the model that made them but its way of reading text."""
        return Embedding(
            {"": table},
            tokenizer=self.tokenizer if table.noun == "word" else None,
            name=self.name,
            format=self.format,
            file=self.file,
            privacy=self.privacy,
        )

    def without_documents(self) -> "Embedding":
        """All that reading new documents needs."""
        infers = self.learns_documents
        weights = {name: weight for name, weight in self.weights.items() if infers or name == "whitening"}
        settings = None if self.classifier else self.settings
        return dataclasses.replace(
            self,
            settings=settings,
            classifier=None,
            collection=None,
            notes={},
            documents=None,
            infers=infers,
            weights=weights,
            indexes={},
            openings={},
        )

    def limited(self, limit: int | None) -> "Embedding":
        """The first words only. Weights go with the rest, since a model needs all of them."""
        if limit is None or all(len(table) <= limit for table in self.words.values()):
            return self
        weights = {name: weight[:limit] for name, weight in self.weights.items() if name == "affinity"}
        weights |= {name: weight for name, weight in self.weights.items() if name == "whitening"}
        if self.only_documents:
            return self.only(self.words[""].first(limit))
        words = {language: table.first(limit) for language, table in self.words.items()}
        cut = dataclasses.replace(
            self, words=words, weights=weights, indexes={}, openings={}, infers=False, notes={}, classifier=None
        )
        return (
            dataclasses.replace(cut, settings=None) if self.documents is None else dataclasses.replace(cut, limit=limit)
        )

    def save(self, path: str, format: str, table: Vectors | None = None) -> None:
        """Another tool's format holds one table: the one given, or else the words."""
        from w2vcli.formats.vector_files import companion_path, write_vector_file

        keep_private([path, companion_path(path, format)], self.privacy)
        if self.classifier and format in ("w2v", "fasttext"):
            self.classifier.save(path, format)
        elif format == "w2v":
            write_native(path, "model", *self.stored_form())
        elif format == "fasttext":
            self.verify()
            form = as_fasttext(table or self.words[self.language(None)], self.settings, self.weights.get("output"))
            with atomic_write(path) as file:
                write_fasttext(file, form)
        else:
            self.verify()
            table = table or self.words[self.language(None)]
            write_vector_file(path, format, table.keys, table.store.finite_matrix())

    def paths(self) -> list[Input]:
        """With `open`, this makes a loaded model a `ModelSource`. An output may replace the file that it came from."""
        return [self.privacy]

    def open(self) -> "Embedding":
        return self
