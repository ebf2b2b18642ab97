"""A supervised classifier's SGD steps, on one set of weights and from any thread."""

from typing import NamedTuple

import numpy as np

from w2vcli.classify.supervised.examples import Pieces
from w2vcli.classify.supervised.output_layer import layer_of
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import rows_of
from w2vcli.kernels.block_step import HEIGHT
from w2vcli.kernels.features import Features
from w2vcli.kernels.labels import AHEAD, HEADER, Layer, Learning, learn_labels, shuffled_starts
from w2vcli.kernels.random import alias_table
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.parallel import PerThread
from w2vcli.training.prediction.hot_rows import HotRows
from w2vcli.training.seeding import seed_of
from w2vcli.training.settings import SupervisedSettings
from w2vcli.training.trainer import LossSum

# Under tf-idf the output rows and the biases learn at these shares of --lr, since every document reaches them.
_OUTPUT_RATE = 0.001
_WARM_OUTPUT_RATE = 0.02  # of output rows that start at zero, after --init
_BIAS_RATE = 0.002
_UNDAMPED_THREADS = 2  # whose whole changes to quickly learning output rows may be added up
_DENSE_LOSSES = ("softmax", "ova")  # under which every document changes every output row


class _Workspace(NamedTuple):
    """What one thread hands to the kernel."""

    layer: Layer
    learning: Learning
    kept: Features  # room for the features that dropout keeps
    copied_rows: Array  # the memory of this thread's copies of the output rows, which `learning` points into


def _output_rate_factor(start: LabelModel) -> float:
    if not start.has_idf:
        return 1.0
    return _OUTPUT_RATE if rows_of(start.output).any() else _WARM_OUTPUT_RATE


class LabelLearner:
    """Trains the "input" and "output" of `state`. `start` is the untrained model, whose input rows are not read."""

    def __init__(
        self, settings: SupervisedSettings, start: LabelModel, state: dict[str, Array], pieces: Pieces, threads: int
    ) -> None:
        self._settings = settings
        self._pieces = pieces
        threads = 1 if settings.deterministic else min(threads, pieces.steps)
        self._workspaces = PerThread(lambda: _workspace(settings, start, state, pieces.longest, threads))

    def learn(self, epoch: int, step: int, with_held_out: bool) -> LossSum:
        """The rate falls in a straight line from --lr to 0 over the run, and so a little with every document."""
        settings = self._settings
        packed = self._pieces.read(epoch, step)
        key = seed_of(settings.seed, epoch, step)
        starts = np.zeros(len(packed) // HEADER, np.int64)
        count = shuffled_starts(packed, with_held_out, key, starts)

        fall_per_step = settings.lr / (settings.epochs * self._pieces.steps)
        rate = settings.lr - fall_per_step * (epoch * self._pieces.steps + step)
        slope = -fall_per_step / max(count, 1)
        layer, learning, kept, _ = self._workspaces.get()
        loss = learn_labels(packed, packed.view(np.float32), starts[:count], layer, learning, kept, rate, slope, ~key)
        return loss, count


def _workspace(
    settings: SupervisedSettings, start: LabelModel, state: dict[str, Array], longest: int, threads: int
) -> _Workspace:
    """Where all threads would write all output rows all the time, each gets copies of those, and merges them."""
    output = state["output"]
    rate_factor = _output_rate_factor(start)
    has_copies = threads > 1 and start.arguments.loss in _DENSE_LOSSES
    copies, copied_rows = HotRows(order=np.arange(len(output) if has_copies else 0)).copy(output)
    learns_quickly = rate_factor >= _WARM_OUTPUT_RATE  # and then the threads' changes would overshoot together
    copies.shares[:] = min(_UNDAMPED_THREADS / threads, 1) if learns_quickly else 1

    negative = settings.negative or 0
    most_scored = HEIGHT * max(start.labels.size + HEIGHT, negative + 2)  # a tree may be as deep as it has labels
    learning = Learning(
        copies=copies,
        input=int(state["input"].ctypes.data),
        bias_rate_factor=_BIAS_RATE if start.has_biases else 0.0,
        output_rate_factor=rate_factor,
        dropout=settings.dropout,
        negative=negative,
        alias=alias_table(np.sqrt(start.labels.counts)),
        listed=np.zeros(most_scored, np.int64),
        weights=np.full(HEIGHT * most_scored, -1, np.float32),
        ones=np.ones(HEIGHT, np.float32),
    )
    layer = layer_of(start, copied_rows[0] if has_copies else output, most_scored)
    return _Workspace(layer, learning, _room_for_features(longest), copied_rows)


def _room_for_features(longest: int) -> Features:
    """Of HEIGHT documents. The kernel puts addresses in place of rows, and looks AHEAD of the last."""
    size = HEIGHT * longest + AHEAD + 1
    ends = np.zeros(HEIGHT + 1, np.int64)
    return Features(rows=np.zeros(size, np.int64), weights=np.zeros(size, np.float32), ends=ends, totals=ends)
