"""Paragraph vectors for new documents: training's own steps, with every shared weight frozen."""

import numpy as np

from w2vcli.corpus.corpus import END, UNKNOWN
from w2vcli.runtime.arrays import Array, aligned_zeros, padded, row_addresses
from w2vcli.runtime.parallel import PerThread
from w2vcli.training.model_type import Inferrer
from w2vcli.training.prediction.chunks import new_learner
from w2vcli.training.prediction.learner import Chunk
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.weights import require_memory, stored_weights
from w2vcli.training.seeding import seed_of
from w2vcli.vectors.embedding import Embedding

_LEAST_EPOCHS = 10


def paragraph_inferrer(network: Network, embedding: Embedding, pace: float) -> Inferrer:
    """`pace` scales training's learning rates.

    In training a document's vector learns slowly at first, while the weights that it meets are still small. Against
    the finished weights, the same rates would fit a new document's noise. Where context words are inputs too, all
    documents share a large common part, which the lower rates would not reach, so a vector starts from their mean.
    """
    settings = network.settings
    require_memory(network, 0)
    weights = stored_weights(network, embedding)
    start = embedding.weight("typical", settings.dim) if network.inputs.window else 0
    learners = PerThread(lambda: new_learner(network, weights, inferring=True))
    epochs = max(settings.epochs, _LEAST_EPOCHS)
    seeds = [seed_of(settings.seed, epoch) for epoch in range(epochs)]

    def infer(tokens: Array) -> Array:
        tokens = tokens[tokens != UNKNOWN]
        ends = np.flatnonzero(tokens == END) + 1
        vectors = aligned_zeros((len(ends), padded(settings.dim)))
        addresses, has_words = row_addresses(vectors, np.arange(len(ends))), np.diff(ends, prepend=0) > 1
        vectors[has_words, : settings.dim] = start
        # The softmax works in batches of steps, which must fall alike whatever comes before a document.
        texts = np.split(tokens, ends[:-1]) if network.output_layer.exact else [tokens]
        for first, text in enumerate(texts):
            for epoch, seed in enumerate(seeds):
                rate = settings.lr * (1 - epoch / epochs) * pace
                learners.get().learn(Chunk(text, addresses[first:]), seed, rate, rate)
        # Subsampling may drop all of a document's few frequent words in every epoch. It still gets a vector.
        for document in np.flatnonzero((vectors[:, : settings.dim] == start).all(axis=1) & has_words):
            chunk = Chunk(tokens[ends[document - 1] if document else 0 : ends[document]], addresses[document:])
            learners.get().learn(chunk, seeds[0], settings.lr, settings.lr, subsampled=False)
        return vectors[:, : settings.dim]

    return infer
