"""The mean of each document's rows, from the sums of each word's rows."""

from typing import NamedTuple

import numpy as np

from w2vcli.kernels.jit import LANES, kernel
from w2vcli.kernels.rows import add_row
from w2vcli.kernels.simd import address_of, prefetch
from w2vcli.kernels.table import END
from w2vcli.runtime.arrays import Array

_AHEAD = 16  # tokens between fetching a word's sum and adding it


class RowSums(NamedTuple):
    """For some words, or some documents."""

    vectors: Array  # float32, with padded rows
    totals: Array  # int64: the features, by which a mean divides
    row_counts: Array  # int64: those of them that have a row


@kernel
def add_words(ids: Array, words: RowSums, word_rows: Array, documents: RowSums, token_rows: Array) -> None:
    """Add each token's word to its document, and turn the documents' sums into means.

    `ids` has an index of `words` or an END for each token, and `token_rows` gets its entry of `word_rows`, or END.
    """
    width = words.vectors.shape[1]
    word_bytes = words.vectors.strides[0]
    document = 0
    for token in range(len(ids)):
        prefetch(address_of(words.vectors) + word_bytes * ids[min(token + _AHEAD, len(ids) - 1)])
        word = ids[token]
        if word == END:
            scale = np.float32(1 / max(documents.totals[document], 1))
            for column in range(np.uint64(width)):
                documents.vectors[document, column] *= scale
            token_rows[token] = END
            document += 1
            continue
        hidden = address_of(documents.vectors) + documents.vectors.strides[0] * document
        add_row(hidden, address_of(words.vectors) + word_bytes * word, width // LANES, 1.0)
        documents.totals[document] += words.totals[word]
        documents.row_counts[document] += words.row_counts[word]
        token_rows[token] = word_rows[word]
