"""gensim's readers of text files, each of which can be iterated many times."""

import io
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from w2vcli.compat.gensim.utils import to_unicode
from w2vcli.formats.decoding import UTF8
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.streams import byte_blocks, decoded, files_in

MAX_WORDS_IN_BATCH = 10_000
File = str | os.PathLike[str] | IO[Any]


def existing(path: str | os.PathLike[str]) -> str:
    """With `~` expanded. gensim's callers expect a `FileNotFoundError`."""
    name = os.path.expanduser(path)
    os.stat(name)
    return name


def privacy_of(source: Any) -> Privacy:
    """Of a path, an open file, or a corpus of ours. What a caller's own iterable reads cannot be known."""
    if isinstance(source, (str, os.PathLike)):
        return Privacy.of([os.path.expanduser(source)])
    name = getattr(source, "name", None)
    if isinstance(source, io.IOBase) and isinstance(name, str):
        return Privacy.of([name])
    return getattr(source, "_file_privacy", Privacy())


def is_fixed(corpus: Any) -> bool:
    """Whether every pass is known to give the same text. A caller's own class may shuffle, or draw new walks."""
    if isinstance(corpus, (str, os.PathLike)):
        return True
    if hasattr(corpus, "_is_fixed"):
        return bool(corpus._is_fixed)
    readers = (list, tuple, np.ndarray, LineSentence, PathLineSentences, Text8Corpus, TaggedLineDocument)
    return any(getattr(type(corpus), "__iter__", None) is reader.__iter__ for reader in readers)


def _texts(path: str | os.PathLike[str]) -> Iterator[str]:
    name = existing(path)
    return decoded(byte_blocks(name), name, UTF8)


def lines_of(source: File) -> Iterator[str]:
    """The lines of a file. They may have any length, since text8 is one line."""
    if not isinstance(source, (str, os.PathLike)):
        source.seek(0)
        yield from map(to_unicode, source)
        return
    pending: list[str] = []
    for text in _texts(source):
        *whole, rest = text.split("\n")
        if whole:
            whole[0] = "".join([*pending, whole[0]])
            pending = []
        yield from whole
        pending.append(rest)
    if any(pending):
        yield "".join(pending)


def _sentences(lines: Iterable[str], longest: int) -> Iterator[list[str]]:
    for words in map(str.split, lines):
        for start in range(0, len(words), longest):
            yield words[start : start + longest]


class LineSentence:
    """Each line of a file, split at white space, in pieces of at most `max_sentence_length` words."""

    def __init__(self, source: File, max_sentence_length: int = MAX_WORDS_IN_BATCH, limit: int | None = None) -> None:
        self.source = source
        self.max_sentence_length = max_sentence_length
        self.limit = limit

    @property
    def _file_privacy(self) -> Privacy:
        return privacy_of(self.source)

    def __iter__(self) -> Iterator[list[str]]:
        return _sentences(itertools.islice(lines_of(self.source), self.limit), self.max_sentence_length)


class PathLineSentences(LineSentence):
    """As `LineSentence`, for all files of a folder in the order of their names. `limit` holds for each file."""

    def __init__(
        self, source: str | os.PathLike[str], max_sentence_length: int = MAX_WORDS_IN_BATCH, limit: int | None = None
    ) -> None:
        super().__init__(source, max_sentence_length, limit)
        path = os.path.expanduser(source)
        if not os.path.exists(path):
            raise ValueError(f"{source}: no such file or folder")
        self.input_files = list(files_in(path)) if os.path.isdir(path) else [path]

    @property
    def _file_privacy(self) -> Privacy:
        return Privacy.of(self.input_files)

    def __iter__(self) -> Iterator[list[str]]:
        for path in self.input_files:
            yield from LineSentence(path, self.max_sentence_length, self.limit)


class Text8Corpus:
    """A file's words in pieces of `max_sentence_length`, whatever its lines."""

    def __init__(self, fname: str | os.PathLike[str], max_sentence_length: int = MAX_WORDS_IN_BATCH) -> None:
        self.fname = fname
        self.max_sentence_length = max_sentence_length

    @property
    def _file_privacy(self) -> Privacy:
        return privacy_of(self.fname)

    def _words(self) -> Iterator[list[str]]:
        unfinished = ""
        for text in _texts(self.fname):
            words = (unfinished + text).split()
            unfinished = "" if text[-1].isspace() else words.pop()
            yield words
        yield unfinished.split()

    def __iter__(self) -> Iterator[list[str]]:
        words = itertools.chain.from_iterable(self._words())
        while sentence := list(itertools.islice(words, self.max_sentence_length)):
            yield sentence


class TaggedDocument(NamedTuple):
    words: list[str]
    tags: list[Any]

    def __str__(self) -> str:
        return f"TaggedDocument<{self.words}, {self.tags}>"


class TaggedLineDocument:
    """Each line of a file, tagged with its number from 0."""

    def __init__(self, source: File) -> None:
        self.source = source

    @property
    def _file_privacy(self) -> Privacy:
        return privacy_of(self.source)

    def __iter__(self) -> Iterator[TaggedDocument]:
        return (TaggedDocument(line.split(), [number]) for number, line in enumerate(lines_of(self.source)))
