"""GloVe's cells on disk, shuffled within blocks.

Words fall into 64 groups by id, and cells into 64 × 64 blocks. The blocks of one diagonal share no row or column, so
threads that train on them need no lock, and the result is the same bits on any number of threads.
"""

import functools
import itertools
import math
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from w2vcli.formats.matrix import Cells, Matrix
from w2vcli.formats.scratch import Scratch
from w2vcli.kernels.glove import CELL, GROUPS, deal_cells, shuffle_cells
from w2vcli.runtime import machine
from w2vcli.runtime.arrays import Array, offsets_of
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.resources import Resources
from w2vcli.training.seeding import seed_of
from w2vcli.training.settings import GloveSettings

BLOCKS = GROUPS * GROUPS
_WORKING_BYTES = 200  # of memory, for each cell of a batch that is being sorted
_SMALLEST_BATCH = 1 << 16  # cells
_LARGEST_BATCH = 1 << 20
_SHUFFLE_SALT = 3  # keeps the shuffle's draws apart from those of the starting weights
_BLOCK_SEED_SHIFT = 40  # puts a block's number in the high bits of its seed


class Blocks(NamedTuple):
    """Shuffled cells on disk, block after block."""

    cells: Scratch
    offsets: Array
    checksum: int
    untrained_loss: float = 0.0  # summed, of a model that is all zeros


class _SortedBatch(NamedTuple):
    edges: Array  # where each block's cells start in the scratch file, and where the last block's end
    untrained_loss: float


def group_size(words: int) -> int:
    return math.ceil(words / GROUPS)


def _regrouped(batches: Iterable[Cells], size: int) -> Iterator[list[Cells]]:
    """Lists of batches that have at least `size` cells together, but for the last."""
    pending: list[Cells] = []
    for batch in batches:
        pending.append(batch)
        if sum(len(cells.rows) for cells in pending) >= size:
            yield pending
            pending = []
    if pending:
        yield pending


def _sort_by_block(settings: GloveSettings, words: int, file: Scratch, batches: list[Cells]) -> _SortedBatch:
    """Give each cell its logarithm and its weight f(x), and append the cells to `file`, block after block."""
    rows, columns, values = batches[0] if len(batches) == 1 else map(np.concatenate, zip(*batches))
    rows = np.ascontiguousarray(rows)
    columns = np.ascontiguousarray(columns)
    logs = np.log(values).astype(np.float32)
    log_ratios = np.minimum(logs - np.float32(np.log(settings.x_max)), 0)
    weights = np.exp(log_ratios * np.float32(settings.weight_power))
    starts = np.zeros(BLOCKS + 2, np.int64)
    cells = np.empty(len(rows), CELL)
    deal_cells(rows, columns, logs, weights, group_size(words), starts, cells)
    untrained_loss = float(np.einsum("i,i,i", weights, logs, logs)) / 2
    return _SortedBatch(file.append(cells) + starts[:-1], untrained_loss)


def _collected(file: Scratch, batch_edges: Array, block_edges: list[int]) -> Array:
    """The cells of some consecutive blocks from every batch. A cell is two uint64, which NumPy copies fastest."""
    cells = np.empty((block_edges[-1], 2), np.uint64)
    filled = list(block_edges)
    for edges in batch_edges.tolist():
        first = edges[0]
        piece = file.read(first, edges[-1]).view(np.uint64).reshape(-1, 2)
        for block in np.flatnonzero(np.diff(edges)).tolist():
            part = piece[edges[block] - first : edges[block + 1] - first]
            cells[filled[block] : filled[block] + len(part)] = part
            filled[block] += len(part)
    return cells


def _shuffled(sorted_file: Scratch, batch_edges: Array, seed: np.uint64, size: int, resources: Resources) -> Blocks:
    """Bring each block's cells together and shuffle them, about `size` cells at a time."""
    offsets = offsets_of(np.diff(batch_edges).sum(axis=0))
    file = Scratch(resources.folder, CELL)
    file.reserve(int(offsets[-1]))

    def shuffle(blocks: tuple[int, int]) -> int:
        low, high = blocks
        edges = (offsets[low : high + 1] - offsets[low]).tolist()
        cells = _collected(sorted_file, batch_edges[:, low : high + 1], edges)
        checksum = 0
        for block, (start, stop) in enumerate(itertools.pairwise(edges), low):
            if stop > start:
                shuffle_cells(cells[start:stop], seed ^ np.uint64(block << _BLOCK_SEED_SHIFT))
                checksum += zlib.crc32(cells[start:stop].data)
        file.write(offsets[low], cells.reshape(-1).view(CELL))
        return checksum

    first_blocks = np.searchsorted(offsets, np.arange(0, offsets[-1], size))
    cuts = np.unique([0, *first_blocks, BLOCKS]).tolist()
    checksum = sum(resources.pool.stream(shuffle, itertools.pairwise(cuts)))
    return Blocks(file, offsets, checksum)


def deal(matrix: Matrix, settings: GloveSettings, resources: Resources) -> Blocks:
    """Two passes, a batch or a few blocks at a time: sort each batch by block, then collect and shuffle each block."""
    if matrix.cell_count:
        needed = 2 * CELL.itemsize * matrix.cell_count  # a file for each pass
        mend = "raise --min-count, or put the output elsewhere"
        machine.require_disk(resources.folder, needed, "shuffling the matrix", mend)
    batches_in_memory = resources.pool.threads + 2
    affordable = resources.memory // (_WORKING_BYTES * batches_in_memory)
    size = min(max(affordable, _SMALLEST_BATCH), _LARGEST_BATCH)

    sorted_file = Scratch(resources.folder, CELL)
    sort = functools.partial(_sort_by_block, settings, matrix.vocabulary.size, sorted_file)
    batches = list(resources.pool.stream(sort, _regrouped(matrix.cells(), size)))
    batch_edges = np.array([batch.edges for batch in batches]).reshape(-1, BLOCKS + 1)
    if not np.diff(batch_edges).any():
        raise DataError(
            f"{matrix.name}: no two words stand within a window of each other, so there is nothing to train on"
        )
    blocks = _shuffled(sorted_file, batch_edges, seed_of(settings.seed, _SHUFFLE_SALT), size, resources)
    return blocks._replace(untrained_loss=sum(batch.untrained_loss for batch in batches))
