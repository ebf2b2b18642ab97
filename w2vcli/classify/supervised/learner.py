"""A classifier's SGD steps, on one set of weights and from any thread."""

import numpy as np

from w2vcli.classify.supervised.examples import Pieces
from w2vcli.classify.supervised.predictor import layer_of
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

# Under tf-idf, the rates of the output rows and of the biases, as shares of --lr. Every document reaches those.
_OUTPUT_PACE, _BIAS_PACE = 0.001, 0.002
_WARM_PACE = 0.02  # of output rows that start at zero, after --init


_Room = tuple[Layer, Learning, Features, Array]  # one thread's; the last holds its copies of the output rows


class LabelLearner:
    """`start` is the untrained classifier, of which the input rows are not read."""

    def __init__(
        self, settings: SupervisedSettings, start: LabelModel, state: dict[str, Array], pieces: Pieces, threads: int
    ) -> None:
        self._settings, self._pieces, negative = settings, pieces, settings.negative or 0
        most = HEIGHT * max(start.labels.size + HEIGHT, negative + 2)  # a tree may be as deep as it has labels

        pace = 1.0 if not len(start.rarities) else _OUTPUT_PACE if rows_of(start.output).any() else _WARM_PACE
        threads = 1 if settings.deterministic else min(threads, pieces.steps)
        copying = threads > 1 and start.arguments.loss in ("softmax", "ova")

        def room() -> _Room:
            copies, memory = HotRows(order=np.arange(len(state["output"]) * copying)).copy(state["output"])
            copies.shares[:] = 1 if pace < _WARM_PACE else min(2 / threads, 1)  # quick rows would overshoot together
            learning = Learning(
                copies=copies,
                input=int(state["input"].ctypes.data),
                bias_pace=_BIAS_PACE if len(start.biases) else 0.0,
                output_pace=pace,
                dropout=settings.dropout,
                negative=negative,
                alias=alias_table(np.sqrt(start.labels.counts)),
                listed=np.zeros(most, np.int64),
                weights=np.full(HEIGHT * most, -1, np.float32),
                ones=np.ones(HEIGHT, np.float32),
            )
            size, ends = HEIGHT * pieces.longest + AHEAD + 1, np.zeros(HEIGHT + 1, np.int64)
            kept = Features(np.zeros(size, np.int64), np.zeros(size, np.float32), ends, ends)
            return layer_of(start, memory[0] if copying else state["output"], most), learning, kept, memory

        self._rooms = PerThread(room)

    def learn(self, epoch: int, index: int, with_held: bool) -> LossSum:
        packed, settings, room, steps = (
            self._pieces.read(epoch, index),
            self._settings,
            self._rooms.get(),
            self._pieces.steps,
        )
        starts, key = np.zeros(len(packed) // HEADER, np.int64), seed_of(settings.seed, epoch, index)
        count = shuffled_starts(packed, with_held, key, starts)
        fall = settings.lr / (settings.epochs * steps)
        rate = settings.lr - fall * (epoch * steps + index)
        loss = learn_labels(
            packed, packed.view(np.float32), starts[:count], *room[:3], rate, -fall / max(count, 1), ~key
        )
        return loss, count
