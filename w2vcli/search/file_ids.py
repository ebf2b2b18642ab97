"""Ids for documents that are files. A file is known by a hash of its path, so that indexing it again replaces it."""

import collections
import hashlib
import os
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from w2vcli.formats.strings import Strings
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, shown
from w2vcli.search.records import NO_FILE, KeyedRecords, StoredRecords

_NAMES_SOUGHT_IN_BYTES = 100  # for more files, one pass over the ids is quicker than a search for each


def _path_hash(path: str) -> int:
    """Tells one file from another, and does not show where it lies."""
    if path == "-":
        return NO_FILE
    place = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    digest = hashlib.blake2b(os.fsencode(place), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def folder_hash(folder: PurePath) -> int:
    return _path_hash(os.path.join(folder, ""))


def path_hashes(paths: Sequence[str]) -> Array:
    return np.array([_path_hash(path) for path in paths], np.int64)


def _rows_with_paths_as_ids(paths: Sequence[str], old: KeyedRecords) -> list[int]:
    """A file that was stored with no path hash has its path as its id. These rows may be such files."""
    file_names = {os.path.basename(path) for path in paths}
    if len(file_names) <= _NAMES_SOUGHT_IN_BYTES:
        all_ids = old.ids.text.tobytes()
        if not any(os.fsencode(name) in all_ids for name in file_names):
            return []
    rows = np.flatnonzero(old.records.path_hashes == NO_FILE).tolist()
    return [row for row in rows if os.path.basename(old.ids[row]) in file_names and os.path.isfile(old.ids[row])]


def rows_of_files(paths: Sequence[str], old: KeyedRecords) -> list[int]:
    """The document that each file is, however its path is spelt, or -1."""
    file_rows = np.flatnonzero(old.records.path_hashes != NO_FILE)
    rows = dict(zip(old.records.path_hashes[file_rows].tolist(), file_rows.tolist()))
    for row in _rows_with_paths_as_ids(paths, old):
        rows.setdefault(_path_hash(old.ids[row]), row)
    rows.pop(NO_FILE, None)
    return [rows.get(_path_hash(path), -1) for path in paths]


def _longer_id(name: str, path: str, taken: set[str]) -> str:
    """With the name of the folder above it, and then with a number, if that is in use too."""
    parts = PurePath(os.path.abspath(path)).parts[1:]
    stem = "/".join(parts[-len(PurePath(name).parts) - 1 :])
    longer = stem
    number = 1
    while longer in taken:
        number += 1
        longer = f"{stem}~{number}"
    return longer


def _folder_of(path: str, name: str) -> PurePath:
    """The folder within which the file has this id."""
    return PurePath(*PurePath(os.path.abspath(path)).parts[: -len(PurePath(name).parts)])


def _check_moved(
    namesakes: dict[int, int], paths: Sequence[str], names: Strings, texts: Strings, records: StoredRecords
) -> None:
    """`namesakes` has the row of the document whose id a file from a new place has, by the file's number.

    A folder has moved if half or more of such files in it have their documents' texts. Empty files show nothing.
    """
    unchanged = collections.Counter[PurePath]()
    changed = collections.defaultdict[PurePath, list[int]](list)
    for number, row in namesakes.items():
        folder = _folder_of(paths[number], names[number])
        if records.texts[row] != texts[number]:
            changed[folder].append(number)
        elif texts[number].strip():
            unchanged[folder] += 1
    for folder, numbers in changed.items():
        if unchanged[folder] < len(numbers):
            raise DataError(
                f"{paths[numbers[0]]}: its id {shown(names[numbers[0]])} is that of a file from another place, with "
                "another text. To replace that document, list its id in --remove in the same run. To keep both, name "
                "both folders as the corpus, or this file by a relative path that has its folder"
            )


def ids_of_files(paths: Sequence[str], names: Strings, texts: Strings, old: KeyedRecords, removed: set[str]) -> Strings:
    """A file that the collection has keeps its id, also after its folder has moved. A file gets a longer id if
    another file of this run keeps that one."""
    row_of_id = {name: row for row, name in enumerate(old.ids)}
    known_rows = rows_of_files(paths, old)
    claimed = set(known_rows)
    taken = {*old.ids, *names}
    chosen = []
    lengthened = []
    namesakes = {}
    for number, (path, name, known_row) in enumerate(zip(paths, names, known_rows)):
        namesake = row_of_id.get(name)
        if known_row >= 0:
            chosen.append(old.ids[known_row])
        elif namesake in claimed:
            longer = _longer_id(name, path, taken)
            taken.add(longer)
            chosen.append(longer)
            lengthened.append(longer)
        else:
            chosen.append(name)
            if namesake is not None and old.records.path_hashes[namesake] != NO_FILE and name not in removed:
                namesakes[number] = namesake
    _check_moved(namesakes, paths, names, texts, old.records)
    if lengthened:
        files = report.counted(len(lengthened), "file")
        report.notice(f"{files} with the name of another document got a longer id, such as {shown(lengthened[0])}")
    return Strings.of(chosen)
