import numpy as np
import pytest

import w2vcli
from tests import samples, twins
from w2vcli.corpus.counts.documents import Bags
from w2vcli.runtime.arrays import offsets_of
from w2vcli.runtime.parallel import Pool
from w2vcli.training.models.docmodel.documents import DocumentShare
from w2vcli.training.models.docmodel.objective import Curvature, PlainSoftmax, best_vectors
from w2vcli.training.models.docmodel.softmax import CompiledSoftmax


class Problem:
    def __init__(self, dim):
        generator = np.random.default_rng(0)
        self.counts = generator.poisson(0.4, (37, 101)).astype(np.float32)
        self.weights = generator.normal(0, 0.3, (101, dim)).astype(np.float32)
        self.bias = generator.normal(0, 0.3, 101).astype(np.float32)
        self.documents = generator.normal(0, 0.3, (37, dim)).astype(np.float32)
        rows, words = np.nonzero(self.counts)
        self.bags = Bags(offsets_of(np.bincount(rows)), words.astype(np.int32), self.counts[rows, words])
        self.curvature = Curvature(np.eye(dim), np.full(dim, 0.09))

    def take(self, documents):
        return self.bags

    def twin(self, documents):
        return twins.document_objective(self.counts, self.weights.astype(float), self.bias, documents, 2.0)


@pytest.mark.parametrize("dim", [1, 7, 100])
def test_the_objective_and_its_gradients_match_their_twin(dim):
    problem = Problem(dim)
    value, of_weights, of_bias, _ = problem.twin(problem.documents)
    moved = problem.documents.copy()
    softmax = CompiledSoftmax.of(problem.weights, problem.bias)
    share = DocumentShare([(problem, None)], [softmax], moved, batch=37, penalty=2.0, pool=Pool(2))
    visit = share.visit(np.arange(37), problem.curvature)
    halves = [visit.gradients[0](0, 50), visit.gradients[0](50, 101)]
    found_weights = np.concatenate([weights for weights, _ in halves])
    found_bias = np.concatenate([bias for _, bias in halves])
    assert visit.objective - (problem.weights**2).sum() == pytest.approx(value, rel=1e-5)
    assert np.allclose(found_weights[:, :dim] - 2 * problem.weights, of_weights, atol=1e-3)
    assert np.allclose(found_bias, of_bias, atol=1e-3)
    assert problem.twin(moved)[0] > value


@pytest.mark.parametrize("softmax", [PlainSoftmax, CompiledSoftmax.of])
def test_inference_finds_the_optimum(softmax):
    problem = Problem(7)
    texts = [(softmax(problem.weights, problem.bias), problem.bags)]
    start = np.zeros((37, 7))
    found = best_vectors(texts, problem.curvature, 2.0, start)
    assert np.abs(problem.twin(found)[3]).max() < 0.01 * np.abs(problem.twin(start)[3]).max()


def test_a_training_document_is_inferred_as_it_was_trained(trained):
    model = w2vcli.load(trained("docmodel"))
    assert np.allclose(model.infer(samples.planted()), model.docs.vectors, atol=0.02)


def test_the_softmax_holds_for_scores_of_any_size_whatever_shares_the_batch():
    generator = np.random.default_rng(0)
    weights = generator.normal(size=(200, 7)).astype(np.float32)
    bias = generator.normal(size=200).astype(np.float32)
    documents = generator.normal(size=(4, 7)) * [[0], [1], [10], [300]]
    for shift in (0, -200):
        compiled = CompiledSoftmax.of(weights, bias + shift)
        found = compiled.expected(documents)
        for fast, plain in zip(found, PlainSoftmax(weights, bias + shift).expected(documents)):
            assert np.allclose(fast, plain, rtol=1e-4, atol=1e-3)
        assert (compiled.expected(documents[1:2])[1] == found[1][1]).all()
