"""Paragraph vectors for new documents: training's own steps, with every shared weight frozen."""

import functools
import itertools

import numpy as np

from w2vcli.corpus.corpus import END, UNKNOWN
from w2vcli.runtime.arrays import Array, aligned_zeros, offsets_of, padded, row_addresses
from w2vcli.runtime.parallel import PerThread
from w2vcli.training.prediction.chunks import new_learner
from w2vcli.training.prediction.examples import Inputs
from w2vcli.training.prediction.learner import Chunk
from w2vcli.training.prediction.network import Network
from w2vcli.training.prediction.weights import Weights
from w2vcli.training.seeding import seed_of

_LEAST_EPOCHS = 10
_DOCUMENT_RATE_FACTOR = 0.3  # where the document predicts alone
_CONTEXT_RATE_FACTOR = 0.2  # where it predicts together with one word on each side


def inference_rate_factor(inputs: Inputs) -> float:
    """The share of training's learning rate at which a new document's vector is learnt.

    In training a document's vector learns slowly at first, while the weights that it meets are still small. Against
    the finished weights, the same rates would fit a new document's noise. Under the mean, a wider window dilutes the
    document's vector, which then needs a higher rate.
    """
    if not inputs.joins_words_and_document:
        return _DOCUMENT_RATE_FACTOR
    dilution = inputs.window if inputs.combine == "mean" else 1
    return min(_CONTEXT_RATE_FACTOR * dilution**0.5, 1)


class ParagraphInferrer:
    """Any thread may call it. A document's vector depends only on its words, not on the others in a call."""

    def __init__(self, network: Network, weights: Weights, mean_document: Array | None) -> None:
        """A new vector starts from the `mean_document` of training, or else from zero.

        PV-DM needs that mean: its documents share a large common part, which inference's lower rates would not reach.
        """
        self._network = network
        self._settings = network.settings
        self._start = 0 if mean_document is None else mean_document
        self.rate_factor = inference_rate_factor(network.inputs)
        self._learners = PerThread(functools.partial(new_learner, network, weights, inferring=True))
        epochs = max(self._settings.epochs, _LEAST_EPOCHS)
        self._epoch_seeds = [seed_of(self._settings.seed, epoch) for epoch in range(epochs)]
        self._single_seed = seed_of(self._settings.seed)
        self._single_rows = PerThread(functools.partial(aligned_zeros, (1, padded(self._settings.dim))))

    def _learn_epochs(self, chunk: Chunk) -> None:
        learner = self._learners.get()
        for epoch, seed in enumerate(self._epoch_seeds):
            rate = self._settings.lr * (1 - epoch / len(self._epoch_seeds)) * self.rate_factor
            learner.learn(chunk, seed, rate, rate)

    def infer(self, tokens: Array) -> Array:
        """A vector for each document of `tokens`, which are word ids with END after each. One with no word is zero."""
        tokens = tokens[tokens != UNKNOWN]
        lengths = np.diff(np.flatnonzero(tokens == END), prepend=-1)
        edges = offsets_of(lengths)
        has_words = lengths > 1
        rows = aligned_zeros((len(lengths), padded(self._settings.dim)))
        addresses = row_addresses(rows, np.arange(len(rows)))
        vectors = rows[:, : self._settings.dim]
        vectors[has_words] = self._start

        if self._network.output_layer.exact:  # its batches of steps must fall alike, whatever comes before a document
            for document, (start, stop) in enumerate(itertools.pairwise(edges)):
                self._learn_epochs(Chunk(tokens[start:stop], addresses[document:]))
        else:
            self._learn_epochs(Chunk(tokens, addresses))

        # Subsampling may drop all of a document's few frequent words in every epoch. It still gets a vector.
        is_unmoved = (vectors == self._start).all(axis=1)
        rate = self._settings.lr
        for document in np.flatnonzero(is_unmoved & has_words).tolist():
            chunk = Chunk(tokens[edges[document] : edges[document + 1]], addresses[document:])
            self._learners.get().learn(chunk, self._epoch_seeds[0], rate, rate, subsampled=False)
        return vectors

    def infer_one(self, ids: list[int], *, epochs: int, rate: float, final_rate: float) -> Array:
        """One document's vector, on a schedule of the caller's. The rates are given as for training.

        For one short text the calls of the kernel are the whole cost, so all epochs go into one call.
        """
        rows = self._single_rows.get()
        vector = rows[0, : self._settings.dim]
        vector[:] = self._start
        tokens = np.tile(np.array([*ids, END], np.int32), epochs)
        chunk = Chunk(tokens, row_addresses(rows, np.zeros(epochs, np.int64)), repeated=True)
        rate *= self.rate_factor
        final_rate *= self.rate_factor

        learner = self._learners.get()
        _, predictions = learner.learn(chunk, self._single_seed, rate, final_rate)
        if not predictions:  # subsampling dropped every word
            learner.learn(chunk, self._single_seed, rate, final_rate, subsampled=False)
        return vector.copy()
