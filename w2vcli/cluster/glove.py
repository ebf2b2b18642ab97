"""GloVe on a cluster, with the same bits as on one machine.

Each worker holds some groups of rows, and their cells. The groups of columns pass from worker to worker as the diagonal
moves on. The driver keeps the state as of the last gathering, and goes back to it when a worker is lost.
"""

import numpy as np

from w2vcli.arrays import Array, offsets_of
from w2vcli.base.trainer import LossSum, TrainingData
from w2vcli.cluster.workers import Worker, WorkerLost, WorkerPool
from w2vcli.formats.scratch import Scratch
from w2vcli.kernels.glove import CELL, GROUPS
from w2vcli.models.glove.blocks import Blocks
from w2vcli.models.glove.trainer import BlockLearner, GloveTrainer, empty_state
from w2vcli.parallel import spans
from w2vcli.resources import Resources
from w2vcli.settings.families import GloveSettings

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


class GloveRole:
    def __init__(
        self, worker: Worker, settings: GloveSettings, words: int, slices: int, groups: range, offsets: Array
    ) -> None:
        self._groups, self._state = groups, empty_state(words, settings.dim)
        self._cells = Scratch(worker.resources.folder, CELL)
        self._learner = BlockLearner(Blocks(self._cells, offsets, 0), self._state, settings, slices, worker.resources)

    def add_cells(self, cells: Array) -> None:
        self._cells.append(cells)

    def exchange(
        self, incoming: GroupWeights, epoch: int, index: int | None, outgoing: list[Group]
    ) -> tuple[LossSum, GroupWeights]:
        _unpack(self._state, incoming)
        tally = (0, 0) if index is None else self._learner.learn(epoch, index, self._groups)
        return tally, _pack(self._state, outgoing)


class ClusterGloveTrainer(GloveTrainer):
    def __init__(self, settings: GloveSettings, data: TrainingData, resources: Resources, workers: WorkerPool) -> None:
        super().__init__(settings, data, resources)
        self._workers = workers
        self._groups = [
            range(GROUPS * own // workers.size, GROUPS * (own + 1) // workers.size) for own in range(workers.size)
        ]
        workers.set_up_in_steps(self._send_shard)
        self._epoch = 0
        self._since: list[int] = []  # the steps of that epoch that the state here does not hold yet
        self.restored()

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
        self._held: list[set[Group]] = [set() for _ in self._groups]
        self._at_driver = _pack(self.state, [(side, group) for side in _SIDES for group in range(GROUPS)])

    def _needed(self, worker: int, index: int | None) -> set[Group]:
        if index is None:
            return set()
        diagonal, groups = index // self.slices, self._groups[worker]
        return {("rows", group) for group in groups} | {("columns", (group + diagonal) % GROUPS) for group in groups}

    def _exchange(self, index: int | None) -> LossSum:
        """Run a step, and take back the groups that the next one needs elsewhere. With None, take back all."""
        references, tallies, lost = [], [], False
        for worker, held in enumerate(self._held):
            incoming = {group: self._at_driver.pop(group) for group in self._needed(worker, index) - held}
            kept = self._needed(worker, None if index is None else (index + 1) % self.steps)
            held.update(incoming)
            references.append(
                self._workers.send(worker, _ROLE, "exchange", incoming, self._epoch, index, sorted(held - kept))
            )
            held &= kept
        for worker, reference in enumerate(references):
            try:
                tally, weights = self._workers.receive(worker, reference)
                self._at_driver |= weights
                tallies.append(tally)
            except WorkerLost:
                lost = True
        if lost:
            raise WorkerLost
        return sum(loss for loss, _ in tallies), sum(count for _, count in tallies)

    def _retrying(self, index: int | None) -> LossSum:
        repeat: list[int] = []
        while True:
            try:
                for earlier in repeat:
                    self._exchange(earlier)
                return self._exchange(index)
            except WorkerLost:
                self.restored()
                repeat = self._since

    def step(self, epoch: int, index: int) -> LossSum:
        self._epoch = epoch
        tally = self._retrying(index)
        self._since.append(index)
        if index == self.steps - 1:
            self.gather()
        return tally

    def gather(self) -> None:
        if self._since:
            self._retrying(None)
            _unpack(self.state, self._at_driver)
            self._since = []
            self.restored()
