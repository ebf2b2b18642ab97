"""Guessing the labels of the documents that have none, so that a classifier can learn from those too.

A first classifier learns the labelled documents, and `spreading.py` adds other opinions, which rest on all documents.
Each is also tried on labels that are hidden from it. That shows how to weigh them, how far to trust their sum, and
whether it is any better than the first classifier alone. If it is not, there are no guesses.
"""

import dataclasses

import numpy as np

from w2vcli.classify.calibration import content_hashes, folds_of, score_factor, softmax
from w2vcli.classify.labels import LabelIds, unlabelled_documents
from w2vcli.classify.supervised.defaults import MULTI_LABEL_MEAN, default_epochs
from w2vcli.classify.supervised.examples import LabelledBatch, LabelledExamples, labelled_batches
from w2vcli.classify.supervised.features import Featuriser
from w2vcli.classify.supervised.latent import latent_vectors, mean_word_vectors
from w2vcli.classify.supervised.predictor import Predictor
from w2vcli.classify.supervised.spreading import Spreader
from w2vcli.classify.supervised.static_features import FeatureCorpus, first_vector_row
from w2vcli.classify.supervised.trainer import Guesses, LabelRun
from w2vcli.formats.label_model import LabelModel
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, row_dots, unit
from w2vcli.runtime.resources import Resources
from w2vcli.training.settings import SupervisedSettings

_FEWEST_UNLABELLED = 100
_MOST_DOCUMENTS = 30_000  # with and without labels, since each is compared with every other
_MOST_PROBABILITIES = 1 << 23  # documents times labels
_FOLDS = 5
_ENOUGH_HIDDEN = 300  # labels, after which no further fold is tried
_USUAL_WEIGHT = 0.2  # of an opinion, towards which its weight is drawn
_WEIGHT_PENALTY = 5.0  # times the squared distance from that, beside the hidden labels' summed log loss
_WEIGHT_SWEEPS = 30
# The last guesses know all labels, where each trial lacked a fold of them, so their scores count this much more.
_FINAL_SHARPENING = 1.15
_DRAWS = 16  # labels for each document, of which a step takes one
_LATENT_WEIGHT = 0.5  # of a document's latent vector, beside its vector from a static model
_SAMPLING_STREAM = 9


class NoGuesses(Exception):
    """Its message says why the documents with no label are of no use."""


class _Guesser:
    """For one batch of documents, with and without labels."""

    def __init__(
        self,
        settings: SupervisedSettings,
        start: LabelModel,
        batch: LabelledBatch,
        vectors: Array,
        resources: Resources,
    ) -> None:
        self._settings = settings
        self._start = start
        self._featuriser = Featuriser(start)
        self._batch = batch
        self._resources = resources
        self._spreader = Spreader(vectors)

    def opinions(self, known: Array) -> Array:
        """Scores of shape (opinions, documents, labels), from the labels of only these documents."""
        examples = self._batch.take(known)
        predictor = Predictor(self._first_classifier(examples), self._featuriser)
        hidden = predictor.hidden(self._batch.features)
        scores = hidden @ predictor.rows[:-1].T
        return self._spreader.opinions(scores, known, examples.labels.firsts().ids)

    def _first_classifier(self, batch: LabelledBatch) -> LabelModel:
        """It learns on one thread, so that a resumed run gets the same guesses."""
        epochs = default_epochs(batch.size, is_hinge=False)
        settings = dataclasses.replace(self._settings, epochs=epochs, deterministic=True)
        examples = LabelledExamples([batch], batch.size, 0, settings.seed, self._resources.folder)
        run = LabelRun(settings, self._start, examples, self._resources.pool, with_held_out=True)
        for epoch in range(settings.epochs):
            for step in range(run.steps):
                run.step(epoch, step)
        return run.model()


def _opinions_when_hidden(guesser: _Guesser, batch: LabelledBatch, known: Array, seed: int) -> tuple[Array, Array]:
    """The opinions on some labelled documents, each from a run that was not told its label, and those labels."""
    examples = batch.take(known)
    labels = examples.labels.firsts().ids
    folds = folds_of(content_hashes(examples.features.rows, examples.features.ends, seed), labels, _FOLDS)
    parts = []
    truths = np.zeros(0, np.int64)
    with report.progress("trying guesses", _FOLDS, " folds") as advance:
        for fold in range(_FOLDS):
            is_hidden = (folds == fold) & np.isin(labels, labels[folds != fold])  # each label keeps an example
            if is_hidden.any() and len(truths) < _ENOUGH_HIDDEN:
                parts.append(guesser.opinions(known[~is_hidden])[:, known[is_hidden]])
                truths = np.concatenate([truths, labels[is_hidden]])
            advance(1)
    if not parts:
        raise NoGuesses("to learn from such documents, a label needs two different examples")
    return np.concatenate(parts, axis=1), truths


