import numpy as np
import pytest

from tests import twins
from w2vcli.kernels.glove import CELL, learn_cells
from w2vcli.kernels.simd import vectors_in
from w2vcli.runtime.arrays import aligned_zeros, padded

WORDS = 12
CELLS = 200
RATE = 0.05
DECAY = 0.1


def take_step(vector, bias, of_vector, of_bias, weight):
    """AdaGrad's step. `vector` and `bias` each hold the value and then its sum of squares."""
    step = RATE * (of_vector + weight * DECAY * vector[0])
    vector[1] += step**2
    vector[0] -= step / np.sqrt(vector[1])
    bias[0] -= np.clip(of_bias / np.sqrt(bias[1]), -1, 1)
    bias[1] += of_bias**2


def learn_as_twin(cells, vectors, biases):
    words, contexts = vectors
    word_biases, context_biases = biases
    total = 0
    for row, column, log, weight in cells.tolist():
        both_biases = word_biases[row, 0] + context_biases[column, 0]
        loss, of_word, of_context, of_bias = twins.glove_cell(
            words[row, 0], contexts[column, 0], both_biases, log, weight
        )
        take_step(words[row], word_biases[row], of_word, of_bias, weight)
        take_step(contexts[column], context_biases[column], of_context, of_bias, weight)
        total += loss
    return total


@pytest.mark.parametrize("dim", [7, 16, 100])
def test_glove_matches_its_twin(dim):
    generator = np.random.default_rng(0)
    cells = np.zeros(CELLS, CELL)
    cells["row"], cells["column"] = generator.integers(0, WORDS, (2, CELLS))
    cells["log"], cells["weight"] = generator.random((2, CELLS))
    vectors = aligned_zeros((2, WORDS, 2, padded(dim)))
    vectors[:, :, 0, :dim] = generator.normal(0, 0.2, (2, WORDS, dim))
    vectors[:, :, 1] = 1
    biases = aligned_zeros((2, WORDS, 2))
    biases[:, :, 1] = 1
    expected_vectors = vectors.astype(np.float64)
    expected_biases = biases.astype(np.float64)
    expected_loss = learn_as_twin(cells, expected_vectors, expected_biases)

    loss = learn_cells(cells, vectors[:1], vectors[1:], biases[0], biases[1], vectors_in(dim), RATE, DECAY)

    assert loss == pytest.approx(expected_loss, rel=1e-3)
    assert np.allclose(vectors, expected_vectors, atol=3e-4)
    assert np.allclose(biases, expected_biases, atol=1e-3)
