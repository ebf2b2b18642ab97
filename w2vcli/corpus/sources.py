"""Where a corpus comes from: files, folders, archives, or the documents of a Python iterable."""

import collections
import contextlib
import functools
import io
import itertools
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import IO, Any, NamedTuple

from w2vcli.corpus.file_choice import (
    ARCHIVE,
    FORMAT_BY_SUFFIX,
    Candidate,
    kind_of,
    matching,
    of_main_kind,
    of_text_kind,
)
from w2vcli.corpus.reading import Reading
from w2vcli.formats.archives import Archive, Member, first_names, member_at, open_archive
from w2vcli.formats.atomic import suffix_of
from w2vcli.formats.file_range import FileRange
from w2vcli.formats.streams import BLOCK_BYTES, byte_blocks, files_in, first_bytes, member_blocks, name_of, plain_size
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError, shown

_PROBE_BYTES = 1 << 16  # of a file in a folder, to tell its kind
_NAMES_SHOWN = 3  # of the files that are passed over
_TABLE_BYTES_IN_MEMORY = 1 << 24  # a longer copy of a table goes to a temporary file
_INCLUDE_IGNORED = "--include chooses among the files of a folder or an archive, and the corpus is neither"
FIRST_DOCUMENTS = 3  # that are looked at, to tell documents from paths


class Piece(NamedTuple):
    """A file, a member of an archive, or a range of a plain file's bytes."""

    path: str
    start: int = 0
    stop: int | None = None
    open_end: bool = False  # the range stops within a line
    id: str = ""  # of the document that the file is under --input-format files
    in_folder: bool = False  # it was found in a folder, and not named
    head: bytes | None = None  # the first bytes of a pipe that has been peeked at
    rest: Iterable[bytes] = ()  # and the blocks that follow them
    row_groups: range | None = None  # of a Parquet file; None for all
    member: Member | None = None  # of the archive at `path`

    @property
    def name(self) -> str:
        """For messages, and for its suffix."""
        return self.member.path if self.member else name_of(self.path)

    @property
    def stored_size(self) -> int:
        return self.member.size if self.member else os.path.getsize(self.path)

    @property
    def is_plain_file(self) -> bool:
        """Its bytes lie at `path` as they are, so it can be mapped or cut."""
        if self.member or self.head is not None:
            return False
        return self.path != "-" and plain_size(self.path) is not None


class Joined(str):
    """A document's tokens, joined by NUL, and none with a newline: the quickest way to give them."""

    def tokens(self) -> list[str]:
        return self.split("\0") if self else []


class PythonDocuments(NamedTuple):
    """Documents from Python: strings, lists of tokens, or records."""

    items: Iterable[object]


Source = Sequence[Piece] | PythonDocuments


def format_of(path: str, reading: Reading) -> str:
    """By --input-format, or else by the file's name."""
    return reading.input_format or FORMAT_BY_SUFFIX.get(suffix_of(path), "lines")


def blocks_of(piece: Piece, size: int = BLOCK_BYTES, eager: bool = False) -> Iterator[bytes]:
    """The piece's bytes, decompressed. With `eager`, no read from stdin waits for more than has arrived."""
    if piece.head is not None:
        return itertools.chain([piece.head], piece.rest)
    if piece.member:
        return member_blocks(piece.member, size)
    return byte_blocks(piece.path, piece.start, piece.stop, size, eager and piece.path == "-")


def _offset_in_archive(member: Member) -> int | None:
    """None if the archive has compressed the member, or the member is itself a compressed file."""
    offset = member.archive.offset_of(member)
    if offset is None:
        return None
    head = _head_of_member(member)
    with open(member.archive.path, "rb") as file:
        file.seek(offset)
        return offset if file.read(len(head)) == head else None


