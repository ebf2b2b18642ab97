"""Which words a corpus keeps, and reading it with them: from text, or from a file that `vocab --encode` saved."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.corpus_builder import CorpusBuilder
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Source, paths_of
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.native import NativeFile, is_native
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

    @property
    def least(self) -> int:
        """The count that a word of the corpus needs."""
        return DEFAULT_MIN_COUNT if self.min_count is None else max(self.min_count, 1)

    def trim(self, vocabulary: Vocabulary) -> Vocabulary:
        trimmed = vocabulary.trimmed(self.min_count, self.max_vocab)
        if not trimmed.size:
            raise DataError(f"no word of the vocabulary has a count of {self.min_count} or more; lower --min-count")
        return trimmed

    def choose(self, ranker: Ranker, name: str, tokens: int) -> Iterator[Entry]:
        """The corpus's most frequent words. A corpus that has none is refused."""
        _require_tokens(name, tokens)
        ranked = ranker(self.least)
        first = next(ranked, None)
        if first is None:
            raise self.no_word_in(name)
        return itertools.islice(itertools.chain([first], ranked), self.max_vocab)

    def no_word_in(self, name: str) -> DataError:
        return DataError(f"{name}: no word occurs {self.least} times or more; lower --min-count")


class CorpusRequest(NamedTuple):
    """What to read, and how."""

    source: Source
    reading: Reading
    word_filter: WordFilter
    old_words: Strings | None = None  # words that come first, and stay however rare they are here
    with_ids: bool = True  # without, the documents' ids are neither kept nor checked

    def fixed_vocabulary(self) -> Vocabulary | None:
        """The vocabulary, if it is known before the text is read."""
        given = self.word_filter.vocabulary
        return None if given is None else self.after_old(self.word_filter.trim(given))

    def counted_vocabulary(self, ranker: Ranker, name: str, tokens: int) -> Vocabulary:
        frequent = itertools.islice(ranker(self.word_filter.least), self.word_filter.max_vocab)
        return self.checked_vocabulary(Vocabulary.of(frequent), name, tokens)

    def checked_vocabulary(self, frequent: Vocabulary, name: str, tokens: int) -> Vocabulary:
        """From the corpus's words that pass the filter. A corpus that leaves no vocabulary is refused."""
        _require_tokens(name, tokens)
        if self.old_words is None and not frequent.size:
            raise self.word_filter.no_word_in(name)
        return self.after_old(frequent)

    def after_old(self, found: Vocabulary) -> Vocabulary:
        """The old words, if there are any, and then the others. Their counts are then yet to be taken."""
        if self.old_words is None:
            return found
        old_words = self.old_words.encoded()
        known = set(old_words)
        new_words = [word for word in found.words.encoded() if word not in known]
        words = Strings.of_bytes([*old_words, *new_words])
        return Vocabulary(words, np.zeros(len(words), np.int64))


def _require_tokens(name: str, tokens: int) -> None:
    if not tokens:
        raise DataError(f"{name}: the corpus is empty; it has no words")


def _vocabulary_summary(vocabulary: Vocabulary, request: CorpusRequest) -> str:
    summary = f"a vocabulary of {report.counted(vocabulary.size, 'word')}"
    if request.old_words is None:
        return summary
    if request.reading.labelled:  # a classifier chooses its vocabulary later, and may take no word from --init
        return report.counted(int(np.count_nonzero(vocabulary.counts)), "different word")
    return f"{summary}, {len(request.old_words):,} of them from --init"


def announce(
    request: CorpusRequest, name: str, tokens: int, documents: int, vocabulary: Vocabulary, any_known: bool
) -> None:
    """Say what is about to be counted or trained on, unless it is nothing."""
    _require_tokens(name, tokens)
    if not any_known:
        raise DataError(f"{name}: has no word of the vocabulary; check --vocab, --min-count and --tokenizer")
    size = f"{report.counted(tokens, 'token')} in {report.counted(documents, 'document')}"
    report.notice(f"{name}: {size}; {_vocabulary_summary(vocabulary, request)}")


def encoded_file(source: Source) -> NativeFile | None:
    """The source as a corpus that `vocab --encode` saved, if it is one."""
    paths = paths_of(source)
    native = [path for path in paths if is_native(path)]
    if not native:
        return None
    file = NativeFile(native[0], "corpus")
    if len(paths) > 1:
        raise UsageError(f"{file.path}: an encoded corpus has its own vocabulary, so it must be the only CORPUS")
    return file


def _with_vocabulary(corpus: Corpus, vocabulary: Vocabulary, resources: Resources) -> Corpus:
    """The same text, with the ids of another vocabulary."""
    if vocabulary.hash == corpus.vocabulary.hash:
        return dataclasses.replace(corpus, vocabulary=vocabulary)
    new_ids = WordTable(vocabulary.words).find(corpus.vocabulary.words)
    return corpus.translated(new_ids, vocabulary, resources)


def _check_encoded(file: NativeFile, corpus: Corpus, request: CorpusRequest) -> None:
    """Refuse a request for something that the encoded corpus has lost."""
    reading = request.reading
    word_filter = request.word_filter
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


def _read_encoded(file: NativeFile, request: CorpusRequest, resources: Resources) -> Corpus:
    corpus = Corpus.stored_in(file)
    _check_encoded(file, corpus, request)
    vocabulary = request.fixed_vocabulary() or request.after_old(request.word_filter.trim(corpus.vocabulary))
    return _with_vocabulary(corpus, vocabulary, resources)


def _read_text(request: CorpusRequest, resources: Resources) -> Corpus:
    fixed = request.fixed_vocabulary()
    builder = CorpusBuilder(request.source, request.reading, resources, fixed, with_ids=request.with_ids)
    if fixed:
        return builder.finish(fixed)
    frequent = builder.counter.vocabulary(request.word_filter.least, request.word_filter.max_vocab)
    return builder.finish(request.checked_vocabulary(frequent, builder.name, builder.words))


def read_corpus(request: CorpusRequest, resources: Resources) -> Corpus:
    file = encoded_file(request.source)
    corpus = _read_encoded(file, request, resources) if file else _read_text(request, resources)
    if request.old_words is not None:
        corpus.vocabulary = corpus.vocabulary._replace(counts=corpus.word_counts())
    return corpus


def read_every_word(source: Source, reading: Reading, resources: Resources) -> Corpus:
    """With the corpus's own vocabulary, which may be empty."""
    builder = CorpusBuilder(source, reading, resources)
    return builder.finish(builder.counter.vocabulary(1))


def count_words(request: CorpusRequest, resources: Resources) -> Iterator[Entry]:
    """The vocabulary alone, as a stream: it need not fit in memory."""
    if encoded_file(request.source):
        return iter(read_corpus(request, resources).vocabulary.entries())
    builder = CorpusBuilder(request.source, request.reading, resources, keep_tokens=False)
    return request.word_filter.choose(builder.counter.ranked, builder.name, builder.words)
