"""OUT: the records themselves, in the format that its name gives.

A line can be written as it comes. A table's header or schema comes first and has to fit every record, so the records
wait on disk until the last is known, unless they come from one table.
"""

import contextlib
import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any, Protocol

from w2vcli.corpus.file_choice import FORMAT_BY_SUFFIX
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.implied_columns import partitions_in
from w2vcli.corpus.records.sinks.base import Chunk, FieldTypes, LikeField
from w2vcli.corpus.records.sinks.delimited import DelimitedSink
from w2vcli.corpus.records.sinks.lines import JsonLinesSink, TextSink
from w2vcli.corpus.records.verbatim import NO_ROWS, Column, Rows, ValueRows
from w2vcli.corpus.records.verbatim_reader import no_rows_of
from w2vcli.corpus.sources import PythonDocuments, Source, paths_of, places_of
from w2vcli.formats.atomic import atomic_write, check_outputs, suffix_of
from w2vcli.formats.names import check_name
from w2vcli.formats.privacy import Input
from w2vcli.runtime import system
from w2vcli.runtime.errors import UsageError, import_extra

_SUFFIXES = (".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".arrow", ".feather", ".xlsx", ".txt")
_UNWRITTEN_WORKBOOKS = (".xls", ".xlsm", ".xlsb", ".ods")
_LIBRARIES = {"parquet": "pyarrow", "arrow": "pyarrow", "excel": "xlsxwriter"}
_TEXT_FORMATS = ("lines", "fasttext")
_ARROW_FORMATS = ("parquet", "arrow")
_DELIMITED_FORMATS = ("csv", "tsv")


class Sink(Protocol):
    def write(self, chunk: Chunk) -> None: ...

    def close(self) -> None: ...


def _named_format(path: str, input_suffixes: set[str]) -> str:
    """Empty if the name leaves the format to the input."""
    suffix = suffix_of(path)
    if suffix == ".txt" and suffix not in input_suffixes:
        return "lines"
    return FORMAT_BY_SUFFIX.get(suffix, "")


def _suffixes_of(source: Source) -> set[str]:
    return set(map(suffix_of, places_of(source)))


def check_record_outputs(outputs: Iterable[str | None], source: Source, other_inputs: Iterable[Input] = ()) -> None:
    """`check_outputs`, and that each name gives a format which can be written."""
    paths = [path for path in outputs if path is not None]
    input_suffixes = _suffixes_of(source)
    for path in paths:
        if suffix_of(path) in _UNWRITTEN_WORKBOOKS:
            raise UsageError(f"{path}: a workbook can only be written as .xlsx; end the name so")
        if suffix_of(path) not in input_suffixes:
            check_name(path, "records", _SUFFIXES)
        if library := _LIBRARIES.get(_named_format(path, input_suffixes)):
            import_extra(library, "tables")
    if paths.count("-") > 1:
        raise UsageError("only one output can be stdout; give the other a name")
    check_outputs(paths, [*paths_of(source), *other_inputs])


class _Spool:
    """Chunks in a file that has no name, which only this process can read. They can be gone through many times."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = 0

    def append(self, chunk: Chunk) -> None:
        pickle.dump(chunk, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def __iter__(self) -> Iterator[Chunk]:
        self._file.seek(0)
        for _ in range(self._count):
            yield pickle.load(self._file)


class RecordOutput:
    """Takes records in order. They are spelt, compressed and written on a thread of its own."""

    def __init__(
        self, file: IO[bytes], path: str, source: Source, added: FieldTypes, stack: contextlib.ExitStack
    ) -> None:
        self._file = file
        self._path = path
        self._added = added
        self._stack = stack
        self._is_stream = system.is_stream(path)
        self._scratch_folder = tempfile.gettempdir() if self._is_stream else os.path.dirname(os.path.realpath(path))
        self._is_from_one_file = len(paths_of(source)) == 1
        self._format = _named_format(path, _suffixes_of(source))
        self._sink: Sink | None = None
        self._spool: _Spool | None = None
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    @property
    def has_begun(self) -> bool:
        return self._writing is not None

    def is_nested(self, rows: Rows) -> bool:
        """Whether the format in which these rows will be written has lists and objects."""
        return (self._format or rows.format) in ("jsonl", *_ARROW_FORMATS)

    def write(self, rows: Rows, added: Mapping[str, Column] | None = None) -> None:
        """`added` has a value for each row under each added field. Even with no row, it tells a table's columns."""
        chunk = Chunk(rows, [(added or {})[name] for name in self._added])
        self._wait()
        self._writing = self._thread.submit(self._write, chunk)
        if self._is_stream:  # a reader that has gone is noticed at once
            self._wait()

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _write(self, chunk: Chunk) -> None:
        if chunk.rows.format in _ARROW_FORMATS:
            stored: Any = chunk.rows
            chunk = chunk._replace(rows=stored.with_partitions(partitions_in(self._path)))
        if not self._sink and not self._spool:
            self._begin(chunk)
        if self._spool:
            self._spool.append(chunk)
        elif self._sink:
            self._sink.write(chunk)
        if self._is_stream:
            self._file.flush()

    def _begin(self, chunk: Chunk) -> None:
        self._format = self._format or chunk.rows.format
        if self._format in ("jsonl", *_TEXT_FORMATS) or self._tells_all_columns(chunk.rows):
            self._sink = self._new_sink([chunk])
        else:
            self._spool = _Spool(self._stack.enter_context(system.temporary_file(self._scratch_folder)))

    def _tells_all_columns(self, rows: Rows) -> bool:
        if not self._is_from_one_file or self._format == "excel":
            return False
        if self._format in _ARROW_FORMATS:
            has_open_type = any(isinstance(field_type, LikeField) for field_type in self._added.values())
            return rows.format in _ARROW_FORMATS and not has_open_type
        return rows.format in (*_DELIMITED_FORMATS, *_ARROW_FORMATS, "lines")

    def _new_sink(self, chunks: Iterable[Chunk]) -> Sink:
        if self._format == "jsonl":
            return JsonLinesSink(self._file, self._path, self._added)
        if self._format in _TEXT_FORMATS:
            return TextSink(self._file, self._path)
        if self._format in _DELIMITED_FORMATS:
            return DelimitedSink(self._file, self._path, self._format, self._added, chunks)
        import_extra(_LIBRARIES[self._format], "tables")
        if self._format == "excel":
            from w2vcli.corpus.records.sinks.workbook import WorkbookSink

            scratch = self._stack.enter_context(tempfile.TemporaryDirectory(prefix=".", dir=self._scratch_folder))
            return WorkbookSink(self._file, self._path, self._added, chunks, scratch)
        from w2vcli.corpus.records.sinks.arrow import ArrowSink

        sink = ArrowSink(self._file, self._path, self._format, self._added, chunks)
        self._stack.callback(sink.abandon)
        return sink

    def finish(self, text_fields: Sequence[str]) -> None:
        """A table that no record has given a column gets the `text_fields`, so that it can be read as a corpus."""
        self._wait()
        if self._spool:
            if not any(chunk.rows.columns() for chunk in self._spool):
                self._spool.append(Chunk(ValueRows([], text_fields), [[] for _ in self._added]))
            self._sink = self._new_sink(self._spool)
            for chunk in self._spool:
                self._sink.write(chunk)
        if self._sink:
            self._sink.close()

    def stop(self) -> None:
        self._thread.shutdown()


def _no_rows(source: Source, reading: Reading) -> Rows:
    """A table that has no record still has its columns. A pipe cannot be asked for them again."""
    if isinstance(source, PythonDocuments) or not source or system.is_stream(source[0].path):
        return NO_ROWS
    return no_rows_of(source[0]._replace(head=None), reading)


def _check_name_for_whole_files(path: str) -> None:
    """Those documents become records with an id and a text, so a suffix like their own would name the wrong format."""
    if suffix_of(path) and suffix_of(path) not in FORMAT_BY_SUFFIX and not system.is_stream(path):
        raise UsageError(f"{path}: cannot hold whole files as records; end the name in .jsonl or .csv")


@contextlib.contextmanager
def open_output(path: str, source: Source, reading: Reading, added: FieldTypes | None = None) -> Iterator[RecordOutput]:
    """For records of `source`, with the `added` fields. The file takes its place only once it is whole."""
    added = added or {}
    if reading.input_format == "files":
        _check_name_for_whole_files(path)
    with atomic_write(path) as file, contextlib.ExitStack() as stack:
        output = RecordOutput(file, path, source, added, stack)
        try:
            yield output
            if not output.has_begun:
                output.write(_no_rows(source, reading), {name: [] for name in added})
            output.finish(reading.text_fields)
        finally:
            output.stop()
