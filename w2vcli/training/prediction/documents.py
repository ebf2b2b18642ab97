"""The documents' vectors of PV-DBOW and PV-DM, as training starts.

Each document has a vector, unless documents share them by tag. Then `document_rows` has each document's row.
"""

import numpy as np

from w2vcli.corpus.corpus import Corpus
from w2vcli.runtime.arrays import Array, aligned_zeros, padded
from w2vcli.training.seeding import randomise
from w2vcli.training.settings import PredictionSettings

_SALT = 1  # sets these random numbers apart from the words'


def words_per_vector(corpus: Corpus, document_rows: Array | None) -> Array:
    """How many known words of the corpus train each vector."""
    lengths = corpus.known_lengths()
    if document_rows is None:
        return lengths
    return np.bincount(document_rows, lengths, minlength=1)


def random_document_vectors(settings: PredictionSettings, word_counts: Array, shard: int = 0) -> Array:
    """Padded rows for the counts of `words_per_vector`. A vector that no word will train is zero."""
    vectors = aligned_zeros((len(word_counts), padded(settings.dim)))
    randomise(vectors[:, : settings.dim], 1 / settings.dim, settings.seed, _SALT, shard)
    vectors[word_counts == 0] = 0
    return vectors
