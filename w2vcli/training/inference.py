"""Vectors for new documents, from any model."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.api.options import Options
from w2vcli.corpus.catalog import Catalog
from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.counts.documents import Bags
from w2vcli.corpus.sources import Source, paths_of, source_name
from w2vcli.formats.atomic import check_outputs
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import machine, report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import NoDocuments, UsageError
from w2vcli.runtime.resources import Resources
from w2vcli.training.model_type import Inferrer, damaged_settings
from w2vcli.training.models import model_type
from w2vcli.vectors.best import not_finite
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.embedding_file import ModelSource
from w2vcli.vectors.queries import frequency_weights
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_BATCH_TOKENS, _BATCH_DOCUMENTS = 1 << 15, 256


def _mean_inferrer(embedding: Embedding, words: Vectors) -> Inferrer:
    weights = frequency_weights(words)

    def infer(tokens: Array) -> Array:
        bags = Bags.of_tokens(tokens)
        sums = bags._replace(amounts=bags.amounts * weights[bags.words]).sums(words.store)
        distinct, places = np.unique(bags.words, return_inverse=True)
        has_vector = words.store.select(distinct).norms != 0  # an unseen word with no trained n-gram has none
        totals = bags._replace(amounts=np.where(has_vector[places], bags.amounts, 0)).totals()
        return embedding.whitened(sums / np.maximum(totals, 1).astype(np.float32)[:, None])

    return infer


def inferrer_for(embedding: Embedding, language: str, light: bool = False) -> Inferrer:
    """A model with only words gives the mean of their vectors, in which frequent words count for little."""
    if not embedding.learns_documents:
        return _mean_inferrer(embedding, embedding.words[language])
    if embedding.limit:
        raise UsageError("a model of documents needs all of its words to read new text; leave out --limit")
    if embedding.settings is None:
        raise damaged_settings(embedding)
    return model_type(embedding.settings.model).inferrer(embedding.settings, embedding, language, light)


def report_empty(vectors: Array, keys: Strings) -> None:
    if len(empty := np.flatnonzero(~vectors.any(axis=1))):
        documents = report.counted(len(empty), "document")
        report.notice(f"{documents} with no known word got a zero vector, such as {keys[empty[0]]!r}")


def token_ids(words: Vectors, tokens: Sequence[str]) -> Array:
    """One document, for an inferrer."""
    return np.array([*map(words.find, tokens), END], np.int32)


def composes(embedding: Embedding, language: str) -> bool:
    return not embedding.learns_documents and embedding.words[language].ngrams is not None


def for_words(embedding: Embedding, language: str, words: Strings, rows: Array) -> Embedding:
    """A model of words, for a text that has its own vocabulary."""
    return dataclasses.replace(embedding, words={language: embedding.words[language].for_words(words, rows)})


def query_inferrer(embedding: Embedding, language: str) -> Callable[[Sequence[str]], Array]:
    """For one short text at a time."""
    words = embedding.words[language]
    infer = inferrer_for(embedding, language, light=True) if embedding.learns_documents else None

    def vector(tokens: Sequence[str]) -> Array:
        ids = token_ids(words, tokens)
        if infer:
            return infer(ids)[0]
        own = for_words(embedding, language, Strings.of(tokens), ids[:-1])
        return inferrer_for(own, language)(np.array([*range(len(tokens)), END], np.int32))[0]

    return vector


class Texts(NamedTuple):
    """New documents, read with a model's tokenizer and the ids of its words."""

    embedding: Embedding
    language: str
    corpus: Corpus
    resources: Resources

    @classmethod
    def read(
        cls, embedding: Embedding, source: Source, options: Options, output: str | None = None, labelled: bool = False
    ) -> "Texts":
        """`options` has the language, the threads and how to read. Scratch files go beside `output`."""
        # A search never loads the kernels.
        from w2vcli.corpus.loading import CorpusRequest, WordFilter, encoded_file, read_corpus, read_every_word
        from w2vcli.corpus.word_table import WordTable

        reading, language = options.reading(), embedding.language(options.text("lang"))
        if embedding.tokenizer and reading.tokenizer and reading.tokenizer.name != embedding.tokenizer.name:
            raise UsageError(
                f"{embedding.name}: was trained with --tokenizer {embedding.tokenizer.name}, "
                "and reads text with no other"
            )
        words, resources = embedding.words[language], options.compute().resources(output)
        word_filter = WordFilter(Vocabulary(words.keys, np.zeros(len(words), np.int64)))
        reading = dataclasses.replace(reading, tokenizer=embedding.tokenizer or reading.tokenizer, labelled=labelled)
        if composes(embedding, language) and not encoded_file(source):
            corpus = read_every_word(source, reading, resources)
            embedding = for_words(
                embedding, language, corpus.vocabulary.words, WordTable(words.keys).find(corpus.vocabulary.words)
            )
        else:
            corpus = read_corpus(CorpusRequest(source, reading, word_filter), resources)
        if not corpus.catalog.count:
            raise NoDocuments(f"{corpus.name}: the corpus is empty; it has no documents")
        return cls(embedding, language, corpus, resources)

    def infer(self) -> Array:
        """A row for each document."""
        inferrer, count, dimension = (
            inferrer_for(self.embedding, self.language),
            self.corpus.catalog.count,
            self.embedding.dimension,
        )
        machine.require_memory(4 * count * dimension, f"a vector for each of {count:,} documents", "split the corpus")
        vectors, done = np.empty((count, dimension), np.float32), 0
        batches = (
            part
            for batch in self.corpus.whole_documents(_BATCH_TOKENS)
            for part in np.split(batch, np.flatnonzero(batch == END)[_BATCH_DOCUMENTS - 1 : -1 : _BATCH_DOCUMENTS] + 1)
        )
        with report.progress("inferring", count, " documents") as advance:
            for batch in self.resources.pool.stream(inferrer, batches):
                if not np.isfinite(batch).all():
                    raise not_finite()
                vectors[done : done + len(batch)] = batch
                done += len(batch)
                advance(len(batch))
        return vectors


