"""Training GloVe with AdaGrad, one diagonal of blocks at a time.

words, contexts              (64, rows in a group, 2, padded d)   a vector and its AdaGrad sums
word_biases, context_biases  (64, rows in a group, 2)             a bias and its sum
"""

import functools
import itertools
import math

import numpy as np

from w2vcli.kernels.glove import CELL, GROUPS, learn_cells
from w2vcli.kernels.simd import vectors_in
from w2vcli.runtime import machine, report
from w2vcli.runtime.arrays import Array, aligned_zeros, padded
from w2vcli.runtime.parallel import PerThread
from w2vcli.runtime.resources import Resources
from w2vcli.training.data import TrainingData
from w2vcli.training.models.glove.blocks import Blocks, deal, group_size
from w2vcli.training.seeding import randomise
from w2vcli.training.settings import GloveSettings
from w2vcli.training.trainer import OUTPUT_SHARES, LossSum, Result, Trainer
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_STEP_OPERATIONS = 4e8  # cells times dimensions in a step: well under a second
_CHEAPEST_DIMENSION = 64  # a cell costs about the same at any dimension below this
_START = 5.0  # over the dimension: the largest starting weight. Stanford's 0.5 spends epochs on leaving zero.
_LEAST_START_DIMENSION = 25  # a smaller dimension gets no larger starting weights
_FIRST_RATE_FACTOR = 0.3
_WARM_UP_SLOPE = 10  # so the rate has risen in full after 7% of the run
_BUFFER_CELLS = 1 << 16
_CELLS_WORTH_THREADS = 4096
_BYTES_PER_NUMBER = 4 * 7  # two vectors, their AdaGrad sums, and the copies that make the result
_LOSS_CEILING = 200.0


def empty_state(words: int, dimension: int) -> dict[str, Array]:
    rows = (GROUPS, group_size(words), 2)
    return {
        "words": aligned_zeros((*rows, padded(dimension))),
        "contexts": aligned_zeros((*rows, padded(dimension))),
        "word_biases": aligned_zeros(rows),
        "context_biases": aligned_zeros(rows),
    }


def _starting_state(words: int, settings: GloveSettings) -> dict[str, Array]:
    """Vectors start at random, biases at 0, and AdaGrad's sums at 1."""
    dimension = settings.dim
    state = empty_state(words, dimension)
    for array in state.values():
        array[:, :, 1] = 1
    scale = _START / max(dimension, _LEAST_START_DIMENSION)
    for salt, name in enumerate(("words", "contexts")):
        vectors = state[name].reshape(-1, 2 * padded(dimension))[:, :dimension]
        randomise(vectors, scale, settings.seed, salt)
    return state


def _rate_factor(done: float) -> float:
    """The share of the rate in use. It rises at first, while AdaGrad's sums are too small to hold a step back."""
    warm_up = min(_FIRST_RATE_FACTOR + _WARM_UP_SLOPE * done, 1)
    return (1 - done) * warm_up


class GloveLearner:
    """Trains on blocks, from any thread. Each block is cut into `slices`, and a step takes one slice of a diagonal."""

    def __init__(
        self, blocks: Blocks, state: dict[str, Array], settings: GloveSettings, slices: int, resources: Resources
    ) -> None:
        self._blocks = blocks
        self._settings = settings
        self._slices_per_block = slices
        self._pool = resources.pool
        self._weights = [
            state["words"],
            state["contexts"],
            state["word_biases"].reshape(-1, 2),
            state["context_biases"].reshape(-1, 2),
        ]
        self._buffers = PerThread(lambda: np.empty(_BUFFER_CELLS, CELL))

    def _learn_span(self, rate: float, span: range) -> float:
        buffer = self._buffers.get()
        width = vectors_in(self._settings.dim)
        decay = self._settings.decay or 0.0
        loss = 0.0
        for start in span[:: len(buffer)]:
            cells = self._blocks.cells.read(start, min(start + len(buffer), span.stop), buffer)
            loss += learn_cells(cells, *self._weights, width, rate, decay)
        return loss

    def _spans(self, index: int, groups: range) -> list[range]:
        """The cells of a step in these row groups. The longest span is first, so that the threads end together."""
        diagonal, slice_number = divmod(index, self._slices_per_block)
        first_block = diagonal * GROUPS
        edges = self._blocks.offsets[first_block + groups.start : first_block + groups.stop + 1].tolist()
        spans = []
        for block_start, block_stop in itertools.pairwise(edges):
            size = block_stop - block_start
            start = block_start + size * slice_number // self._slices_per_block
            stop = block_start + size * (slice_number + 1) // self._slices_per_block
            if stop > start:
                spans.append(range(start, stop))
        return sorted(spans, key=len, reverse=True)

    def learn(self, epoch: int, index: int, groups: range) -> LossSum:
        """One step, on the blocks that lie in some row groups."""
        spans = self._spans(index, groups)
        count = sum(map(len, spans))
        done = (epoch + index / (GROUPS * self._slices_per_block)) / self._settings.epochs
        learn_span = functools.partial(self._learn_span, self._settings.lr * _rate_factor(done))
        losses = self._pool.map(learn_span, spans) if count > _CELLS_WORTH_THREADS else map(learn_span, spans)
        return sum(losses), count


class GloveTrainer(Trainer):
    unit = " cells"
    loss_ceiling = _LOSS_CEILING
    settings: GloveSettings

    def __init__(self, settings: GloveSettings, data: TrainingData, resources: Resources) -> None:
        assert data.matrix is not None
        self.settings = settings
        self.vocabulary = data.vocabulary
        size = self.vocabulary.size
        machine.require_memory(
            size * padded(settings.dim) * _BYTES_PER_NUMBER,
            f"GloVe with {size:,} words and {settings.dim:,} dimensions",
            "lower --dim or --max-vocab, or raise --min-count",
        )
        self.blocks = deal(data.matrix, settings, resources)
        self.fingerprint = str(self.blocks.checksum)
        self.units = int(self.blocks.offsets[-1])
        report.notice(f"{self.units:,} cells")
        diagonal_operations = self.units / GROUPS * max(settings.dim, _CHEAPEST_DIMENSION)
        self.slices = math.ceil(diagonal_operations / _STEP_OPERATIONS)
        self.steps = GROUPS * self.slices
        self.last_ceiling = 1 + self.blocks.untrained_loss / self.units  # a run must not end worse than no model
        self.state = _starting_state(size, settings)
        self._learner = GloveLearner(self.blocks, self.state, settings, self.slices, resources)

    def step(self, epoch: int, index: int) -> LossSum:
        return self._learner.learn(epoch, index, range(GROUPS))

    def _by_id(self, name: str) -> Array:
        """A copy of the words' or the contexts' vectors, taken out of their groups."""
        dimension = self.settings.dim
        by_group = self.state[name][:, :, 0, :dimension]
        rows = np.array(by_group.transpose(1, 0, 2), order="C")
        return rows.reshape(-1, dimension)[: self.vocabulary.size]

    def stored_floats(self) -> int:
        return self.vocabulary.size * self.settings.dim

    def result(self) -> Result:
        vectors = self._by_id("contexts" if self.settings.vectors == "output" else "words")
        if self.settings.vectors in OUTPUT_SHARES:
            vectors += OUTPUT_SHARES[self.settings.vectors] * self._by_id("contexts")
        return Result({"": Vectors(self.vocabulary.words, VectorStore(vectors), self.vocabulary.counts)})
