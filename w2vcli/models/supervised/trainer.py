"""Training a classifier by Hogwild SGD.

input   (features, padded d + 1)
output  (labels + 1, padded d + 1)   column d holds the biases, and the last row is spare
"""

import dataclasses
import itertools
import zlib
from collections.abc import Callable

import numpy as np

from w2vcli.arrays import Array, aligned_zeros
from w2vcli.base.seeding import seed_of
from w2vcli.base.trainer import LossSum, Result, Trainer
from w2vcli.errors import DataError
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import rows_of
from w2vcli.kernels.block_step import HEIGHT
from w2vcli.kernels.features import Features
from w2vcli.kernels.labels import AHEAD, HEADER, Layer, Learning, learn_labels, shuffled_starts
from w2vcli.kernels.random import alias_table
from w2vcli.models.supervised import judging
from w2vcli.models.supervised.examples import MOST_HELD, Examples, Judged, judged_batches
from w2vcli.models.supervised.features import Featuriser
from w2vcli.models.supervised.labels import Labelling
from w2vcli.models.supervised.predictor import layer_of, output_rows
from w2vcli.parallel import PerThread, spans
from w2vcli.prediction.hot_rows import HotRows
from w2vcli.resources import Resources
from w2vcli.settings.families import SupervisedSettings
from w2vcli.text.corpus import Corpus
from w2vcli.vectors.fasttext_form import words_of

# Under tf-idf, the rates of the output rows and of the biases, as shares of --lr. Every document reaches those.
_OUTPUT_PACE, _BIAS_PACE = 0.001, 0.002
_WARM_PACE = 0.02  # of output rows that start at zero, after --init


_Room = tuple[Layer, Learning, Features, Array]  # one thread's; the last holds its copies of the output rows


