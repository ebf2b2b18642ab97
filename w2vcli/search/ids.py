"""Ids for a collection's new documents, such that none replaces a document by accident."""

import collections
import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import PurePath

import numpy as np

from w2vcli.formats.strings import Strings
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, shown
from w2vcli.search.collection import NO_FILE, Collection


def numbered(given: Sequence[bytes], in_use: Sequence[bytes], last_number: int) -> tuple[Strings, int]:
    """Each empty id becomes the next number that no document has. Also returns the last number that was reached."""
    taken = {*given, *in_use}
    ids = []
    for name in given:
        last_number += 1
        while not name and b"%d" % last_number in taken:
            last_number += 1
        ids.append(name or b"%d" % last_number)
    return Strings.of_bytes(ids), last_number


def check_given_ids(given: Sequence[bytes], collection: Collection, ids: Strings, removed: set[str]) -> None:
    """A number that a document was given for lack of an id says nothing of a new document that has it as its id."""
    automatic = set(ids.select(collection.automatic).encoded())
    clashes = [name.decode() for name in given if name in automatic and name.decode() not in removed]
    if clashes:
        raise DataError(
            f"the id {shown(clashes[0])} is the number that another document got automatically, and that one would be "
            "lost; give the new document another id, or to replace the old one, list its id in --remove in the same run"
        )


def check_new_groups(groups: Strings, field: str, ids: Strings, removed: set[str]) -> None:
    """A file of later events would erase a group's earlier ones."""
    in_use = set(ids) - removed
    for group in groups:
        if group in in_use:
            raise DataError(
                f"the collection has the group {shown(group)}, whose earlier events would be lost; give the files "
                f"of all its events, and --group-by {field} to replace it"
            )


def check_missing_ids(
    given: Sequence[bytes], fields: Mapping[str, Strings], collection: Collection, ids: Strings
) -> None:
    """Refuse a record with no id if one of its fields gave an earlier document the same value as its id."""
    without_id = [row for row, name in enumerate(given) if not name]
    if not without_id:
        return
    for name in sorted(fields.keys() & collection.fields.keys()):
        stored = zip(ids.encoded(), collection.fields[name].encoded(), collection.automatic)
        from_field = {key for key, value, is_automatic in stored if key == value and not is_automatic}
        for row in without_id:
            if fields[name].raw(row) in from_field:
                raise DataError(
                    f"a record has no id, but its {name!r}, {shown(fields[name][row])}, is a document's id; give "
                    f"--id-field {name} to replace that document, or --id-field '' to add a second one"
                )


def _path_hash(path: str) -> int:
    """Tells one file from another, and does not show where it lies."""
    if path == "-":
        return NO_FILE
    place = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    digest = hashlib.blake2b(os.fsencode(place), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def path_hashes(paths: Sequence[str]) -> Array:
    return np.array([_path_hash(path) for path in paths], np.int64)


def rows_of_files(paths: Sequence[str], collection: Collection, ids: Strings) -> list[int]:
    """The document that each file is, however its path is spelt, or -1."""
    rows = {path_hash: row for row, path_hash in enumerate(collection.path_hashes.tolist())}
    file_names = {os.path.basename(path) for path in paths}
    for row, name in enumerate(ids):  # in format version 2, a file's id is its path as it was typed
        if os.path.basename(name) in file_names and collection.path_hashes[row] == NO_FILE and os.path.isfile(name):
            rows.setdefault(_path_hash(name), row)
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
    namesakes: dict[int, int], paths: Sequence[str], names: Strings, texts: Strings, collection: Collection
) -> None:
    """`namesakes` has the row of the document whose id a file from a new place has, by the file's number.

    A folder has moved if half or more of such files in it have their documents' texts. Empty files show nothing.
    """
    unchanged = collections.Counter[PurePath]()
    changed = collections.defaultdict[PurePath, list[int]](list)
    for number, row in namesakes.items():
        folder = _folder_of(paths[number], names[number])
        if collection.texts[row] != texts[number]:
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


def ids_of_files(
    paths: Sequence[str], names: Strings, texts: Strings, collection: Collection, ids: Strings, removed: set[str]
) -> Strings:
    """A file that the collection has keeps its id, also after its folder has moved. A file gets a longer id if
    another file of this run keeps that one."""
    row_of_id = {name: row for row, name in enumerate(ids)}
    known_rows = rows_of_files(paths, collection, ids)
    claimed = set(known_rows)
    taken = {*ids, *names}
    chosen = []
    lengthened = []
    namesakes = {}
    for number, (path, name, known_row) in enumerate(zip(paths, names, known_rows)):
        namesake = row_of_id.get(name)
        if known_row >= 0:
            chosen.append(ids[known_row])
        elif namesake in claimed:
            longer = _longer_id(name, path, taken)
            taken.add(longer)
            chosen.append(longer)
            lengthened.append(longer)
        else:
            chosen.append(name)
            if namesake is not None and collection.path_hashes[namesake] != NO_FILE and name not in removed:
                namesakes[number] = namesake
    _check_moved(namesakes, paths, names, texts, collection)
    if lengthened:
        files = report.counted(len(lengthened), "file")
        report.notice(f"{files} with the name of another document got a longer id, such as {shown(lengthened[0])}")
    return Strings.of(chosen)
