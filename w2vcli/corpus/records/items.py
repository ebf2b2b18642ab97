"""What the reader of a format yields, before it is gathered into batches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from w2vcli.corpus.records.batch import CodedLabels
from w2vcli.corpus.records.verbatim import Rows
from w2vcli.corpus.sources import Piece
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.parallel import Pool


class OpenFile(NamedTuple):
    """What the reader of a format is given."""

    name: str  # for messages
    piece: Piece
    blocks: Iterator[bytes]  # its content, decompressed
    with_fields: bool  # the caller wants every field of a record, each in its own type
    pool: Pool | None = None  # if there is one, the caller takes `Columns`, which these threads may make


class Record(NamedTuple):
    """One document. Tokens that are cut already are a `Joined` text."""

    text: str
    id: str = ""
    labels: tuple[str, ...] = ()
    tag: str = ""
    line: int = 0  # where it starts in its file, or 0 if it has no line
    original: Mapping[str, object] | None = None  # all of its fields, if it has any


class PlainText(NamedTuple):
    """UTF-8 in which a newline ends each document. It may start and end within a document.

    Plain text is never parsed into records, so that it costs no work for each line and a line may have any length.
    """

    data: bytes
    id: str = ""  # of the last document that ends here
    unterminated: bool = False  # the file lacked its last newline, and the reader has added it


class Columns(NamedTuple):
    """One record or more, which cost no work in Python for each. A column that is None is empty, or is not wanted."""

    text: bytes  # valid UTF-8 in which a newline ends each record; a text's own newlines have become spaces
    lines: Array  # int64: where each record starts in its file
    ids: Sequence[str] | None = None
    labels: CodedLabels | None = None


Item = Record | PlainText | Columns


class Part(NamedTuple):
    """The documents of one file, or of a Python iterable."""

    name: str
    items: Iterator[Item]


class Stretch(NamedTuple):
    """Some documents, and the same records as they were read. One with no record tells a table's columns."""

    items: Iterable[Item]  # all of one kind, and only one if it is `Columns`
    rows: Rows
