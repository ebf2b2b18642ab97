"""An encoder turns text into vectors. It is a tokenizer, the vectors of its words, and a way from tokens to a vector.

Every model file has one. Each kind of encoder is a subclass in a file of its own, and a line of `KINDS`.
"""

import abc
import dataclasses
import importlib
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from w2vcli.corpus.corpus import END
from w2vcli.corpus.stored_tokenizer import stored_tokenizer, tokenizer_form
from w2vcli.corpus.tokenizers import SEPARATORS, WHITESPACE, Tokenizer
from w2vcli.formats.atomic import keep_private
from w2vcli.formats.native import NativeFile, StoredForm, write_native
from w2vcli.formats.privacy import Input
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import words_hash
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array, all_finite
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.rules import RULES, Scalar, checked
from w2vcli.vectors.origin import Origin
from w2vcli.vectors.vectors import Vectors

# By the name that a file stores. A module is imported only when a file names it, and calls its class ENCODER.
KINDS = {
    "mean": "w2vcli.vectors.mean_encoder",
    "lsa": "w2vcli.training.models.svd.encoder",
    "docmodel": "w2vcli.training.models.docmodel.encoder",
    "paragraphs": "w2vcli.training.prediction.encoder",
    "static": "w2vcli.vectors.static.encoder",
}
FINGERPRINT_ROWS = 64  # enough to tell two models apart, and quick to read

Inferrer = Callable[[Array], Array]  # documents' word ids, each ended by END -> float32 (documents, d); for any thread
Self = TypeVar("Self", bound="Encoder")


def tagged(name: str, language: str) -> str:
    """The name under which a file stores one language's part."""
    return f"{name}:{language}" if language else name


