"""What the page knows of the words, and of the documents. `data.js` reads it."""

import base64

import numpy as np

from w2vcli.corpus.sources import Source
from w2vcli.files.collections import collection_of
from w2vcli.files.opening import AnyModel, encoder_of
from w2vcli.runtime import limits, report
from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.parallel import library_threads
from w2vcli.search.collection import Collection
from w2vcli.studies.clustering import Clusters, central_rows, cluster_documents, cluster_words
from w2vcli.studies.layout import flatten, sampled
from w2vcli.studies.page.settings import PageSettings
from w2vcli.studies.page.texts import shown_documents
from w2vcli.studies.typical import typical_documents
from w2vcli.vectors.ranking import Question, rank
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

View = dict[str, object]
_NEIGHBOURS = 10
_AMONG_THESE = "Neighbours are the nearest among these."
_MOST_INDEXED_WORDS = 5000  # on the map of a static model's collection; the layout takes seconds for each thousand
_MOST_NUMBERS = 3_000_000  # of the words' vectors; more dimensions than fit are reduced
# The page stores whole numbers, and these stand for 1.
_PLACE_SCALE = 65535
_COSINE_SCALE = 10000
_VECTOR_SCALE = 127
_TINY = 1e-30  # against a division by zero


def _encoded(values: Array, dtype: str) -> str:
    return base64.b64encode(np.ascontiguousarray(values, dtype).tobytes()).decode()


def _neighbours(store: VectorStore, threads: int) -> tuple[Array, Array]:
    """For each row, its nearest other rows, and its cosines with them."""
    count = min(_NEIGHBOURS, len(store) - 1)
    questions = [Question(vector[None], [row]) for row, vector in enumerate(store.finite_matrix())]
    with library_threads(threads):
        rankings = list(rank(store, questions, count)) if count else []
    hits = np.array(rankings).reshape(len(store), count, 2)
    return hits[..., 0].astype(np.int64), hits[..., 1]


def _topics(clusters: Clusters, members: list[Array], rows: Array) -> list[dict[str, object]]:
    """`members` are each topic's rows in the model. The page has those among `rows`, numbered by their place there."""
    topics: list[dict[str, object]] = []
    for topic, topic_members in zip(clusters.topics, members):
        on_page = topic_members[np.isin(topic_members, rows)]
        topics.append({"size": topic.size, "words": topic.words, "members": np.searchsorted(rows, on_page).tolist()})
    return topics


def _view(vectors: Vectors, rows: Array, noun: str, settings: PageSettings) -> View:
    """The page has these rising `rows`. Their neighbours are found among them, so that each can be followed."""
    report.notice(f"laying out {report.counted(len(rows), noun)}")
    threads = settings.compute.thread_count
    store = vectors.store.select(rows)
    neighbours, cosines = _neighbours(store, threads)
    points = flatten(store.matrix(), settings.topics.seed, threads)
    return {
        "noun": noun,
        "keys": list(vectors.keys.take(rows)),
        "places": _encoded(np.rint(_PLACE_SCALE * points), "<u2"),
        "near": _encoded(neighbours, "<u4"),
        "cosines": _encoded(np.rint(_COSINE_SCALE * cosines), "<i2"),
        "empty": np.flatnonzero(store.norms == 0).tolist(),
    }


def _as_bytes(words: Vectors) -> Array:
    """The words' directions, small enough for a page, which does its own arithmetic with them."""
    vectors = unit(words.store.finite_matrix())
    if vectors.size > _MOST_NUMBERS:
        _, axes = np.linalg.eigh(vectors.T @ vectors)  # by rising variance
        vectors = vectors @ axes[:, -(_MOST_NUMBERS // len(vectors)) :]
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), _TINY)
    return np.rint(_VECTOR_SCALE * vectors / largest)


def _words_to_map(model: AnyModel, language: str) -> Vectors:
    """Most of a static model's words have nothing to do with its collection, so the documents' own stand in."""
    encoder = encoder_of(model)
    if isinstance(encoder, StaticEncoder) and isinstance(model, Collection) and model.has_text:
        index = model.indexes[language]
        keys = index.terms.take(index.commonest_terms(_MOST_INDEXED_WORDS))
        if len(keys):
            return Vectors(keys, VectorStore(encoder.encode(list(keys))))
    return encoder.words[language]


def word_view(model: AnyModel, settings: PageSettings, found: Clusters | None) -> View:
    """`found` are topics of the model's own words."""
    encoder = encoder_of(model)
    language = encoder.language(settings.topics.lang)
    words = encoder.words[language] if found else _words_to_map(model, language)
    on_map = words.first(limits.PAGE_POINTS)
    clusters = found or cluster_words(on_map, settings.topics.fitted_to(len(on_map)), encoder.name, language)
    notes = []
    if len(on_map) < len(words):
        notes.append(f"The map has the {len(on_map):,} most frequent of {len(words):,} words. {_AMONG_THESE}")
        report.notice(notes[0])
    rows = np.arange(len(on_map))
    members = central_rows(on_map.store, clusters.numbers[rows], len(clusters.topics))
    return _view(words, rows, "word", settings) | {
        "topics": _topics(clusters, members, rows),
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
        notes.append(f"The page has a random sample of {len(rows):,} of {len(documents):,} documents. {_AMONG_THESE}")
    if note_on_texts:
        notes.append(note_on_texts)
    for note in notes:
        report.notice(note)
    clusters = found or cluster_documents(model, settings.topics.fitted_to(len(documents)))
    return _view(documents, rows, "document", settings) | {
        "topics": _topics(clusters, typical_documents(collection, clusters), rows),
        "texts": _unless_all_empty([document.text for document in shown]),
        "titles": _unless_all_empty([document.title for document in shown]),
        "labels": _unless_all_empty([document.label for document in shown]),
        "notes": notes,
    }
