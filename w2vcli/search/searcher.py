"""Searching a collection: from a text to its hits."""

from collections.abc import Sequence

import numpy as np

from w2vcli.corpus.corpus import END
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import UsageError
from w2vcli.search.bm25 import WordScorer, passage_idf
from w2vcli.search.collection import Collection
from w2vcli.search.conditions import Condition, rows_meeting
from w2vcli.search.excerpts import Sought, best_excerpt
from w2vcli.search.hits import Hit, SectionHit, hit_of, place_values
from w2vcli.search.matching import Matcher, QueryWords
from w2vcli.search.ranking import DEFAULT_FEEDBACK, DEFAULT_LEXICAL, Ranker, WordEvidence
from w2vcli.search.records import StoredRecords
from w2vcli.search.space import SearchSpace, WhitenedSpace
from w2vcli.search.static_matching import StaticMatcher
from w2vcli.vectors.static.encoder import StaticEncoder

_TRUSTED_SHARE = 0.5  # of a query's words; one in another language has fewer in the documents, and those by chance


def _records_of(collection: Collection) -> StoredRecords:
    if collection.records is None:
        raise UsageError("--where and --show need a collection, which stores fields; make one with `w2vcli index`")
    return collection.records


def _matcher_for(collection: Collection, language: str) -> Matcher:
    if isinstance(collection.encoder, StaticEncoder):
        return StaticMatcher(collection, collection.encoder, language)
    return Matcher(collection, language)


def _space_for(collection: Collection, feedback: int) -> SearchSpace:
    """Without feedback, the cosines are those of the vectors as they are stored."""
    store = collection.documents.store
    if not feedback:
        return SearchSpace(store, None)
    if isinstance(collection.encoder, StaticEncoder):
        return WhitenedSpace(store)
    return SearchSpace(store, collection.encoder.search_metric())


class Searcher:
    """Answers any number of queries. The arguments are the flags of `query search`."""

    def __init__(
        self,
        collection: Collection,
        *,
        lang: str | None = None,
        to_lang: str | None = None,
        lexical: float | None = None,
        feedback: int | None = None,
        where: Sequence[Condition] = (),
        show: Sequence[str] = (),
    ) -> None:
        encoder = collection.encoder
        self._collection = collection
        self._language = encoder.language(lang)
        self._answer_language = encoder.language(to_lang or lang, "--to-lang")
        self._index = collection.index(self._language)
        if lexical and self._index is None:
            raise UsageError(
                "--lexical needs an index, and the documents to search have none; leave it out, "
                "or search those of a model that was trained without --no-index"
            )
        self._matcher = _matcher_for(collection, self._language)
        self._infer = encoder.inferrer(self._language, light=True)
        lexical = DEFAULT_LEXICAL if lexical is None else lexical
        self._scorer = WordScorer(self._index) if self._index is not None and lexical else None
        feedback = DEFAULT_FEEDBACK if feedback is None else feedback
        self._ranker = Ranker(
            space=_space_for(collection, feedback),
            candidates=rows_meeting(_records_of(collection), where) if where else None,
            lexical=lexical if self._scorer else 0,
            feedback=feedback,
        )
        self._shown_fields = show
        for name in show:
            _records_of(collection).field(name)  # refuses an unknown one before the first query

    def search(self, text: str, k: int) -> list[Hit | SectionHit]:
        """The k best documents."""
        return [hit_of(self._collection.records, row, *hit) for row, hit in self._hits(text, k)]

    def rows(self, text: str, k: int) -> list[tuple[object, ...]]:
        """The columns of each hit, and then the fields that are to be shown."""
        records = self._collection.records
        return [(*hit, *place_values(records, row), *self._shown_values(row)) for row, hit in self._hits(text, k)]

    def ranked_rows(self, text: str) -> Array:
        """The rows of all documents, best first."""
        rows, _ = self._best(self._matcher.words_of(text), len(self._collection.documents))
        return rows

    def _hits(self, text: str, k: int) -> list[tuple[int, Hit]]:
        words = self._matcher.words_of(text)
        rows, scores = self._best(words, k)
        keys = self._collection.documents.keys.take(rows)
        hits = map(Hit, keys, scores.tolist(), self._texts(rows.tolist(), words))
        return list(zip(rows.tolist(), hits))

    def _best(self, words: QueryWords, k: int) -> tuple[Array, Array]:
        """The best documents' rows, and their scores."""
        with np.errstate(all="ignore"):  # a damaged file is reported by `best_of`
            return self._ranker.best(self._vector(words.tokens), self._evidence(words), k)

    def _vector(self, tokens: Sequence[str]) -> Array:
        encoder = self._collection.encoder
        if encoder.composes(self._language):  # a token needs no row then
            return encoder.encode_tokens([tokens], self._language)[0]
        rows = map(encoder.words[self._language].find, tokens)
        return self._infer(np.array([*rows, END], np.int32))[0]

    def _evidence(self, words: QueryWords) -> WordEvidence | None:
        if self._scorer is None:
            return None
        scores = self._scorer.scores(words.terms + words.compounds, words.exact, words.discounts)
        return WordEvidence(scores, trust=min(words.share_found / _TRUSTED_SHARE, 1))

    def _texts(self, rows: Sequence[int], words: QueryWords) -> list[str]:
        records = self._collection.records
        if records is None or self._index is None:
            return [self._collection.snippet(row, self._answer_language) for row in rows]
        sought: dict[str, Sought] = {}
        for term in words.terms + words.compounds:
            match = Sought(term, passage_idf(self._index, term))
            sought |= {self._index.terms[word]: match for word in term}
        return [best_excerpt(records.texts[row], sought, self._matcher.tokenizer) for row in rows]

    def _shown_values(self, row: int) -> list[object]:
        return [_records_of(self._collection).value(name, row) for name in self._shown_fields]
