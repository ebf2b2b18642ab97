"""How likely a sentence is under a trained model (Taddy, 2015)."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from w2vcli.corpus.corpus import END
from w2vcli.runtime.arrays import Array
from w2vcli.training.prediction.chunks import new_learner
from w2vcli.training.prediction.learner import Chunk
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.weights import Weights
from w2vcli.training.seeding import seed_of


def log_likelihoods(network: Network, weights: Weights, sentences: Iterable[Array]) -> list[float]:
    """The log-likelihood of each sentence's word ids, under a loss that is one: the hierarchical or exact softmax.

    It is minus the loss of training at a rate of zero, on every word and with whole windows, so nothing is random.
    """
    whole_windows = dataclasses.replace(network, inputs=network.inputs._replace(fixed=True))
    learner = new_learner(whole_windows, weights)
    seed = seed_of(network.settings.seed)
    scores = []
    for ids in sentences:
        chunk = Chunk(np.append(ids, END).astype(np.int32))
        loss, _ = learner.learn(chunk, seed, rate=0.0, final_rate=0.0, subsampled=False)
        scores.append(-loss)
    return scores
