import numpy as np
import pytest

from tests import twins
from w2vcli.arrays import aligned_zeros, padded
from w2vcli.kernels.glove import CELL, glove_step


@pytest.mark.parametrize("dim", [7, 16, 100])
def test_glove_matches_its_twin(dim):
    generator, rate = np.random.default_rng(0), 0.05
    cells = np.zeros(200, CELL)
    cells["row"], cells["column"] = generator.integers(0, 12, (2, 200))
    cells["log"], cells["weight"] = generator.random((2, 200))
    vectors, biases = aligned_zeros((2, 12, 2, padded(dim))), aligned_zeros((2, 12, 2))
    vectors[:, :, 0, :dim], vectors[:, :, 1], biases[:, :, 1] = generator.normal(0, 0.2, (2, 12, dim)), 1, 1
    slow_vectors, slow_biases, loss = vectors.astype(np.float64), biases.astype(np.float64), 0
    for row, column, log, weight in cells.tolist():
        places = [(0, row), (1, column)]
        own, *gradients, of_bias = twins.glove_cell(
            *(slow_vectors[place][0] for place in places), sum(slow_biases[place][0] for place in places), log, weight
        )
        loss += own
        for place, gradient in zip(places, gradients):
            for state, step in ((slow_vectors[place], rate * gradient), (slow_biases[place], of_bias)):
                state[0] -= np.clip(step / np.sqrt(state[1]), -1, 1)
                state[1] += step**2

    assert glove_step(dim)(cells, *vectors[:, None], *biases, rate) == pytest.approx(loss, rel=1e-3)
    assert np.allclose(vectors, slow_vectors, atol=3e-4) and np.allclose(biases, slow_biases, atol=1e-3)