def _table(vectors: Array, catalog: Catalog) -> Vectors:
    keys, rows = catalog.vector_rows()
    if rows is not None:
        sums = np.zeros((len(keys), vectors.shape[1]), np.float32)
        np.add.at(sums, rows, vectors)
        vectors = sums / np.bincount(rows).astype(np.float32)[:, None]
    report_empty(vectors, keys)
    return Vectors(keys, VectorStore(vectors), noun="document id")


def _inferred_part(embedding: Embedding, part: Source, options: Options) -> tuple[Array, Catalog]:
    try:
        texts = Texts.read(embedding, part, options)
    except NoDocuments:
        return np.zeros((0, embedding.dimension), np.float32), Catalog()
    return texts.infer(), texts.corpus.catalog


def inferred(
    embedding: Embedding, source: Source, options: Options, output: str | None = None,
    check: Callable[[Catalog], object] = lambda catalog: None,
) -> Vectors:  # fmt: skip
    """In input order; with tags, each tag has the mean of its documents' vectors. `check` can refuse early."""
    if not options.compute().cluster:
        texts = Texts.read(embedding, source, options, output)
        check(texts.corpus.catalog)
        return _table(texts.infer(), texts.corpus.catalog)
    from w2vcli.training.executors import on_cluster

    parts = []
    for part in on_cluster(functools.partial(_inferred_part, embedding.without_documents()), source, options):
        check(part[1])
        parts.append((np.array(part[0]), copy.deepcopy(part[1])))  # Ray's own memory ends with the connection
    if not (catalog := Catalog.joined([catalog for _, catalog in parts])).count:
        raise NoDocuments(f"{source_name(source)}: the corpus is empty; it has no documents")
    catalog.check_ids()
    return _table(np.concatenate([vectors for vectors, _ in parts]), catalog)


def infer_file(model: ModelSource, source: Source, output: str, options: Options) -> None:
    """The whole job of `w2vcli infer`."""
    from w2vcli.formats.vector_files import check_keys, companion_path, vector_format

    format = vector_format(output, options.text("format"))
    check_outputs([output, companion_path(output, format)], [*model.paths(), *paths_of(source)])
    table = inferred(
        embedding := model.open(),
        source,
        options,
        output,
        lambda catalog: check_keys(output, catalog.vector_rows()[0], format),
    )
    written = embedding.only(table)
    written.notes = {"inferred_by": embedding.fingerprint()}
    written.save(output, format)
