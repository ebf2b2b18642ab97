"""A model chooses its examples' inputs and targets."""

import sys
import types

import numpy as np
import pytest

import w2vcli
from tests import samples
from w2vcli.api.options import Options
from w2vcli.corpus.sources import source_of
from w2vcli.runtime.arrays import aligned_rows, row_addresses
from w2vcli.training import models
from w2vcli.training.job import Training
from w2vcli.training.models.cbow import Cbow
from w2vcli.training.prediction.chunks import new_learner
from w2vcli.training.prediction.examples import Inputs, Targets
from w2vcli.training.prediction.learner import Chunk
from w2vcli.training.prediction.weights import empty_weights
from w2vcli.training.request import training_request


class LabelledCbow(Cbow):
    def targets(self, vocabulary, catalog):
        _, labels, counts = np.unique(list(catalog.labels), return_inverse=True, return_counts=True)
        return Targets(counts, labels.astype(np.int32))


class Unbounded(Cbow):
    def inputs(self, settings):
        return Inputs(window=settings.window, combine="concat")


def register(monkeypatch, model):
    monkeypatch.setitem(sys.modules, "w2vcli.training.models.own", types.SimpleNamespace(MODEL=model))
    monkeypatch.setitem(models.MODULES, "own", "own")


@pytest.mark.parametrize("options", [{"loss": "ns"}, {"loss": "hs"}, {"loss": "softmax", "deterministic": True}])
def test_labels_can_be_the_targets(options, posts, monkeypatch):
    register(monkeypatch, LabelledCbow())
    model = w2vcli.train(posts, "own", dim=16, sample=0, vectors="input", threads=2, **options)
    assert len(model._embedding.weights["output"]) == (3 if options["loss"] == "hs" else 4)
    assert samples.word_purity(model) > 0.9


def test_a_window_of_random_width_cannot_be_concatenated(monkeypatch):
    register(monkeypatch, Unbounded())
    with pytest.raises(ValueError, match="add --history"):
        w2vcli.train(["a"], "own")


@pytest.mark.parametrize("given", [{}, {"negatives_per": "pair"}, {"loss": "hs"}, {"loss": "softmax"}])
def test_inference_beside_trained_words_writes_no_shared_weight(given, corpus):
    options = Options({"dim": 16, "sample": 0, "train_words": True} | given)
    network = Training(training_request(source_of(corpus), "pv-dbow", options))._trainer.network
    weights, generator = empty_weights(network), np.random.default_rng(0)
    for matrix in weights.values():
        matrix[:] = generator.normal(0, 0.1, matrix.shape)
    before, vector = {name: matrix.copy() for name, matrix in weights.items()}, aligned_rows(np.zeros((1, 16)))
    chunk = Chunk(np.array([*range(40), -2], np.int32), row_addresses(vector, np.arange(1)))
    new_learner(network, weights, inferring=True).learn(chunk, np.uint64(1), 0.1, 0.1)
    assert vector.any() and all((weights[name] == before[name]).all() for name in weights)
