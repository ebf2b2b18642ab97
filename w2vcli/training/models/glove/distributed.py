"""GloVe on a cluster, with the same bits as on one machine.

Each worker holds some groups of rows, and their cells. The groups of columns pass from worker to worker as the diagonal
moves on. The driver keeps the state as of the last epoch's end, and goes back to it when a worker is lost.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from w2vcli.formats.scratch import Scratch
from w2vcli.kernels.glove import CELL, GROUPS
from w2vcli.runtime.arrays import Array, offsets_of
from w2vcli.runtime.parallel import spans
from w2vcli.runtime.resources import Resources
from w2vcli.training.cluster.actor import Worker
from w2vcli.training.cluster.workers import WorkerPool
from w2vcli.training.models.glove.blocks import Blocks
from w2vcli.training.models.glove.trainer import BlockLearner, GloveTrainer, empty_state
from w2vcli.training.settings import GloveSettings
from w2vcli.training.trainer import LossSum, TrainingData

if TYPE_CHECKING:
    from ray import ObjectRef

_ROLE = "glove"
_CELLS_AT_ONCE = 1 << 21
_SIDES = {"rows": ("words", "word_biases"), "columns": ("contexts", "context_biases")}
Group = tuple[str, int]  # a side, and a number
GroupWeights = dict[Group, list[Array]]


def _pack(state: dict[str, Array], groups: list[Group]) -> GroupWeights:
    return {(side, group): [state[name][group] for name in _SIDES[side]] for side, group in groups}


def _unpack(state: dict[str, Array], weights: GroupWeights) -> None:
    for (side, group), arrays in weights.items():
        for name, values in zip(_SIDES[side], arrays):
            state[name][group] = values


def _needed(groups: range, diagonal: int) -> list[Group]:
    return [own for group in groups for own in (("rows", group), ("columns", (group + diagonal) % GROUPS))]


class GloveRole:
    def __init__(
        self, worker: Worker, settings: GloveSettings, words: int, slices: int, groups: range, offsets: Array
    ) -> None:
        self._worker, self._slices = worker, slices
        self._groups, self._state = groups, empty_state(words, settings.dim)
        self._cells = Scratch(worker.resources.folder, CELL)
        self._learner = BlockLearner(Blocks(self._cells, offsets, 0), self._state, settings, slices, worker.resources)

    def add_cells(self, cells: Array) -> None:
        self._cells.append(cells)

    def load(self, weights: GroupWeights) -> None:
        _unpack(self._state, weights)

    def held(self, index: int) -> GroupWeights:
        return _pack(self._state, _needed(self._groups, index // self._slices))

    def step(self, epoch: int, index: int, before: int, after: int) -> LossSum:
        """As the diagonal moves on, its first group of columns goes to the worker `before`, and one comes from
        `after`."""
        tally, (diagonal, part) = self._learner.learn(epoch, index, self._groups), divmod(index, self._slices)
        if part == self._slices - 1 and self._groups:
            leaving = _pack(self._state, [("columns", (self._groups.start + diagonal) % GROUPS)])
            self._worker.peers.send([before], leaving)
            _unpack(self._state, *self._worker.peers.receive([after]))
        return tally


class ClusterGloveTrainer(GloveTrainer):
    def __init__(self, settings: GloveSettings, data: TrainingData, resources: Resources, workers: WorkerPool) -> None:
        super().__init__(settings, data, resources)
        self._workers = workers
        self._groups = [
            range(GROUPS * own // workers.size, GROUPS * (own + 1) // workers.size) for own in range(workers.size)
        ]
        workers.set_up_in_steps(self._send_shard)
        self._holders = [own for own, groups in enumerate(self._groups) for _ in groups]
        self._since: list[tuple[int, int]] = []  # the epochs and steps that the state here does not hold yet
        self._is_loaded = False

    def _send_shard(self, worker: int) -> None:
        groups, offsets = self._groups[worker], self.blocks.offsets
        sizes = np.diff(offsets).reshape(GROUPS, GROUPS) * np.isin(np.arange(GROUPS), groups)
        self._workers.call(
            worker,
            _ROLE,
            GloveRole,
            self.settings,
            self.vocabulary.size,
            self.slices,
            groups,
            offsets_of(sizes.ravel()),
        )
        for diagonal in range(GROUPS):
            first, last = offsets[[diagonal * GROUPS + groups.start, diagonal * GROUPS + groups.stop]]
            for start, stop in spans(last - first, _CELLS_AT_ONCE):
                self._workers.call(worker, _ROLE, "add_cells", self.blocks.cells.read(first + start, first + stop))

    def restored(self) -> None:
        self._is_loaded = False

    def _loading(self, index: int) -> "Callable[[int], ObjectRef]":
        diagonal = index // self.slices
        return lambda own: self._workers.send(
            own, _ROLE, "load", _pack(self.state, _needed(self._groups[own], diagonal))
        )

    def _stepping(self, epoch: int, index: int) -> "Callable[[int], ObjectRef]":
        def send(own: int) -> "ObjectRef":
            before, after = (
                self._holders[edge % GROUPS] for edge in (self._groups[own].start - 1, self._groups[own].stop)
            )
            return self._workers.send(own, _ROLE, "step", epoch, index, before, after)

        return send

    def _recover(self, index: int) -> None:
        """Bring the workers to the start of this step."""
        self._workers.at_once(self._loading(self._since[0][1] if self._since else index))
        for earlier in self._since:
            self._workers.at_once(self._stepping(*earlier))

    def step(self, epoch: int, index: int) -> LossSum:
        if not self._is_loaded:
            self._workers.together(self._loading(index), lambda lost: None)
        tallies = self._workers.together(self._stepping(epoch, index), lambda lost: self._recover(index))
        self._since, self._is_loaded = [*self._since, (epoch, index)], True
        if index == self.steps - 1:
            self.gather()
        return sum(loss for loss, _ in tallies), sum(count for _, count in tallies)

    def gather(self) -> None:
        if self._since:
            workers, index = self._workers, self._since[-1][1] + 1
            for weights in workers.together(
                lambda own: workers.send(own, _ROLE, "held", index), lambda lost: self._recover(index)
            ):
                _unpack(self.state, weights)
            self._since = []
