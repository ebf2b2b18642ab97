"""Training a supervised classifier by Hogwild SGD. The weights are:

input   (features, padded d + 1)
output  (labels + 1, padded d + 1)   column d holds the biases, and the last row is spare
"""

import dataclasses
import functools
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from w2vcli.classify.labels import LabelIds
from w2vcli.classify.supervised.examples import MOST_HELD_OUT, LabelledExamples, labelled_batches, report_unusable
from w2vcli.classify.supervised.features import Featuriser
from w2vcli.classify.supervised.learner import LabelLearner
from w2vcli.classify.supervised.output_layer import output_rows
from w2vcli.classify.supervised.static_features import FeatureCorpus, StaticFeatures, first_vector_row
from w2vcli.classify.supervised.subspace import widened
from w2vcli.classify.supervised.validation import Calibration, Trial, Validation, calibration_of
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import rows_of
from w2vcli.runtime.arrays import Array, aligned_zeros
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import Pool, spans
from w2vcli.runtime.resources import Resources
from w2vcli.training.loop import Loop
from w2vcli.training.settings import SupervisedSettings
from w2vcli.training.trainer import LossSum, Result, Trainer
from w2vcli.vectors.fasttext_form import words_of

_FEWEST_TO_CALIBRATE = 30  # different documents, from which calibration is worth more than its noise
_ENOUGH_TO_CALIBRATE = 150  # held-out documents, after which no further fold is learnt
_MOST_FOLDS = 5
_LARGE_CORPUS = 40 * MOST_HELD_OUT  # documents, among which the held-out ones are not missed
_LEAST_DISTINCT = 0.9  # of the held-out documents, for a corpus to count as having few copies
_LOSS_CEILING = 100.0  # beyond one for each label, which `ova` sums over
_ROWS_AT_ONCE = 1 << 14
_NO_SCORE = -1.0


class Guesses(NamedTuple):
    """Labels for some documents that have none. A row of `labels` has several draws from a document's probabilities."""

    documents: Array
    labels: Array


class Lessons(NamedTuple):
    """What a classifier learns from, and is scored on."""

    training: FeatureCorpus
    valid: FeatureCorpus | None = None
    static: StaticFeatures | None = None  # which gave those their vectors
    guesses: Guesses | None = None
    is_pruned: bool = False  # whether the classifier has lost some of the features of `training`


def _first_weights(start: LabelModel) -> dict[str, Array]:
    output = output_rows(start)
    rows = rows_of(start.input)
    inputs = aligned_zeros((len(rows), output.shape[1]))
    for first, last in spans(len(rows), _ROWS_AT_ONCE):
        if rows[first:last].any():  # most start at zero, and threads then share the cost of first touching them
            inputs[first:last, : rows.shape[1]] = rows[first:last]
    return {"input": inputs, "output": output}


class LabelRun(Trainer):
    """One run over the examples from the `start` weights, with or without the held-out documents."""

    unit = " documents"
    settings: SupervisedSettings

    def __init__(
        self,
        settings: SupervisedSettings,
        start: LabelModel,
        examples: LabelledExamples,
        pool: Pool,
        with_held_out: bool,
    ) -> None:
        self.settings = settings
        self.state = _first_weights(start)
        self.steps = examples.pieces.steps
        self.units = examples.count
        self.concurrent = not settings.deterministic
        self.loss_ceiling = _LOSS_CEILING + start.labels.size
        self._start = start
        self._examples = examples
        self._pool = pool
        self._with_held_out = with_held_out
        self._learner = LabelLearner(settings, start, self.state, examples.pieces, pool.threads)

    def step(self, epoch: int, index: int) -> LossSum:
        return self._learner.learn(epoch, index, self._with_held_out)

    def model(self) -> LabelModel:
        """The classifier as it is now."""
        return self._model_of(self.state["input"], self.state["output"])

    def _model_of(self, inputs: Array, outputs: Array) -> LabelModel:
        dimension = self._start.arguments.dim
        return dataclasses.replace(
            self._start,
            input=inputs[:, :dimension],
            output=outputs[:-1, :dimension],
            biases=outputs[: len(self._start.biases), dimension],
        )

    def result(self) -> Result:
        """Its word vectors, for --eval."""
        model = self.model()
        word_rows = rows_of(model.input)[: first_vector_row(model)]
        return Result({"": words_of(dataclasses.replace(model, input=word_rows))})

    def stored_floats(self) -> int:
        rows = len(self.state["input"]) + len(self.state["output"])
        return rows * (self.settings.dim + 2)  # a row also has a key, and an idf or a bias


