"""GloVe: minimise Σ f(x)(u·v + b + b' - log x)² over the cells x of a window matrix, f(x) = min(1, (x/x_max)^power).

Words fall into 64 groups by id, and cells into 64 x 64 blocks. The blocks of one diagonal share no row or column, so
threads need no lock, and the result is the same bits on any number of them.

words, contexts              (64, rows in a group, 2, padded d)   a vector and its AdaGrad sums
word_biases, context_biases  (64, rows in a group, 2)             a bias and its sum
"""

import functools
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from w2vcli import machine, report
from w2vcli.arrays import Array, aligned_zeros, offsets_of, padded
from w2vcli.errors import DataError
from w2vcli.formats.matrix import Cells, Matrix
from w2vcli.formats.scratch import Scratch
from w2vcli.kernels.glove import CELL, GROUPS, deal_cells, glove_step, shuffle_cells
from w2vcli.models.base import OUTPUT_SHARES, Job, Result, Tally, Trainer, randomise, seed_of
from w2vcli.parallel import PerThread
from w2vcli.settings import Settings
from w2vcli.text.encoding import Resources
from w2vcli.vectors.table import VectorTable

BLOCKS = GROUPS * GROUPS
_STEP_OPERATIONS = 4e8  # cells times dimensions in a step: well under a second
_START = 5.0  # over the dimension: the largest starting weight. Stanford's 0.5 spends epochs on leaving zero.


def needs(settings: Settings) -> str:
    return "window"


def defaults(given: dict[str, Any]) -> dict[str, Any]:
    own = {"dim": 100, "window": 10, "epochs": 15, "lr": 0.2, "x_max": None, "weight_power": 0.75, "vectors": "sum"}
    return own | {"seed": 1, "deterministic": False}


class Blocks(NamedTuple):
    """Shuffled cells on disk, block after block."""

    cells: Scratch
    offsets: Array
    checksum: int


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


def deal(matrix: Matrix, settings: Settings, resources: Resources) -> Blocks:
    """Two passes, a batch or a few blocks at a time: sort each batch by block, then collect and shuffle each block."""
    pool, dealt = resources.pool, Scratch(resources.folder, CELL)
    if matrix.cell_count:
        machine.require_disk(
            resources.folder,
            2 * CELL.itemsize * matrix.cell_count,
            "shuffling the matrix",
            "raise --min-count, or put the output elsewhere",
        )

    def sort(held: list[Cells]) -> Array:
        rows, columns, values = held[0] if len(held) == 1 else map(np.concatenate, zip(*held))
        logs = np.log(values).astype(np.float32)
        weights = np.exp(np.minimum(logs - np.float32(np.log(settings.x_max)), 0) * np.float32(settings.weight_power))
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
    return Blocks(shuffled, offsets, checksum)


def empty_state(words: int, dimension: int) -> dict[str, Array]:
    rows = (GROUPS, group_size(words), 2)
    return {side: aligned_zeros((*rows, padded(dimension))) for side in ("words", "contexts")} | {
        side: aligned_zeros(rows) for side in ("word_biases", "context_biases")
    }


def _pace(done: float) -> float:
    """The share of the rate in use. It rises at first, while AdaGrad's sums are too small to hold a step back."""
    return (1 - done) * min(0.3 + 10 * done, 1)


class BlockLearner:
    """Trains on blocks, from any thread."""

    def __init__(
        self, blocks: Blocks, state: dict[str, Array], settings: Settings, slices: int, resources: Resources
    ) -> None:
        self._blocks, self._settings, self._slices, self._pool = blocks, settings, slices, resources.pool
        self._arrays = [
            state["words"],
            state["contexts"],
            *(state[name].reshape(-1, 2) for name in ("word_biases", "context_biases")),
        ]
        self._buffers = PerThread(lambda: np.empty(1 << 16, CELL))
        self._train = glove_step(settings.dim)

    def _span(self, rate: float, span: tuple[int, int]) -> float:
        buffer, loss = self._buffers.get(), 0.0
        for start in range(*span, len(buffer)):
            loss += self._train(
                self._blocks.cells.read(start, min(start + len(buffer), span[1]), buffer), *self._arrays, rate
            )
        return loss

    def learn(self, epoch: int, index: int, groups: range) -> Tally:
        """One slice of each block that one diagonal has in some row groups."""
        diagonal, part = divmod(index, self._slices)
        edges = self._blocks.offsets[diagonal * GROUPS + groups.start : diagonal * GROUPS + groups.stop + 1].tolist()
        cut = [
            [start + (stop - start) * edge // self._slices for edge in (part, part + 1)]
            for start, stop in zip(edges, edges[1:])
        ]
        spans = sorted(((start, stop) for start, stop in cut if stop > start), key=lambda span: span[0] - span[1])
        count = sum(stop - start for start, stop in spans)
        done = (epoch + index / (GROUPS * self._slices)) / self._settings.epochs
        train = functools.partial(self._span, self._settings.lr * _pace(done))
        return sum(self._pool.map(train, spans) if count > 4096 else map(train, spans)), count


class GloveTrainer(Trainer):
    unit = " cells"

    def __init__(self, job: Job) -> None:
        assert job.matrix is not None
        self.vocabulary = job.matrix.vocabulary
        # Stanford's own choices: 10 for its demo on 17 million words, and 100 for billions.
        job.derive("x_max", 10.0 if self.vocabulary.counts.sum() < 5e8 else 100.0)
        self.settings = settings = job.settings
        size, dimension = self.vocabulary.size, settings.dim
        machine.require_memory(
            size * padded(dimension) * 4 * 7,
            f"GloVe with {size:,} words and {dimension:,} dimensions",
            "lower --dim or --max-vocab, or raise --min-count",
        )
        self.blocks = deal(job.matrix, settings, job.resources)
        self.units = int(self.blocks.offsets[-1])
        report.notice(f"{self.units:,} cells")
        self.slices = int(np.ceil(self.units / GROUPS * max(dimension, 64) / _STEP_OPERATIONS))
        self.steps, self.fingerprint = GROUPS * self.slices, str(self.blocks.checksum)
        self.loss_ceiling = 200.0
        self.state = empty_state(size, dimension)
        for salt, (name, array) in enumerate(self.state.items()):
            array[:, :, 1] = 1
            if not name.endswith("biases"):
                randomise(
                    array.reshape(-1, 2 * padded(dimension))[:, :dimension],
                    _START / max(dimension, 25),
                    settings.seed,
                    salt,
                )
        self._learner = BlockLearner(self.blocks, self.state, settings, self.slices, job.resources)

    def step(self, epoch: int, index: int) -> Tally:
        return self._learner.learn(epoch, index, range(GROUPS))

    def _by_id(self, name: str) -> Array:
        dimension = self.settings.dim
        rows = np.array(self.state[name][:, :, 0, :dimension].transpose(1, 0, 2), order="C")
        return rows.reshape(-1, dimension)[: self.vocabulary.size]

    def result(self) -> Result:
        vectors = self._by_id("contexts" if self.settings.vectors == "output" else "words")
        if self.settings.vectors in OUTPUT_SHARES:
            vectors += OUTPUT_SHARES[self.settings.vectors] * self._by_id("contexts")
        return Result({"": VectorTable(self.vocabulary.words, vectors, self.vocabulary.counts)})


def trainer(job: Job) -> Trainer:
    return GloveTrainer(job)