@dataclasses.dataclass(eq=False)
class Encoder(abc.ABC):
    kind: ClassVar[str]
    words: Mapping[str, Vectors]  # by language, whose name is empty in a model of one language
    tokenizer: Tokenizer | None = None  # None for another tool's vectors, which do not say
    settings: dict[str, Scalar] = dataclasses.field(default_factory=dict)  # of its training, if w2vcli did that
    weights: dict[str, Array] = dataclasses.field(default_factory=dict)  # what inference and further training need
    notes: dict[str, Any] = dataclasses.field(default_factory=dict)  # JSON that only another tool's interface reads
    origin: Origin = Origin()
    is_cut: bool = False  # to its first words, by --limit

    # From tokens to a vector: what each kind defines, or may change.

    @abc.abstractmethod
    def inferrer(self, language: str, light: bool = False) -> Inferrer:
        """For ids that are rows of this language's words. `light` asks for a quick start, for a few short texts."""

    def inferrer_for(self, words: Strings, rows: Array, language: str, light: bool = False) -> Inferrer:
        """For ids that are places in a text's own `words`. `rows` has each one's row here, or -1."""
        infer = self.inferrer(language, light)
        translation = np.append(rows, [END, -1]).astype(np.int32)  # END and UNKNOWN index themselves
        return lambda tokens: infer(translation[tokens])

    def composes(self, language: str) -> bool:
        """Whether a word that has no row still counts in a text's vector, through its subwords."""
        return False

    def words_for_documents(self, language: str) -> Vectors:
        """The words, with the vectors that this encoder's documents are scored against."""
        return self.words[language]

    def words_beside(self, documents: Vectors, language: str) -> Vectors:
        """The words, with the vectors that are best for their cosines with these documents."""
        return self.words_for_documents(language)

    def search_metric(self) -> Array | None:
        """A (d, d) matrix by which a search multiplies vectors before it takes their cosines, if one helps."""
        return None

    # What all kinds share.

    @property
    def name(self) -> str:
        return self.origin.name

    @property
    def dimension(self) -> int:
        return next(iter(self.words.values())).store.dimension

    def language(self, wanted: str | None, flag: str = "--lang") -> str:
        """The first language is the default."""
        if not wanted:
            return next(iter(self.words))
        if wanted in self.words:
            return wanted
        if "" in self.words:
            raise DataError(f"{self.name}: has no language {wanted!r}, and no others; leave out {flag}")
        raise DataError(f"{self.name}: has no language {wanted!r}, only {', '.join(self.words)}")

    def weight(self, name: str, *shape: int) -> Array:
        """A stored matrix, checked, since it is about to meet a kernel."""
        weight = self.weights.get(name)
        if weight is None or weight.shape != shape or not all_finite(weight):
            raise DataError(f"{self.name}: its {name} weights are missing or damaged; copy it again or train it anew")
        return weight

    def fingerprint(self) -> str:
        """Tells the space of one encoder from another's."""
        parts = [words.store.rows(np.arange(min(len(words), FINGERPRINT_ROWS))) for words in self.words.values()]
        parts.append(self.weights.get("whitening", np.zeros(0)))
        return f"{zlib.crc32(b''.join(part.tobytes() for part in parts)):08x}"

    def tokens(self, text: str) -> list[str]:
        return (self.tokenizer or WHITESPACE).tokens(text)

    def is_stop_word(self, word: str) -> bool:
        """Whether the tokenizer finds a token in the word, and then drops it."""
        if self.tokenizer is None:
            return False
        return bool(self.tokenizer.split(word)) and not self.tokenizer.tokens(word)

    def spelling(self, word: str, language: str) -> str:
        """A word as the tokenizer would have it."""
        if self.words[language].find(word) >= 0:
            return word
        tokens = self.tokens(word)
        return tokens[0] if len(tokens) == 1 else word.strip(SEPARATORS)

    def encode(self, texts: Sequence[str], language: str | None = None) -> Array:
        """A row for each of a few texts. `texts.py` reads a whole corpus, on compiled code."""
        return self.encode_tokens([self.tokens(text) for text in texts], language)

    def encode_tokens(self, documents: Sequence[Sequence[str]], language: str | None = None) -> Array:
        language = self.language(language)
        places: dict[str, int] = {}
        ids = []
        for tokens in documents:
            ids += [places.setdefault(token, len(places)) for token in tokens]
            ids.append(END)
        rows = np.array([self.words[language].find(word) for word in places], np.int64)
        infer = self.inferrer_for(Strings.of(places), rows, language, light=True)
        return infer(np.array(ids, np.int32))

    # Smaller copies.

    @abc.abstractmethod
    def first(self: Self, count: int) -> Self:
        """With only the first words of each language."""

    def stored_as(self: Self, dtype: str) -> Self:
        """With the words' vectors as float32, float16 or int8."""
        words = {language: vectors.stored_as(dtype) for language, vectors in self.words.items()}
        return dataclasses.replace(self, words=words)

    def for_inference(self: Self) -> Self:
        """Without what only further training needs, to go into a collection or a classifier."""
        return dataclasses.replace(self, notes={})

    # Files. With `inputs` and `encoder`, a loaded encoder serves wherever a `ModelFile` does.

    def inputs(self) -> list[Input]:
        """For `check_outputs`. An output may replace the file that this came from."""
        return [self.origin.privacy]

    def encoder(self) -> "Encoder":
        return self

    def stored_form(self) -> StoredForm:
        self.origin.verify()
        tensors = {f"weights.{name}": weight for name, weight in self.weights.items()}
        for language, words in self.words.items():
            tensors |= words.tensors(tagged("words", language))
        metadata: dict[str, object] = {
            "encoder": self.kind,
            "dimension": self.dimension,
            "languages": list(self.words),
            "settings": self.settings,
            "notes": self.notes,
            "is_cut": self.is_cut,
            "vocabulary_hash": words_hash(Strings.joined([words.keys for words in self.words.values()])),
        }
        return StoredForm(metadata, tensors) | tokenizer_form(self.tokenizer)

    def save(self, path: str) -> None:
        """As a native file. `export.py` writes other tools' formats."""
        keep_private([path], self.origin.privacy)
        write_native(path, "model", *self.stored_form())

    @classmethod
    def stored_in(cls: type[Self], file: NativeFile) -> Self:
        languages = file.value("languages", list)
        dimension = file.value("dimension", int)
        file.require(languages and all(isinstance(language, str) for language in languages), "it names no language")
        file.require(1 <= dimension <= limits.DIMENSION, "its dimension is out of range")
        settings = _stored_settings(file)
        file.require(settings.get("dim", dimension) == dimension, "its dimensions disagree")
        words = {}
        for language in languages:
            words[language] = Vectors.stored_in(file, tagged("words", language), "word", dimension)
        return cls(
            words=words,
            tokenizer=stored_tokenizer(file) if file.value("tokenizer", str) else None,
            settings=settings,
            weights={name.removeprefix("weights."): file.floats(name) for name in file.names("weights.")},
            notes=file.value("notes", dict),
            origin=Origin.of(file),
            is_cut=file.value("is_cut", bool),
        )


def _stored_settings(file: NativeFile) -> dict[str, Scalar]:
    """Each is checked as its flag would be."""
    stored = file.value("settings", dict)
    if not stored:
        return {}
    file.require(isinstance(stored.get("model"), str), "it names no model")
    try:
        return {"model": stored["model"]} | {name: checked(name, stored[name]) for name in stored if name in RULES}
    except UsageError as error:
        raise file.damaged(str(error)) from None


def stored_encoder(file: NativeFile) -> Encoder:
    """The encoder of a model, a collection, or a classifier that was fitted on one."""
    kind = file.value("encoder", str)
    file.require(kind in KINDS, "its encoder is unknown")
    return importlib.import_module(KINDS[kind]).ENCODER.stored_in(file)
