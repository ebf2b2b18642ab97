"""The encoder of a static model: a text's vector is the mean of its tokens' rows."""

import dataclasses
import functools
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from w2vcli.formats.native import NativeFile, StoredForm
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import words_hash
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array, all_finite
from w2vcli.runtime.errors import DataError
from w2vcli.vectors.best import not_finite
from w2vcli.vectors.encoder import FINGERPRINT_ROWS, Encoder, Inferrer
from w2vcli.vectors.origin import Origin
from w2vcli.vectors.static.pooling import Pooling
from w2vcli.vectors.static.token_lists import TokenLists
from w2vcli.vectors.static.tokenizer import StaticTokenizer
from w2vcli.vectors.static.whole_words import WholeWords, words_in_vocabulary
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_TOKENIZER = "tokens.tokenizer"  # the names of tensors
_TABLE = "tokens.vectors"


class _LazyWords(Mapping[str, Vectors]):
    """The words of the one language, whose name is empty. Their vectors are made when they are first asked for."""

    def __init__(self, make: Callable[[], Vectors]) -> None:
        self._make = make

    @functools.cached_property
    def _vectors(self) -> Vectors:
        return self._make()

    def __getitem__(self, language: str) -> Vectors:
        if language:
            raise KeyError(language)
        return self._vectors

    def __iter__(self) -> Iterator[str]:
        return iter([""])

    def __len__(self) -> int:
        return 1


