"""Sorted runs of cells, spilled to one scratch file and merged within a memory budget."""

import bisect
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.formats.scratch import Scratch
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.resources import Resources

_FAN_IN = 64


class Counts(NamedTuple):
    """Cells in the order of their keys. Sums are integers, so they do not depend on the order of adding."""

    keys: Array  # int64 (cells, words of a key)
    sums: Array  # int64 (cells,)

    def part(self, start: int, stop: int | None = None) -> "Counts":
        return Counts(self.keys[start:stop], self.sums[start:stop])


def starts_of_equal(keys: Array) -> Array:
    """Where each run of equal keys starts."""
    differs = np.ones(len(keys), bool)
    differs[1:] = (keys[1:] != keys[:-1]).any(axis=1) if keys.shape[1] > 1 else keys[1:, 0] != keys[:-1, 0]
    return np.flatnonzero(differs)


def merge(parts: Sequence[Counts]) -> Counts:
    """One sorted batch, with the sums of equal keys added."""
    keys, sums = np.concatenate([part.keys for part in parts]), np.concatenate([part.sums for part in parts])
    if not len(keys):
        return Counts(keys, sums)
    order = np.argsort(keys[:, 0], kind="stable") if keys.shape[1] == 1 else np.lexsort(keys.T[::-1])
    keys = keys.take(order, axis=0)
    starts = starts_of_equal(keys)
    # If the running sum wraps around, that cancels in the differences.
    totals = np.cumsum(sums.take(order)).take(np.append(starts[1:], len(keys)) - 1)
    return Counts(keys.take(starts, axis=0), np.diff(totals, prepend=0))


def _ranges(streams: Sequence[Iterator[Counts]], size: int) -> Iterator[list[Counts]]:
    """From each stream, the cells up to a key below which no stream has any more."""
    held: dict[int, Counts] = {}
    running = dict(enumerate(streams))
    while running or held:
        for index, stream in list(running.items()):
            while index in running and (index not in held or 2 * len(held[index].sums) < size):
                if (batch := next(stream, None)) is None:
                    del running[index]
                elif len(batch.sums):
                    held[index] = Counts(*map(np.concatenate, zip(held[index], batch))) if index in held else batch
        frontier = min((held[index].keys[-1].tolist() for index in running), default=None)
        parts = []
        for index, batch in list(held.items()):
            cut = (
                len(batch.sums)
                if frontier is None
                else bisect.bisect_right(batch.keys, frontier, key=np.ndarray.tolist)
            )
            parts.append(batch.part(0, cut))
            held[index] = batch.part(cut)
            if cut == len(batch.sums):
                del held[index]
        if parts:
            yield parts


def merge_streams(streams: Sequence[Iterator[Counts]], size: int, pool: Pool) -> Iterator[Counts]:
    """One sorted stream, holding about `size` cells of each at a time."""
    return pool.stream(merge, _ranges(streams, size))


class Runs:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._keys, self._sums = Scratch(resources.folder, np.int64), Scratch(resources.folder, np.int64)
        self._spans: list[tuple[int, int]] = []
        self._width = 1

    def add(self, batches: Iterable[Counts]) -> None:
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
        cells = self._resources.memory // ((pool.threads + 2) * 64 * (self._width + 1))
        size = max(min(cells, 1 << 17) // len(spans), 1024)
        return merge_streams([self._read(span, size) for span in spans], size, pool)

    def merged(self) -> Iterator[Counts]:
        runs = self
        while len(runs._spans) > _FAN_IN:
            fewer = Runs(self._resources)
            for first in range(0, len(runs._spans), _FAN_IN):
                fewer.add(runs._merge(runs._spans[first : first + _FAN_IN]))
            runs = fewer
        return runs._merge(runs._spans) if runs._spans else iter(())
