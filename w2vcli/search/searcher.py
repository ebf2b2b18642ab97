"""Rank documents for a text: by the cosine of its inferred vector, mixed with BM25, with one round of feedback.

`docs/search.md` has the formulas.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vcli.api.options import Options
from w2vcli.corpus.catalog import BETWEEN_LABELS
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.formats.strings import Strings
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, row_norms, unit
from w2vcli.runtime.errors import DataError, UnknownKey, UsageError, shown
from w2vcli.runtime.parallel import spans
from w2vcli.search.matching import Matches, best_passage, matches
from w2vcli.training.inference import composes, query_inferrer, token_ids
from w2vcli.training.settings import DocModelSettings
from w2vcli.vectors.best import best_of, checked_cosines
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.embedding_file import ModelFile
from w2vcli.vectors.queries import Lookup
from w2vcli.vectors.spelling import Speller
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_LEXICAL, _FEEDBACK = 0.3, 5
_PULL = 2  # of the best hits' mean, against 1 for the query
_EXACT = 30  # standard deviations that a document gains if the query surely names it
_SMOOTHED, _NEIGHBOURS = 500, 5


def _vectors_in(paths: list[str], embedding: Embedding, reading: Reading) -> Vectors:
    tables = []
    for path in paths:
        other, mend = ModelFile(path, reading.for_side_file()).open(), "make it with `w2vcli infer` from this model"
        if other.dimension != embedding.dimension:
            raise DataError(f"{path}: has {other.dimension} dimensions, and the model {embedding.dimension}; {mend}")
        if other.documents is None:
            report.notice(f"{path}: does not say which model made it, as a .w2v file from `infer` would")
        elif other.notes.get("inferred_by", other.fingerprint()) != embedding.fingerprint():
            raise DataError(f"{path}: was made by another model than {embedding.name}; {mend}")
        tables.append(other.documents or other.words[other.language(None)])
    if len(tables) == 1:
        return tables[0]
    return Vectors(
        Strings.joined([own.keys for own in tables]),
        VectorStore(np.concatenate([own.store.matrix() for own in tables])),
    )


def _standardised(scores: Array) -> Array:
    return (scores - scores.mean()) / (scores.std() or 1)


def _metric(embedding: Embedding) -> Array | None:
    """The document model's penalty is the same on every axis, so a few axes of broad themes hold most of a vector's
    length. Dividing each axis by the eighth root of its variance lets the finer ones count."""
    if not isinstance(embedding.settings, DocModelSettings):
        return None
    variances = np.abs(embedding.weight("variances", size := embedding.dimension))
    return embedding.weight("basis", size, size) * (variances / (variances.mean() or 1) + 0.01) ** -0.125


def _smooth(scores: Array, vectors_of: Callable[[Array], Array], strength: float) -> None:
    """Similar documents answer the same queries, so each of the best moves towards its neighbours (Diaz, 2005)."""
    best = best_of(scores, _SMOOTHED)
    if not (count := min(_NEIGHBOURS, len(best) // 20)):
        return
    cosines = (vectors := unit(vectors_of(best))) @ vectors.T
    np.fill_diagonal(cosines, -1)
    near = np.argpartition(-cosines, count, axis=1)[:, :count]
    weights = np.maximum(np.take_along_axis(cosines, near, 1), 0) * (2 * strength / count)
    scores[best] = (scores[best] + (weights * scores[best[near]]).sum(axis=1)) / (1 + weights.sum(axis=1))


class Hit(NamedTuple):
    key: str
    score: float
    text: str  # in a collection, the passage that matched; else the opening words, if the file has them


class Searcher:
    """The vectors in the files `among` stand in for the model's documents. With no index, BM25 has no part."""

    def __init__(self, lookup: Lookup, options: Options) -> None:
        self._lookup, embedding = lookup, lookup.embedding
        if embedding.only_documents:
            raise DataError(
                f"{embedding.name}: has no words; search it with its model, as in `query search MODEL --in FILE`"
            )
        documents = _vectors_in(among, embedding, options.reading()) if (among := options.paths("among")) else None
        self._words, self.documents = lookup.asked, documents or embedding.require_documents()
        self._index = None if documents else embedding.indexes.get(lookup.language)
        self._openings = None if documents else embedding.openings.get(lookup.answer_language)
        self._collection = collection = None if documents else embedding.collection
        if options.value("lexical") and self._index is None and collection is None:
            cause = "the vectors of --in have" if documents else f"{embedding.name} has"
            raise UsageError(f"--lexical needs an index, and {cause} none; leave it out, or train without --no-index")
        self._lexical, self._feedback = options.get("lexical", _LEXICAL), options.get("feedback", _FEEDBACK)
        self._infer, conditions = (
            query_inferrer(embedding, lookup.language),
            [own.partition("=") for own in options.paths("where")],
        )
        self._metric = _metric(embedding) if self._feedback else None
        if collection is None and ("where" in options or "show" in options):
            raise UsageError("--where and --show need a collection, which stores fields; make one with `w2vcli index`")
        if not all(name and sign for name, sign, _ in conditions):
            raise UsageError("--where takes FIELD=VALUE, such as label=sport")
        self._shown = [collection.field(name) for name in options.paths("show")] if collection else []
        self._allowed: Array | slice = (
            np.flatnonzero(np.all([collection.having(name, value) for name, _, value in conditions], axis=0))
            if collection and conditions
            else slice(None)
        )

    @functools.cached_property
    def _speller(self) -> Speller:
        return Speller(self._collection.terms if self._collection else self._words.keys)

    def _in_metric(self, vectors: Array) -> Array:
        return vectors if self._metric is None else vectors @ self._metric

    @functools.cached_property
    def _norms(self) -> Array:
        store = self.documents.store
        norms = (
            store.norms
            if self._metric is None
            else np.concatenate(
                [row_norms(store.rows(slice(*span)) @ self._metric) for span in spans(len(store), 4096)]
            )
        )
        return np.where(norms == 0, 1, norms)

    def _matched(self, text: str) -> tuple[list[str], Matches | None]:
        """The words for the query's vector, and the documents' exact matches."""
        lookup, composed = self._lookup, composes(self._lookup.embedding, self._lookup.language)
        if self._collection is None:
            tokens = lookup.known_tokens(text, composed)
            found = (
                self._index.bm25(token_ids(self._words, tokens)[:-1].tolist())
                if self._index and self._lexical
                else None
            )
            return tokens, None if found is None else Matches(found, np.zeros(1), {})
        tokens = (lookup.embedding.tokenizer or WHITESPACE).split(text)  # the index has every word, and joins no phrase
        exact, known = (
            matches(self._collection, tokens),
            [lookup.in_known_case(token, quietly=True) for token in lookup.embedding.tokens(text)],
        )
        absent = [
            token
            for token in tokens
            if token not in exact.rarities and self._words.find(lookup.in_known_case(token, quietly=True)) < 0
        ]
        if absent or not tokens:
            said = f"no document has {', '.join(map(shown, absent[:10] or [text]))}{self._speller.suggestions(absent)}"
            said += f"; {hint}" if (hint := lookup.language_hint(tokens)) else ""
            has_vector = any(
                self._words.find(token) >= 0 or (composed and self._words.compose(token) is not None) for token in known
            )
            if len(absent) == len(tokens) and not has_vector:
                raise UnknownKey(said)
            report.notice(said)
        return known, exact

    def ranking(self, text: str, k: int) -> tuple[Array, Array, dict[str, float]]:
        """The best documents' rows, their scores, and the rarity of each word that matched.

        Only the documents that --where allows are ranked, so no other has a part in the feedback or the smoothing.
        """
        store, (tokens, found) = self.documents.store, self._matched(text)
        candidates = np.arange(len(store))[self._allowed]
        if not len(candidates):
            return candidates, np.zeros(0), {}

        def vectors_of(places: Array) -> Array:
            return self._in_metric(store.rows(candidates[places]))

        lexical = (
            0 if found is None else self._lexical * _standardised(found.bm25) + _EXACT * self._lexical * found.exactness
        )

        def score(probe: Array) -> Array:
            probe = unit(probe) if self._metric is None else self._metric @ unit(probe)
            scores = checked_cosines(store.dots(probe) / self._norms).astype(np.float64)
            if found is not None and self._lexical:
                scores = (1 - self._lexical) * _standardised(scores) + lexical
            return scores[self._allowed]

        with np.errstate(all="ignore"):
            scores = score(query := unit(self._in_metric(self._infer(tokens))))
            sure = 0.0
            if self._collection and found is not None and self._lexical:
                sure = min(4 * float(found.exactness[self._allowed].max()), 1)
            if self._feedback and sure < 1:
                # In a tiny collection the best five would be most of it.
                best = best_of(scores, min(self._feedback, max(len(scores) // 10, 1)))
                by_rank = 1 / np.arange(1, len(best) + 1, dtype=np.float32)
                scores = score(query + _PULL * (1 - sure) * np.average(unit(vectors_of(best)), 0, by_rank))
                _smooth(scores, vectors_of, 1 - sure)
        best = best_of(scores, k)
        return candidates[best], scores[best], found.rarities if found else {}

    def rows(self, text: str, k: int) -> list[tuple[object, ...]]:
        """A hit's columns, and then the fields that are to be shown."""
        (rows, scores, rarities), hits = self.ranking(text, k), list[tuple[object, ...]]()
        for row, score in zip(rows.tolist(), scores.tolist()):
            if self._collection:
                passage = best_passage(
                    self._collection.texts[row], rarities, self._lookup.embedding.tokenizer or WHITESPACE
                )
            else:
                passage = self._openings[row] if self._openings else ""
            values = (column[row].split(BETWEEN_LABELS) for column in self._shown)
            hits.append(
                (self.documents.keys[row], score, passage, *(own if len(own) > 1 else own[0] for own in values))
            )
        return hits

    def search(self, text: str, k: int) -> list[Hit]:
        return [Hit._make(row[:3]) for row in self.rows(text, k)]