class SupervisedTrainer(Trainer):
    unit = " documents"
    settings: SupervisedSettings

    def __init__(
        self,
        settings: SupervisedSettings,
        start: LabelModel,
        corpus: Corpus,
        valid: Corpus | None,
        resources: Resources,
    ) -> None:
        self.settings, self._start, self._pool, self.concurrent = (
            settings,
            start,
            resources.pool,
            not settings.deterministic,
        )
        self._featuriser, labelling = Featuriser(start), Labelling.of(corpus, start.labels)
        self._examples = Examples(corpus, labelling, self._featuriser, settings.seed, resources)
        self.steps, self.units = self._examples.steps, self._examples.count
        self.fingerprint = str(zlib.crc32(labelling.ids.data, zlib.crc32(labelling.ends.data)))
        self.loss_ceiling = 100.0 + start.labels.size
        self._valid: list[Judged] = []
        if valid:
            batches = judged_batches(valid, Labelling.of(valid, start.labels), self._featuriser, resources)
            self._valid = [batch.take(np.flatnonzero(np.diff(batch.labels.ends))) for _, batch in batches]
            if not any(len(batch.labels.ids) for batch in self._valid):
                raise DataError(f"{valid.name}: no document has a label that the training corpus has")
        # A large corpus can spare the documents that calibrate. A small one is learnt twice, at first without them.
        self._spares = not valid and not settings.no_calibration and self.units > 40 * MOST_HELD
        self._calibration, self.state = (1.0, 0.0), self._first_weights()
        if valid:
            self.state |= {f"best.{name}": weights.copy() for name, weights in self.state.items()}
            self.state["best.score"] = np.full(1, -1.0)
        self._rooms = self._rooms_for(self.state)

    def _first_weights(self) -> dict[str, Array]:
        output, rows = output_rows(self._start), rows_of(self._start.input)
        inputs = aligned_zeros((len(rows), output.shape[1]))
        for first, last in spans(len(rows), 1 << 14):
            if rows[first:last].any():  # most start at zero, and threads then share the cost of first touching them
                inputs[first:last, : rows.shape[1]] = rows[first:last]
        return {"input": inputs, "output": output}

    def _rooms_for(self, state: dict[str, Array]) -> PerThread[_Room]:
        start, negative = self._start, self.settings.negative or 0
        most = HEIGHT * max(start.labels.size + HEIGHT, negative + 2)  # a tree may be as deep as it has labels

        pace = 1.0 if not len(start.rarities) else _OUTPUT_PACE if rows_of(start.output).any() else _WARM_PACE
        threads = min(self._pool.threads, self.steps) if self.concurrent else 1
        copying = threads > 1 and start.arguments.loss in ("softmax", "ova")

        def room() -> _Room:
            copies, memory = HotRows(order=np.arange(len(state["output"]) * copying)).copy(state["output"])
            copies.shares[:] = 1 if pace < _WARM_PACE else min(2 / threads, 1)  # quick rows would overshoot together
            learning = Learning(
                copies=copies,
                input=int(state["input"].ctypes.data),
                bias_pace=_BIAS_PACE if len(start.biases) else 0.0,
                output_pace=pace,
                dropout=self.settings.dropout,
                negative=negative,
                alias=alias_table(np.sqrt(start.labels.counts)),
                listed=np.zeros(most, np.int64),
                weights=np.full(HEIGHT * most, -1, np.float32),
                ones=np.ones(HEIGHT, np.float32),
            )
            size, ends = HEIGHT * self._examples.longest + AHEAD + 1, np.zeros(HEIGHT + 1, np.int64)
            kept = Features(np.zeros(size, np.int64), np.zeros(size, np.float32), ends, ends)
            return layer_of(start, memory[0] if copying else state["output"], most), learning, kept, memory

        return PerThread(room)

    def _learn(self, room: _Room, epoch: int, index: int, with_held: bool) -> LossSum:
        packed, settings = self._examples.read(epoch, index), self.settings
        starts, key = np.zeros(len(packed) // HEADER, np.int64), seed_of(settings.seed, epoch, index)
        count = shuffled_starts(packed, with_held, key, starts)
        fall = settings.lr / (settings.epochs * self.steps)
        rate = settings.lr - fall * (epoch * self.steps + index)
        loss = learn_labels(
            packed, packed.view(np.float32), starts[:count], *room[:3], rate, -fall / max(count, 1), ~key
        )
        return loss, count

    def step(self, epoch: int, index: int) -> LossSum:
        return self._learn(self._rooms.get(), epoch, index, not self._spares)

    def _model(self, inputs: Array, outputs: Array) -> LabelModel:
        dimension, start = self.settings.dim, self._start
        biases = outputs[: len(start.biases), dimension]
        return dataclasses.replace(start, input=inputs[:, :dimension], output=outputs[:-1, :dimension], biases=biases)

    def end_epoch(self) -> str:
        if not self._valid:
            return ""
        score = judging.precision(self._model(self.state["input"], self.state["output"]), self._featuriser, self._valid)
        if score >= self.state["best.score"][0]:
            self.state["best.score"][0] = score
            for name in ("input", "output"):
                self.state[f"best.{name}"][:] = self.state[name]
        return f"  valid precision@1 {score:.4f}"

    def rehearsal(self, keep_going: Callable[[], bool] = lambda: True) -> LabelModel:
        """The model that the same run gives without the held-out documents, unless --valid stands in for those."""
        state = self._first_weights()
        rooms = self._rooms_for(state)
        for epoch in itertools.takewhile(lambda _: keep_going(), range(self.settings.epochs)):

            def work(index: int, epoch: int = epoch) -> LossSum:
                return self._learn(rooms.get(), epoch, index, bool(self._valid))

            self._pool.map(work, range(self.steps)) if self.concurrent else list(map(work, range(self.steps)))
        return self._model(state["input"], state["output"])

    def score(self, model: LabelModel, k: int, label: int) -> float:
        return judging.precision(model, self._featuriser, self._valid or self._examples.held, k, label)

    def _kept(self) -> LabelModel:
        kind = "best." if self._valid and self.state["best.score"][0] >= 0 else ""
        return self._model(self.state[f"{kind}input"], self.state[f"{kind}output"])

    def finish(self) -> None:
        batches = self._valid or self._examples.held
        if not self.settings.no_calibration and sum(len(batch.features.totals) for batch in batches) >= judging.FEWEST:
            model = self._kept() if self._valid or self._spares else self.rehearsal()
            self._calibration = judging.calibration(model, self._featuriser, batches)

    def stored_floats(self) -> int:
        return (len(self.state["input"]) + len(self.state["output"])) * (self.settings.dim + 2)

    def result(self) -> Result:
        model = judging.scaled(self._kept(), *self._calibration)
        return Result({"": words_of(model)}, classifier=model)
