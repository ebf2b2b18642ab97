"""The words of a query to a static model's collection. Any word has a vector, so the query may be in any language."""

import functools
from collections.abc import Sequence

import numpy as np

from w2vcli.runtime.arrays import row_norms
from w2vcli.runtime.errors import UnknownKey, shown
from w2vcli.search.collection import Collection
from w2vcli.search.compounds import compounds_of
from w2vcli.search.matching import Matcher, QueryWords
from w2vcli.search.nearest_terms import NearestTerms
from w2vcli.search.postings import Term
from w2vcli.vectors.static.encoder import StaticEncoder

_LEAST_FOUND_TO_CORRECT = 0.5  # of a query's other words; with fewer it is likelier to be foreign than misspelt
_SAMPLED_TOKENS = 4096  # whose rows show how long a usual one is
_LEAST_WEIGHT = 0.01  # so that a word of which the model knows nothing can still be matched
_TINY = 1e-30


class StaticMatcher(Matcher):
    """The encoder reads the text as it was typed. A query is answered even if no document has any of its words."""

    def __init__(self, collection: Collection, encoder: StaticEncoder, language: str) -> None:
        super().__init__(collection, language)
        self._static = encoder
        self._nearest = NearestTerms(encoder, self._index)

    def words_of(self, text: str) -> QueryWords:
        typed = self.tokenizer.split(text)
        compounds = compounds_of(text) if self._index.has_compounds else []
        corrections = self._likely_corrections(typed)
        words = [corrections.get(word, word) for word in typed]
        query = self._query_words([text, *corrections.values()], words, compounds)
        if not query.terms and not query.compounds and not self._static.encode([text]).any():
            raise UnknownKey(f"neither the documents nor the model know a word of {shown(text)}")
        return self._weighted(query, words)

    def _weighted(self, query: QueryWords, words: Sequence[str]) -> QueryWords:
        """Each term counts as its word does in the model, and the nearest words stand in for one that is missing."""
        weights = dict(zip(words, self._weights(words)))
        discounts: dict[Term, float] = {}
        missing = []
        for word in words:
            if forms := self._forms_of(word):
                discounts[forms] = weights[word]
                discounts[self._nearest_forms_of(word)] = weights[word]
            else:
                missing.append(word)
        terms = list(query.terms)
        found_weight = sum(discounts[term] for term in terms)
        for word, stand_in in zip(missing, self._nearest.stand_ins(missing)):
            if stand_in is not None:
                terms.append(stand_in.term)
                discounts.setdefault(stand_in.term, weights[word] * stand_in.likeness)
                found_weight += weights[word] * stand_in.likeness
        whole_weight = sum(weights[word] for word in words)
        share_found = (found_weight + len(query.compounds)) / max(whole_weight + len(query.compounds), _TINY)
        return query._replace(terms=terms, discounts=discounts, share_found=share_found)

    def _weights(self, words: Sequence[str]) -> list[float]:
        """Up to 1. A stop word of any language has short rows, though documents in another may make it look rare."""
        tokens = self._static.static_tokenizer.tokenize(words)
        weights = []
        for ids in np.split(tokens.ids, tokens.offsets[1:-1]):
            if not len(ids) or self._static.static_tokenizer.unknown_id in ids.tolist():
                weights.append(1.0)  # it is too rare for the model to know
            else:
                length = np.linalg.norm(self._static.table.rows(ids).sum(axis=0))
                weights.append(float(np.clip(length / self._usual_length, _LEAST_WEIGHT, 1)))
        return weights

    @functools.cached_property
    def _usual_length(self) -> float:
        table = self._static.table
        lengths = row_norms(table.rows(np.arange(0, len(table), 1 + len(table) // _SAMPLED_TOKENS)))
        return float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0

    def _likely_corrections(self, words: Sequence[str]) -> dict[str, str]:
        """A word that the model lists is spelt rightly."""
        missing = [word for word in words if not self._forms_of(word)]
        if len(words) - len(missing) < _LEAST_FOUND_TO_CORRECT * (len(words) - 1):
            return {}
        return self._corrections([word for word in missing if not self._is_listed(word)])

    def _is_listed(self, word: str) -> bool:
        spellings = (word, word.title())
        return any(spelling.encode(errors="surrogatepass") in self._listed_words for spelling in spellings)

    @functools.cached_property
    def _listed_words(self) -> set[bytes]:
        return set(self._static.whole_words.keys.encoded())
