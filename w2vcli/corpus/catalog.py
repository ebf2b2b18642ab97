"""What is known of documents besides their words: ids, labels and tags."""

import array
import bisect
import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from w2vcli.formats.native import NativeFile
from w2vcli.formats.strings import Strings, StringsBuilder
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, shown

OPENING_CHARACTERS = 100
RecordHook = Callable[[int, str | Mapping[str, object] | None], None]  # gets a document's number and all its fields
BETWEEN_LABELS = "\0"  # in the label of a document that has several
_COLUMNS = ("ids", "labels", "tags")


def opening(text: str) -> str:
    """The first words, on one line."""
    words = " ".join(text[: 4 * OPENING_CHARACTERS].replace("\0", " ").split())
    if len(words) <= OPENING_CHARACTERS:
        return words
    return words[: OPENING_CHARACTERS + 1].rpartition(" ")[0] or words[:OPENING_CHARACTERS]


@dataclasses.dataclass
class Catalog:
    """A column is None when no document has a value in it, so a corpus of plain lines costs no memory."""

    count: int = 0
    ids: Strings | None = None  # an empty id stands for the document's number
    labels: Strings | None = None
    tags: Strings | None = None
    lines: Array | None = None  # where each record starts; 0 for a document that is not a record
    files: list[tuple[int, str]] = dataclasses.field(default_factory=list)  # each file's first document, and its name
    unterminated: int = 0  # files of lines that lack a final newline

    @classmethod
    def joined(cls, parts: Sequence["Catalog"]) -> "Catalog":
        whole = cls(unterminated=sum(part.unterminated for part in parts))
        for name in _COLUMNS:
            if any(getattr(part, name) is not None for part in parts):
                columns = [getattr(part, name) or Strings.of([""] * part.count) for part in parts]
                setattr(whole, name, Strings.joined(columns))
        if any(part.lines is not None for part in parts):
            whole.lines = np.concatenate(
                [np.zeros(part.count, np.int64) if part.lines is None else part.lines for part in parts]
            )
        for part in parts:
            whole.files += [(whole.count + first, name) for first, name in part.files]
            whole.count += part.count
        return whole

    @classmethod
    def stored_in(cls, file: NativeFile, count: int) -> "Catalog":
        ids, labels, tags = (file.optional_strings(name, count) for name in _COLUMNS)
        return cls(count, ids, labels, tags, files=[(0, file.path)])

    def tensors(self) -> dict[str, Array]:
        columns = {name: getattr(self, name) for name in _COLUMNS}
        return {key: value for name, column in columns.items() if column for key, value in column.tensors(name).items()}

    def place(self, document: int) -> str:
        first, name = self.files[bisect.bisect_right(self.files, document, key=lambda file: file[0]) - 1]
        line = 0 if self.lines is None else self.lines[document]
        return f"{name}, line {line}" if line else f"{name}, document {document - first + 1}"

    def names(self) -> Strings:
        """Every document's id."""
        if self.ids is None:
            return Strings.of_bytes([b"%d" % number for number in range(1, self.count + 1)])
        if np.diff(self.ids.offsets).all():
            return self.ids
        return Strings.of_bytes([name or b"%d" % number for number, name in enumerate(self.ids.encoded(), 1)])

    def check_ids(self) -> None:
        if self.ids is None:
            return
        names = self.names()
        hashes = np.fromiter((hash(names.raw(index)) for index in range(self.count)), np.int64, self.count)
        ordered = np.sort(hashes)
        seen: dict[str, int] = {}
        for document in np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])).tolist():
            if (first := seen.setdefault(names[document], document)) != document:
                raise DataError(
                    f"{self.place(document)}: the id {shown(names[document])} is also at {self.place(first)}; make the "
                    "ids unique, or name another field with --id-field"
                )

    def shared_rows(self) -> Array | None:
        return None if self.tags is None else self.vector_rows()[1]

    def vector_rows(self) -> tuple[Strings, Array | None]:
        """The keys of the document vectors and, if tags make documents share them, each document's row."""
        if self.tags is None:
            return self.names(), None
        rows: dict[bytes, int] = {}
        assigned = np.array([rows.setdefault(tag, len(rows)) for tag in self.tags.encoded()], np.int64)
        return Strings.of_bytes(list(rows)), assigned


class CatalogBuilder:
    def __init__(self, on_record: RecordHook | None = None) -> None:
        self.on_record = on_record
        self.count = 0
        self.unterminated = 0
        self._columns: dict[str, StringsBuilder] = {}
        self._lines = array.array("q")
        self._files: list[tuple[int, str]] = []

    def start_file(self, name: str) -> None:
        self._files.append((self.count, name))

    def add(self, line: int = 0, id: str = "", label: str = "", tag: str = "") -> None:
        values = id, label, tag
        for name, value in zip(_COLUMNS, values) if any(values) else ():
            if value:
                if name not in self._columns:
                    self._columns[name] = StringsBuilder()
                self._columns[name].pad(self.count)
                self._columns[name].append(value)
        if line:
            self._lines.extend([0] * (self.count - len(self._lines)) + [line])
        self.count += 1

    def build(self) -> Catalog:
        catalog = Catalog(self.count, files=self._files, unterminated=self.unterminated)
        for name, column in self._columns.items():
            column.pad(self.count)
            setattr(catalog, name, column.build())
        if self._lines:
            catalog.lines = np.append(self._lines, np.zeros(self.count - len(self._lines), np.int64))
        return catalog
