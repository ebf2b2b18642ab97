"""GloVe's cells on disk, shuffled within blocks.

Words fall into 64 groups by id, and cells into 64 × 64 blocks. The blocks of one diagonal share no row or column, so
threads that train on them need no lock, and the result is the same bits on any number of threads.
"""

import zlib
from collections.abc import Iterable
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


class Blocks(NamedTuple):
    """Shuffled cells on disk, block after block."""

    cells: Scratch
    offsets: Array
    checksum: int
    untrained_loss: float = 0.0  # summed, of a model that is all zeros


def group_size(words: int) -> int:
    return -(-words // GROUPS)


def _regrouped(batches: Iterable[Cells], size: int) -> Iterable[list[Cells]]:
    held: list[Cells] = []
    for batch in batches:
        held.append(batch)
        if sum(len(cells.rows) for cells in held) >= size:
            yield held
            held = []
    if held:
        yield held


def deal(matrix: Matrix, settings: GloveSettings, resources: Resources) -> Blocks:
    """Two passes, a batch or a few blocks at a time: sort each batch by block, then collect and shuffle each block."""
    pool, dealt = resources.pool, Scratch(resources.folder, CELL)
    if matrix.cell_count:
        machine.require_disk(
            resources.folder,
            2 * CELL.itemsize * matrix.cell_count,
            "shuffling the matrix",
            "raise --min-count, or put the output elsewhere",
        )

    losses: list[float] = []

    def sort(held: list[Cells]) -> Array:
        rows, columns, values = held[0] if len(held) == 1 else map(np.concatenate, zip(*held))
        logs = np.log(values).astype(np.float32)
        weights = np.exp(np.minimum(logs - np.float32(np.log(settings.x_max)), 0) * np.float32(settings.weight_power))
        losses.append(float(np.einsum("i,i,i", weights, logs, logs)) / 2)
        starts, cells = np.zeros(BLOCKS + 2, np.int64), np.empty(len(rows), CELL)
        deal_cells(
            np.ascontiguousarray(rows),
            np.ascontiguousarray(columns),
            logs,
            weights,
            group_size(matrix.vocabulary.size),
            starts,
            cells,
        )
        return dealt.append(cells) + starts[:-1]

    size = min(max(resources.memory // (200 * (pool.threads + 2)), 1 << 16), 1 << 20)
    runs = np.array(list(pool.stream(sort, _regrouped(matrix.cells(), size)))).reshape(-1, BLOCKS + 1)
    offsets = offsets_of(np.diff(runs).sum(axis=0))
    if not offsets[-1]:
        raise DataError(
            f"{matrix.name}: no two words stand within a window of each other, so there is nothing to train on"
        )
    shuffled = Scratch(resources.folder, CELL)
    shuffled.reserve(int(offsets[-1]))

    def collect(span: tuple[int, int]) -> int:
        low, high = span
        cells = np.empty((offsets[high] - offsets[low], 2), np.uint64)
        filled = (offsets[low : high + 1] - offsets[low]).tolist()
        for run in runs[:, low : high + 1].tolist():
            piece = dealt.read(run[0], run[-1]).view(np.uint64).reshape(-1, 2)
            for block in np.flatnonzero(np.diff(run)).tolist():
                count = run[block + 1] - run[block]
                cells[filled[block] : filled[block] + count] = piece[run[block] - run[0] : run[block + 1] - run[0]]
                filled[block] += count
        checksum, seed = 0, seed_of(settings.seed, 3)
        for block in range(low, high):
            own = cells[offsets[block] - offsets[low] : offsets[block + 1] - offsets[low]]
            shuffle_cells(own, seed ^ np.uint64(block << 40))
            checksum += zlib.crc32(own.data) if len(own) else 0
        shuffled.write(offsets[low], cells.reshape(-1).view(CELL))
        return checksum

    cuts = np.unique([0, *np.searchsorted(offsets, np.arange(0, offsets[-1], size)), BLOCKS]).tolist()
    checksum = sum(pool.stream(collect, zip(cuts, cuts[1:])))
    return Blocks(shuffled, offsets, checksum, sum(losses))