@dataclasses.dataclass(eq=False, kw_only=True)
class StaticEncoder(Encoder):
    """Its `words` follow from its `table`, so a copy with another table has other words' vectors too."""

    kind = "static"
    words: Mapping[str, Vectors] = dataclasses.field(init=False, repr=False)
    static_tokenizer: StaticTokenizer
    table: VectorStore  # a row for each token, with its weight multiplied in
    pooling: Pooling
    listed_words: WholeWords | None = None  # None for those of the tokenizer's vocabulary

    def __post_init__(self) -> None:
        self.words = _LazyWords(self._word_vectors)

    @classmethod
    def of(
        cls, tokenizer_json: str | bytes, table: Array, pooling: Pooling | None = None, origin: Origin | None = None
    ) -> "StaticEncoder":
        """`table` has a row for each id of the tokenizer."""
        origin = origin or Origin()
        definition = tokenizer_json.encode() if isinstance(tokenizer_json, str) else tokenizer_json
        tokenizer = StaticTokenizer(definition, len(table), origin.name)
        store = VectorStore(np.ascontiguousarray(table, np.float32))
        return cls(static_tokenizer=tokenizer, table=store, pooling=pooling or Pooling(), origin=origin)

    @property
    def dimension(self) -> int:
        return self.table.dimension

    def fingerprint(self) -> str:
        """From rows all over the table, since its first are special tokens that no fit changes."""
        rows = np.linspace(0, len(self.table) - 1, FINGERPRINT_ROWS**2).astype(np.int64)
        return f"{zlib.crc32(self.table.rows(rows).tobytes()):08x}"

    # From texts to vectors.

    def token_lists(self, texts: Sequence[str]) -> TokenLists:
        """The rows of the table that count in each text."""
        tokens = self.static_tokenizer.tokenize([self.pooling.prepared(text) for text in texts])
        return self.pooling.kept(tokens, self.static_tokenizer.unknown_id)

    def encode(self, texts: Sequence[str], language: str | None = None) -> Array:
        self.language(language)
        return self._pooled(self.token_lists(texts))

    def encode_tokens(self, documents: Sequence[Sequence[str]], language: str | None = None) -> Array:
        return self.encode([" ".join(words) for words in documents], language)

    def inferrer(self, language: str, light: bool = False) -> Inferrer:
        return lambda ids: self._pooled_words(self.whole_words.tokens, ids)

    def inferrer_for(self, words: Strings, rows: Array, language: str, light: bool = False) -> Inferrer:
        return functools.partial(self._pooled_words, self.token_lists(list(words)))

    def _pooled_words(self, tokens_of_words: TokenLists, ids: Array) -> Array:
        documents = TokenLists.of_stream(ids)
        tokens = tokens_of_words.take(documents.ids).grouped(documents.offsets)
        return self._pooled(self.pooling.kept(tokens, None))

    def _pooled(self, tokens: TokenLists) -> Array:
        vectors = self.pooling.vectors(tokens, self.table)
        if not all_finite(vectors):
            raise not_finite()
        return vectors

    def composes(self, language: str) -> bool:
        return True

    # Whole words.

    def with_words(self, words: Sequence[str]) -> "StaticEncoder":
        """With these distinct words as the ones that it lists, the most frequent first."""
        return dataclasses.replace(self, listed_words=self._with_known_tokens(words))

    def _with_known_tokens(self, words: Sequence[str]) -> WholeWords:
        tokens = self.token_lists(list(words))
        known = tokens.without(tokens.ids == self.static_tokenizer.unknown_id)
        if not len(known.ids):
            raise DataError(f"{self.name}: its tokenizer knows no whole word")
        return WholeWords(Strings.of(words), tokens).take(np.flatnonzero(known.lengths))

    @functools.cached_property
    def whole_words(self) -> WholeWords:
        return self.listed_words or self._with_known_tokens(words_in_vocabulary(self.static_tokenizer.library))

    def _word_vectors(self) -> Vectors:
        words = self.whole_words
        return Vectors(words.keys, VectorStore(self._pooled(words.tokens)), composer=self.encode)

    # Changed copies.

    def uncut(self) -> "StaticEncoder":
        """It reads the whole of each text, however long."""
        return dataclasses.replace(self, pooling=self.pooling.uncut())

    def first(self, count: int) -> "StaticEncoder":
        """Fewer words are listed. Every token stays, so every word and text keeps its vector."""
        if count >= len(self.whole_words.keys):
            return self
        return dataclasses.replace(self, listed_words=self.whole_words.take(np.arange(count)), is_cut=True)

    def stored_as(self, dtype: str) -> "StaticEncoder":
        return dataclasses.replace(self, table=self.table.stored_as(dtype))

    # Files.

    def stored_form(self) -> StoredForm:
        self.origin.verify()
        tensors = self.table.tensors(_TABLE) | self.whole_words.tensors()
        tensors[_TOKENIZER] = np.frombuffer(self.static_tokenizer.definition, np.uint8)
        metadata: dict[str, object] = {
            "encoder": self.kind,
            "dimension": self.dimension,
            "languages": [""],
            "tokenizer": "",
            "token_rows": len(self.table),
            "pooling": dataclasses.asdict(self.pooling),
            "settings": self.settings,
            "notes": self.notes,
            "is_cut": self.is_cut,
            "vocabulary_hash": words_hash(self.whole_words.keys),
        }
        return StoredForm(metadata, tensors)

    @classmethod
    def stored_in(cls, file: NativeFile) -> "StaticEncoder":
        dimension = file.value("dimension", int)
        file.require(1 <= dimension <= limits.DIMENSION, "its dimension is out of range")
        table = VectorStore.stored_in(file, _TABLE, file.value("token_rows", int), dimension)
        definition = file.tensor(_TOKENIZER, np.uint8, None).tobytes()
        checksum = file.value("checksums", dict).get(_TOKENIZER)
        file.require(checksum == f"{zlib.crc32(definition):08x}", f"{_TOKENIZER} does not match its checksum")
        settings = file.value("settings", dict)
        file.require(all(isinstance(value, str | int | float) for value in settings.values()), "a setting is unknown")
        return cls(
            static_tokenizer=StaticTokenizer(definition, len(table), file.path),
            table=table,
            pooling=Pooling.stored_in(file),
            listed_words=WholeWords.stored_in(file, len(table)),
            settings=settings,
            notes=file.value("notes", dict),
            origin=Origin.of(file),
            is_cut=file.value("is_cut", bool),
        )


ENCODER = StaticEncoder
