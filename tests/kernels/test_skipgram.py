"""What skip-gram's kernel samples must be right on average."""

import numpy as np
import pytest

from tests.kernels.test_prediction import WORDS, network_of
from w2vcli.training.prediction.chunks import new_learner
from w2vcli.training.prediction.learner import Chunk
from w2vcli.training.prediction.weights import empty_weights

SEEDS = [np.uint64(seed) for seed in (0, 2, 4, 6)]  # one for each place at which the first block can start


def learner_with(**given):
    network = network_of("sgns", sample=0, **given)
    weights = empty_weights(network)
    generator = np.random.default_rng(0)
    for matrix in weights.values():
        matrix[:] = generator.normal(0, 0.5, matrix.shape)
    return new_learner(network, weights)


@pytest.mark.parametrize("window", [1, 2, 3, 4, 5, 12])
@pytest.mark.parametrize("length", [2, 5, 30])
def test_a_narrow_band_makes_the_predictions_of_whole_windows(length, window):
    learner = learner_with(window=window)
    chunk = Chunk(np.arange(length, dtype=np.int32))
    predictions = [learner.learn(chunk, seed, 0.0, 0.0)[1] for seed in SEEDS]

    distances = np.arange(1, min(window, length) + 1)
    pairs = 2 * (length - distances)
    chances = (window + 1 - distances) / window
    assert np.mean(predictions) == pytest.approx(pairs @ chances)


def test_a_long_text_has_the_loss_of_its_pieces():
    learner = learner_with()
    tokens = np.random.default_rng(1).integers(0, WORDS, 60_000).astype(np.int32)
    loss, predictions = learner.learn(Chunk(tokens), SEEDS[0], 0.0, 0.0)

    pieces = np.split(tokens, 30)
    sums = [learner.learn(Chunk(piece), np.uint64(seed), 0.0, 0.0) for seed, piece in enumerate(pieces)]
    pieces_loss, pieces_predictions = np.sum(sums, axis=0)
    assert loss / predictions == pytest.approx(pieces_loss / pieces_predictions, rel=0.02)
