"""Reading files of prose as the sections that go into a collection, in place of those that they had before."""

import collections
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.detection import format_of_piece
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Piece, PythonDocuments, Source, blocks_of, places_of
from w2vcli.formats.archives import first_names, open_archive
from w2vcli.formats.atomic import suffix_of
from w2vcli.formats.streams import decoded
from w2vcli.formats.strings import Strings
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError, shown
from w2vcli.runtime.rules import flag
from w2vcli.search.file_ids import folder_hash, rows_of_files
from w2vcli.search.hits import has_sections
from w2vcli.search.reading import remembered_by
from w2vcli.search.records import DEFAULT_TITLE_FIELD, KeyedRecords, StoredRecords
from w2vcli.search.section_files import (
    Comparison,
    CutFile,
    StoredFile,
    compared,
    folders_above,
    located,
    lost_by_move,
    real_place,
    stored_files,
    stored_places,
    with_free_names,
)
from w2vcli.search.sections import OUTLINE_READERS, sections_of

_OPTIONS_OF_PROSE = {"tokenizer", "encoding", "errors", "include"}  # any other one asks for records or lines
_NAMES_SHOWN = 10  # of the files that would lose text, which the user may have to list
_PIPED_SUFFIX = ".md"  # plain text reads the same as Markdown, unless it has headings


class SectionChange(NamedTuple):
    added: KeyedRecords
    removed: list[str]  # ids


def _is_markup(piece: Piece) -> bool:
    return suffix_of(piece.name) in OUTLINE_READERS


def _is_prose(piece: Piece, reading: Reading) -> bool:
    return _is_markup(piece) or format_of_piece(piece, reading) == "lines"


def _absolute_path(piece: Piece) -> PurePath:
    if piece.head is not None:
        return PurePath(os.path.abspath(os.devnull), piece.id)  # a pipe lies in no folder
    return PurePath(os.path.abspath(places_of([piece])[0]))


def _was_cut(piece: Piece, old: KeyedRecords | None) -> bool:
    if old is None or piece.head is not None:
        return False
    path = _absolute_path(piece)
    paths = located(stored_files(old.records), folders_above([path]))
    return real_place(path) in map(real_place, paths.values())


def _has_whole_files(old: KeyedRecords, source: Sequence[Piece]) -> bool:
    """Whether the collection takes each file as one document."""
    return remembered_by(old).get("input_format") == "files" or max(rows_of_files(places_of(source), old)) >= 0


def _record_options(reading: Reading, title_field: str | None) -> set[str]:
    """The given options that ask for records or lines. An empty one asks for nothing."""
    options = {name for name in reading.given - _OPTIONS_OF_PROSE if reading.value_of(name)}
    if title_field:
        options.add("title_field")
    return options


def check_splittable(source: Source | None, reading: Reading, title_field: str | None) -> None:
    """For a run that was given --split."""
    if source is None or isinstance(source, PythonDocuments):
        raise UsageError("--split cuts Markdown, HTML and text files, and there are none; leave it out")
    if unused := _record_options(reading, title_field):
        raise UsageError(f"--split cuts files into sections, so there is no use for {flag(min(unused))}")
    for piece in source:
        if not _is_prose(piece, reading):
            raise UsageError(f"{piece.name}: holds records, which --split does not cut; leave it out")


def _prose_to_cut(source: Sequence[Piece], reading: Reading, old: KeyedRecords | None, trains: bool) -> list[Piece]:
    """Plain text is cut if it lies beside Markdown or HTML.

    Several text files by themselves are lines to a model that is given, since that is how it was trained on them.
    """
    files = [piece for piece in source if piece.head is None]
    has_markup = any(map(_is_markup, files))
    if not (has_markup or trains or (old and has_sections(old.records))):
        return []
    prose = [piece for piece in files if _is_prose(piece, reading)]
    if len(prose) == 1 and not (has_markup or prose[0].in_folder or _was_cut(prose[0], old)):
        return []
    return prose


