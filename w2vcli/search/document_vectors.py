"""The vectors of a collection's documents."""

import numpy as np

from w2vcli.corpus.corpus import UNKNOWN
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, unit
from w2vcli.runtime.parallel import spans
from w2vcli.search.tokenized import TokenizedRecords
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.mean_encoder import MeanEncoder
from w2vcli.vectors.texts import Texts
from w2vcli.vectors.vectors import Vectors

_FITTED_DOCUMENTS = 100_000  # to which the whitening is fitted
_WHITENED_AT_ONCE = 1 << 14  # documents, which bounds the memory for copies
_POWER = 0.4  # of the variances, by which the axes are divided; 0.5 would make them all equal
_ZEROS_IN_CENTRE = 5  # vectors that draw the centre towards zero, so that a lone document keeps a direction
_LEAST_VARIANCE = 0.01  # as a share of the mean one, so that an axis with none is not blown up
_TINY = 1e-30


def _rows_in(vectors: Vectors, words: Strings) -> Array:
    """Each word's row, or that of its most frequent spelling in another case, or -1."""
    rows = WordTable(vectors.keys).find(words)
    unknown = np.flatnonzero(rows < 0)
    unknown = unknown[~vectors.composable(words.take(unknown))]
    if len(unknown):
        cased_rows: dict[str, int] = {}
        for row, key in enumerate(vectors.keys):
            if not key.islower():
                cased_rows.setdefault(key.lower(), row)
        rows[unknown] = [cased_rows.get(word, UNKNOWN) for word in words.take(unknown)]
    return rows


def inferred_vectors(encoder: Encoder, language: str, documents: TokenizedRecords) -> Array:
    """A row for each document."""
    if not len(documents.records):
        return np.zeros((0, encoder.dimension), np.float32)
    corpus = documents.corpus(encoder.tokenizer or WHITESPACE)
    rows = _rows_in(encoder.words[language], corpus.vocabulary.words)
    return Texts(encoder, language, corpus, documents.resources, rows).vectors()


def _fitted_whitening(vectors: Array) -> Array:
    """A matrix, and in its last row the centre."""
    sample = unit(vectors[:: max(len(vectors) // _FITTED_DOCUMENTS, 1)]).astype(np.float64)
    sample = sample[sample.any(axis=1)]
    count, dimension = sample.shape
    centre = sample.sum(axis=0) / (count + _ZEROS_IN_CENTRE)
    variances, axes = np.linalg.eigh((sample - centre).T @ (sample - centre) / max(count, 1))
    uncertainty = dimension / max(count, 1)  # with few documents, this draws the variances towards their mean
    variances = variances / max(variances.mean(), _TINY) + _LEAST_VARIANCE + uncertainty
    return np.vstack([axes * variances**-_POWER @ axes.T, centre]).astype(np.float32)


def whitened_means(encoder: MeanEncoder, language: str, documents: TokenizedRecords) -> tuple[MeanEncoder, Array]:
    """The encoder with a whitening that is fitted to these documents, and their vectors from it.

    Means of word vectors differ mostly along a few axes, which say little about meaning. Whitening evens the axes out.
    """
    vectors = inferred_vectors(encoder.with_whitening(None), language, documents)
    encoder = encoder.with_whitening(_fitted_whitening(vectors))
    for start, stop in spans(len(vectors), _WHITENED_AT_ONCE):
        vectors[start:stop] = encoder.whitened(vectors[start:stop])
    return encoder, vectors
