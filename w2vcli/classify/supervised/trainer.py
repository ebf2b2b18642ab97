"""Training a classifier by Hogwild SGD.

input   (features, padded d + 1)
output  (labels + 1, padded d + 1)   column d holds the biases, and the last row is spare
"""

import dataclasses
import itertools
import zlib
from collections.abc import Callable

import numpy as np

from w2vcli.classify.supervised import judging
from w2vcli.classify.supervised.calibration import FEWEST
from w2vcli.classify.supervised.examples import MOST_HELD, Examples, Judged, judged_batches
from w2vcli.classify.supervised.features import Featuriser
from w2vcli.classify.supervised.labels import Labelling
from w2vcli.classify.supervised.learner import LabelLearner
from w2vcli.classify.supervised.predictor import output_rows
from w2vcli.corpus.corpus import Corpus
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import rows_of
from w2vcli.runtime.arrays import Array, aligned_zeros
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import spans
from w2vcli.runtime.resources import Resources
from w2vcli.training.settings import SupervisedSettings
from w2vcli.training.trainer import LossSum, Result, Trainer
from w2vcli.vectors.fasttext_form import words_of

_LEAST_DISTINCT = 0.9  # of held-out documents, for a corpus to do without them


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
        self.steps, self.units = self._examples.pieces.steps, self._examples.count
        self.fingerprint = str(zlib.crc32(labelling.ids.data, zlib.crc32(labelling.ends.data)))
        self.loss_ceiling = 100.0 + start.labels.size
        self._valid: list[Judged] = []
        if valid:
            batches = judged_batches(valid, Labelling.of(valid, start.labels), self._featuriser, resources)
            self._valid = [batch.take(np.flatnonzero(np.diff(batch.labels.ends))) for _, batch in batches]
            if not any(len(batch.labels.ids) for batch in self._valid):
                raise DataError(f"{valid.name}: no document has a label that the training corpus has")
        # A large corpus can spare the documents that calibrate. A small one is learnt twice, at first without them.
        # So is one with many copies, which would lose every copy of a frequent text.
        held = self._examples.held
        is_varied = judging.distinct_documents(held) > _LEAST_DISTINCT * sum(len(part.features.totals) for part in held)
        self._spares = not valid and not settings.no_calibration and self.units > 40 * MOST_HELD and is_varied
        self._scaling = judging.Scaling()
        self.state = self._first_weights()
        if valid:
            self.state |= {f"best.{name}": weights.copy() for name, weights in self.state.items()}
            self.state["best.score"] = np.full(1, -1.0)
        self._learner = self._learner_for(self.state)

    def _first_weights(self) -> dict[str, Array]:
        output, rows = output_rows(self._start), rows_of(self._start.input)
        inputs = aligned_zeros((len(rows), output.shape[1]))
        for first, last in spans(len(rows), 1 << 14):
            if rows[first:last].any():  # most start at zero, and threads then share the cost of first touching them
                inputs[first:last, : rows.shape[1]] = rows[first:last]
        return {"input": inputs, "output": output}

    def _learner_for(self, state: dict[str, Array]) -> LabelLearner:
        return LabelLearner(self.settings, self._start, state, self._examples.pieces, self._pool.threads)

    def step(self, epoch: int, index: int) -> LossSum:
        return self._learner.learn(epoch, index, not self._spares)

    def _model(self, inputs: Array, outputs: Array) -> LabelModel:
        dimension, start = self.settings.dim, self._start
        biases = outputs[: len(start.biases), dimension]
        return dataclasses.replace(start, input=inputs[:, :dimension], output=outputs[:-1, :dimension], biases=biases)

    def end_epoch(self) -> str:
        if not self._valid:
            return ""
        self.gather()
        score = judging.precision(self._model(self.state["input"], self.state["output"]), self._featuriser, self._valid)
        if score >= self.state["best.score"][0]:
            self.state["best.score"][0] = score
            for name in ("input", "output"):
                self.state[f"best.{name}"][:] = self.state[name]
        return f"  valid precision@1 {score:.4f}"

    def rehearsal(self, keep_going: Callable[[], bool] = lambda: True) -> LabelModel:
        """The model that the same run gives without the held-out documents, unless --valid stands in for those."""
        state = self._first_weights()
        learner, steps = self._learner_for(state), range(self._examples.pieces.steps)
        for epoch in itertools.takewhile(lambda _: keep_going(), range(self.settings.epochs)):

            def work(index: int, epoch: int = epoch) -> LossSum:
                return learner.learn(epoch, index, bool(self._valid))

            list(map(work, steps)) if self.settings.deterministic else self._pool.map(work, steps)
        return self._model(state["input"], state["output"])

    def score(self, model: LabelModel, k: int, label: int) -> float:
        return judging.precision(model, self._featuriser, self._valid or self._examples.held, k, label)

    def _kept(self) -> LabelModel:
        kind = "best." if self._valid and self.state["best.score"][0] >= 0 else ""
        return self._model(self.state[f"{kind}input"], self.state[f"{kind}output"])

    def finish(self) -> None:
        batches = self._valid or self._examples.held
        if self.settings.no_calibration or judging.distinct_documents(batches) < FEWEST:
            return
        model = self._kept() if self._valid or self._spares else self.rehearsal()
        if not self._valid:
            batches = [judging.as_new_text(model, batch) for batch in batches]
        self._scaling = judging.calibration(model, self._featuriser, batches)

    def stored_floats(self) -> int:
        return (len(self.state["input"]) + len(self.state["output"])) * (self.settings.dim + 2)

    def result(self) -> Result:
        model = judging.scaled(self._kept(), self._scaling)
        return Result({"": words_of(model)}, classifier=model)