def pieces_to_cut(
    source: Sequence[Piece], reading: Reading, title_field: str | None, old: KeyedRecords | None, *, trains: bool
) -> list[Piece]:
    """The files that are cut without --split. `trains` says that the collection has a model of its own."""
    if reading.input_format or (old and _has_whole_files(old, source)):
        return []
    cut = _prose_to_cut(source, reading, old, trains)
    unused = _record_options(reading, title_field)
    if unused and len(cut) == len(source):
        raise UsageError(
            f"these files are cut into sections, so there is no use for {flag(min(unused))}; leave it out, or give "
            "--input-format to read them in another way"
        )
    return cut


def folders_of_passed_over_prose(
    source: Sequence[Piece], given_paths: Sequence[str], reading: Reading, title_field: str | None, old: KeyedRecords
) -> list[str]:
    """The given folders and archives that the collection has sections of, while the source has none of those files.

    There are none if an option chooses other files.
    """
    if not given_paths or reading.include or _record_options(reading, title_field):
        return []
    stored = stored_files(old.records)
    if not stored:
        return []
    read = {real_place(_absolute_path(piece)) for piece in source}
    folders = [path for path in given_paths if os.path.isdir(path) or (os.path.isfile(path) and open_archive(path))]
    places_in = {path: stored_places(path, stored) for path in folders}
    return [path for path, places in places_in.items() if places and not places & read]


def _text_of(piece: Piece, reading: Reading) -> str:
    blocks = list(blocks_of(piece))
    try:
        return "".join(decoded(blocks, piece.name, reading))
    except DataError:
        if not piece.in_folder:
            raise
        raise DataError(
            f"{piece.name}: not valid {reading.encoding}. Save it in that encoding, choose the other files with "
            "--include, or pass --errors replace. Give --encoding only if all the files have the same one"
        ) from None


def _cut_file(piece: Piece, reading: Reading, split: str) -> CutFile:
    text = _text_of(piece, reading)
    is_piped = piece.head is not None
    suffix = _PIPED_SUFFIX if is_piped else suffix_of(piece.name)
    name = os.fsencode(piece.id).decode(errors="replace")
    return CutFile(_absolute_path(piece), name, sections_of(text, suffix, split), is_piped, piece.in_folder)


def _cut_files(pieces: Sequence[Piece], reading: Reading, split: str) -> list[CutFile]:
    """A file that is given twice, as by its name and within its folder, is read once."""
    distinct: dict[PurePath, Piece] = {}
    for piece in pieces:
        distinct.setdefault(real_place(_absolute_path(piece)), piece)
    return [_cut_file(piece, reading, split) for piece in distinct.values()]


def _section_ids(file: CutFile) -> list[str]:
    """`file:line`, with a number for a section that is not the first to start on its line."""
    uses = collections.Counter[int]()
    ids = []
    for section in file.sections:
        uses[section.line] += 1
        number = f"~{uses[section.line]}" if uses[section.line] > 1 else ""
        ids.append(f"{file.name}:{section.line}{number}")
    return ids


def _records_of(files: Sequence[CutFile], old: KeyedRecords | None) -> KeyedRecords:
    sections = [section for file in files for section in file.sections]
    title_field = old.records.title_field if old else DEFAULT_TITLE_FIELD
    fields = {
        title_field: Strings.of(section.title for section in sections),
        "file": Strings.of(file.name for file in files for _ in file.sections),
        "heading": Strings.of(section.heading for section in sections),
        "line": Strings.of(str(section.line) for section in sections),
    }
    hashes = np.array([folder_hash(file.folder) for file in files], np.int64)
    records = StoredRecords(
        texts=Strings.of(section.text for section in sections),
        fields={name: column for name, column in fields.items() if len(column.text)},
        title_field=title_field,
        last_number=old.records.last_number if old else 0,
        path_hashes=np.repeat(hashes, [len(file.sections) for file in files]),
        has_automatic_id=np.zeros(len(sections), bool),
        reading=remembered_by(old) if old else {},
    )
    return KeyedRecords(Strings.of(id for file in files for id in _section_ids(file)), records)


