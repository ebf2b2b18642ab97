"""Which of a collection's files a run of `index` meets again, and which are gone.

A section stores its file's name, and a hash of the folder within which the file has that name. So a collection does not
show where its files lie, and yet a run that passes through that folder can find them.
"""

import collections
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from w2vcli.formats.archives import open_archive
from w2vcli.runtime import report
from w2vcli.runtime.errors import shown
from w2vcli.search.file_ids import folder_hash
from w2vcli.search.records import NO_FILE, StoredRecords
from w2vcli.search.sections import Section


class CutFile(NamedTuple):
    path: PurePath  # absolute; that of an archive's member leads through the archive
    name: str  # the last parts of that path
    sections: list[Section]
    is_piped: bool
    in_folder: bool  # it was found in a folder, and not named
    former_name: str | None = None  # under which the collection has it

    @property
    def folder(self) -> PurePath:
        """Within which it has its name."""
        return PurePath(*self.path.parts[: -len(PurePath(self.name).parts)])


class StoredFile(NamedTuple):
    folder_hash: int
    rows: list[int]
    sections: list[Section]


class Comparison(NamedTuple):
    """Of a run's files with those that the collection has."""

    files: list[CutFile]  # the run's, with their former names
    gone: set[str]  # the names of stored files that their folder or archive has no more
    moved: set[str]  # the names of stored files whose folder seems to have moved


def stored_files(records: StoredRecords) -> dict[str, StoredFile]:
    """By their names."""
    fields = records.fields
    if "file" not in fields:
        return {}
    files: dict[str, StoredFile] = {}
    for row in np.flatnonzero(records.path_hashes != NO_FILE).tolist():
        if name := fields["file"][row]:
            heading = fields["heading"][row] if "heading" in fields else ""
            title = "" if records.titles is None else records.titles[row]
            file = files.setdefault(name, StoredFile(int(records.path_hashes[row]), [], []))
            file.rows.append(row)
            file.sections.append(Section(int(fields["line"][row]), heading, title, records.texts[row]))
    return files


def real_place(path: PurePath) -> PurePath:
    """The same, however the file's folder is spelt."""
    return PurePath(os.path.realpath(path.parent), path.name)


def folders_above(paths: Iterable[PurePath]) -> dict[int, PurePath]:
    """By their hashes."""
    parents = {path.parent for path in paths}
    parents |= {PurePath(os.path.realpath(parent)) for parent in parents}
    folders = parents | {folder for parent in parents for folder in parent.parents}
    return {folder_hash(folder): folder for folder in sorted(folders)}


def located(stored: Mapping[str, StoredFile], folders: Mapping[int, PurePath]) -> dict[str, PurePath]:
    """The path of each stored file whose folder is among these."""
    return {name: folders[file.folder_hash] / name for name, file in stored.items() if file.folder_hash in folders}


def _namesakes(file: CutFile, stored: Mapping[str, StoredFile]) -> Iterator[tuple[StoredFile, PurePath]]:
    """The stored files that have its name or a longer one, each with the folder within which it has that name."""
    parts = file.path.parts
    for length in range(len(PurePath(file.name).parts), len(parts)):
        if namesake := stored.get("/".join(parts[-length:])):
            yield namesake, PurePath(*parts[:-length])


def _moved_folders(
    stored: Mapping[str, StoredFile], files: Sequence[CutFile], folders: Mapping[int, PurePath]
) -> dict[int, PurePath]:
    """A folder seems to have moved to a new one that has most of its files' names, or most of its sections."""
    known_places = set(map(real_place, located(stored, folders).values()))
    known_folders = {file.folder for file in files if real_place(file.path) in known_places}
    shared_names = collections.Counter[tuple[int, PurePath]]()
    shared_sections = collections.Counter[tuple[int, PurePath]]()
    for file in files:
        if file.folder in known_folders:
            continue
        texts = {section.text for section in file.sections}
        for namesake, folder in _namesakes(file, stored):
            move = (namesake.folder_hash, folder)
            shared_sections[move] += len([section for section in namesake.sections if section.text in texts])
            if not file.is_piped:  # every pipe has the same name
                shared_names[move] += 1
    name_counts = collections.Counter(old.folder_hash for old in stored.values())
    section_counts = collections.Counter(old.folder_hash for old in stored.values() for _ in old.sections)
    moved = {}
    for (old_hash, folder), count in shared_sections.items():
        has_most_names = 2 * shared_names[old_hash, folder] > name_counts[old_hash]
        if old_hash not in folders and (has_most_names or 2 * count > section_counts[old_hash]):
            moved[old_hash] = folder
    return moved


