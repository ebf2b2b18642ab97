"""The words of a query to a static model's collection. Any word has a vector, so the query may be in any language."""

import functools

from w2vcli.runtime.errors import UnknownKey, shown
from w2vcli.search.collection import Collection
from w2vcli.search.compounds import compounds_of
from w2vcli.search.matching import Matcher, QueryWords
from w2vcli.vectors.static.encoder import StaticEncoder

_LEAST_FOUND_TO_CORRECT = 0.5  # of a query's words; with fewer it is likelier to be in another language than misspelt


class StaticMatcher(Matcher):
    """The encoder reads the text as it was typed. A query is answered even if no document has any of its words."""

    def __init__(self, collection: Collection, encoder: StaticEncoder, language: str) -> None:
        super().__init__(collection, language)
        self._static = encoder

    def words_of(self, text: str) -> QueryWords:
        words = self.tokenizer.split(text)
        compounds = compounds_of(text) if self._index.has_compounds else []
        missing = [word for word in words if not self._forms_of(word)]
        corrections = self._likely_corrections(missing, len(words))
        corrected = [corrections.get(word, word) for word in words]
        query = self._query_words([text, *corrections.values()], corrected, compounds)
        if not query.terms and not query.compounds and not self._static.encode([text]).any():
            raise UnknownKey(f"neither the documents nor the model know a word of {shown(text)}")
        return query._replace(share_found=len(query.terms) / max(len(words), 1))

    @functools.cached_property
    def _listed_words(self) -> set[bytes]:
        return set(self._static.whole_words.keys.encoded())

    def _likely_corrections(self, missing: list[str], word_count: int) -> dict[str, str]:
        """A word that the model lists is spelt rightly."""
        if not missing:
            return {}
        found = word_count - len(missing)
        if found < _LEAST_FOUND_TO_CORRECT * (word_count - 1):
            return {}
        return self._corrections([word for word in missing if not self._is_listed(word)])

    def _is_listed(self, word: str) -> bool:
        spellings = (word, word.title())
        return any(spelling.encode(errors="surrogatepass") in self._listed_words for spelling in spellings)
