"""Vectors for new documents, from any model."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from w2vcli import machine, report
from w2vcli.arrays import Array
from w2vcli.counts.documents import Bags
from w2vcli.errors import DataError, UsageError
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.models import model_module
from w2vcli.models.base import Inferrer
from w2vcli.settings import Reading
from w2vcli.text.corpus import END, Corpus
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.queries import frequency_weights
from w2vcli.vectors.table import VectorTable, not_finite

if TYPE_CHECKING:
    from w2vcli.text.encoding import Resources
    from w2vcli.text.sources import Source

_BATCH_TOKENS, _BATCH_DOCUMENTS = 1 << 15, 256


def _mean_inferrer(words: VectorTable, weights: Array) -> Inferrer:
    def infer(tokens: Array) -> Array:
        bags = Bags.of_tokens(tokens)
        sums = bags._replace(amounts=bags.amounts * weights[bags.words]).sums(words.vectors)
        return sums / np.maximum(bags.totals(), 1).astype(np.float32)[:, None]

    return infer


def inferrer_for(embedding: Embedding, language: str, light: bool = False) -> Inferrer:
    """A model with only words gives the mean of their vectors, in which frequent words count for little."""
    if embedding.documents is None and not embedding.settings.get("infers"):
        return _mean_inferrer(embedding.words[language], frequency_weights(embedding.words[language]))
    if "limit" in embedding.settings:
        raise UsageError("a model of documents needs all of its words to read new text; leave out --limit")
    module = model_module(embedding.settings.get("model", ""))
    if not hasattr(module, "inferrer"):
        raise DataError(f"{embedding.name}: its settings are damaged; copy it again or train it anew")
    inferrer: Inferrer = module.inferrer(embedding, language, light)
    return inferrer


def token_ids(words: VectorTable, tokens: Sequence[str]) -> Array:
    """One document, for an inferrer."""
    return np.array([*map(words.find, tokens), END], np.int32)


def read_for(
    embedding: Embedding,
    language: str,
    source: "Source",
    reading: Reading,
    resources: "Resources",
    openings: bool = False,
) -> Corpus:
    """A corpus with the model's tokenizer and the ids of its words."""
    from w2vcli.text.reading import Order, Selection, read_corpus

    if embedding.tokenizer and reading.tokenizer not in ("", embedding.tokenizer):
        raise UsageError(
            f"{embedding.name}: was trained with --tokenizer {embedding.tokenizer}, and reads text with no other"
        )
    words = embedding.words[language]
    selection = Selection(Vocabulary(words.keys, np.zeros(len(words), np.int64)))
    reading = dataclasses.replace(reading, tokenizer=embedding.tokenizer or reading.tokenizer)
    corpus = read_corpus(Order(source, reading, selection, openings), resources)
    if not corpus.catalog.count:
        raise DataError(f"{corpus.name}: the corpus is empty; it has no documents")
    return corpus


def infer_corpus(inferrer: Inferrer, corpus: Corpus, dimension: int, resources: "Resources") -> Array:
    count = corpus.catalog.count
    machine.require_memory(4 * count * dimension, f"a vector for each of {count:,} documents", "split the corpus")
    vectors, done = np.empty((count, dimension), np.float32), 0
    batches = (
        part
        for batch in corpus.whole_documents(_BATCH_TOKENS)
        for part in np.split(batch, np.flatnonzero(batch == END)[_BATCH_DOCUMENTS - 1 : -1 : _BATCH_DOCUMENTS] + 1)
    )
    with report.progress("inferring", count, " documents") as advance:
        for batch in resources.pool.stream(inferrer, batches):
            if not np.isfinite(batch).all():
                raise not_finite()
            vectors[done : done + len(batch)] = batch
            done += len(batch)
            advance(len(batch))
    return vectors


def infer_table(embedding: Embedding, language: str, corpus: Corpus, resources: "Resources") -> VectorTable:
    """In input order; with tags, each tag has the mean of its documents' vectors."""
    vectors = infer_corpus(inferrer_for(embedding, language), corpus, embedding.dimension, resources)
    keys, rows = corpus.catalog.vector_rows()
    if rows is not None:
        sums = np.zeros((len(keys), embedding.dimension), np.float32)
        np.add.at(sums, rows, vectors)
        vectors = sums / np.bincount(rows).astype(np.float32)[:, None]
    return VectorTable(keys, vectors, noun="document id")
