"""The whole job of `w2vcli eval`."""

import os
import re
from collections.abc import Sequence

import numpy as np

from w2vcli.api.options import Options
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Documents
from w2vcli.formats.ratings import Ratings
from w2vcli.formats.relevance import Queries, read_queries
from w2vcli.formats.streams import byte_blocks, name_of, read_lines
from w2vcli.formats.testsets import Analogies, read_testset
from w2vcli.runtime import report
from w2vcli.runtime.arrays import unit
from w2vcli.runtime.errors import UnknownKey, UsageError, shown
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.embedding_file import ModelSource
from w2vcli.vectors.evaluation import DEFAULT_RESTRICT, Evaluator, Score, spearman
from w2vcli.vectors.queries import Lookup

TestSet = Analogies | Ratings | Queries


def _read(path: str, reading: Reading) -> TestSet:
    head = next(byte_blocks(path, size=4096), b"") if os.path.isfile(path) else b""
    if re.match(r'\ufeff?\s*\{\s*"', head.decode(reading.encoding, "replace")):
        return read_queries(read_lines(path, reading), name_of(path))
    return read_testset(path, reading)


def _mean_average_precision(embedding: Embedding, queries: Queries, options: Options) -> Score:
    """A query of which no word is known finds nothing, and scores 0. One with no relevant document here is skipped."""
    from w2vcli.search.searcher import Searcher

    searcher, precisions = Searcher(Lookup(embedding, lang=options.text("lang")), options), []
    for text, relevant in queries.judged:
        if wanted := [row for row in map(searcher.documents.find, relevant) if row >= 0]:
            try:
                with report.speaking(False):
                    places = np.flatnonzero(np.isin(searcher.ranking(text, len(searcher.documents))[0], wanted))
            except UnknownKey:
                places = np.zeros(0, np.int64)
            precisions.append((np.arange(1, len(places) + 1) / (places + 1)).sum() / len(wanted))
    return Score(
        "all",
        float(np.mean(precisions)) if precisions else None,
        len(precisions),
        len(queries.judged) - len(precisions),
    )


def _rated_sentences(embedding: Embedding, ratings: Ratings, options: Options) -> Score:
    """The sentences get the vectors that `index` would give them."""
    from w2vcli.search.indexing import indexed

    texts = Documents(text for a, b, _ in ratings.pairs for text in (a, b))
    with report.speaking(False):
        store = indexed(embedding, texts, [], Options({"lang": options.text("lang")})).require_documents().store
    first, second = (
        unit(store.matrix()[-2 * len(ratings.pairs) :]).reshape(len(ratings.pairs), 2, -1).transpose(1, 0, 2)
    )
    return Score(
        "all",
        spearman([rating for *_, rating in ratings.pairs], (first * second).sum(axis=1).tolist()),
        len(ratings.pairs),
        0,
    )


def _scores(embedding: Embedding, testsets: Sequence[tuple[str, TestSet]], options: Options) -> list[tuple[str, Score]]:
    words = embedding.words[embedding.language(options.text("lang"))]
    evaluator = Evaluator(words, options.get("restrict", DEFAULT_RESTRICT))
    scores = []
    for path, testset in testsets:
        if isinstance(testset, Queries):
            scores.append((path, _mean_average_precision(embedding, testset, options)))
            if not scores[-1][1].answered:
                report.notice(f"{path}: none of its relevant ids is a document's")
            continue
        if isinstance(testset, Ratings) and sum(a.count(" ") + b.count(" ") for a, b, _ in testset.pairs) >= 4 * len(
            testset.pairs
        ):
            scores.append((path, _rated_sentences(embedding, testset, options)))
            continue
        scores += [(path, score) for score in evaluator.score(testset)]
        if not scores[-1][1].answered:
            word = evaluator.unknown_word(testset)
            example = f", such as {shown(word)}" if word else ""
            report.notice(f"{path}: nothing was answered, since each line has a word that the model lacks{example}")
    return scores


def evaluate_several(
    models: Sequence[ModelSource], paths: Sequence[str], options: Options
) -> list[tuple[int, str, Score]]:
    """The model's number, the test set's path and a score: for each section, and then for all of them."""
    testsets = [(path, _read(path, options.reading())) for path in paths]
    if ("lexical" in options or "feedback" in options) and not any(isinstance(own, Queries) for _, own in testsets):
        raise UsageError("--lexical and --feedback are for a file of queries; leave them out")
    scores = [_scores(model.open(), testsets, options) for model in models]
    return [(number, path, score) for rows in zip(*scores) for number, (path, score) in enumerate(rows)]


def evaluate(model: ModelSource, paths: Sequence[str], options: Options) -> list[tuple[str, Score]]:
    return [(path, score) for _, path, score in evaluate_several([model], paths, options)]