def _is_stored(file: CutFile, stored: Mapping[str, StoredFile]) -> bool:
    """Whether the collection has the file just as it is."""
    old = stored.get(file.name)
    return old is not None and old.sections == file.sections and old.folder_hash == folder_hash(file.folder)


def _check_move(comparison: Comparison, stored: Mapping[str, StoredFile], old: KeyedRecords, removed: set[str]) -> None:
    """A collection does not know where a folder lay, so it cannot tell one that has moved from a similar one."""
    if not comparison.moved:
        return
    removed_rows = {row for row, id in enumerate(old.ids) if id in removed}
    if lost := lost_by_move(comparison, stored, removed_rows):
        names = first_names([shown(name) for name in lost], _NAMES_SHOWN)
        raise DataError(
            "the corpus looks like a folder that the collection has from another place, but lacks text of "
            f"{report.counted(len(lost), 'file')} ({names}). If that folder has moved, list those names in --remove in "
            "the same run. To keep both folders, name both as the corpus. To start anew, give --overwrite, and do not "
            "name the collection as MODEL"
        )


def _report_change(differing: Sequence[CutFile], *, dropped: int, unchanged: int) -> None:
    added = [file for file in differing if file.sections and not file.former_name]
    replaced = [file for file in differing if file.former_name]
    report.notice(
        f"{report.counted(len(added), 'file')} added, {len(replaced):,} replaced, {dropped:,} dropped "
        f"and {unchanged:,} unchanged"
    )


def _ids_in(names: Iterable[str], stored: Mapping[str, StoredFile], old: KeyedRecords) -> list[str]:
    return [old.ids[row] for name in sorted(names) for row in stored[name].rows]


def _ids_of_whole_files(files: Sequence[CutFile], old: KeyedRecords) -> list[str]:
    """Of those that the collection has as one document each."""
    rows = rows_of_files([str(file.path) for file in files], old)
    return [old.ids[row] for row in rows if row >= 0]


def _change_of(files: list[CutFile], given_paths: Sequence[str], old: KeyedRecords, removed: set[str]) -> SectionChange:
    stored = stored_files(old.records)
    comparison = compared(files, given_paths, stored)
    _check_move(comparison, stored, old, removed)
    named = with_free_names(comparison.files, stored.keys() - comparison.gone)
    differing = [file for file in named if not _is_stored(file, stored)]
    _report_change(differing, dropped=len(comparison.gone), unchanged=len(named) - len(differing))
    replaced = {file.former_name for file in differing if file.former_name}
    outdated_ids = _ids_in(comparison.gone | replaced, stored, old) + _ids_of_whole_files(named, old)
    return SectionChange(_records_of(differing, old), outdated_ids)


def read_sections(
    pieces: Sequence[Piece],
    reading: Reading,
    *,
    split: str,
    given_paths: Sequence[str],
    old: KeyedRecords | None,
    removed: set[str],
) -> SectionChange:
    """`given_paths` are the corpus as it was named. Files that are gone from its folders and archives are dropped.

    `removed` are the ids that the run was asked to drop.
    """
    files = _cut_files(pieces, reading, split)
    sections = report.counted(sum(len(file.sections) for file in files), "section")
    report.notice(f"cut {report.counted(len(files), 'file')} into {sections}")
    if old:
        return _change_of(files, given_paths, old, removed)
    return SectionChange(_records_of(with_free_names(files, set()), None), [])


def ids_of_gone_files(given_paths: Sequence[str], old: KeyedRecords) -> list[str]:
    """For a run that has no file to cut, as when a folder has been emptied."""
    stored = stored_files(old.records)
    gone = compared([], given_paths, stored).gone
    if gone:
        _report_change([], dropped=len(gone), unchanged=0)
    return _ids_in(gone, stored, old)


def with_section_ids(removed: Sequence[str], old: KeyedRecords) -> list[str]:
    """The name of a file that was cut stands for all of its sections."""
    stored = stored_files(old.records) if removed else {}
    ids = []
    for name in removed:
        ids += [old.ids[row] for row in stored[name].rows] if name in stored else [name]
    return ids
