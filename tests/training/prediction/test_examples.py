"""A model chooses its examples' inputs."""

import numpy as np
import pytest

from w2vcli.corpus.corpus import END
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import aligned_rows, row_addresses
from w2vcli.runtime.errors import UsageError
from w2vcli.training.choices import Choices
from w2vcli.training.models import model_type
from w2vcli.training.models.cbow import Cbow
from w2vcli.training.prediction.chunks import new_learner
from w2vcli.training.prediction.examples import Inputs
from w2vcli.training.prediction.learner import Chunk
from w2vcli.training.prediction.scoring import log_likelihoods
from w2vcli.training.prediction.weights import empty_weights
from w2vcli.training.summary import CorpusSummary

WORDS = 40


class ConcatenatingCbow(Cbow):
    def inputs(self, settings):
        return Inputs(window=settings.window, combine="concat")


def network_with_weights(name, **chosen):
    model = model_type(name)
    settings = model.settings(Choices(dim=16, sample=0, **chosen), CorpusSummary())
    vocabulary = Vocabulary(Strings.of(map(str, range(WORDS))), 1000 // np.arange(1, WORDS + 1))
    network, _ = model.network(settings, vocabulary, None)
    weights = empty_weights(network)
    generator = np.random.default_rng(0)
    for matrix in weights.values():
        matrix[:] = generator.normal(0, 0.1, matrix.shape)
    return network, weights


def test_a_window_of_random_width_cannot_be_concatenated():
    with pytest.raises(UsageError, match="add --history"):
        ConcatenatingCbow().settings(Choices(), CorpusSummary())


@pytest.mark.parametrize("chosen", [{}, {"negatives_per": "pair"}, {"loss": "hs"}, {"loss": "softmax"}])
def test_inference_beside_trained_words_writes_no_shared_weight(chosen):
    network, weights = network_with_weights("pv-dbow", train_words=True, **chosen)
    before = {name: matrix.copy() for name, matrix in weights.items()}
    vector = aligned_rows(np.zeros((1, 16)))
    chunk = Chunk(np.array([*range(WORDS), END], np.int32), row_addresses(vector, np.arange(1)))
    new_learner(network, weights, inferring=True).learn(chunk, np.uint64(1), 0.1, 0.1)
    assert vector.any()
    assert all((weights[name] == before[name]).all() for name in weights)


def test_the_likelihoods_of_every_next_word_add_up_to_one():
    network, weights = network_with_weights("cbow", loss="hs", history=True, window=1)
    sentences = [np.array([3, word]) for word in range(WORDS)]
    assert np.exp(log_likelihoods(network, weights, sentences)).sum() == pytest.approx(1, abs=0.01)
