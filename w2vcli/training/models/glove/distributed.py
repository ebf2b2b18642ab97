"""GloVe on a cluster, with the same bits as on one machine.

Each worker holds some groups of rows, and their cells. The groups of columns pass from worker to worker as the diagonal
moves on. The driver keeps the state as of the last epoch's end, and goes back to it when a worker is lost.
"""

from typing import NamedTuple

import numpy as np

from w2vcli.formats.scratch import Scratch
from w2vcli.kernels.glove import CELL, GROUPS
from w2vcli.runtime.arrays import Array, offsets_of
from w2vcli.runtime.parallel import spans
from w2vcli.runtime.resources import Resources
from w2vcli.training.cluster.actor import Worker
from w2vcli.training.cluster.workers import ArgumentsFor, WorkerPool
from w2vcli.training.copies.exchange import total_loss
from w2vcli.training.data import TrainingData
from w2vcli.training.models.glove.blocks import Blocks
from w2vcli.training.models.glove.trainer import GloveLearner, GloveTrainer, empty_state
from w2vcli.training.settings import GloveSettings
from w2vcli.training.trainer import LossSum

_ROLE = "glove"
_CELLS_AT_ONCE = 1 << 21
_ROW_ARRAYS = ("words", "word_biases")
_COLUMN_ARRAYS = ("contexts", "context_biases")

Part = tuple[str, int]  # the name of one of the state's arrays, and a group in it
PartValues = dict[Part, Array]


def _column_parts(row_group: int, diagonal: int) -> list[Part]:
    """The columns that a group of rows meets on a diagonal."""
    return [(name, (row_group + diagonal) % GROUPS) for name in _COLUMN_ARRAYS]


def _needed_parts(row_groups: range, diagonal: int) -> list[Part]:
    parts: list[Part] = []
    for group in row_groups:
        parts += [(name, group) for name in _ROW_ARRAYS]
        parts += _column_parts(group, diagonal)
    return parts


def _read(state: dict[str, Array], parts: list[Part]) -> PartValues:
    return {(name, group): state[name][group] for name, group in parts}


def _write(state: dict[str, Array], values: PartValues) -> None:
    for (name, group), array in values.items():
        state[name][group] = array


class GloveShard(NamedTuple):
    """What one worker holds."""

    words: int  # of the whole vocabulary
    slices: int  # steps in a diagonal
    row_groups: range
    offsets: Array  # where each block starts among its cells; the other workers' blocks are empty
    previous_worker: int  # the one that holds the rows before its own, in a ring
    next_worker: int


