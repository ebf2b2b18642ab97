"""What a run into a folder has finished, so that `--resume` can go on from there.

The journal is a hidden file of JSON Lines in that folder. Its first line is the plan: the settings and the inputs.
Each further line is added when a shard's files are in place, so a kill can only lose the line of the last shard.
"""

import base64
import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import filelock
import numpy as np

from w2vcli.curation.counts import FilterCounts
from w2vcli.formats.atomic import atomic_write
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError

JOURNAL_NAME = ".w2vcli-filter"
Plan = Mapping[str, object]  # by the words that name each part in a message


def file_sizes(paths: Sequence[str]) -> list[int | None]:
    """None where there is no file, as for a document that is a whole file and went to the other folder."""
    return [os.path.getsize(path) if os.path.isfile(path) else None for path in paths]


class FinishedShard(NamedTuple):
    counts: FilterCounts
    sizes: list[int | None]  # as `file_sizes` gives them for its outputs
    passes: Array  # if copies are dropped: for each record, whether it passed the classifier

    def stored_form(self) -> dict[str, object]:
        bits = base64.b64encode(np.packbits(self.passes).tobytes()).decode()
        return {"counts": list(self.counts), "sizes": self.sizes, "passes": bits}

    @classmethod
    def stored_in(cls, entry: Mapping[str, Any]) -> "FinishedShard":
        bits = np.frombuffer(base64.b64decode(entry["passes"]), np.uint8)
        counts = FilterCounts(*entry["counts"])
        return cls(counts, entry["sizes"], np.unpackbits(bits)[: counts.records].astype(bool))

    def is_in_place(self, paths: Sequence[str]) -> bool:
        return file_sizes(paths) == self.sizes


def _line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"


def _entry(name: str, shard: FinishedShard) -> bytes:
    return _line({"name": name, **shard.stored_form()})


class Journal:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self.path = os.path.join(folder, JOURNAL_NAME)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        lock = filelock.FileLock(f"{self.path}.lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise DataError(f"{self._folder}: another run is writing this folder; wait for it to end") from None
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # on Windows, `release` removes it
                os.unlink(lock.lock_file)
            lock.release()

    def finished_shards(self, plan: Plan) -> dict[str, FinishedShard]:
        """By name. Refuses the journal of another plan."""
        if not os.path.isfile(self.path):
            return {}
        with open(self.path, "rb") as file:
            lines = [line for line in file if line.endswith(b"\n")]
        try:
            earlier_plan, *entries = map(json.loads, lines)
            changed = [part for part, value in plan.items() if _line(earlier_plan.get(part)) != _line(value)]
            shards = {entry["name"]: FinishedShard.stored_in(entry) for entry in entries}
        except (ValueError, TypeError, KeyError, AttributeError):
            raise DataError(f"{self.path}: is damaged; leave out --resume to start again") from None
        if changed:
            raise DataError(
                f"{self._folder}: cannot be resumed, since {changed[0]} changed after that run began; "
                "leave out --resume to start again"
            )
        return shards

    def begin(self, plan: Plan, finished: Mapping[str, FinishedShard]) -> None:
        with atomic_write(self.path) as file:
            file.write(_line(plan))
            file.writelines(_entry(name, shard) for name, shard in finished.items())

    def add(self, name: str, shard: FinishedShard) -> None:
        with open(self.path, "ab") as file:
            file.write(_entry(name, shard))
