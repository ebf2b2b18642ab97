"""Which words a corpus keeps, and reading it with them: from text, or from a file that `vocab --encode` saved."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.corpus import END, UNKNOWN, Corpus
from w2vcli.corpus.corpus_builder import CorpusBuilder
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Documents, Source
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.native import NativeFile, is_native
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Entry, Vocabulary, read_vocabulary
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.resources import Resources

DEFAULT_MIN_COUNT = 5
Ranker = Callable[[int], Iterator[Entry]]  # a least count -> the words that reach it, in a vocabulary's order


@dataclasses.dataclass(frozen=True)
class WordFilter:
    """The words of a given vocabulary, or the corpus's own most frequent."""

    vocabulary: Vocabulary | None = None
    min_count: int | None = None
    max_vocab: int | None = None

    @classmethod
    def from_file(
        cls, path: str | None, decoding: Decoding, *, min_count: int | None = None, max_vocab: int | None = None
    ) -> "WordFilter":
        """With the words of the vocabulary file at `path`, if there is one."""
        vocabulary = read_vocabulary(path, decoding) if path else None
        return cls(vocabulary, min_count, max_vocab)

    @classmethod
    def of(cls, options, reading):
        decoding = reading if "cooc" in options else reading.for_side_file()
        return cls.from_file(
            options.text("vocab"),
            decoding,
            min_count=options.number("min_count"),
            max_vocab=options.number("max_vocab"),
        )

    @property
    def least(self) -> int:
        return DEFAULT_MIN_COUNT if self.min_count is None else max(self.min_count, 1)

    def trim(self, vocabulary: Vocabulary) -> Vocabulary:
        trimmed = vocabulary.trimmed(self.min_count, self.max_vocab)
        if not trimmed.size:
            raise DataError(f"no word of the vocabulary has a count of {self.min_count} or more; lower --min-count")
        return trimmed

    def choose(self, ranker: Ranker, name: str, tokens: int) -> Iterator[Entry]:
        _require_tokens(name, tokens)
        if (first := next(ranked := ranker(self.least), None)) is None:
            raise DataError(f"{name}: no word occurs {self.least} times or more; lower --min-count")
        return itertools.islice(itertools.chain([first], ranked), self.max_vocab)


class CorpusRequest(NamedTuple):
    """What to read, and how."""

    source: Source
    reading: Reading
    word_filter: WordFilter
    old_words: Strings | None = None  # words that come first, and stay however rare they are here

    def fixed_vocabulary(self) -> Vocabulary | None:
        """The vocabulary, if it is known before the text is read."""
        given = self.word_filter.vocabulary
        return None if given is None else self.after_old(self.word_filter.trim(given))

    def counted_vocabulary(self, ranker: Ranker, name: str, tokens: int) -> Vocabulary:
        if self.old_words is None:
            return Vocabulary.of(self.word_filter.choose(ranker, name, tokens))
        _require_tokens(name, tokens)
        return self.after_old(
            Vocabulary.of(itertools.islice(ranker(self.word_filter.least), self.word_filter.max_vocab))
        )

    def after_old(self, found: Vocabulary) -> Vocabulary:
        """With old words, the counts are yet to be taken."""
        if self.old_words is None:
            return found
        known = set(self.old_words.encoded())
        words = Strings.of_bytes(
            [*self.old_words.encoded(), *(word for word in found.words.encoded() if word not in known)]
        )
        return Vocabulary(words, np.zeros(len(words), np.int64))


def _require_tokens(name: str, tokens: int) -> None:
    if not tokens:
        raise DataError(f"{name}: the corpus is empty; it has no words")


def announce(name: str, tokens: int, documents: int, vocabulary: Vocabulary, any_known: bool) -> None:
    """Say what is about to be counted or trained on, unless it is nothing."""
    _require_tokens(name, tokens)
    if not any_known:
        raise DataError(f"{name}: has no word of the vocabulary; check --vocab, --min-count and --tokenizer")
    counts = map(report.counted, (tokens, documents, vocabulary.size), ("token", "document", "word"))
    report.notice("{}: {} in {}; a vocabulary of {}".format(name, *counts))


