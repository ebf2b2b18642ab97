"""One language's word counts, with the weights and totals that training takes from them."""

import zlib
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.counts.documents import BagFile, tf_idf
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError

_SMOOTHING = 1e-3  # added to each word's total, so that a word in no document has a finite bias
_TINY = 1e-300  # in place of a divisor of 0


def _idf(file: BagFile) -> Array:
    """Scaled to a mean of 1 over the cells, so that weighting leaves a document's length about as it was."""
    frequencies = file.document_frequencies()
    idf = np.log((1 + len(file)) / np.maximum(frequencies, 1))
    scaled = idf * frequencies.sum() / max(idf @ frequencies, _TINY)
    return scaled.astype(np.float32)


class Language(NamedTuple):
    name: str
    vocabulary: Vocabulary
    file: BagFile
    idf: Array | None  # None under --weighting counts
    unigram: Array  # each word's share of the weighted counts
    total: float  # of the weighted counts
    checksum: int

    @classmethod
    def of(cls, name: str, file: BagFile, weighting: str) -> "Language":
        vocabulary = file.vocabulary
        idf = _idf(file) if weighting == "tfidf" else None
        totals = np.zeros(vocabulary.size)
        checksum = zlib.crc32(file.offsets.data)
        for _, words, counts in file.cells():
            weighted = counts if idf is None else tf_idf(counts, idf[words])
            totals += np.bincount(words, weighted, vocabulary.size)
            checksum = zlib.crc32(words.data, checksum)
            checksum = zlib.crc32(counts.data, checksum)
        if not totals.any():
            raise DataError("no document has a word of the vocabulary; check --vocab and --tokenizer")
        smoothed = totals + _SMOOTHING
        return cls(name, vocabulary, file, idf, smoothed / smoothed.sum(), float(totals.sum()), checksum)

    def document_weight(self) -> float:
        """The mean sum of the weighted counts, over the documents that have a word."""
        return float(self.total / np.count_nonzero(np.diff(self.file.offsets)))
