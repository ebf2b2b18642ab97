"""What the page knows of the words, and of the documents. `data.js` reads it."""

import base64

import numpy as np

from w2vcli.corpus.sources import Source
from w2vcli.files.collections import collection_of
from w2vcli.files.opening import AnyModel
from w2vcli.runtime import limits, report
from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.parallel import library_threads
from w2vcli.studies.clustering import Clusters, cluster_documents, cluster_words, typical_rows
from w2vcli.studies.layout import flatten, sampled
from w2vcli.studies.page.settings import PageSettings
from w2vcli.studies.page.texts import shown_documents
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.ranking import Question, rank
from w2vcli.vectors.vectors import Vectors

View = dict[str, object]
_NEIGHBOURS = 10
_MOST_NUMBERS = 3_000_000  # of the words' vectors; more dimensions than fit are reduced
# The page stores whole numbers, and these stand for 1.
_PLACE_SCALE = 65535
_COSINE_SCALE = 10000
_VECTOR_SCALE = 127
_TINY = 1e-30  # against a division by zero


def _encoded(values: Array, dtype: str) -> str:
    return base64.b64encode(np.ascontiguousarray(values, dtype).tobytes()).decode()


def _neighbours(vectors: Vectors, rows: Array, threads: int) -> tuple[Array, Array]:
    """For each of these rows, its nearest among all rows, and its cosines with them."""
    count = min(_NEIGHBOURS, len(vectors) - 1)
    matrix = vectors.store.select(rows).finite_matrix()
    questions = [Question(vector[None], [row]) for row, vector in zip(rows.tolist(), matrix)]
    with library_threads(threads):
        rankings = list(rank(vectors.store, questions, count)) if count else []
    hits = np.array(rankings).reshape(len(rows), count, 2)
    return hits[..., 0].astype(np.int64), hits[..., 1]


def _view(vectors: Vectors, rows: Array, clusters: Clusters, noun: str, settings: PageSettings) -> View:
    """`rows` are on the map. Their neighbours are found among all rows, so some keys follow that have no place."""
    report.notice(f"laying out {report.counted(len(rows), noun)}")
    threads = settings.compute.thread_count
    store = vectors.store.select(rows)
    neighbours, cosines = _neighbours(vectors, rows, threads)
    listed_rows = np.concatenate([rows, np.setdiff1d(neighbours, rows)])
    place_in_list = np.zeros(len(vectors), np.int64)
    place_in_list[listed_rows] = np.arange(len(listed_rows))
    points = flatten(store.matrix(), settings.topics.seed, threads)
    members = typical_rows(store, clusters.numbers[rows], len(clusters.topics))
    return {
        "noun": noun,
        "keys": list(vectors.keys.take(listed_rows)),
        "places": _encoded(np.rint(_PLACE_SCALE * points), "<u2"),
        "near": _encoded(place_in_list[neighbours], "<u4"),
        "cosines": _encoded(np.rint(_COSINE_SCALE * cosines), "<i2"),
        "empty": np.flatnonzero(store.norms == 0).tolist(),
        "topics": [
            {"size": topic.size, "words": topic.words, "members": topic_members.tolist()}
            for topic, topic_members in zip(clusters.topics, members)
        ],
    }


def _as_bytes(words: Vectors) -> Array:
    """The words' directions, small enough for a page, which does its own arithmetic with them."""
    vectors = unit(words.store.finite_matrix())
    if vectors.size > _MOST_NUMBERS:
        _, axes = np.linalg.eigh(vectors.T @ vectors)  # by rising variance
        vectors = vectors @ axes[:, -(_MOST_NUMBERS // len(vectors)) :]
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), _TINY)
    return np.rint(_VECTOR_SCALE * vectors / largest)


def word_view(encoder: Encoder, settings: PageSettings, found: Clusters | None) -> View:
    language = encoder.language(settings.topics.lang)
    words = encoder.words[language]
    on_map = words.first(limits.PAGE_POINTS)
    clusters = found or cluster_words(on_map, settings.topics.fitted_to(len(on_map)), encoder.name, language)
    notes = []
    if len(on_map) < len(words):
        notes.append(f"The map has the {len(on_map):,} most frequent of {len(words):,} words.")
        report.notice(notes[0])
    return _view(words, np.arange(len(on_map)), clusters, "word", settings) | {
        "counts": None if on_map.counts is None else on_map.counts.tolist(),
        "vectors": _encoded(_as_bytes(on_map), "i1"),
        "notes": notes,
    }


def _unless_all_empty(column: list[str]) -> list[str] | None:
    return column if any(column) else None


def document_view(model: AnyModel, corpus: Source | None, settings: PageSettings, found: Clusters | None) -> View:
    collection = collection_of(model)
    documents = collection.documents
    rows = sampled(len(documents), settings.topics.seed, limits.PAGE_POINTS)
    shown, note_on_texts = shown_documents(collection, rows.tolist(), corpus, settings)
    notes = []
    if len(rows) < len(documents):
        notes.append(f"The page has a random sample of {len(rows):,} of {len(documents):,} documents.")
    if note_on_texts:
        notes.append(note_on_texts)
    for note in notes:
        report.notice(note)
    clusters = found or cluster_documents(model, settings.topics.fitted_to(len(documents)))
    return _view(documents, rows, clusters, "document", settings) | {
        "texts": _unless_all_empty([document.text for document in shown]),
        "titles": _unless_all_empty([document.title for document in shown]),
        "labels": _unless_all_empty([document.label for document in shown]),
        "notes": notes,
    }
