"""A corpus of new documents, read as an encoder reads text, and their vectors."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.loading import CorpusRequest, WordFilter, encoded_file, read_corpus, read_every_word
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Source
from w2vcli.corpus.tokenizer_choice import tokenizer_for_keys
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import machine, report
from w2vcli.runtime.arrays import Array, aligned_rows, all_finite
from w2vcli.runtime.errors import DataError, NoDocuments, UsageError
from w2vcli.runtime.resources import Resources
from w2vcli.vectors.best import not_finite
from w2vcli.vectors.encoder import Encoder, Inferrer
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.store import VectorStore

_BATCH_TOKENS = 1 << 15
_BATCH_DOCUMENTS = 256
_STATIC_BATCH_DOCUMENTS = 4096


def reading_for(encoder: Encoder, reading: Reading) -> Reading:
    """With the encoder's tokenizer, if it has one."""
    if reading.tokenizer and isinstance(encoder, StaticEncoder):
        raise UsageError(f"{encoder.name}: is a static model, which has its own tokenizer; leave out --tokenizer")
    if encoder.tokenizer is None:
        return reading
    if reading.tokenizer and reading.tokenizer.name != encoder.tokenizer.name:
        raise UsageError(
            f"{encoder.name}: was trained with --tokenizer {encoder.tokenizer.name}, and reads text with no other"
        )
    return dataclasses.replace(reading, tokenizer=encoder.tokenizer)


def _with_tokenizer(encoder: Encoder, reading: Reading, language: str) -> Reading:
    """Another tool's vectors get one by their keys alone, so that a document's vector depends on no other document."""
    reading = reading_for(encoder, reading)
    if reading.tokenizer or reading.group_by:
        return reading
    return dataclasses.replace(reading, tokenizer=tokenizer_for_keys(encoder.words[language].keys))


def is_zero(vectors: Array) -> Array:
    """A flag for each row. Its first number settles nearly all of them."""
    flags = vectors[:, 0] == 0
    flags[flags] = ~vectors[flags].any(axis=1)
    return flags


def report_empty(vectors: Array, keys: Strings) -> None:
    report_zeros(is_zero(vectors), keys)


def report_zeros(is_empty: Array, keys: Strings) -> None:
    """Say how many documents got a zero vector."""
    empty = np.flatnonzero(is_empty)
    if len(empty):
        documents = report.counted(len(empty), "document")
        report.notice(f"{documents} with no known word got a zero vector, such as {keys[empty[0]]!r}")


@dataclasses.dataclass
class Texts:
    """A corpus that an encoder is about to turn into vectors.

    Its ids are usually rows of the encoder's words. But an encoder with subwords also needs the unknown words, so then
    the corpus has a vocabulary of its own, and `rows` has each of those words' row in the encoder, or -1.
    """

    encoder: Encoder
    language: str
    corpus: Corpus
    resources: Resources
    rows: Array | None = None

    @classmethod
    def read(cls, encoder: Encoder, source: Source, reading: Reading, resources: Resources, language: str) -> "Texts":
        if isinstance(encoder, StaticEncoder):
            texts: Texts = _StaticTexts(encoder, language, _table_rows(encoder, source, reading, resources), resources)
        else:
            texts = cls._read_words(encoder, source, reading, resources, language)
        if not texts.corpus.catalog.count:
            raise NoDocuments(f"{texts.corpus.name}: the corpus is empty; it has no documents")
        return texts

    @classmethod
    def _read_words(
        cls, encoder: Encoder, source: Source, reading: Reading, resources: Resources, language: str
    ) -> "Texts":
        is_encoded = encoded_file(source) is not None
        reading = reading_for(encoder, reading) if is_encoded else _with_tokenizer(encoder, reading, language)
        keys = encoder.words[language].keys
        rows = None
        if encoder.composes(language) and not is_encoded:
            corpus = read_every_word(source, reading, resources)
            rows = WordTable(keys).find(corpus.vocabulary.words)
        else:
            known_words = WordFilter(Vocabulary(keys, np.zeros(len(keys), np.int64)))
            corpus = read_corpus(CorpusRequest(source, reading, known_words), resources)
        return cls(encoder, language, corpus, resources, rows)

    def word_vectors(self) -> VectorStore:
        """A row for each of the corpus's ids. A model with subwords composes the words that it lacks."""
        words = self.encoder.words[self.language]
        if self.rows is None:
            return words.store
        return words.for_words(self.corpus.vocabulary.words, self.rows).store

    def vectors(self) -> Array:
        """A row for each document."""
        count = self.corpus.catalog.count
        dimension = self.encoder.dimension
        size = count * dimension * np.dtype(np.float32).itemsize
        machine.require_memory(size, f"a vector for each of {count:,} documents", "split the corpus")
        vectors = np.empty((count, dimension), np.float32)
        done = 0
        for batch in self.vector_batches():
            vectors[done : done + len(batch)] = batch
            done += len(batch)
        return vectors

    def vector_batches(self) -> Iterator[Array]:
        """The same rows, a few at a time."""
        with report.progress("inferring", self.corpus.catalog.count, " documents") as advance:
            for batch in self.resources.pool.stream(self._inferrer(), self._batches()):
                if not all_finite(batch):
                    raise not_finite()
                yield batch
                advance(len(batch))

    def _inferrer(self) -> Inferrer:
        if self.rows is None:
            return self.encoder.inferrer(self.language)
        return self.encoder.inferrer_for(self.corpus.vocabulary.words, self.rows, self.language)

    def _batches(self) -> Iterator[Array]:
        return _batches_of(self.corpus, _BATCH_DOCUMENTS)


def _batches_of(corpus: Corpus, most_documents: int) -> Iterator[Array]:
    """Of whole documents, and neither too many tokens nor too many documents."""
    for tokens in corpus.whole_documents(_BATCH_TOKENS):
        ends = np.flatnonzero(tokens == END) + 1
        cuts = ends[most_documents - 1 : -1 : most_documents]  # none after the last document
        yield from np.split(tokens, cuts)


def _table_rows(encoder: StaticEncoder, source: Source, reading: Reading, resources: Resources) -> Corpus:
    from w2vcli.vectors.static.reading import read_tokens

    if file := encoded_file(source):
        raise DataError(
            f"{file.path}: an encoded corpus has lost the text, which a static model needs; give the text itself"
        )
    return read_tokens(encoder, source, reading_for(encoder, reading), resources)


class _StaticTexts(Texts):
    """Its ids are rows of a static model's table of tokens."""

    encoder: StaticEncoder

    def word_vectors(self) -> VectorStore:
        return self.encoder.table

    def _inferrer(self) -> Inferrer:
        from w2vcli.kernels.static import pool_rows

        table = aligned_rows(self.encoder.table.finite_matrix())
        width = table.shape[1]
        normalise = self.encoder.pooling.normalise

        def infer(tokens: Array) -> Array:
            vectors = np.empty((np.count_nonzero(tokens == END), self.encoder.dimension), np.float32)
            pool_rows(tokens, table, normalise, np.zeros(width, np.float32), np.zeros(width), vectors)
            return vectors

        return infer

    def _batches(self) -> Iterator[Array]:
        """A document costs so little here that batches of a few hundred would keep the threads waiting."""
        return _batches_of(self.corpus, _STATIC_BATCH_DOCUMENTS)