@contextlib.contextmanager
def seekable_file(piece: Piece, blocks: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """For a format that is read from its end. `blocks` are the piece's, and are copied if it is compressed or piped."""
    if piece.is_plain_file:
        with open(piece.path, "rb") as file:
            yield file
        return
    if piece.member and (offset := _offset_in_archive(piece.member)) is not None:
        with open(piece.member.archive.path, "rb") as file:
            yield io.BufferedReader(FileRange(file, offset, piece.member.size))
        return
    with tempfile.SpooledTemporaryFile(_TABLE_BYTES_IN_MEMORY) as copy:
        for block in blocks:
            copy.write(block)
        copy.seek(0)
        yield copy


def peeked(piece: Piece, eager: bool = False) -> Piece:
    """The piece to read in place of this one. A pipe can be read only once, so it keeps its first bytes."""
    if piece.path != "-" and os.path.isfile(piece.path):
        return piece
    blocks = byte_blocks(piece.path, eager=eager)
    return piece._replace(head=next(blocks, b""), rest=blocks)


def names_a_file(text: str) -> bool:
    """A plain word is text, even where a file has that name."""
    return ("." in text or os.sep in text) and os.path.isfile(text)


def _short_names(paths: Sequence[str]) -> list[str]:
    """A name for each path that does not say where it lies on this machine.

    A relative path below the working folder keeps all of its parts. Any other keeps its last part, and as many more
    as tell it from the other paths.
    """
    places = [PurePath(os.path.abspath(path)).parts[1:] for path in paths]
    lengths = [_parts_to_keep(path) for path in paths]
    while True:
        names = ["/".join(place[-length:]) for place, length in zip(places, lengths)]
        uses = collections.Counter(name for name, _ in set(zip(names, places)))
        shared = [index for index, name in enumerate(names) if uses[name] > 1 and lengths[index] < len(places[index])]
        if not shared:
            return names
        for index in shared:
            lengths[index] += 1


def _parts_to_keep(path: str) -> int:
    typed = PurePath(os.path.normpath(path))
    is_below = not typed.anchor and os.pardir not in typed.parts
    return max(len(typed.parts), 1) if is_below else 1


def _head_of_member(member: Member) -> bytes:
    return next(member.blocks(_PROBE_BYTES), b"")


def _no_head() -> bytes:
    return b""


def _file_in_folder(path: str, folder: str) -> Candidate:
    """A pipe is not looked into."""
    name = PurePath(os.path.relpath(path, folder)).as_posix()
    if not os.path.isfile(path):
        return Candidate(name, 0, _no_head)
    return Candidate(name, os.path.getsize(path), functools.partial(first_bytes, path, _PROBE_BYTES))


def _existing_files_in(folder: str) -> list[str]:
    existing = []
    broken = []
    for path in files_in(folder):
        if os.path.exists(path):
            existing.append(path)
        else:
            broken.append(shown(os.path.relpath(path, folder)))
    if broken:
        links = report.counted(len(broken), "broken link")
        report.notice(f"{folder}: passed over {links} ({first_names(broken, _NAMES_SHOWN)})")
    return existing


def _some_names(files: Sequence[Candidate]) -> str:
    return first_names([shown(file.name) for file in files], _NAMES_SHOWN)


class _Listing:
    """Turns the paths of one corpus into pieces, and keeps what is to be said of the files that it passes over."""

    def __init__(self, reading: Reading, allow_empty: bool, prose_in: Collection[str]) -> None:
        self._prose_in = prose_in
        self._reading = reading
        self._allow_empty = allow_empty
        self._unmatched = list(reading.include)
        self._has_seen_files = False  # in a folder or an archive
        self._passed_over: list[Candidate] = []
        self._places: list[str] = []  # the folders and archives that were given

    def pieces_at(self, path: str, name: str, id_prefix: str) -> list[Piece]:
        if path == "-":
            return [Piece(path, id=name_of(path))]
        if os.path.isdir(path):
            self._places.append(path)
            return self._in_folder(path, id_prefix)
        if archive := open_archive(path):
            self._places.append(path)
            return self._in_archive(archive, id_prefix, self._reading.include)
        if os.path.exists(path):
            return [Piece(path, id=name)]
        if member := member_at(path):
            return [Piece(member.archive.path, id=name if id_prefix else member.name, member=member)]
        raise DataError(f"{path}: no such file or folder")

    def _found_nothing(self, message: str) -> None:
        if not self._allow_empty:
            raise DataError(message)
        report.notice(message)

    def _in_folder(self, folder: str, id_prefix: str) -> list[Piece]:
        paths = {_file_in_folder(path, folder): path for path in _existing_files_in(folder)}
        if not paths:
            self._found_nothing(f"{folder}: the folder is empty, or has only hidden files")
            return []
        files = list(paths)
        patterns = self._reading.include
        inner_patterns: tuple[str, ...] = ()
        if patterns and self._are_for_archives(files):
            inner_patterns = patterns
            patterns = ()
        pieces = []
        for file in self._chosen(files, folder, patterns):
            id = PurePath(id_prefix, file.name).as_posix()
            if archive := open_archive(paths[file]):
                pieces += self._in_archive(archive, id, inner_patterns)
            else:
                pieces.append(Piece(paths[file], id=id, in_folder=True))
        return pieces

    def _are_for_archives(self, files: Sequence[Candidate]) -> bool:
        """Whether it is a folder of archives, of which the patterns name none."""
        if any(matching(files, pattern, self._reading) for pattern in self._reading.include):
            return False
        return any(kind_of(file, self._reading) == ARCHIVE for file in of_main_kind(files, self._reading))

    def _in_archive(self, archive: Archive, id_prefix: str, patterns: Sequence[str]) -> list[Piece]:
        members = {
            Candidate(member.name, member.size, functools.partial(_head_of_member, member)): member
            for member in archive.members()
        }
        if not members:
            self._found_nothing(f"{archive.path}: the archive is empty, or has only hidden files")
            return []
        has_several = len(members) > 1
        files = list(members)
        if has_several or patterns:
            files = self._chosen(files, archive.path, patterns)
        ids = [PurePath(id_prefix, file.name).as_posix() for file in files]
        return [Piece(archive.path, id=id, in_folder=has_several, member=members[file]) for file, id in zip(files, ids)]

    def _chosen(self, files: Sequence[Candidate], place: str, patterns: Sequence[str]) -> list[Candidate]:
        self._has_seen_files = True
        of_kind = of_text_kind if place in self._prose_in else of_main_kind
        chosen = set() if patterns else set(of_kind(files, self._reading))
        if not chosen and not patterns:
            self._found_nothing(f"{place}: holds no text and no table, only {_some_names(files)}")
            return []
        for pattern in patterns:
            if matched := matching(files, pattern, self._reading):
                chosen.update(matched)
                self._unmatched = [other for other in self._unmatched if other != pattern]
        self._passed_over += [file for file in files if file not in chosen]
        return [file for file in files if file in chosen]

    def finish(self) -> None:
        if self._reading.include and not self._places:
            raise UsageError(_INCLUDE_IGNORED)
        places = ", ".join(self._places)
        if self._unmatched and self._has_seen_files:
            raise DataError(
                f"{places}: no file matches --include {shown(self._unmatched[0])}; "
                f"there are {_some_names(self._passed_over) or 'only files that another pattern matches'}"
            )
        if not self._passed_over:
            return
        files = report.counted(len(self._passed_over), "file")
        names = _some_names(self._passed_over)
        if self._reading.include:
            report.notice(f"{places}: --include passed over {files} ({names})")
        else:
            report.notice(f"{places}: passed over {files} of another kind ({names}); --include GLOB chooses the files")


def list_pieces(
    paths: Sequence[str], reading: Reading | None = None, *, allow_empty: bool = False, prose_in: Collection[str] = ()
) -> list[Piece]:
    """A file's id is its path within the folder or archive that was given, whose name comes first among several.

    With `allow_empty`, a folder or archive that has nothing to read gives a notice, and no error. Those among
    `prose_in` give their text files, whatever their main kind is.
    """
    listing = _Listing(reading or Reading(), allow_empty, prose_in)
    pieces = []
    for path, name in zip(paths, _short_names(paths)):
        pieces += listing.pieces_at(path, name, id_prefix=name if len(paths) > 1 else "")
    listing.finish()
    return pieces


def _rows_of_columns(columns: Mapping[Any, Any]) -> Iterable[object]:
    are_columns = all(isinstance(column, Collection) and not isinstance(column, str) for column in columns.values())
    if not are_columns or len(set(map(len, columns.values()))) != 1:
        raise DataError("a dictionary is no corpus; give its .values(), or a list of records such as [{'text': '...'}]")
    return (dict(zip(columns, row)) for row in zip(*columns.values()))


def _rows_of_pandas(frame: Any) -> Iterable[object]:
    """An index that has a name is a field, as it is in the Parquet file of that frame."""
    index_fields = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if index_fields:
        frame = frame.reset_index(index_fields)
    names = list(map(str, frame.columns))
    return (dict(zip(names, row)) for row in frame.itertuples(index=False, name=None))


def _documents_in(corpus: Any) -> Iterable[object]:
    """The rows of a dictionary of columns, a Polars or pandas frame, or an Arrow table become records."""
    if isinstance(corpus, Mapping):
        return _rows_of_columns(corpus)
    if hasattr(corpus, "iter_rows"):
        return corpus.iter_rows(named=True)
    if hasattr(corpus, "itertuples"):
        return _rows_of_pandas(corpus)
    if hasattr(corpus, "to_pylist"):
        return corpus.to_pylist()
    if not isinstance(corpus, Iterable):
        raise UsageError(f"a corpus is a path or an iterable of documents, not {type(corpus).__name__}")
    return corpus


def source_of(corpus: Any, reading: Reading | None = None, *, allow_empty: bool = False) -> Source:
    """A path, some `pathlib` paths, a data frame, or any other iterable of documents."""
    if isinstance(corpus, (str, os.PathLike)):
        return list_pieces([os.fspath(corpus)], reading, allow_empty=allow_empty)
    items: Iterator[Any] = iter(_documents_in(corpus))
    first = list(itertools.islice(items, FIRST_DOCUMENTS))
    if any(isinstance(item, os.PathLike) for item in first):
        paths = [os.fspath(item) for item in itertools.chain(first, items)]
        return list_pieces(paths, reading, allow_empty=allow_empty)
    if reading and reading.include:
        raise UsageError(_INCLUDE_IGNORED)
    if first and all(isinstance(item, str) and names_a_file(item) for item in first):
        raise DataError(
            f"the documents, such as {shown(first[0])}, are the names of files; to read those files, give each "
            "as a pathlib.Path, and to take the names as text, give records such as {'text': name}"
        )
    return PythonDocuments(itertools.chain(first, items))


def places_of(source: Source) -> list[str]:
    """A path that tells each piece from the others: a member's leads through its archive."""
    if isinstance(source, PythonDocuments):
        return []
    return [piece.member.path if piece.member else piece.path for piece in source]


def paths_of(source: Source) -> list[str]:
    """The file that each piece is read from, which for a member is its archive."""
    return [] if isinstance(source, PythonDocuments) else [piece.path for piece in source]


def source_name(source: Source) -> str:
    """For messages."""
    if isinstance(source, PythonDocuments) or not source:
        return "the corpus"
    first = source[0].name
    return f"{first} and {len(source) - 1:,} more" if len(source) > 1 else first
