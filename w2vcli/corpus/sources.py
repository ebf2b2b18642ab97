"""Where a corpus comes from: files, folders, or the documents of a Python iterable."""

import collections
import contextlib
import itertools
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import IO, Any, NamedTuple

from w2vcli.corpus.reading import Reading
from w2vcli.formats.atomic import suffix_of
from w2vcli.formats.streams import BLOCK_BYTES, byte_blocks, files_in, name_of, plain_size
from w2vcli.runtime.errors import DataError, UsageError, shown

_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    ".csv": "csv",
    ".tsv": "tsv",
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
}
_TABLE_BYTES_IN_MEMORY = 1 << 24  # a longer copy of a table goes to a temporary file
FIRST_DOCUMENTS = 3  # that are looked at, to tell documents from paths


class Piece(NamedTuple):
    """A file, or a range of a plain file's bytes."""

    path: str
    start: int = 0
    stop: int | None = None
    open_end: bool = False  # the range stops within a line
    id: str = ""  # of the document that the file is under --input-format files
    in_folder: bool = False  # it was found in a folder, and not named
    head: bytes | None = None  # the first bytes of a pipe that has been peeked at
    rest: Iterable[bytes] = ()  # and the blocks that follow them
    row_groups: range | None = None  # of a Parquet file; None for all

    @property
    def name(self) -> str:
        """For messages, and for its suffix."""
        return name_of(self.path)

    @property
    def is_plain_file(self) -> bool:
        """Its bytes lie at `path` as they are, so it can be mapped or cut."""
        return self.head is None and self.path != "-" and plain_size(self.path) is not None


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
    return reading.input_format or _BY_SUFFIX.get(suffix_of(path), "lines")


def blocks_of(piece: Piece, size: int = BLOCK_BYTES, eager: bool = False) -> Iterator[bytes]:
    """The piece's bytes, decompressed. With `eager`, no read from stdin waits for more than has arrived."""
    if piece.head is not None:
        return itertools.chain([piece.head], piece.rest)
    return byte_blocks(piece.path, piece.start, piece.stop, size, eager and piece.path == "-")


@contextlib.contextmanager
def seekable_file(piece: Piece, blocks: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """For a format that is read from its end. `blocks` are the piece's, and are copied unless it is a plain file."""
    if piece.is_plain_file:
        with open(piece.path, "rb") as file:
            yield file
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


def list_pieces(paths: Sequence[str]) -> list[Piece]:
    """A file's id is its path within the folder that was given. Among several paths, the folder's name comes first."""
    pieces = []
    for path, name in zip(paths, _short_names(paths)):
        if path == "-":
            pieces.append(Piece(path, id=name_of(path)))
        elif os.path.isdir(path):
            pieces += _pieces_in(path, name if len(paths) > 1 else "")
        elif os.path.exists(path):
            pieces.append(Piece(path, id=name))
        else:
            raise DataError(f"{path}: no such file or folder")
    return pieces


def _pieces_in(folder: str, id_prefix: str) -> list[Piece]:
    files = list(files_in(folder))
    if not files:
        raise DataError(f"{folder}: the folder is empty, or has only hidden files")
    ids = [PurePath(id_prefix, os.path.relpath(file, folder)).as_posix() for file in files]
    return [Piece(file, id=id, in_folder=True) for file, id in zip(files, ids)]


def _rows_of_columns(columns: Mapping[Any, Any]) -> Iterable[object]:
    are_columns = all(isinstance(column, Collection) and not isinstance(column, str) for column in columns.values())
    if not are_columns or len(set(map(len, columns.values()))) != 1:
        raise DataError("a dictionary is no corpus; give its .values(), or a list of records such as [{'text': '...'}]")
    return (dict(zip(columns, row)) for row in zip(*columns.values()))


def _documents_in(corpus: Any) -> Iterable[object]:
    """The rows of a dictionary of columns, a Polars or pandas frame, or an Arrow table become records."""
    if isinstance(corpus, Mapping):
        return _rows_of_columns(corpus)
    if hasattr(corpus, "iter_rows"):
        return corpus.iter_rows(named=True)
    if hasattr(corpus, "itertuples"):
        names = list(map(str, corpus.columns))
        return (dict(zip(names, row)) for row in corpus.itertuples(index=False, name=None))
    if hasattr(corpus, "to_pylist"):
        return corpus.to_pylist()
    if not isinstance(corpus, Iterable):
        raise UsageError(f"a corpus is a path or an iterable of documents, not {type(corpus).__name__}")
    return corpus


def source_of(corpus: Any) -> Source:
    """A path, some `pathlib` paths, a data frame, or any other iterable of documents."""
    if isinstance(corpus, (str, os.PathLike)):
        return list_pieces([os.fspath(corpus)])
    items: Iterator[Any] = iter(_documents_in(corpus))
    first = list(itertools.islice(items, FIRST_DOCUMENTS))
    if any(isinstance(item, os.PathLike) for item in first):
        return list_pieces([os.fspath(item) for item in itertools.chain(first, items)])
    if first and all(isinstance(item, str) and names_a_file(item) for item in first):
        raise DataError(
            f"the documents, such as {shown(first[0])}, are the names of files; to read those files, give each "
            "as a pathlib.Path, and to take the names as text, give records such as {'text': name}"
        )
    return PythonDocuments(itertools.chain(first, items))


def paths_of(source: Source) -> list[str]:
    return [] if isinstance(source, PythonDocuments) else [piece.path for piece in source]


def source_name(source: Source) -> str:
    """For messages."""
    if isinstance(source, PythonDocuments) or not source:
        return "the corpus"
    first = name_of(source[0].path)
    return f"{first} and {len(source) - 1:,} more" if len(source) > 1 else first
