import numpy as np
import pytest

from tests import twins


@pytest.mark.parametrize(
    "loss, targets", [(twins.logistic, [(0, 1), (2, -1), (2, -1), (4, -1)]), (twins.softmax, [(3, 1)])]
)
def test_a_loss_has_the_gradients_that_finite_differences_give(loss, targets):
    arrays = [np.random.default_rng(0).normal(size=shape) for shape in (3, (5, 3), 5)]
    for array, gradient in zip(arrays, loss(*arrays, targets)[1:]):
        assert np.allclose(twins.finite_differences(lambda: -loss(*arrays, targets)[0], array), gradient, atol=1e-6)


def test_glove_has_the_gradients_that_finite_differences_give():
    arrays = [*np.random.default_rng(0).normal(size=(2, 4)), np.array(0.3)]
    for array, gradient in zip(arrays, twins.glove_cell(*arrays, 1.2, 0.7)[1:]):
        assert np.allclose(twins.finite_differences(lambda: twins.glove_cell(*arrays, 1.2, 0.7)[0], array), gradient)


def test_the_document_model_has_the_gradients_that_finite_differences_give():
    generator = np.random.default_rng(0)
    counts = generator.poisson(1, (4, 6))
    arrays = [generator.normal(size=shape) for shape in ((6, 3), 6, (4, 3))]
    for array, gradient in zip(arrays, twins.document_objective(counts, *arrays, 2.0)[1:]):
        slopes = twins.finite_differences(lambda: twins.document_objective(counts, *arrays, 2.0)[0], array)
        assert np.allclose(slopes, gradient, atol=1e-5)