def _opinion_weights(opinions: Array, truths: Array) -> Array:
    """Those, none below 0, under which the hidden labels are likeliest, by Newton's steps on one at a time."""
    weights = np.full(len(opinions), _USUAL_WEIGHT)
    for _ in range(_WEIGHT_SWEEPS):
        for place, scores in enumerate(opinions):
            probabilities = softmax(np.tensordot(weights, opinions, 1))
            means = row_dots(probabilities, scores)
            variances = row_dots(probabilities, scores**2) - means**2
            slope = (means - scores[np.arange(len(truths)), truths]).sum()
            slope += 2 * _WEIGHT_PENALTY * (weights[place] - _USUAL_WEIGHT)
            step = slope / (variances.sum() + 2 * _WEIGHT_PENALTY)
            weights[place] = max(weights[place] - np.clip(step, -_USUAL_WEIGHT, _USUAL_WEIGHT), 0)
    return weights.astype(np.float32)


def _expected_accuracy(scores: Array, truths: Array) -> float:
    """The mean calibrated probability of the true labels, which is less noisy than a count of the right ones."""
    probabilities = softmax(score_factor(scores, truths) * scores)
    return float(probabilities[np.arange(len(truths)), truths].mean())


def _document_vectors(batch: LabelledBatch, start: LabelModel, static_vectors: Array | None, seed: int) -> Array:
    latent = latent_vectors(batch.features, first_vector_row(start), seed)
    if static_vectors is None:
        return unit(np.hstack([latent, mean_word_vectors(batch.features, start.words.size, seed)]))
    return unit(np.hstack([_LATENT_WEIGHT * latent, unit(static_vectors)]))


def _drawn_labels(probabilities: Array, generator: np.random.Generator) -> Array:
    """_DRAWS for each row, evenly spaced so that they follow its probabilities closely, and in a random order."""
    points = (np.arange(_DRAWS) + generator.random((len(probabilities), 1))) / _DRAWS
    bounds = np.cumsum(probabilities, axis=1)[:, :-1]
    labels = [np.count_nonzero(bounds < column[:, None], axis=1) for column in points.T]
    return generator.permuted(np.column_stack(labels), axis=1)


def _chosen_documents(
    settings: SupervisedSettings, labels: LabelIds, unlabelled: Array, label_count: int, generator: np.random.Generator
) -> Array:
    """All labelled documents, and as many of the others as there is room for, in the corpus's order."""
    labelled = np.flatnonzero(labels.counts())
    if len(labels.ids) > MULTI_LABEL_MEAN * len(labelled):
        raise NoGuesses("labels are guessed only where a document has one")
    if settings.loss != "softmax":
        raise NoGuesses("labels are guessed only under --loss softmax")
    if len(unlabelled) < max(len(labelled), _FEWEST_UNLABELLED):
        raise NoGuesses("so few would teach nothing new")
    room = min(_MOST_DOCUMENTS, _MOST_PROBABILITIES // label_count) - len(labelled)
    if room < len(labelled):
        raise NoGuesses("there are too many labelled ones to compare them with")
    return np.sort(np.concatenate([labelled, generator.permutation(unlabelled)[:room]]))


def _batch_of(
    chosen: Array, training: FeatureCorpus, labels: LabelIds, start: LabelModel, resources: Resources
) -> LabelledBatch:
    parts = []
    first = 0
    for batch in labelled_batches(training.features(start, Featuriser(start), resources.pool), labels):
        last = first + batch.size
        parts.append(batch.take(chosen[(first <= chosen) & (chosen < last)] - first))
        first = last
    return LabelledBatch.joined(parts)


def guessed_labels(
    settings: SupervisedSettings, start: LabelModel, training: FeatureCorpus, resources: Resources
) -> Guesses:
    """Raises `NoGuesses` where they would not help. `start` is the untrained model."""
    catalog = training.corpus.catalog
    generator = np.random.default_rng([settings.seed, _SAMPLING_STREAM])
    labels = LabelIds.of(catalog, start.labels.words.encoded())
    chosen = _chosen_documents(settings, labels, unlabelled_documents(catalog), start.labels.size, generator)
    batch = _batch_of(chosen, training, labels, start, resources)
    with_text = np.flatnonzero(np.diff(batch.features.ends))
    chosen = chosen[with_text]
    batch = batch.take(with_text)
    known = np.flatnonzero(batch.labels.counts())
    unknown = np.flatnonzero(batch.labels.counts() == 0)
    if len(unknown) < _FEWEST_UNLABELLED or not len(known):
        raise NoGuesses("too few documents have any text")

    static_vectors = None if training.vectors is None else training.vectors[chosen]
    vectors = _document_vectors(batch, start, static_vectors, settings.seed)
    guesser = _Guesser(settings, start, batch, vectors, resources)
    hidden, truths = _opinions_when_hidden(guesser, batch, known, settings.seed)
    weights = _opinion_weights(hidden, truths)
    hidden_scores = np.tensordot(weights, hidden, 1)
    if _expected_accuracy(hidden_scores, truths) <= _expected_accuracy(hidden[0], truths):
        raise NoGuesses("they did not help to guess the labels that are known")
    scores = np.tensordot(weights, guesser.opinions(known), 1)[unknown]
    probabilities = softmax(_FINAL_SHARPENING * score_factor(hidden_scores, truths) * scores)
    return Guesses(chosen[unknown], _drawn_labels(probabilities, generator))
