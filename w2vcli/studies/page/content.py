"""What the page knows of the words, and of the documents. `data.js` reads it."""

import base64

import numpy as np

from w2vcli.api.options import Options
from w2vcli.corpus.sources import Source
from w2vcli.runtime import limits, report
from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.parallel import library_threads
from w2vcli.studies.clustering import Clusters, cluster_documents, cluster_words, typical_rows
from w2vcli.studies.layout import flatten, sampled
from w2vcli.studies.page.texts import shown_documents
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.ranking import Question, rank
from w2vcli.vectors.vectors import Vectors

View = dict[str, object]
_NEIGHBOURS = 10
_NUMBERS = 3_000_000  # of the words' vectors; more dimensions than fit are reduced


def _encoded(values: Array, dtype: str) -> str:
    return base64.b64encode(np.ascontiguousarray(values, dtype).tobytes()).decode()


def _view(table: Vectors, rows: Array, clusters: Clusters, noun: str, options: Options) -> View:
    """`rows` are on the map. Their neighbours are found among all rows, so some keys follow that have no place."""
    threads, (topics, numbers) = options.compute().resources().pool.threads, clusters
    report.notice(f"laying out {report.counted(len(rows), noun)}")
    store, count = table.store.select(rows), min(_NEIGHBOURS, len(table) - 1)
    questions = [Question(vector[None], [row]) for row, vector in zip(rows.tolist(), store.finite_matrix())]
    with library_threads(threads):
        hits = np.array(list(rank(table.store, questions, count)) if count else []).reshape(len(rows), count, 2)
    near, places = hits[..., 0].astype(np.int64), np.zeros(len(table), np.int64)
    listed = np.concatenate([rows, np.setdiff1d(near, rows)])
    places[listed] = np.arange(len(listed))
    return {
        "noun": noun,
        "keys": list(table.keys.take(listed)),
        "places": _encoded(np.rint(65535 * flatten(store.matrix(), options.get("seed", 1), threads)), "<u2"),
        "near": _encoded(places[near], "<u4"),
        "cosines": _encoded(np.rint(10000 * hits[..., 1]), "<i2"),
        "empty": np.flatnonzero(store.norms == 0).tolist(),
        "topics": [
            {"size": topic.size, "words": topic.words, "members": members.tolist()}
            for topic, members in zip(topics, typical_rows(store, numbers[rows], len(topics)))
        ],
    }


def _topic_count(options: Options, size: int) -> int:
    return min(options.get("k", max(min(20, size // 10), 1)), size)


def word_view(embedding: Embedding, options: Options, found: Clusters | None) -> View:
    language = embedding.language(options.text("lang"))
    table = (whole := embedding.words[language]).first(limits.PAGE_POINTS)
    found = found or cluster_words(
        table,
        _topic_count(options, len(table)),
        options.get("words", 10),
        options.get("seed", 1),
        embedding.name,
        language,
    )
    vectors = unit(table.store.finite_matrix())
    if vectors.size > _NUMBERS:
        vectors = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -(_NUMBERS // len(vectors)) :]
    codes = np.rint(127 * vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-30))
    notes = [f"The map has the {len(table):,} most frequent of {len(whole):,} words."] * (len(table) < len(whole))
    for note in notes:
        report.notice(note)
    return _view(whole, np.arange(len(table)), found, "word", options) | {
        "counts": None if table.counts is None else table.counts.tolist(),
        "vectors": _encoded(codes, "i1"),
        "notes": notes,
    }


def document_view(embedding: Embedding, corpus: Source | None, options: Options, found: Clusters | None) -> View:
    table, seed, lang = embedding.require_documents(), options.get("seed", 1), options.text("lang")
    rows = sampled(len(table), seed, limits.PAGE_POINTS)
    shown, note = shown_documents(embedding, rows.tolist(), corpus, options)
    notes = [f"The page has a random sample of {len(rows):,} of {len(table):,} documents."] * (len(rows) < len(table))
    for said in (notes := notes + [note] * bool(note)):
        report.notice(said)
    languages = [embedding.language(lang)] if lang else list(embedding.words)
    found = found or cluster_documents(
        embedding, _topic_count(options, len(table)), options.get("words", 10), seed, languages
    )
    texts, titles, labels = (list(column) if any(column) else None for column in zip(*shown))
    return _view(table, rows, found, "document", options) | {
        "texts": texts,
        "titles": titles,
        "labels": labels,
        "notes": notes,
    }