class SupervisedTrainer(LabelRun):
    """A run that is then calibrated. With a `valid` corpus, it scores each epoch on that and keeps the best.

    Calibration needs documents that the model has not learnt. Those of `valid` serve, and a large corpus can spare its
    held-out ones. Any other corpus is learnt a second time without them. That includes a large one with many copies,
    which would lose every copy of a frequent text.
    """

    def __init__(self, settings: SupervisedSettings, start: LabelModel, lessons: Lessons, resources: Resources) -> None:
        self.lessons = lessons
        featuriser = Featuriser(start)
        labels = LabelIds.of(lessons.training.corpus.catalog, start.labels.words.encoded())
        self._featuriser = featuriser
        self._examples_of_fold = functools.partial(
            _examples_of, lessons, labels, start, featuriser, settings.seed, resources
        )
        examples = self._examples_of_fold(0)
        report_unusable(lessons.training.corpus, examples, is_pruned=lessons.is_pruned)
        valid = lessons.valid
        self._has_valid = valid is not None
        if valid:
            self._validation = _validation_on(valid, start, featuriser, resources.pool)
            spares_held_out = False
        else:
            self._validation = Validation(examples.held_out, featuriser)
            spares_held_out = not settings.no_calibration and _can_spare(self._validation, examples.count)
        super().__init__(settings, start, examples, resources.pool, with_held_out=not spares_held_out)
        self.fingerprint = str(zlib.crc32(labels.ids.data, zlib.crc32(labels.ends.data)))
        self._calibration = Calibration()
        if valid:
            self.state["best.input"] = self.state["input"].copy()
            self.state["best.output"] = self.state["output"].copy()
            self.state["best.score"] = np.full(1, _NO_SCORE)

    def end_epoch(self) -> str:
        if not self._has_valid:
            return ""
        self.gather()
        score = self._validation.score(super().model())
        if score >= self.state["best.score"][0]:
            self.state["best.score"][0] = score
            self.state["best.input"][:] = self.state["input"]
            self.state["best.output"][:] = self.state["output"]
        return f"  valid precision@1 {score:.4f}"

    def finish(self) -> None:
        if self.settings.no_calibration:
            return
        if self._has_valid:
            if self._validation.distinct_documents() >= _FEWEST_TO_CALIBRATE:
                self._calibration = calibration_of([self._validation.trial(self._uncalibrated_model())])
            return
        folds = self._calibration_folds()
        if sum(validation.distinct_documents() for _, validation in folds) >= _FEWEST_TO_CALIBRATE:
            self._calibration = calibration_of([self._trial_of(*fold) for fold in folds])

    def _calibration_folds(self) -> list[tuple[LabelledExamples, Validation]]:
        """A small corpus holds out one part after another, since one part says too little."""
        folds = [(self._examples, self._validation)]
        documents = self._validation.documents
        while documents < _ENOUGH_TO_CALIBRATE and len(folds) < _MOST_FOLDS:
            examples = self._examples_of_fold(len(folds))
            validation = Validation(examples.held_out, self._featuriser)
            folds.append((examples, validation))
            documents += validation.documents
        return folds

    def _trial_of(self, examples: LabelledExamples, validation: Validation) -> Trial:
        if self._with_held_out:
            model = self._run_without_validation(examples, "calibrating", lambda: False)
        else:
            model = self._uncalibrated_model()
        return validation.as_new_text(model).trial(model)

    def model(self) -> LabelModel:
        return self._calibration.applied_to(self._uncalibrated_model())

    def whole_model(self) -> LabelModel:
        """With rows of the dimension that was asked for, even if they were trained in a subspace."""
        return widened(self.model(), self.settings.dim, self.settings.seed)

    def trial_score(self, k: int, label: int | None, time_is_up: Callable[[], bool]) -> float:
        """For --tune: how well these settings do on documents that they have not learnt."""
        return self._validation.score(self._run_without_validation(self._examples, "tuning", time_is_up), k, label)

    def _uncalibrated_model(self) -> LabelModel:
        if self._has_valid and self.state["best.score"][0] != _NO_SCORE:
            return self._model_of(self.state["best.input"], self.state["best.output"])
        return super().model()

    def _run_without_validation(
        self, examples: LabelledExamples, purpose: str, should_stop: Callable[[], bool]
    ) -> LabelModel:
        """The model that the same run gives on this machine, if it never sees the validation documents."""
        run = LabelRun(self.settings, self._start, examples, self._pool, with_held_out=self._has_valid)
        Loop(run, self.settings, self._pool, label=purpose).run(lambda epoch: should_stop(), self.settings.epochs)
        return run.model()


def _examples_of(
    lessons: Lessons,
    labels: LabelIds,
    start: LabelModel,
    featuriser: Featuriser,
    seed: int,
    resources: Resources,
    fold: int,
) -> LabelledExamples:
    """A held-out document with guessed labels is judged by one of them, which is right as often as the guess says."""
    if lessons.guesses:
        labels = labels.filled(*lessons.guesses)
    batches = labelled_batches(lessons.training.features(start, featuriser, resources.pool), labels)
    labelled = int(np.count_nonzero(labels.counts()))
    examples = LabelledExamples(batches, labelled, featuriser.features_of_empty_text, seed, resources.folder, fold)
    if lessons.guesses:
        examples.held_out = [batch._replace(labels=batch.labels.firsts()) for batch in examples.held_out]
    return examples


def _can_spare(held_out: Validation, documents: int) -> bool:
    return documents > _LARGE_CORPUS and held_out.distinct_documents() > _LEAST_DISTINCT * held_out.documents


def _validation_on(valid: FeatureCorpus, start: LabelModel, featuriser: Featuriser, pool: Pool) -> Validation:
    """The documents of --valid that have one of the classifier's labels."""
    labels = LabelIds.of(valid.corpus.catalog, start.labels.words.encoded())
    if not len(labels.ids):
        raise DataError(f"{valid.corpus.name}: no document has a label that the training corpus has")
    batches = labelled_batches(valid.features(start, featuriser, pool), labels)
    return Validation([batch.take(np.flatnonzero(batch.labels.counts())) for batch in batches], featuriser)
