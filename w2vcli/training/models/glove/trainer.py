"""Training GloVe with AdaGrad, one diagonal of blocks at a time.

words, contexts              (64, rows in a group, 2, padded d)   a vector and its AdaGrad sums
word_biases, context_biases  (64, rows in a group, 2)             a bias and its sum
"""

import functools

import numpy as np

from w2vcli.kernels.glove import CELL, GROUPS, learn_cells
from w2vcli.kernels.simd import vectors_in
from w2vcli.runtime import machine, report
from w2vcli.runtime.arrays import Array, aligned_zeros, padded
from w2vcli.runtime.parallel import PerThread
from w2vcli.runtime.resources import Resources
from w2vcli.training.models.glove.blocks import Blocks, deal, group_size
from w2vcli.training.seeding import randomise
from w2vcli.training.settings import GloveSettings
from w2vcli.training.trainer import OUTPUT_SHARES, LossSum, Result, Trainer, TrainingData
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_STEP_OPERATIONS = 4e8  # cells times dimensions in a step: well under a second
_START = 5.0  # over the dimension: the largest starting weight. Stanford's 0.5 spends epochs on leaving zero.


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
        self, blocks: Blocks, state: dict[str, Array], settings: GloveSettings, slices: int, resources: Resources
    ) -> None:
        self._blocks, self._settings, self._slices, self._pool = blocks, settings, slices, resources.pool
        self._arrays = [
            state["words"],
            state["contexts"],
            *(state[name].reshape(-1, 2) for name in ("word_biases", "context_biases")),
        ]
        self._buffers = PerThread(lambda: np.empty(1 << 16, CELL))

    def _span(self, rate: float, span: tuple[int, int]) -> float:
        buffer, loss = self._buffers.get(), 0.0
        for start in range(*span, len(buffer)):
            loss += learn_cells(
                self._blocks.cells.read(start, min(start + len(buffer), span[1]), buffer),
                *self._arrays,
                vectors_in(self._settings.dim),
                rate,
                self._settings.decay or 0.0,
            )
        return loss

    def learn(self, epoch: int, index: int, groups: range) -> LossSum:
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
    settings: GloveSettings

    def __init__(self, settings: GloveSettings, data: TrainingData, resources: Resources) -> None:
        assert data.matrix is not None
        self.vocabulary = data.matrix.vocabulary
        # Stanford's own choices: 10 for its demo on 17 million words, and 100 for billions.
        self.settings = settings = settings.derived("x_max", 10.0 if self.vocabulary.counts.sum() < 5e8 else 100.0)
        size, dimension = self.vocabulary.size, settings.dim
        machine.require_memory(
            size * padded(dimension) * 4 * 7,
            f"GloVe with {size:,} words and {dimension:,} dimensions",
            "lower --dim or --max-vocab, or raise --min-count",
        )
        self.blocks = deal(data.matrix, settings, resources)
        self.units = int(self.blocks.offsets[-1])
        report.notice(f"{self.units:,} cells")
        self.slices = int(np.ceil(self.units / GROUPS * max(dimension, 64) / _STEP_OPERATIONS))
        self.steps, self.fingerprint = GROUPS * self.slices, str(self.blocks.checksum)
        self.loss_ceiling, self.last_ceiling = 200.0, 1 + self.blocks.untrained_loss / self.units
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
        self._learner = BlockLearner(self.blocks, self.state, settings, self.slices, resources)

    def step(self, epoch: int, index: int) -> LossSum:
        return self._learner.learn(epoch, index, range(GROUPS))

    def _by_id(self, name: str) -> Array:
        dimension = self.settings.dim
        rows = np.array(self.state[name][:, :, 0, :dimension].transpose(1, 0, 2), order="C")
        return rows.reshape(-1, dimension)[: self.vocabulary.size]

    def stored_floats(self) -> int:
        return self.vocabulary.size * self.settings.dim

    def result(self) -> Result:
        vectors = self._by_id("contexts" if self.settings.vectors == "output" else "words")
        if self.settings.vectors in OUTPUT_SHARES:
            vectors += OUTPUT_SHARES[self.settings.vectors] * self._by_id("contexts")
        return Result({"": Vectors(self.vocabulary.words, VectorStore(vectors), self.vocabulary.counts)})
