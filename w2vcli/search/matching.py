"""From the text of a query to its words: those that make its vector, and those that are terms of the index."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.runtime import report
from w2vcli.runtime.errors import UnknownKey, shown
from w2vcli.search.collection import Collection
from w2vcli.vectors.queries import Lookup
from w2vcli.vectors.spelling import MOST_NAMED, Speller


class QueryWords(NamedTuple):
    tokens: list[str]  # as the encoder reads the text
    terms: list[int]  # the numbers of its words that the index has, with any repeats


class Matcher:
    """It names the words of a query that match nothing, and refuses a query that has no others."""

    def __init__(self, collection: Collection, language: str) -> None:
        self._encoder = collection.encoder
        self._lookup = Lookup(collection.encoder, lang=language)
        self._words = collection.encoder.words[language]
        self._index = collection.index(language)
        self._indexes_every_word = collection.has_text
        self._composes = collection.encoder.composes(language)

    def words_of(self, text: str) -> QueryWords:
        if not self._indexes_every_word:  # the index, if there is one, has the encoder's words
            tokens = self._lookup.known_tokens(text, self._composes)
            return QueryWords(tokens, self._terms(tokens))
        tokens = [self._in_known_case(token) for token in self._encoder.tokens(text)]
        words = (self._encoder.tokenizer or WHITESPACE).split(text)  # the index has stop words, and joins no phrase
        self._check_absent_words(text, words, tokens)
        return QueryWords(tokens, self._terms(words))

    def _terms(self, words: Sequence[str]) -> list[int]:
        if self._index is None:
            return []
        return [term for term in map(self._index.find, words) if term >= 0]

    def _in_known_case(self, word: str) -> str:
        return self._lookup.in_known_case(word, quietly=True)

    def _is_absent(self, word: str) -> bool:
        """Whether neither a document nor the encoder has the word."""
        return not self._terms([word]) and self._words.find(self._in_known_case(word)) < 0

    def _has_vector(self, token: str) -> bool:
        if self._words.find(token) >= 0:
            return True
        return self._composes and self._words.compose(token) is not None

    @functools.cached_property
    def _speller(self) -> Speller:
        return Speller(self._index.terms if self._index else self._words.keys)

    def _check_absent_words(self, text: str, words: Sequence[str], tokens: Sequence[str]) -> None:
        absent = [word for word in words if self._is_absent(word)]
        if words and not absent:
            return
        named = ", ".join(map(shown, absent[:MOST_NAMED] or [text]))
        message = f"no document has {named}{self._speller.suggestions(absent)}"
        if hint := self._lookup.language_hint(words):
            message += f"; {hint}"
        if len(absent) == len(words) and not any(map(self._has_vector, tokens)):
            raise UnknownKey(message)
        report.notice(message)
