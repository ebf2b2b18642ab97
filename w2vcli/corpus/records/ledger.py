"""Which files of an output folder are earlier results, and so may be replaced.

The user names only the folder, and the corpus gives the files their names. So a file of such a name may be an original
shard, the result for another corpus, or a result that someone has since corrected. None of those may be lost.

The ledger is a hidden file of JSON Lines in the folder. A file gets one line before it is written and one after, and
its last line counts. So a run that is killed in between can still be repeated.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from w2vcli.corpus.records.shards import Shard
from w2vcli.formats.archives import first_names
from w2vcli.formats.atomic import atomic_write
from w2vcli.runtime.errors import DataError, shown

LEDGER_NAME = ".w2vcli-written"
_NAMES_SHOWN = 3


class _Entry(NamedTuple):
    name: str  # within the folder
    origin: str  # a hash of the command and the input's path, which the folder's readers need not learn
    stamp: list[int] | None  # None while the file is being written, and empty if that left no file


def file_stamp(path: str) -> list[int]:
    """It changes when the file does."""
    status = os.stat(path)
    return [status.st_size, status.st_mtime_ns]


class Ledger:
    def __init__(self, folder: str, command: str) -> None:
        self._folder = folder
        self._command = command
        self.path = os.path.join(folder, LEDGER_NAME)

    def _entry(self, shard: Shard, stamp: list[int] | None) -> _Entry:
        """The input's path is relative, so that both folders may be moved together."""
        folder = os.path.realpath(self._folder)
        input_path = os.path.realpath(shard.piece.path)
        with contextlib.suppress(ValueError):  # on Windows, no relative path leads to another drive
            input_path = os.path.relpath(input_path, folder)
        origin = hashlib.sha256(json.dumps([self._command, input_path]).encode()).hexdigest()
        return _Entry(os.path.relpath(shard.output, self._folder), origin, stamp)

    def _last_entries(self) -> dict[str, _Entry]:
        entries = {}
        with contextlib.suppress(FileNotFoundError), open(self.path, "rb") as file:
            for line in file:
                with contextlib.suppress(ValueError, TypeError):  # a kill may cut a line short
                    entry = _Entry(*json.loads(line))
                    entries[entry.name] = entry
        return entries

    def _is_earlier_result(self, shard: Shard, entries: dict[str, _Entry]) -> bool:
        if not os.path.isfile(shard.output):
            return False
        finished = self._entry(shard, file_stamp(shard.output))
        return entries.get(finished.name) in (finished, finished._replace(stamp=None))

    def check(self, shards: Iterable[Shard]) -> None:
        """Refuse, before any work, to replace a file that this command did not make from the same input."""
        entries = self._last_entries()
        present = [shard for shard in shards if os.path.lexists(shard.output)]
        others = [shard.output for shard in present if not self._is_earlier_result(shard, entries)]
        if others:
            names = first_names([shown(os.path.relpath(path, self._folder)) for path in others], _NAMES_SHOWN)
            raise DataError(
                f"{self._folder}: holds files that {self._command} did not write from this corpus, or that have "
                f"been copied, moved or changed since ({names}); they would be lost, so choose another folder, "
                "or delete them first"
            )

    def begin(self) -> None:
        """Write the ledger anew, without the lines that no longer count."""
        entries = self._last_entries()
        with atomic_write(self.path) as file:
            file.writelines(map(_line, entries.values()))

    def _add(self, entry: _Entry) -> None:
        with open(self.path, "ab") as file:
            file.write(_line(entry))

    @contextlib.contextmanager
    def writing(self, shard: Shard) -> Iterator[None]:
        """Around the writing of a shard that has passed `check`."""
        self._add(self._entry(shard, None))
        try:
            yield
        finally:
            stamp = file_stamp(shard.output) if os.path.exists(shard.output) else []
            self._add(self._entry(shard, stamp))


def _line(entry: _Entry) -> bytes:
    return json.dumps(entry).encode() + b"\n"