def encoded_file(source: Source) -> NativeFile | None:
    """The source as a corpus that `vocab --encode` saved, if it is one."""
    if isinstance(source, Documents) or not (native := [piece.path for piece in source if is_native(piece.path)]):
        return None
    file = NativeFile(native[0], "corpus")
    if len(source) > 1:
        raise UsageError(f"{file.path}: an encoded corpus has its own vocabulary, so it must be the only CORPUS")
    return file


def _with_vocabulary(corpus: Corpus, vocabulary: Vocabulary, folder: str) -> Corpus:
    """The same text, with the ids of another vocabulary."""
    if vocabulary.hash == corpus.vocabulary.hash:
        return dataclasses.replace(corpus, vocabulary=vocabulary)
    translation = np.append(WordTable(vocabulary.words).find(corpus.vocabulary.words), [END, UNKNOWN]).astype(np.int32)
    tokens = Scratch(folder, np.int32)
    for batch in corpus.tokens.batches():
        tokens.append(translation.take(batch))
    return dataclasses.replace(corpus, tokens=tokens, vocabulary=vocabulary)


def _reopen(file: NativeFile, request: CorpusRequest, folder: str) -> Corpus:
    corpus, reading, word_filter = Corpus.stored_in(file), request.reading, request.word_filter
    if reading.tokenizer and reading.tokenizer.name != corpus.tokenizer.name:
        raise DataError(
            f"{file.path}: was encoded with --tokenizer {corpus.tokenizer.name}, not {reading.tokenizer.name}; "
            "encode it again"
        )
    if word_filter.min_count is not None and word_filter.least < file.value("min_count", int):
        raise DataError(
            f"{file.path}: holds only words seen {file.metadata['min_count']} times; "
            "encode it again with a lower --min-count"
        )
    if (reading.tokenizer and reading.tokenizer.joining) or reading.group_by:
        need = "--group-by" if reading.group_by else "a model's phrases and stop words"
        raise DataError(
            f"{file.path}: an encoded corpus has lost the text, which {need} would need; give the text itself"
        )
    if reading.tag_field and corpus.catalog.tags is None:
        raise DataError(f"{file.path}: holds no tags; encode it again with --tag-field")
    return _with_vocabulary(
        corpus, request.fixed_vocabulary() or request.after_old(word_filter.trim(corpus.vocabulary)), folder
    )


def read_corpus(request: CorpusRequest, resources: Resources) -> Corpus:
    if file := encoded_file(request.source):
        corpus = _reopen(file, request, resources.folder)
    else:
        fixed = request.fixed_vocabulary()
        builder = CorpusBuilder(request.source, request.reading, resources, fixed)
        corpus = builder.finish(
            fixed or request.counted_vocabulary(builder.counter.ranked, builder.name, builder.words)
        )
    if request.old_words is not None:
        corpus.vocabulary = corpus.vocabulary._replace(counts=corpus.word_counts())
    return corpus


def read_every_word(source: Source, reading: Reading, resources: Resources) -> Corpus:
    """With the corpus's own vocabulary, which may be empty."""
    builder = CorpusBuilder(source, reading, resources)
    return builder.finish(Vocabulary.of(builder.counter.ranked(1) if builder.words else []))


def count_words(request: CorpusRequest, resources: Resources) -> Iterator[Entry]:
    """The vocabulary alone, as a stream: it need not fit in memory."""
    if encoded_file(request.source):
        return iter(read_corpus(request, resources).vocabulary.entries())
    builder = CorpusBuilder(request.source, request.reading, resources, keep_tokens=False)
    return request.word_filter.choose(builder.counter.ranked, builder.name, builder.words)
