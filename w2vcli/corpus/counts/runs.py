"""Sorted runs of cells, spilled to one scratch file and merged within a memory budget."""

import bisect
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.formats.scratch import Scratch
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.resources import Resources

_FAN_IN = 64  # runs that are merged at once
_BYTES_PER_NUMBER = 64  # the memory that a merge takes for each number of a cell, with its temporary arrays
_LARGEST_MERGE = 1 << 17  # cells, from all runs together
_SMALLEST_READ = 1024  # cells of one run


def column_bits(vocabulary: Vocabulary) -> int:
    """The low bits of a key that hold the cell's column."""
    return max(vocabulary.size - 1, 1).bit_length()


class Counts(NamedTuple):
    """Cells in the order of their keys. Sums are integers, so they do not depend on the order of adding."""

    keys: Array  # int64 (cells, parts of a key)
    sums: Array  # int64 (cells,)

    def part(self, start: int, stop: int | None = None) -> "Counts":
        return Counts(self.keys[start:stop], self.sums[start:stop])


def starts_of_equal(keys: Array) -> Array:
    """Where each run of equal keys starts."""
    differs = np.ones(len(keys), bool)
    differs[1:] = (keys[1:] != keys[:-1]).any(axis=1) if keys.shape[1] > 1 else keys[1:, 0] != keys[:-1, 0]
    return np.flatnonzero(differs)


def _concatenated(parts: Sequence[Counts]) -> Counts:
    return Counts(np.concatenate([part.keys for part in parts]), np.concatenate([part.sums for part in parts]))


def merge(parts: Sequence[Counts]) -> Counts:
    """One sorted batch, with the sums of equal keys added."""
    keys, sums = _concatenated(parts)
    if not len(keys):
        return Counts(keys, sums)
    order = np.argsort(keys[:, 0], kind="stable") if keys.shape[1] == 1 else np.lexsort(keys.T[::-1])
    keys = keys.take(order, axis=0)
    starts = starts_of_equal(keys)
    # If the running sum wraps around, that cancels in the differences.
    lasts = np.append(starts[1:], len(keys)) - 1
    totals = np.cumsum(sums.take(order)).take(lasts)
    return Counts(keys.take(starts, axis=0), np.diff(totals, prepend=0))


class _Stream:
    """A sorted stream, with the cells that have been read from it and are not merged yet."""

    def __init__(self, batches: Iterator[Counts]) -> None:
        self._batches = batches
        self._waiting = Counts(np.zeros((0, 1), np.int64), np.zeros(0, np.int64))
        self.has_ended = False

    def fill(self, size: int) -> None:
        """Read on until at least half of `size` cells are waiting."""
        while not self.has_ended and 2 * len(self._waiting.sums) < max(size, 1):
            batch = next(self._batches, None)
            if batch is None:
                self.has_ended = True
            elif not len(self._waiting.sums):
                self._waiting = batch
            elif len(batch.sums):
                self._waiting = _concatenated([self._waiting, batch])

    def last_key(self) -> list[int]:
        return list(self._waiting.keys[-1].tolist())

    def take(self, last_key: list[int] | None) -> Counts:
        """Remove the waiting cells up to this key, or all of them."""
        cut = len(self._waiting.sums)
        if last_key is not None:
            cut = bisect.bisect_right(self._waiting.keys, last_key, key=np.ndarray.tolist)
        taken = self._waiting.part(0, cut)
        self._waiting = self._waiting.part(cut)
        return taken


def _ranges(batches: Sequence[Iterator[Counts]], size: int) -> Iterator[list[Counts]]:
    """Cut the streams into ranges of keys that can be merged apart: no stream has such a key still to come."""
    streams = [_Stream(stream) for stream in batches]
    while True:
        for stream in streams:
            stream.fill(size)
        frontier = min((stream.last_key() for stream in streams if not stream.has_ended), default=None)
        taken = [stream.take(frontier) for stream in streams]
        parts = [part for part in taken if len(part.sums)]
        if parts:
            yield parts
        if frontier is None:
            return


def merge_streams(streams: Sequence[Iterator[Counts]], size: int, pool: Pool) -> Iterator[Counts]:
    """One sorted stream, holding about `size` cells of each at a time."""
    return pool.stream(merge, _ranges(streams, size))


class Runs:
    """Sorted runs of cells on disk."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._keys = Scratch(resources.folder, np.int64)
        self._sums = Scratch(resources.folder, np.int64)
        self._spans: list[tuple[int, int]] = []
        self._width = 1

    def add(self, batches: Iterable[Counts]) -> None:
        """Store one run, whose batches follow each other in the order of their keys."""
        start = len(self._sums)
        for batch in batches:
            self._width = batch.keys.shape[1]
            self._keys.append(batch.keys)
            self._sums.append(batch.sums)
        self._spans.append((start, len(self._sums)))

    def _read(self, span: tuple[int, int], size: int) -> Iterator[Counts]:
        for start in range(*span, size):
            stop = min(start + size, span[1])
            keys = self._keys.read(start * self._width, stop * self._width)
            yield Counts(keys.reshape(-1, self._width), self._sums.read(start, stop))

    def _merge(self, spans: Sequence[tuple[int, int]]) -> Iterator[Counts]:
        pool = self._resources.pool
        merges_in_memory = pool.threads + 2
        cells = self._resources.memory // (merges_in_memory * _BYTES_PER_NUMBER * (self._width + 1))
        size = max(min(cells, _LARGEST_MERGE) // len(spans), _SMALLEST_READ)
        return merge_streams([self._read(span, size) for span in spans], size, pool)

    def merged(self) -> Iterator[Counts]:
        """All runs as one sorted stream. If there are too many, they are first merged in groups."""
        runs = self
        while len(runs._spans) > _FAN_IN:
            fewer = Runs(self._resources)
            for first in range(0, len(runs._spans), _FAN_IN):
                fewer.add(runs._merge(runs._spans[first : first + _FAN_IN]))
            runs = fewer
        return runs._merge(runs._spans) if runs._spans else iter(())
