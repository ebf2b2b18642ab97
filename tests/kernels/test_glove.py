import numpy as np
import pytest

from tests import twins
from w2vcli.kernels.glove import CELL, learn_cells
from w2vcli.kernels.simd import vectors_in
from w2vcli.runtime.arrays import aligned_zeros, padded


@pytest.mark.parametrize("dim", [7, 16, 100])
def test_glove_matches_its_twin(dim):
    generator, rate, decay = np.random.default_rng(0), 0.05, 0.1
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
            vector, bias = slow_vectors[place], slow_biases[place]
            step = rate * (gradient + weight * decay * vector[0])
            vector[1] += step**2
            vector[0] -= step / np.sqrt(vector[1])
            bias[0] -= np.clip(of_bias / np.sqrt(bias[1]), -1, 1)
            bias[1] += of_bias**2

    assert learn_cells(cells, *vectors[:, None], *biases, vectors_in(dim), rate, decay) == pytest.approx(loss, rel=1e-3)
    assert np.allclose(vectors, slow_vectors, atol=3e-4) and np.allclose(biases, slow_biases, atol=1e-3)
