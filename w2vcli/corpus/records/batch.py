"""Consecutive documents, as columns."""

import bisect
import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from w2vcli.corpus.records.verbatim import NO_ROWS, Rows
from w2vcli.runtime.arrays import Array

Value = TypeVar("Value")


class FileStart(NamedTuple):
    document: int  # the number of the file's first document in the corpus, from 0
    name: str


def place_in(files: Sequence[FileStart], document: int, line: int) -> str:
    """Where a document is, for a message. `line` is 0 for one that is not a record of a file."""
    file = files[bisect.bisect_right(files, document, key=lambda start: start.document) - 1]
    if line:
        return f"{file.name}, line {line}"
    return f"{file.name}, document {document - file.document + 1}"


class LineTexts(Sequence[str]):
    """Plain lines, which stay the bytes that were read until someone asks for them one by one."""

    def __init__(self, data: bytes, line_count: int) -> None:
        self.data = data
        self._line_count = line_count

    @functools.cached_property
    def _lines(self) -> list[str]:
        return self.data.decode().split("\n")[:-1]

    def __len__(self) -> int:
        return self._line_count

    def __getitem__(self, rows: Any) -> Any:
        return self._lines[rows]

    def __iter__(self) -> Iterator[str]:
        return iter(self._lines)


class BlankColumn(Sequence[Value]):
    """A column in which no document has a value. It takes no time for each document, as a list would."""

    def __init__(self, blank: Value, length: int) -> None:
        self._blank = blank
        self._rows = range(length)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: Any) -> Any:
        chosen = self._rows[rows]
        return BlankColumn(self._blank, len(chosen)) if isinstance(rows, slice) else self._blank

    def __iter__(self) -> Iterator[Value]:
        return itertools.repeat(self._blank, len(self))


class CodedLabels(Sequence[tuple[str, ...]]):
    """Each document's labels, as a place in a list of the distinct values."""

    def __init__(self, distinct: Sequence[tuple[str, ...]], codes: Array) -> None:
        self.distinct = distinct
        self.codes = codes

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Any:
        codes = self.codes[rows]
        return CodedLabels(self.distinct, codes) if isinstance(rows, slice) else self.distinct[codes]


@dataclasses.dataclass(frozen=True, kw_only=True)
class RecordBatch:
    """Every column has a value for each document. An id or a tag that a document lacks is empty."""

    first: int  # the number of its first document in the corpus, from 0
    texts: Sequence[str]  # with their line breaks; tokens that are cut already are a `Joined` text
    ids: Sequence[str]
    labels: Sequence[tuple[str, ...]]
    tags: Sequence[str]
    lines: Sequence[int]  # where each record starts in its file, or 0
    originals: Sequence[Mapping[str, object] | None]  # each record whole, if the reader was asked for fields
    files: Sequence[FileStart]  # those that its documents come from
    unterminated: int = 0  # how many of those end here, and lack their last newline
    verbatim: Rows = NO_ROWS  # the records as they were read, if the batch comes from `read_verbatim`

    def __len__(self) -> int:
        return len(self.texts)

    @functools.cached_property
    def fields(self) -> dict[str, list[object]]:
        """A column for every field, the text's too, with None where a document lacks it."""
        columns: dict[str, list[object]] = {}
        for row, original in enumerate(self.originals):
            for name, value in (original or {}).items():
                if name not in columns:
                    columns[name] = [None] * len(self)
                columns[name][row] = value
        return columns

    @property
    def is_plain_text(self) -> bool:
        """Plain text has no labels, tags or fields."""
        return isinstance(self.texts, LineTexts) and isinstance(self.lines, BlankColumn)

    @property
    def has_records(self) -> bool:
        """Whether any document has fields. It is known only if the reader was asked for them."""
        return any(original is not None for original in self.originals)

    def names(self) -> list[str]:
        """Each document's id, or else its number, counted from 1."""
        return [id or str(number) for number, id in enumerate(self.ids, self.first + 1)]

    def one_line_texts(self) -> list[str]:
        """The texts, with a space for each line break and between tokens that are cut already."""
        return [text.replace("\n", " ").replace("\0", " ") for text in self.texts]

    def place(self, row: int) -> str:
        """Where a document is, for a message."""
        return place_in(self.files, self.first + row, self.lines[row])
