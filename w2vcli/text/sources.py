"""Where a corpus comes from: files, folders, or the documents of a Python iterable."""

import itertools
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from w2vcli import report
from w2vcli.errors import DataError, UsageError, shown
from w2vcli.formats.atomic import suffix_of
from w2vcli.formats.streams import files_in, name_of
from w2vcli.settings.reading import Reading

_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".csv": "csv", ".tsv": "tsv"}
_LOOKED_AT = 3  # items of an iterable, to tell documents from paths


class Piece(NamedTuple):
    """A file, or a range of a plain file's bytes."""

    path: str
    start: int = 0
    stop: int | None = None
    open_end: bool = False  # the range stops within a line


class Joined(str):
    """A document's tokens, joined by NUL, and none with a newline: the quickest way to give them."""


class Documents(NamedTuple):
    """Documents from Python: strings, lists of tokens, or records."""

    items: Iterable[object]


Source = Sequence[Piece] | Documents


def format_of(path: str, reading: Reading) -> str:
    return reading.input_format or _BY_SUFFIX.get(suffix_of(path), "lines")


def list_pieces(paths: Sequence[str]) -> list[Piece]:
    pieces = []
    for path in paths:
        if path != "-" and not os.path.exists(path):
            raise DataError(f"{path}: no such file or folder")
        files = list(files_in(path)) if os.path.isdir(path) else [path]
        if not files:
            raise DataError(f"{path}: the folder is empty, or has only hidden files")
        pieces += [Piece(file) for file in files]
    return pieces


def _rows_of_frame(corpus: Any) -> Iterable[object] | None:
    """The rows of a pandas or Polars frame, an Arrow table, or a dictionary of columns, as records."""
    if isinstance(corpus, Mapping):
        if (
            all(isinstance(column, Collection) and not isinstance(column, str) for column in corpus.values())
            and len({*map(len, corpus.values())}) == 1
        ):
            return (dict(zip(corpus, row)) for row in zip(*corpus.values()))
        raise DataError("a dictionary is no corpus; give its .values(), or a list of records such as [{'text': '...'}]")
    if hasattr(corpus, "iter_rows"):
        return corpus.iter_rows(named=True)
    if hasattr(corpus, "itertuples"):
        return (dict(zip(map(str, corpus.columns), row)) for row in corpus.itertuples(index=False, name=None))
    return corpus.to_pylist() if hasattr(corpus, "to_pylist") else None


def source_of(corpus: Any) -> Source:
    """A path, some `pathlib` paths, a data frame, or any other iterable of documents."""
    if isinstance(corpus, (str, os.PathLike)):
        return list_pieces([os.fspath(corpus)])
    if not isinstance(rows := _rows_of_frame(corpus) or corpus, Iterable):
        raise UsageError(f"a corpus is a path or an iterable of documents, not {type(corpus).__name__}")
    first = list(itertools.islice(items := iter(rows), _LOOKED_AT))
    if any(isinstance(item, os.PathLike) for item in first):
        return list_pieces([os.fspath(item) for item in itertools.chain(first, items)])
    if first and all(isinstance(item, str) and len(item) < 4096 and os.path.isfile(item) for item in first):
        report.warn(
            f"the documents, such as {shown(first[0])}, are the names of files; to read those files, give each "
            "as a pathlib.Path"
        )
    return Documents(itertools.chain(first, items))


def paths_of(source: Source) -> list[str]:
    return [] if isinstance(source, Documents) else [piece.path for piece in source]


def source_name(source: Source) -> str:
    if isinstance(source, Documents) or not source:
        return "the corpus"
    return name_of(source[0].path) + (f" and {len(source) - 1:,} more" if len(source) > 1 else "")