class GloveRole:
    """A worker's side."""

    def __init__(self, worker: Worker, settings: GloveSettings, shard: GloveShard) -> None:
        self._worker = worker
        self._shard = shard
        self._state = empty_state(shard.words, settings.dim)
        self._cells = Scratch(worker.resources.folder, CELL)
        blocks = Blocks(self._cells, shard.offsets, checksum=0)
        self._learner = GloveLearner(blocks, self._state, settings, shard.slices, worker.resources)

    def add_cells(self, cells: Array) -> None:
        self._cells.append(cells)

    def load(self, values: PartValues) -> None:
        _write(self._state, values)

    def held(self, index: int) -> PartValues:
        """The weights that it holds at the start of this step."""
        return _read(self._state, _needed_parts(self._shard.row_groups, index // self._shard.slices))

    def _pass_columns(self, diagonal: int) -> None:
        """As the diagonal moves on, its first group of columns goes to the previous worker, and the next sends one."""
        peers = self._worker.peers
        leaving = _read(self._state, _column_parts(self._shard.row_groups.start, diagonal))
        peers.send([self._shard.previous_worker], leaving)
        arriving = peers.receive([self._shard.next_worker])[0]
        _write(self._state, arriving)

    def step(self, epoch: int, index: int) -> LossSum:
        loss = self._learner.learn(epoch, index, self._shard.row_groups)
        diagonal, slice_number = divmod(index, self._shard.slices)
        if slice_number == self._shard.slices - 1 and self._shard.row_groups:
            self._pass_columns(diagonal)
        return loss


class ClusterGloveTrainer(GloveTrainer):
    """The driver's side."""

    def __init__(self, settings: GloveSettings, data: TrainingData, resources: Resources, workers: WorkerPool) -> None:
        super().__init__(settings, data, resources)
        self._workers = workers
        edges = [GROUPS * worker // workers.size for worker in range(workers.size + 1)]
        self._row_groups = [range(edges[worker], edges[worker + 1]) for worker in range(workers.size)]
        self._steps_since_gather: list[tuple[int, int]] = []  # the epochs and steps that the state here lacks
        self._is_loaded = False
        workers.set_up_in_steps(self._send_shard)

    def _holder_of(self, group: int) -> int:
        return next(worker for worker, groups in enumerate(self._row_groups) if group % GROUPS in groups)

    def _shard_of(self, worker: int) -> GloveShard:
        groups = self._row_groups[worker]
        block_sizes = np.diff(self.blocks.offsets).reshape(GROUPS, GROUPS)  # by diagonal, then by group of rows
        held_sizes = np.where(np.isin(np.arange(GROUPS), groups), block_sizes, 0)
        return GloveShard(
            words=self.vocabulary.size,
            slices=self.slices,
            row_groups=groups,
            offsets=offsets_of(held_sizes.ravel()),
            previous_worker=self._holder_of(groups.start - 1),
            next_worker=self._holder_of(groups.stop),
        )

    def _send_shard(self, worker: int) -> None:
        groups = self._row_groups[worker]
        self._workers.call(worker, _ROLE, GloveRole, self.settings, self._shard_of(worker))
        for diagonal in range(GROUPS):
            first = self.blocks.offsets[diagonal * GROUPS + groups.start]
            last = self.blocks.offsets[diagonal * GROUPS + groups.stop]
            for start, stop in spans(last - first, _CELLS_AT_ONCE):
                self._workers.call(worker, _ROLE, "add_cells", self.blocks.cells.read(first + start, first + stop))

    def _weights_for(self, index: int) -> ArgumentsFor:
        """What each worker needs of the driver's state to start this step."""
        diagonal = index // self.slices
        return lambda worker: [_read(self.state, _needed_parts(self._row_groups[worker], diagonal))]

    def _repeat_step(self, epoch: int, index: int) -> None:
        self._workers.call_once(_ROLE, "step", lambda worker: [epoch, index])

    def _recover(self, index: int) -> None:
        """Bring the workers to the start of this step, from the driver's state."""
        first_index = self._steps_since_gather[0][1] if self._steps_since_gather else index
        self._workers.call_once(_ROLE, "load", self._weights_for(first_index))
        for earlier_epoch, earlier_index in self._steps_since_gather:
            self._repeat_step(earlier_epoch, earlier_index)

    def step(self, epoch: int, index: int) -> LossSum:
        if not self._is_loaded:
            self._workers.call_together(_ROLE, "load", self._weights_for(index), recover=lambda lost: None)
            self._is_loaded = True
        losses = self._workers.call_together(
            _ROLE, "step", lambda worker: [epoch, index], recover=lambda lost: self._recover(index)
        )
        self._steps_since_gather.append((epoch, index))
        if index == self.steps - 1:
            self.gather()
        return total_loss(losses)

    def gather(self) -> None:
        if not self._steps_since_gather:
            return
        next_index = self._steps_since_gather[-1][1] + 1
        replies = self._workers.call_together(
            _ROLE, "held", lambda worker: [next_index], recover=lambda lost: self._recover(next_index)
        )
        for values in replies:
            _write(self.state, values)
        self._steps_since_gather.clear()

    def restored(self) -> None:
        self._is_loaded = False
