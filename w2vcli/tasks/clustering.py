"""Topics: clusters of document vectors, each described by the words that its centre favours."""

import warnings
from typing import NamedTuple

import numpy as np

from w2vcli.arrays import Array, all_finite, unit
from w2vcli.errors import DataError, import_extra
from w2vcli.parallel import library_threads
from w2vcli.vectors.best import best_of, not_finite
from w2vcli.vectors.embedding import Embedding

_FITTED = 200_000  # documents; the rest go to the nearest centre
_WORK = 3e8  # documents x clusters x dimensions, over all starts of k-means


class Topic(NamedTuple):
    number: int  # from 1, by falling size
    size: int
    words: dict[str, list[str]]  # for each language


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


def typical_documents(embedding: Embedding, numbers: Array) -> list[int]:
    """For each topic, the row of the document nearest its centre."""
    store, rows = embedding.require_documents().store, []
    for number in range(1, numbers.max() + 1):
        vectors = unit(store.rows(own := np.flatnonzero(numbers == number)))
        rows.append(int(own[np.argmax(vectors @ vectors.mean(axis=0))]))
    return rows


def cluster_documents(
    embedding: Embedding, count: int, words: int, seed: int, languages: list[str]
) -> tuple[list[Topic], Array]:
    """The topics, and each document's topic number."""
    vectors = embedding.require_documents().store.matrix()
    if count > len(vectors):
        raise DataError(f"{embedding.name}: has only {len(vectors):,} documents for {count:,} topics; lower -k")
    clusters = cluster(vectors, count, seed, starts=int(np.clip(_WORK / (vectors.size * count), 3, 20)))
    sizes = np.bincount(clusters, minlength=count)
    tables = {language: embedding.towards_documents(language) for language in languages}
    topics, numbers, centre = [], np.zeros(count, np.int64), vectors.mean(axis=0) * (count > 1)
    for number, own in enumerate(np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)], 1):
        numbers[own], direction = number, vectors[clusters == own].mean(axis=0) - centre
        with np.errstate(all="ignore"):
            best = {
                language: best_of(table.store.dots(direction), words)[: 0 if embedding.only_documents else None]
                for language, table in tables.items()
            }
        topics.append(
            Topic(
                number,
                int(sizes[own]),
                {language: list(tables[language].keys.take(rows)) for language, rows in best.items()},
            )
        )
    return topics, numbers[clusters]
