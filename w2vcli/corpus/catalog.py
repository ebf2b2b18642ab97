"""What is known of a whole corpus's documents besides their words: ids, labels and tags."""

import array
import dataclasses
from collections.abc import Sequence

import numpy as np

from w2vcli.corpus.records.batch import BlankColumn, CodedLabels, FileStart, RecordBatch, place_in
from w2vcli.formats.native import NativeFile
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, shown

OPENING_CHARACTERS = 100
BETWEEN_LABELS = "\0"  # in the stored label of a document that has several


def opening(text: str) -> str:
    """The first words, on one line."""
    start = text[: 4 * OPENING_CHARACTERS]  # with room for runs of white space
    words = " ".join(start.replace("\0", " ").split())
    if len(words) <= OPENING_CHARACTERS:
        return words
    whole_words = words[: OPENING_CHARACTERS + 1].rpartition(" ")[0]
    return whole_words or words[:OPENING_CHARACTERS]


@dataclasses.dataclass
class Catalog:
    """A column is None when no document has a value in it, so a corpus of plain lines costs no memory."""

    count: int = 0
    ids: Strings | None = None  # an empty id stands for the document's number
    labels: Strings | None = None
    tags: Strings | None = None
    lines: Array | None = None  # where each record starts; 0 for a document that is not a record
    files: list[FileStart] = dataclasses.field(default_factory=list)
    unterminated: int = 0  # files of lines that lack a final newline

    @classmethod
    def joined(cls, parts: Sequence["Catalog"]) -> "Catalog":
        """The documents of the parts, one after another."""
        counts = [part.count for part in parts]
        whole = cls(
            ids=_joined_column([part.ids for part in parts], counts),
            labels=_joined_column([part.labels for part in parts], counts),
            tags=_joined_column([part.tags for part in parts], counts),
            unterminated=sum(part.unterminated for part in parts),
        )
        if any(part.lines is not None for part in parts):
            lines = [np.zeros(part.count, np.int64) if part.lines is None else part.lines for part in parts]
            whole.lines = np.concatenate(lines)
        for part in parts:
            whole.files += [FileStart(whole.count + first, name) for first, name in part.files]
            whole.count += part.count
        return whole

    @classmethod
    def stored_in(cls, file: NativeFile, count: int) -> "Catalog":
        return cls(
            count,
            ids=file.optional_strings("ids", count),
            labels=file.optional_strings("labels", count),
            tags=file.optional_strings("tags", count),
            files=[FileStart(0, file.path)],
        )

    def tensors(self) -> dict[str, Array]:
        tensors: dict[str, Array] = {}
        for name, column in (("ids", self.ids), ("labels", self.labels), ("tags", self.tags)):
            if column:
                tensors |= column.tensors(name)
        return tensors

    def place(self, document: int) -> str:
        """Where a document is, for a message."""
        line = 0 if self.lines is None else int(self.lines[document])
        return place_in(self.files, document, line)

    def labels_of(self, document: int) -> tuple[str, ...]:
        stored = self.labels[document] if self.labels else ""
        return tuple(stored.split(BETWEEN_LABELS)) if stored else ()

    def names(self) -> Strings:
        """Each document's id, or else its number, counted from 1."""
        if self.ids is None:
            return Strings.numbered(self.count)
        if np.diff(self.ids.offsets).all():
            return self.ids
        return Strings.of_bytes([name or b"%d" % number for number, name in enumerate(self.ids.encoded(), 1)])

    def check_ids(self) -> None:
        """Refuse an id that two documents have. Only ids with equal hashes are compared, which saves memory."""
        if self.ids is None:
            return
        names = self.names()
        hashes = np.fromiter((hash(names.raw(index)) for index in range(self.count)), np.int64, self.count)
        ordered = np.sort(hashes)
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        first_documents: dict[str, int] = {}
        for document in np.flatnonzero(np.isin(hashes, repeated)).tolist():
            first = first_documents.setdefault(names[document], document)
            if first != document:
                raise DataError(
                    f"{self.place(document)}: the id {shown(names[document])} is also at {self.place(first)}; make the "
                    "ids unique, or name another field with --id-field"
                )

    def shared_rows(self) -> Array | None:
        """Each document's row, if tags make documents share their vectors."""
        return None if self.tags is None else self.vector_rows()[1]

    def vector_rows(self) -> tuple[Strings, Array | None]:
        """The keys of the document vectors and, if tags make documents share them, each document's row."""
        if self.tags is None:
            return self.names(), None
        rows: dict[bytes, int] = {}
        assigned = np.array([rows.setdefault(tag, len(rows)) for tag in self.tags.encoded()], np.int64)
        return Strings.of_bytes(list(rows)), assigned


def _joined_column(columns: Sequence[Strings | None], counts: Sequence[int]) -> Strings | None:
    if all(column is None for column in columns):
        return None
    return Strings.joined([column or Strings.of([""] * count) for column, count in zip(columns, counts)])


def _stored_labels(labels: Sequence[tuple[str, ...]]) -> Sequence[str]:
    if isinstance(labels, BlankColumn):
        return BlankColumn("", len(labels))
    if isinstance(labels, CodedLabels):
        return Strings.of(map(BETWEEN_LABELS.join, labels.distinct)).take(labels.codes)
    return list(map(BETWEEN_LABELS.join, labels))


class _SparseColumn:
    """Takes no memory until a document has a value."""

    def __init__(self) -> None:
        self._text = bytearray()
        self._offsets = array.array("q", [0])

    def add(self, first: int, values: Sequence[str]) -> None:
        if isinstance(values, BlankColumn):
            return
        if not isinstance(values, Strings):
            values = Strings.of_bytes([value.encode(errors="replace") for value in values])
        if len(values.text):
            self._pad(first)
            ends = values.offsets[1:].astype(np.int64) + len(self._text)
            self._offsets.frombytes(ends.tobytes())
            self._text += values.text.tobytes()

    def _pad(self, count: int) -> None:
        self._offsets.extend([len(self._text)] * (count + 1 - len(self._offsets)))

    def build(self, count: int) -> Strings | None:
        if not self._text:
            return None
        self._pad(count)
        return Strings(np.frombuffer(self._text, np.uint8), np.frombuffer(self._offsets, np.int64))


class CatalogBuilder:
    """Takes the batches of a corpus in their order."""

    def __init__(self, *, with_ids: bool = True) -> None:
        self._with_ids = with_ids
        self._count = 0
        self._unterminated = 0
        self._ids = _SparseColumn()
        self._labels = _SparseColumn()
        self._tags = _SparseColumn()
        self._lines = array.array("q")
        self._files: list[FileStart] = []

    def add(self, batch: RecordBatch) -> None:
        if self._with_ids:
            self._ids.add(self._count, batch.ids)
        if not batch.is_plain_text:
            self._labels.add(self._count, _stored_labels(batch.labels))
            self._tags.add(self._count, batch.tags)
            if any(batch.lines):
                self._pad_lines()
                self._lines.extend(batch.lines)
        # A file that goes on from the batch before is known already.
        self._files += [file for file in batch.files if file not in self._files[-1:]]
        self._unterminated += batch.unterminated
        self._count += len(batch)

    def _pad_lines(self) -> None:
        self._lines.extend([0] * (self._count - len(self._lines)))

    def build(self) -> Catalog:
        lines = None
        if self._lines:
            self._pad_lines()
            lines = np.array(self._lines, np.int64)
        return Catalog(
            self._count,
            ids=self._ids.build(self._count),
            labels=self._labels.build(self._count),
            tags=self._tags.build(self._count),
            lines=lines,
            files=self._files,
            unterminated=self._unterminated,
        )
