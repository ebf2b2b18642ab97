"""Who may read a job's inputs, so that no one else may read its outputs."""

import contextlib
import dataclasses
import os
import pathlib
import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from w2vcli.runtime import system

_OWNER = 0o700
_OWNER_AND_GROUP = 0o770
_EVERYONE = 0o777


class Barrier(NamedTuple):
    """A file that some users cannot read, or a folder that they cannot enter."""

    folder: str | None  # its real path; None for a file
    group: int | None  # that it lets in, beside its owner


def _barrier(status: os.stat_result, folder: str | None = None) -> Iterator[Barrier]:
    for_group, for_others = (stat.S_IXGRP, stat.S_IXOTH) if folder else (stat.S_IRGRP, stat.S_IROTH)
    if not status.st_mode & for_group:
        yield Barrier(folder, None)
    elif not status.st_mode & for_others:
        yield Barrier(folder, status.st_gid)


def _folders_above(path: str) -> set[str]:
    return {str(folder) for folder in pathlib.Path(os.path.realpath(path)).parents}


def _group_of_new_files(folder: str) -> int:
    with system.temporary_file(folder) as file:
        return os.fstat(file.fileno()).st_gid


@dataclasses.dataclass(frozen=True)
class Privacy:
    """What kept users from some files when they were read. `a | b` is that of something made from both."""

    barriers: frozenset[Barrier] = frozenset()

    @classmethod
    def of(cls, inputs: Iterable["str | Privacy | None"]) -> "Privacy":
        """Of files, and of what was loaded from files. `-` is the file that stdin is redirected from, if any."""
        barriers: set[Barrier] = set()
        folders: set[str] = set()
        for source in filter(None, inputs):
            if isinstance(source, Privacy):
                barriers |= source.barriers
                continue
            with contextlib.suppress(OSError):  # whatever reads it reports that
                status = os.fstat(0) if source == "-" else os.stat(source)
                if stat.S_ISREG(status.st_mode):  # the mode of a pipe or terminal says nothing of what comes through it
                    barriers.update(_barrier(status))
                    folders |= _folders_above("/dev/stdin" if source == "-" else source)
        for folder in folders:
            with contextlib.suppress(OSError):
                barriers.update(_barrier(os.stat(folder), folder))
        return cls(frozenset(barriers))

    def __or__(self, other: "Privacy") -> "Privacy":
        return Privacy(self.barriers | other.barriers)

    def widest_mode(self, output: str) -> int:
        """The permissions that a new file may have. A private folder guards an output within it just as well."""
        around = _folders_above(output)
        groups = {barrier.group for barrier in self.barriers if barrier.folder not in around}
        if not groups:
            return _EVERYONE
        if groups == {_group_of_new_files(os.path.dirname(output))}:
            return _OWNER_AND_GROUP
        return _OWNER


Input = str | Privacy | None  # a file's path, or the privacy of something that is already loaded
