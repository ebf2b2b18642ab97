"""Rank documents for a text: by the cosine of its inferred vector, mixed with BM25, with one round of feedback."""

from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Array, unit
from w2vcli.errors import DataError, UsageError
from w2vcli.pipeline.inference import inferrer_for, token_ids
from w2vcli.settings.options import Options
from w2vcli.settings.reading import Reading
from w2vcli.vectors.best import best_of, checked_cosines
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.loading import ModelFile
from w2vcli.vectors.queries import Lookup
from w2vcli.vectors.table import VectorTable

_LEXICAL, _FEEDBACK = 0.3, 5
_PULL = 2  # of the best hits' mean, against 1 for the query


def _vectors_in(path: str, embedding: Embedding, reading: Reading) -> VectorTable:
    other = ModelFile(path, reading.for_side_file()).open()
    if other.dimension != embedding.dimension:
        raise DataError(
            f"{path}: has {other.dimension} dimensions, and the model {embedding.dimension}; "
            "make it with `w2vcli infer` from this model"
        )
    return other.documents or other.words[other.language(None)]


def _standardised(scores: Array) -> Array:
    return (scores - scores.mean()) / (scores.std() or 1)


class Hit(NamedTuple):
    key: str
    score: float
    text: str  # the document's opening words


class Searcher:
    """The vectors in the file `among` stand in for the model's documents. With no index, the score is the cosine."""

    def __init__(self, lookup: Lookup, options: Options) -> None:
        self._lookup, embedding = lookup, lookup.embedding
        among, lexical = options.text("among"), options.value("lexical")
        documents = _vectors_in(among, embedding, Reading.of(options)) if among else None
        self._words, self._documents = lookup.asked, documents or embedding.require_documents()
        self._index = None if documents else embedding.indexes.get(lookup.language)
        self._openings = None if documents else embedding.openings.get(lookup.answer_language)
        if lexical and self._index is None:
            cause = "the vectors of --in have" if documents else f"{embedding.name} has"
            raise UsageError(f"--lexical needs an index, and {cause} none; leave it out, or train without --no-index")
        self._lexical = options.get("lexical", _LEXICAL)
        self._feedback = options.get("feedback", _FEEDBACK)
        self._infer = inferrer_for(embedding, lookup.language, light=True)

    def search(self, text: str, k: int) -> list[Hit]:
        documents, tokens = (
            self._documents.store,
            token_ids(self._words, self._lookup.known_tokens(text, composed=False)),
        )
        empty = documents.norms == 0

        def score(probe: Array) -> Array:
            scores = checked_cosines(documents.dots(unit(probe)) / np.where(empty, 1, documents.norms)).astype(
                np.float64
            )
            if matches is not None:
                scores = (1 - self._lexical) * _standardised(scores) + self._lexical * matches
            return scores

        with np.errstate(all="ignore"):
            matches = (
                _standardised(self._index.bm25(tokens[tokens >= 0].tolist())) if self._index and self._lexical else None
            )
            scores = score(query := unit(self._infer(tokens)[0]))
            if self._feedback:
                # In a tiny collection the best five would be most of it.
                best = best_of(scores, min(self._feedback, max(len(scores) // 10, 1)))
                by_rank = 1 / np.arange(1, len(best) + 1, dtype=np.float32)
                scores = score(query + _PULL * np.average(unit(documents.rows(best)), 0, by_rank))
        return [
            Hit(self._documents.keys[row], float(scores[row]), self._openings[row] if self._openings else "")
            for row in best_of(scores, k)
        ]
