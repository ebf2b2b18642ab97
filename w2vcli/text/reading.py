"""Which words a corpus keeps, and reading it with them: from text, or from a file that `vocab --encode` saved."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from w2vcli import report
from w2vcli.errors import DataError, UsageError
from w2vcli.formats.native import NativeFile, is_native
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Entry, Vocabulary
from w2vcli.settings import Reading
from w2vcli.text.corpus import END, UNKNOWN, Corpus
from w2vcli.text.encoding import Resources, Scan
from w2vcli.text.sources import Documents, Source
from w2vcli.text.word_table import WordTable

DEFAULT_MIN_COUNT = 5
Ranker = Callable[[int], Iterator[Entry]]  # a least count -> the words that reach it, in a vocabulary's order


@dataclasses.dataclass(frozen=True)
class Selection:
    """The words of a given vocabulary, or the corpus's own most frequent."""

    vocabulary: Vocabulary | None = None
    min_count: int | None = None
    max_vocab: int | None = None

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


class Order(NamedTuple):
    """What to read, and how."""

    source: Source
    reading: Reading
    selection: Selection
    openings: bool = False  # keep each document's first words
    old: Strings | None = None  # words that come first, and stay however rare they are here

    def fixed_vocabulary(self) -> Vocabulary | None:
        """The vocabulary, if it is known before the text is read."""
        given = self.selection.vocabulary
        return None if given is None else self.after_old(self.selection.trim(given))

    def counted_vocabulary(self, ranker: Ranker, name: str, tokens: int) -> Vocabulary:
        if self.old is None:
            return Vocabulary.of(self.selection.choose(ranker, name, tokens))
        _require_tokens(name, tokens)
        return self.after_old(Vocabulary.of(itertools.islice(ranker(self.selection.least), self.selection.max_vocab)))

    def after_old(self, found: Vocabulary) -> Vocabulary:
        """With old words, the counts are yet to be taken."""
        if self.old is None:
            return found
        known = set(self.old.encoded())
        words = Strings.of_bytes([*self.old.encoded(), *(word for word in found.words.encoded() if word not in known)])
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


def _reopen(file: NativeFile, order: Order, folder: str) -> Corpus:
    corpus, reading, selection = Corpus.stored_in(file), order.reading, order.selection
    if reading.tokenizer not in ("", corpus.tokenizer):
        raise DataError(
            f"{file.path}: was encoded with --tokenizer {corpus.tokenizer}, not {reading.tokenizer}; encode it again"
        )
    if selection.min_count is not None and selection.least < file.value("min_count", int):
        raise DataError(
            f"{file.path}: holds only words seen {file.metadata['min_count']} times; "
            "encode it again with a lower --min-count"
        )
    if reading.tag_field and corpus.catalog.tags is None:
        raise DataError(f"{file.path}: holds no tags; encode it again with --tag-field")
    return _with_vocabulary(
        corpus, order.fixed_vocabulary() or order.after_old(selection.trim(corpus.vocabulary)), folder
    )


def read_corpus(order: Order, resources: Resources) -> Corpus:
    if file := encoded_file(order.source):
        corpus = _reopen(file, order, resources.folder)
    else:
        fixed = order.fixed_vocabulary()
        scan = Scan(order.source, order.reading, resources, fixed, openings=order.openings)
        corpus = scan.finish(fixed or order.counted_vocabulary(scan.counter.ranked, scan.name, scan.words))
    if order.old is not None:
        corpus.vocabulary = corpus.vocabulary._replace(counts=corpus.word_counts())
    return corpus


def count_words(order: Order, resources: Resources) -> Iterator[Entry]:
    """The vocabulary alone, as a stream: it need not fit in memory."""
    if encoded_file(order.source):
        return iter(read_corpus(order, resources).vocabulary.entries())
    scan = Scan(order.source, order.reading, resources, keep_tokens=False)
    return order.selection.choose(scan.counter.ranked, scan.name, scan.words)
