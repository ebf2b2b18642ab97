"""Counting the matrices in which a row is the sum of the neighbours of some positions in the text."""

import itertools
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.counts.runs import Counts, Runs, column_bits, merge
from w2vcli.corpus.counts.segments import Segment, segments
from w2vcli.corpus.counts.settings import CountSettings
from w2vcli.kernels.cells import Neighbours, count_rows, dense_row, list_positions
from w2vcli.runtime.arrays import Array, aligned_zeros, offsets_of
from w2vcli.runtime.parallel import PerThread
from w2vcli.runtime.resources import Resources

_LONGEST_SEGMENT = 20_000_000  # tokens: a longer one saves little, and memory would grow with the corpus
_SHORT_SEGMENT = 1 << 20  # tokens: rows that follow the text gain nothing from a long segment
_SPARE_POSITIONS = 1 << 20  # so that a slightly longer segment needs no new array
_BYTES_PER_TOKEN = 20  # of the memory budget, for a segment
_BYTES_PER_CELL = 160  # of the memory budget, for a batch of cells and what is made of it
_SMALLEST_BATCH = 1024  # cells
_LARGEST_BATCH = 1 << 20
_ADDITIONS_PER_CELL = 16  # that many additions to a row count as much work as writing one cell
_EMPTY = np.zeros(0, np.int64)


def _neighbours_of(settings: CountSettings) -> Neighbours:
    if settings.kind == "bow":
        return Neighbours(before=_EMPTY, after=_EMPTY, itself=True, binary=False)
    if settings.kind == "follow":
        return Neighbours(before=_EMPTY, after=np.ones(1, np.int64), itself=False, binary=False)
    weights = np.ones(settings.window, np.int64)
    if settings.kind == "context":
        return Neighbours(before=weights, after=weights, itself=True, binary=True)
    if settings.weighting == "harmonic":
        distances = np.arange(1, settings.window + 1)
        weights = np.rint(settings.unit / distances).astype(np.int64)
    return Neighbours(before=weights, after=weights, itself=False, binary=False)


class RowCounter:
    """Counts every kind of matrix but `ngram`, a segment of the corpus at a time."""

    def __init__(
        self, corpus: Corpus, settings: CountSettings, resources: Resources, advance: Callable[[float], object]
    ) -> None:
        self._corpus = corpus
        self._kind = settings.kind
        self._resources = resources
        self._advance = advance
        self._neighbours = _neighbours_of(settings)
        self._bits = column_bits(corpus.vocabulary)
        self._dense_row = PerThread(lambda: dense_row(corpus.vocabulary.size))
        batches_in_memory = resources.pool.threads + 2
        affordable = resources.memory // (_BYTES_PER_CELL * batches_in_memory)
        self._batch_size = min(max(affordable, _SMALLEST_BATCH), _LARGEST_BATCH)

    def by_word(self) -> Iterator[Counts]:
        """Count a row for each word. Every segment adds to every row, so the segments' cells are merged on disk."""
        runs = None
        positions = _EMPTY
        for tokens, start, stop, is_last in self._segments(_LONGEST_SEGMENT):
            if len(positions) < stop - start:
                positions = aligned_zeros((stop - start + _SPARE_POSITIONS,), np.int32)
            starts = np.zeros(self._corpus.vocabulary.size + 2, np.int64)
            list_positions(tokens, start, stop, starts, positions)
            batches = self._count(tokens, starts[:-1], positions[: starts[-1]], first_row=0)
            if is_last and runs is None:
                yield from batches
                return
            runs = runs or Runs(self._resources)
            runs.add(batches)
        tokens = positions = _EMPTY  # leaves their memory to the merge
        if runs is not None:
            yield from runs.merged()

    def by_place(self) -> Iterator[Counts]:
        """Count a row for each position or each document. Such rows come out in order."""
        return _rejoined(self._rows_of_segments(), self._bits)

    def _rows_of_segments(self) -> Iterator[Counts]:
        first_row = 0
        for tokens, start, stop, _ in self._segments(_SHORT_SEGMENT):
            positions = (start + np.flatnonzero(tokens[start:stop] >= 0)).astype(np.int32)
            if self._kind == "context":
                starts = np.arange(len(positions) + 1)
                finished_rows = len(positions)
            else:
                ends = np.searchsorted(positions, start + np.flatnonzero(tokens[start:stop] == END))
                starts = np.concatenate([[0], ends, [len(positions)]])
                finished_rows = len(ends)
            yield from self._count(tokens, starts, positions, first_row)
            first_row += finished_rows

    def _segments(self, longest: int) -> Iterator[Segment]:
        size = min(longest, self._resources.memory // _BYTES_PER_TOKEN)
        return segments(self._corpus, size, margin=len(self._neighbours.after), drop_unknown=self._kind != "follow")

    def _count(self, tokens: Array, starts: Array, positions: Array, first_row: int) -> Iterator[Counts]:
        """Count the rows that `starts` marks in `positions`, on all threads, in batches of about equal work."""
        neighbours = self._neighbours
        additions_per_position = len(neighbours.before) + len(neighbours.after)
        if neighbours.itself:
            additions_per_position += 1
        additions = np.diff(starts) * additions_per_position
        most_cells = offsets_of(np.minimum(additions, self._corpus.vocabulary.size))
        work = most_cells + offsets_of(additions) // _ADDITIONS_PER_CELL
        batch_starts = np.searchsorted(work, np.arange(0, work[-1], self._batch_size))
        cuts = np.unique([*batch_starts, len(additions)]).tolist()

        def count_batch(rows: tuple[int, int]) -> Counts:
            low, high = rows
            keys, sums = np.empty((2, most_cells[high] - most_cells[low]), np.int64)
            row_starts = starts[low : high + 1]
            row = self._dense_row.get()
            cells = count_rows(tokens, row_starts, positions, neighbours, first_row + low, self._bits, row, keys, sums)
            self._advance(starts[high] - starts[low])
            return Counts(keys[:cells, None], sums[:cells])

        return self._resources.pool.stream(count_batch, itertools.pairwise(cuts))


def _rejoined(batches: Iterable[Counts], bits: int) -> Iterator[Counts]:
    """Add up the parts of a document that was longer than a segment."""
    previous = None
    for batch in batches:
        if not len(batch.sums):
            continue
        if previous is not None:
            row = batch.keys[0, 0] >> bits
            if previous.keys[-1, 0] >> bits == row:
                cut = int(np.searchsorted(previous.keys[:, 0], row << bits))
                batch = merge([previous.part(cut), batch])
                previous = previous.part(0, cut)
            yield previous
        previous = batch
    if previous is not None:
        yield previous
