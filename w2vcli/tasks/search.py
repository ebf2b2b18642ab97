"""Rank documents for a text: by the cosine of its inferred vector, mixed with BM25, with one round of feedback."""

import numpy as np

from w2vcli.arrays import Array, all_finite, unit
from w2vcli.errors import DataError, UsageError
from w2vcli.models.inference import inferrer_for, token_ids
from w2vcli.settings import Reading
from w2vcli.vectors.embedding import Embedding, load_embedding
from w2vcli.vectors.queries import Lookup, no_known_word
from w2vcli.vectors.table import VectorTable, not_finite

_LEXICAL, _FEEDBACK = 0.3, 5
_PULL = 2  # of the best hits' mean, against 1 for the query


def vectors_in(path: str, embedding: Embedding, reading: Reading) -> VectorTable:
    other = load_embedding(path, reading.for_side_file())
    if other.dimension != embedding.dimension:
        raise DataError(
            f"{path}: has {other.dimension} dimensions, and the model {embedding.dimension}; "
            "make it with `w2vcli infer` from this model"
        )
    return other.documents or other.words[other.language(None)]


def _standardised(scores: Array) -> Array:
    return (scores - scores.mean()) / (scores.std() or 1)


def _best(scores: Array, count: int) -> Array:
    """By falling score, and equal scores by row."""
    rows = np.flatnonzero(scores >= np.partition(scores, -min(count, len(scores)))[-min(count, len(scores))])
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


class Searcher:
    """`documents` stands in for the model's own. With no index to them, the score is the cosine."""

    def __init__(
        self,
        lookup: Lookup,
        documents: VectorTable | None = None,
        lexical: float | None = None,
        feedback: int | None = None,
    ) -> None:
        self._embedding = embedding = lookup.embedding
        self._words, self._documents = lookup.asked, documents or embedding.require_documents()
        self._index = None if documents else embedding.indexes.get(lookup.language)
        self._openings = None if documents else embedding.openings.get(lookup.answer_language)
        if lexical and self._index is None:
            cause = "the vectors of --in have" if documents else f"{embedding.name} has"
            raise UsageError(f"--lexical needs an index, and {cause} none; leave it out, or train without --no-index")
        self._lexical = _LEXICAL if lexical is None else lexical
        self._feedback = _FEEDBACK if feedback is None else feedback
        self._infer = inferrer_for(embedding, lookup.language, light=True)

    def search(self, text: str, k: int) -> list[tuple[str, float, str]]:
        """The best documents' ids, scores and opening words."""
        documents, tokens = self._documents, token_ids(self._words, self._embedding.tokens(text))
        if not (tokens >= 0).any():
            raise no_known_word(text)
        empty = documents.norms == 0

        def score(probe: Array) -> Array:
            scores = (documents.vectors @ unit(probe) / np.where(empty, 1, documents.norms)).astype(np.float64)
            if matches is not None:
                scores = (1 - self._lexical) * _standardised(scores) + self._lexical * matches
            if not all_finite(scores):
                raise not_finite()
            return scores

        with np.errstate(all="ignore"):
            matches = (
                _standardised(self._index.bm25(tokens[tokens >= 0].tolist())) if self._index and self._lexical else None
            )
            scores = score(query := unit(self._infer(tokens)[0]))
            if self._feedback:
                # In a tiny collection the best five would be most of it.
                best = _best(scores, min(self._feedback, max(len(scores) // 10, 1)))
                by_rank = 1 / np.arange(1, len(best) + 1, dtype=np.float32)
                scores = score(query + _PULL * np.average(unit(documents.vectors[best]), 0, by_rank))
        return [
            (documents.keys[row], float(scores[row]), self._openings[row] if self._openings else "")
            for row in _best(scores, k)
        ]
