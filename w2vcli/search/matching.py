"""From the text of a query to its words: those that make its vector, and the terms that the index is asked for."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.runtime import report
from w2vcli.runtime.errors import UnknownKey, shown
from w2vcli.search.collection import Collection
from w2vcli.search.compounds import compounds_of, is_unspaced
from w2vcli.search.postings import Term
from w2vcli.search.stemming import script_of
from w2vcli.search.word_index import WordIndex
from w2vcli.vectors.queries import Lookup
from w2vcli.vectors.spelling import MOST_NAMED, Speller
from w2vcli.vectors.vectors import Vectors

_LEAST_CORRECTED_LETTERS = 5  # a shorter word is one slip away from too many others
_REMEMBERED_WORDS = 8192  # with their forms, since several steps of a query ask for them, and later queries do


class QueryWords(NamedTuple):
    tokens: list[str]  # as the encoder reads the text
    terms: list[Term]  # for each of its words that the index has in some form, all those forms; with any repeats
    compounds: list[Term]  # the same for what `compounds.py` finds in it
    exact: list[Term]  # all of these in the form that was typed
    share_found: float = 1  # of its words that the documents or the encoder know, the share that documents have
    discounts: Mapping[Term, float] = {}  # the share of their idf that the terms keep which are weak evidence


class Matcher:
    """It names the words of a query that match nothing, and refuses a query that has no others."""

    def __init__(self, collection: Collection, language: str) -> None:
        self._encoder = collection.encoder
        self._language = language
        self._index = collection.index(language) or WordIndex.empty()
        self._forms_of = functools.lru_cache(_REMEMBERED_WORDS)(self._index.forms_of)
        self._nearest_forms_of = functools.lru_cache(_REMEMBERED_WORDS)(self._index.nearest_forms_of)
        self._indexes_every_word = collection.has_text
        self._composes = collection.encoder.composes(language)
        self.tokenizer = self._index.tokenizer or collection.encoder.tokenizer or WHITESPACE  # of the index

    @functools.cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self._encoder, lang=self._language)

    @property
    def _words(self) -> Vectors:
        return self._encoder.words[self._language]

    def words_of(self, text: str) -> QueryWords:
        if not self._indexes_every_word:
            return self._words_of_model(text)
        words = self.tokenizer.split(text)  # the index has stop words, and joins no phrase
        compounds = compounds_of(text) if self._index.has_compounds else []
        absent = [word for word in words if self._is_absent(word)]
        corrections = self._corrections(absent)
        tokens = [self._form_with_row(corrections.get(token, token)) for token in self._encoder.tokens(text)]
        query = self._query_words(tokens, [corrections.get(word, word) for word in words], compounds)
        absent = [word for word in absent if word not in corrections]
        if absent or not words:
            self._report_absent(absent or [text], query, words)
        return query._replace(share_found=self._share_found(query))

    def _query_words(self, tokens: list[str], words: Sequence[str], compounds: Sequence[str]) -> QueryWords:
        return QueryWords(
            tokens=tokens,
            terms=[term for term in map(self._forms_of, words) if term],
            compounds=[term for term in map(self._forms_of, compounds) if term],
            exact=[term for term in map(self._nearest_forms_of, [*words, *compounds]) if term],
        )

    def _share_found(self, query: QueryWords) -> float:
        found = len(query.terms) + len(query.compounds)
        with_vectors = [token for token in query.tokens if self._words.find(token) >= 0]
        missing = sum(not self._forms_of(token) for token in with_vectors)
        return found / max(found + missing, 1)

    def _words_of_model(self, text: str) -> QueryWords:
        """The index, if there is one, has the encoder's words. A word that it lacks is read as its commonest form."""
        tokens = [self._in_known_case(token) for token in self._encoder.tokens(text)]
        known_forms = [self._known_form(token) for token in tokens]
        if known_forms != tokens:
            text = " ".join(known_forms)
        tokens = self._lookup.known_tokens(text, self._composes)
        return self._query_words(tokens, tokens, [])

    def _known_form(self, token: str) -> str:
        forms = self._nearest_forms_of(token) or self._forms_of(token)
        return self._index.terms[forms[0]] if forms else token

    def _form_with_row(self, token: str) -> str:
        """The token, or if the encoder lacks it, a form of it in the documents that the encoder has."""
        token = self._in_known_case(token)
        if self._words.find(token) >= 0:
            return token
        numbers = self._nearest_forms_of(token) + self._forms_of(token)
        forms = (self._index.terms[number] for number in numbers)
        return next((form for form in forms if self._words.find(form) >= 0), token)

    def _in_known_case(self, word: str) -> str:
        return self._lookup.in_known_case(word, quietly=True)

    def _is_absent(self, word: str) -> bool:
        """Whether neither a document nor the encoder has the word, nor a document a pair of its characters."""
        pairs = compounds_of(word) if is_unspaced(word) else []
        if any(map(self._forms_of, [word, *pairs])):
            return False
        return self._words.find(self._in_known_case(word)) < 0

    def _has_vector(self, token: str) -> bool:
        if self._words.find(token) >= 0:
            return True
        return self._composes and self._words.compose(token) is not None

    @functools.cached_property
    def _speller(self) -> Speller:
        return Speller(self._index.terms)

    def _correction(self, word: str) -> str | None:
        """A word of the index that differs by one letter, or by the order of two. A number or an id has none."""
        from rapidfuzz.distance import OSA

        if len(word) < _LEAST_CORRECTED_LETTERS or not script_of(word):
            return None
        return next((near for near in self._speller.nearest(word) if OSA.distance(word, near) == 1), None)

    def _corrections(self, absent: Sequence[str]) -> dict[str, str]:
        corrections = {word: near for word in absent[:MOST_NAMED] if (near := self._correction(word))}
        for word, near in corrections.items():
            report.notice(f"no document has {shown(word)}; searching for {shown(near)}")
        return corrections

    def _report_absent(self, absent: Sequence[str], query: QueryWords, words: Sequence[str]) -> None:
        named = ", ".join(map(shown, absent[:MOST_NAMED]))
        message = f"no document has {named}{self._speller.suggestions(absent) if words else ''}"
        if hint := self._lookup.language_hint(words):
            message += f"; {hint}"
        if not query.terms and not query.compounds and not any(map(self._has_vector, query.tokens)):
            raise UnknownKey(message)
        report.notice(message)
