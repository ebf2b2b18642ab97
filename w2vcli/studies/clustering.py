"""Topics: clusters of documents or of words, each described by the words that its centre favours."""

import warnings
from typing import NamedTuple

import numpy as np

from w2vcli.runtime.arrays import Array, all_finite, unit
from w2vcli.runtime.errors import DataError, import_extra
from w2vcli.runtime.parallel import library_threads
from w2vcli.vectors.best import best_of, not_finite
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_FITTED = 200_000  # documents; the rest go to the nearest centre
_WORK = 3e8  # documents x clusters x dimensions, over all starts of k-means


class Topic(NamedTuple):
    number: int  # from 1, by falling size
    size: int
    words: dict[str, list[str]]  # for each language


Clusters = tuple[list[Topic], Array]  # the topics, and each row's topic number


def cluster(vectors: Array, count: int, seed: int, starts: int) -> Array:
    """Each row's cluster, by k-means on unit vectors. Zero rows have no say in where the centres lie."""
    if not all_finite(vectors):
        raise not_finite()
    points = unit(vectors)
    fitted = np.flatnonzero(points.any(axis=1))
    fitted = np.random.default_rng(seed).permutation(fitted if len(fitted) >= count else len(points))
    fitted = fitted[: max(_FITTED, count)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of fewer distinct points than clusters
        means = import_extra("sklearn.cluster", "analysis").KMeans(count, n_init=starts, random_state=seed % 2**32)
        with library_threads(1):  # more threads spin between its short loops, which is costly on a busy machine
            return np.asarray(means.fit(points[fitted]).predict(points))


def typical_rows(store: VectorStore, numbers: Array, count: int) -> list[Array]:
    """For each topic, its rows, from the nearest to its centre to the furthest."""
    rows = []
    for number in range(1, count + 1):
        vectors = unit(store.rows(own := np.flatnonzero(numbers == number)))
        rows.append(own[best_of(vectors @ vectors.sum(axis=0), len(own))])
    return rows


def _numbers(vectors: Array, count: int, seed: int, name: str, noun: str) -> Array:
    """Each row's topic: from 1, by falling size."""
    if count > len(vectors):
        raise DataError(f"{name}: has only {len(vectors):,} {noun} for {count:,} topics; lower -k")
    clusters = cluster(vectors, count, seed, starts=int(np.clip(_WORK / (vectors.size * count), 3, 20)))
    return 1 + np.argsort(np.argsort(-np.bincount(clusters, minlength=count), kind="stable"))[clusters]


def cluster_words(table: Vectors, count: int, words: int, seed: int, name: str, language: str) -> Clusters:
    """A topic shows the most typical of its frequent words."""
    numbers, topics = _numbers(table.store.matrix(), count, seed, name, "words"), []
    for number, rows in enumerate(typical_rows(table.store, numbers, numbers.max()), 1):
        frequent = rows[rows <= np.sort(rows)[: max(len(rows) // 20, 3 * words)][-1]]
        topics.append(Topic(number, len(rows), {language: list(table.keys.take(frequent[:words]))}))
    return topics, numbers


def cluster_documents(embedding: Embedding, count: int, words: int, seed: int, languages: list[str]) -> Clusters:
    vectors = embedding.require_documents().store.matrix()
    numbers = _numbers(vectors, count, seed, embedding.name, "documents")
    tables = {language: embedding.towards_documents(language) for language in languages}
    topics, centre, shown = [], vectors.mean(axis=0) * (count > 1), 0 if embedding.only_documents else words
    for number, size in enumerate(np.bincount(numbers)[1:].tolist(), 1):
        direction = vectors[numbers == number].mean(axis=0) - centre
        with np.errstate(all="ignore"):
            best = {language: best_of(table.store.dots(direction), words)[:shown] for language, table in tables.items()}
        topics.append(
            Topic(number, size, {language: list(tables[language].keys.take(rows)) for language, rows in best.items()})
        )
    return topics, numbers