def _gone_from(given_path: str, paths: Mapping[str, PurePath]) -> list[str]:
    """The names of those files that lay in this folder or archive, and do not any more."""
    roots = {os.path.abspath(given_path), os.path.realpath(given_path)}
    within = {name: path for name, path in paths.items() if any(map(path.is_relative_to, roots))}
    archives = {parent for path in within.values() for parent in path.parents if os.path.isfile(parent)}
    members = set()
    for archive in filter(None, (open_archive(str(path)) for path in archives)):
        members |= {PurePath(member.path) for member in archive.members()}
    return [name for name, path in within.items() if path not in members and not os.path.isfile(path)]


def stored_places(given_path: str, stored: Mapping[str, StoredFile]) -> set[PurePath]:
    """Where the stored files of this folder or archive lay."""
    root = PurePath(os.path.realpath(given_path))
    folders = folders_above([PurePath(os.path.abspath(given_path)), root]) | {folder_hash(root): root}
    places = map(real_place, located(stored, folders).values())
    return {place for place in places if place.is_relative_to(root)}


def compared(files: Sequence[CutFile], given_paths: Sequence[str], stored: Mapping[str, StoredFile]) -> Comparison:
    places = [PurePath(os.path.abspath(path)) for path in given_paths]
    folders = folders_above([*places, *(file.path for file in files if not file.is_piped)])
    folders |= {folder_hash(place): place for place in places}
    moved_folders = _moved_folders(stored, files, folders)
    paths = located(stored, folders | moved_folders)
    name_at = {real_place(path): name for name, path in paths.items()}
    return Comparison(
        files=[file._replace(former_name=name_at.get(real_place(file.path))) for file in files],
        gone={name for path in given_paths for name in _gone_from(path, paths)},
        moved=set(located(stored, moved_folders)),
    )


def _has_all(new: Sequence[Section], old: Sequence[Section]) -> bool:
    """Whether each old section is a new one, or a part of one."""
    texts_by_title = collections.defaultdict[str, set[str]](set)
    for section in new:
        texts_by_title[section.title].add(section.text)
    changed = [section for section in old if section.text not in texts_by_title[section.title]]
    return all(any(section.text in text for text in texts_by_title[section.title]) for section in changed)


def lost_by_move(comparison: Comparison, stored: Mapping[str, StoredFile], removed_rows: set[int]) -> list[str]:
    """The names of the files that would lose a section if their folder is taken to have moved, unless it is removed."""
    successors: dict[str, list[Section]] = {name: [] for name in comparison.gone}
    successors |= {file.former_name: file.sections for file in comparison.files if file.former_name}
    lost = []
    for name in sorted(comparison.moved & successors.keys()):
        wanted = [section for row, section in zip(stored[name].rows, stored[name].sections) if row not in removed_rows]
        if not _has_all(successors[name], wanted):
            lost.append(name)
    return lost


def _names_for(file: CutFile) -> Iterator[str]:
    """Its own, and then with more and more of the folders above it, and at last with a number."""
    yield file.name
    if not file.is_piped:
        for length in range(len(PurePath(file.name).parts) + 1, len(file.path.parts)):
            yield "/".join(file.path.parts[-length:])
    for number in itertools.count(2):
        yield f"{file.name}~{number}"


def with_free_names(files: Sequence[CutFile], in_use: set[str]) -> list[CutFile]:
    """No file takes the name of another. One that the collection has keeps its name, unless it is found from a higher
    folder: a later run on that one could not otherwise tell that it is gone."""
    taken = set(in_use)
    named = []
    lengthened = []
    for file in files:
        former = file.former_name
        may_rename = file.in_folder and file.name not in taken
        if former and not (may_rename and len(file.name) > len(former)):
            name = former
        else:
            name = next(name for name in _names_for(file) if name not in taken)
        if name not in (former, file.name):
            lengthened.append(name)
        taken.add(name)
        named.append(file._replace(name=name))
    if lengthened:
        count = report.counted(len(lengthened), "file")
        report.notice(f"{count} with the name of another got a longer name, such as {shown(lengthened[0])}")
    return named
