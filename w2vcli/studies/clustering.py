"""Topics: clusters of documents or of words, each described by the words that its centre favours."""

import dataclasses
import warnings
from typing import NamedTuple

import numpy as np

from w2vcli.files.collections import has_words
from w2vcli.files.opening import AnyModel, documents_of, encoder_of
from w2vcli.runtime.arrays import Array, all_finite, unit
from w2vcli.runtime.errors import DataError, import_extra
from w2vcli.runtime.parallel import library_threads
from w2vcli.search.collection import Collection
from w2vcli.studies.topic_words import words_of_topics
from w2vcli.vectors.best import best_of, not_finite
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

DEFAULT_TOPICS = 20
_ROWS_PER_TOPIC = 10  # at least, where the caller names no number of topics
_FITTED_ROWS = 200_000  # the rest go to the nearest centre
_WORK = 3e8  # rows x clusters x dimensions, over all starts of k-means
_FEWEST_STARTS = 3
_MOST_STARTS = 20
_SEEDS = 2**32  # that scikit-learn takes
# A topic of words is shown by its frequent ones: the top twentieth, and at least three for each that is shown.
_WORDS_PER_FREQUENT_WORD = 20
_FREQUENT_PER_SHOWN_WORD = 3


@dataclasses.dataclass(frozen=True, kw_only=True)
class TopicSettings:
    count: int | None = None  # None for 20, or fewer in a small model
    words: int = 10  # to show for each topic
    seed: int = 1
    lang: str | None = None  # of those words; None for every language of a model of documents

    def count_for(self, rows: int) -> int:
        return self.count or max(min(DEFAULT_TOPICS, rows // _ROWS_PER_TOPIC), 1)

    def fitted_to(self, rows: int) -> "TopicSettings":
        """With no more topics than rows."""
        return dataclasses.replace(self, count=min(self.count_for(rows), rows))


class Topic(NamedTuple):
    number: int  # from 1, by falling size
    size: int
    words: dict[str, list[str]]  # for each language


class Clusters(NamedTuple):
    topics: list[Topic]
    numbers: Array  # each row's topic


def cluster(vectors: Array, count: int, seed: int, starts: int) -> Array:
    """Each row's cluster, by k-means on unit vectors. Zero rows have no say in where the centres lie."""
    if not all_finite(vectors):
        raise not_finite()
    points = unit(vectors)
    fitted = np.flatnonzero(points.any(axis=1))
    if len(fitted) < count:
        fitted = np.arange(len(points))
    fitted = np.random.default_rng(seed).permutation(fitted)[: max(_FITTED_ROWS, count)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of fewer distinct points than clusters
        means = import_extra("sklearn.cluster", "analysis").KMeans(count, n_init=starts, random_state=seed % _SEEDS)
        with library_threads(1):  # more threads spin between its short loops, which is costly on a busy machine
            return np.asarray(means.fit(points[fitted]).predict(points))


def central_rows(store: VectorStore, numbers: Array, count: int) -> list[Array]:
    """For each topic, its rows, from the nearest to its centre to the furthest."""
    ordered = []
    for number in range(1, count + 1):
        members = np.flatnonzero(numbers == number)
        vectors = unit(store.rows(members))
        ordered.append(members[best_of(vectors @ vectors.sum(axis=0), len(members))])
    return ordered


def _topic_numbers(vectors: Array, settings: TopicSettings, name: str, noun: str) -> Array:
    """Each row's topic: from 1, by falling size."""
    count = settings.count_for(len(vectors))
    if count > len(vectors):
        raise DataError(f"{name}: has only {len(vectors):,} {noun} for {count:,} topics; lower -k")
    starts = int(np.clip(_WORK / (vectors.size * count), _FEWEST_STARTS, _MOST_STARTS))
    clusters = cluster(vectors, count, settings.seed, starts)
    largest_first = best_of(np.bincount(clusters, minlength=count), count)
    return 1 + np.argsort(largest_first)[clusters]


def cluster_words(words: Vectors, settings: TopicSettings, name: str, language: str) -> Clusters:
    """A topic shows the most typical of its frequent words. `name` is the model's, for a message."""
    numbers = _topic_numbers(words.store.matrix(), settings, name, "words")
    topics = []
    for number, rows in enumerate(central_rows(words.store, numbers, numbers.max()), 1):
        frequent_count = max(len(rows) // _WORDS_PER_FREQUENT_WORD, _FREQUENT_PER_SHOWN_WORD * settings.words)
        last_frequent = np.sort(rows)[:frequent_count][-1]
        shown = rows[rows <= last_frequent][: settings.words]
        topics.append(Topic(number, len(rows), {language: list(words.keys.take(shown))}))
    return Clusters(topics, numbers)


def _favoured_words(words: Vectors, direction: Array, count: int) -> list[str]:
    with np.errstate(all="ignore"):  # a damaged file is reported by `best_of`
        return list(words.keys.take(best_of(words.store.dots(direction), count)))


def _topic_words(
    model: AnyModel, language: str, numbers: Array, directions: list[Array], count: int
) -> list[list[str]]:
    if not has_words(model):
        return [[] for _ in directions]
    encoder = encoder_of(model)
    if isinstance(encoder, StaticEncoder) and isinstance(model, Collection) and model.has_text:
        return words_of_topics(encoder, model.indexes[language], numbers, directions, count)
    words = encoder.words_for_documents(language)
    return [_favoured_words(words, direction, count) for direction in directions]


def cluster_documents(model: AnyModel, settings: TopicSettings) -> Clusters:
    """A topic shows the words that lie furthest in the direction from the mean document to the topic's mean."""
    encoder = encoder_of(model)
    languages = [encoder.language(settings.lang)] if settings.lang else list(encoder.words)
    vectors = documents_of(model).store.matrix()
    numbers = _topic_numbers(vectors, settings, encoder.name, "documents")
    centre = vectors.mean(axis=0) if settings.count_for(len(vectors)) > 1 else 0
    sizes = np.bincount(numbers)[1:].tolist()
    topics = [Topic(number, size, {}) for number, size in enumerate(sizes, 1)]
    directions = [vectors[numbers == topic.number].mean(axis=0) - centre for topic in topics]
    for language in languages:
        for topic, words in zip(topics, _topic_words(model, language, numbers, directions, settings.words)):
            topic.words[language] = words
    return Clusters(topics, numbers)
