"""The whole job of `w2vcli eval`."""

import dataclasses
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import PythonDocuments
from w2vcli.files.collections import collection_to_search
from w2vcli.files.opening import AnyModel, encoder_of, open_model
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.ratings import Ratings
from w2vcli.formats.relevance import Queries, read_queries
from w2vcli.formats.streams import byte_blocks, name_of, read_lines
from w2vcli.formats.testsets import Analogies, read_testset
from w2vcli.runtime import report
from w2vcli.runtime.arrays import unit
from w2vcli.runtime.errors import UnknownKey, UsageError, shown
from w2vcli.search.searcher import Searcher
from w2vcli.vectors.evaluation import DEFAULT_RESTRICT, Evaluator, Score, spearman
from w2vcli.vectors.loading import ModelFile

TestSet = Analogies | Ratings | Queries
_HEAD_BYTES = 4096  # in which JSON Lines show themselves
_START_OF_JSON = re.compile(r'\ufeff?\s*\{\s*"')
_SPACES_IN_SENTENCES = 4  # at least, in the average pair; a pair of words or phrases has fewer


@dataclasses.dataclass(frozen=True, kw_only=True)
class EvaluationSettings:
    restrict: int = DEFAULT_RESTRICT  # the number of frequent words that count
    lang: str | None = None
    lexical: float | None = None  # this and `feedback` are those of a search, for a file of queries
    feedback: int | None = None
    reading: Reading = Reading()


class ModelScore(NamedTuple):
    model: int  # its place among the models that were given
    path: str  # of the test set
    score: Score


def _read(path: str, decoding: Decoding) -> TestSet:
    head = next(byte_blocks(path, size=_HEAD_BYTES), b"") if os.path.isfile(path) else b""
    if _START_OF_JSON.match(head.decode(decoding.encoding, "replace")):
        return read_queries(read_lines(path, decoding), name_of(path))
    return read_testset(path, decoding)


def _average_precision(searcher: Searcher, text: str, relevant_rows: Sequence[int]) -> float:
    """A query of which no word is known finds nothing, and scores 0."""
    try:
        with report.speaking(False):
            ranked_rows = searcher.ranked_rows(text)
    except UnknownKey:
        return 0.0
    ranks = 1 + np.flatnonzero(np.isin(ranked_rows, relevant_rows))
    precisions = np.arange(1, len(ranks) + 1) / ranks
    return float(precisions.sum() / len(relevant_rows))


def _score_queries(model: AnyModel, path: str, queries: Queries, settings: EvaluationSettings) -> Score:
    """Mean average precision. A query with no relevant document in the model is skipped."""
    collection = collection_to_search(model)
    searcher = Searcher(collection, lang=settings.lang, lexical=settings.lexical, feedback=settings.feedback)
    precisions = []
    for text, relevant_ids in queries.judged:
        relevant_rows = [row for row in map(collection.documents.find, relevant_ids) if row >= 0]
        if relevant_rows:
            precisions.append(_average_precision(searcher, text, relevant_rows))
    if not precisions:
        report.notice(f"{path}: none of its relevant ids is a document's")
    mean = float(np.mean(precisions)) if precisions else None
    return Score("all", mean, answered=len(precisions), skipped=len(queries.judged) - len(precisions))


def _are_sentences(ratings: Ratings) -> bool:
    spaces = sum(first.count(" ") + second.count(" ") for first, second, _ in ratings.pairs)
    return spaces >= _SPACES_IN_SENTENCES * len(ratings.pairs)


def _score_sentences(model: AnyModel, ratings: Ratings, lang: str | None) -> Score:
    """The sentences get the vectors that `index` would give them."""
    # Indexing loads the kernels, which no other test set needs.
    from w2vcli.files.indexing import requested_collection
    from w2vcli.search.changes import IndexRequest
    from w2vcli.search.indexing import IndexSettings

    sentences = []
    for first, second, _ in ratings.pairs:
        sentences += [first, second]
    request = IndexRequest(source=PythonDocuments(sentences), settings=IndexSettings(lang=lang))
    with report.speaking(False):
        collection = requested_collection(model, request)
    directions = unit(collection.documents.store.matrix()[-len(sentences) :])
    cosines = (directions[0::2] * directions[1::2]).sum(axis=1)
    correlation = spearman([rating for _, _, rating in ratings.pairs], cosines.tolist())
    return Score("all", correlation, answered=len(ratings.pairs), skipped=0)


def _score_words(evaluator: Evaluator, path: str, testset: Analogies | Ratings) -> list[Score]:
    scores = evaluator.score(testset)
    if not scores[-1].answered:
        word = evaluator.unknown_word(testset)
        example = f", such as {shown(word)}" if word else ""
        report.notice(f"{path}: nothing was answered, since each line has a word that the model lacks{example}")
    return scores


def _scores(
    model: AnyModel, testsets: Sequence[tuple[str, TestSet]], settings: EvaluationSettings
) -> list[tuple[str, Score]]:
    encoder = encoder_of(model)
    evaluator = Evaluator(encoder.words[encoder.language(settings.lang)], settings.restrict)
    scores = []
    for path, testset in testsets:
        if isinstance(testset, Queries):
            scores.append((path, _score_queries(model, path, testset, settings)))
        elif isinstance(testset, Ratings) and _are_sentences(testset):
            scores.append((path, _score_sentences(model, testset, settings.lang)))
        else:
            scores += [(path, score) for score in _score_words(evaluator, path, testset)]
    return scores


def evaluate_several(
    models: Sequence[ModelFile | AnyModel], paths: Sequence[str], settings: EvaluationSettings
) -> list[ModelScore]:
    """For each section of each test set, and then for all of its sections: a score of every model."""
    testsets = [(path, _read(path, settings.reading)) for path in paths]
    has_queries = any(isinstance(testset, Queries) for _, testset in testsets)
    if not has_queries and (settings.lexical is not None or settings.feedback is not None):
        raise UsageError("--lexical and --feedback are for a file of queries; leave them out")
    by_model = [_scores(open_model(model), testsets, settings) for model in models]
    rows = []
    for section in zip(*by_model):
        rows += [ModelScore(number, path, score) for number, (path, score) in enumerate(section)]
    return rows


def evaluate(
    model: ModelFile | AnyModel, paths: Sequence[str], settings: EvaluationSettings
) -> list[tuple[str, Score]]:
    """Each score, with the path of its test set."""
    return [(row.path, row.score) for row in evaluate_several([model], paths, settings)]
