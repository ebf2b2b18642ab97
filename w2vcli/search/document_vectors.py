"""The vectors of a collection's documents."""

from collections.abc import Iterable

import numpy as np

from w2vcli.corpus.corpus import UNKNOWN
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import PythonDocuments
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.pieces import gathered, joined_pieces
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, row_norms, unit
from w2vcli.runtime.parallel import spans
from w2vcli.search.tokenized import TokenizedRecords
from w2vcli.search.whitening import fitted_whitening
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.mean_encoder import MeanEncoder
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.texts import Texts
from w2vcli.vectors.vectors import Vectors

_FITTED_DOCUMENTS = 100_000  # to which the whitening is fitted
_WHITENED_AT_ONCE = 1 << 14  # documents, which bounds the memory for copies
_LENGTH_ERROR = 1e-3  # far above what rounding does to a unit vector that is whitened and brought back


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
    if isinstance(encoder, StaticEncoder):
        texts = PythonDocuments(documents.titled_texts())
        return Texts.read(encoder, texts, Reading(), documents.resources, language).vectors()
    corpus = documents.corpus(encoder.tokenizer or WHITESPACE)
    rows = _rows_in(encoder.words[language], corpus.vocabulary.words)
    return Texts(encoder, language, corpus, documents.resources, rows).vectors()


def _sample_of(pieces: Iterable[Array], count: int) -> Array:
    """Evenly spaced ones of the `count` rows that the pieces have, without those that are zero."""
    step = max(count // _FITTED_DOCUMENTS, 1)
    parts = []
    start = 0
    for piece in pieces:
        rows = piece[-start % step :: step]
        parts.append(rows[rows.any(axis=1)])
        start += len(piece)
    return np.concatenate(parts)


def whitened_means(encoder: MeanEncoder, language: str, documents: TokenizedRecords) -> tuple[MeanEncoder, Array]:
    """The encoder with a whitening that is fitted to these documents, and their vectors from it.

    Means of word vectors differ mostly along a few axes, which say little about meaning. Whitening evens the axes out.
    """
    vectors = inferred_vectors(encoder.with_whitening(None), language, documents)
    encoder = encoder.with_whitening(fitted_whitening(unit(_sample_of([vectors], len(vectors)))))
    for start, stop in spans(len(vectors), _WHITENED_AT_ONCE):
        vectors[start:stop] = encoder.whitened(vectors[start:stop])
    return encoder, vectors


def _mapped(vectors: Array, matrix: Array, shift: Array) -> Array:
    """A zero vector stays zero."""
    mapped = vectors @ matrix.astype(np.float32)
    mapped += shift
    mapped[~vectors.any(axis=1)] = 0
    return mapped


def refitted(
    encoder: MeanEncoder, store: VectorStore, kept: Array, new_vectors: Array, folder: str
) -> tuple[MeanEncoder, VectorStore] | None:
    """What `whitened_means` would give for the documents that are `kept` and the new ones, from their vectors.

    A whitening can be undone, so no text is read again. The result is None if that does not bring back unit vectors,
    as when `convert` has changed them.
    """
    if store.is_packed or "whitening" not in encoder.weights:
        return None
    old = encoder.weight("whitening", encoder.dimension + 1, encoder.dimension)
    undoing = np.linalg.pinv(old[:-1].astype(np.float64))
    count = int(kept.sum()) + len(new_vectors)
    sample = _mapped(_sample_of(joined_pieces(store.matrix(), kept, new_vectors), count), undoing, old[-1])
    if not np.allclose(row_norms(sample), 1, atol=_LENGTH_ERROR):
        return None
    new = fitted_whitening(sample)
    matrix = undoing @ new[:-1]
    shift = (old[-1] - new[-1]) @ new[:-1]
    pieces = (_mapped(piece, matrix, shift) for piece in joined_pieces(store.matrix(), kept, new_vectors))
    return encoder.with_whitening(new), VectorStore(gathered(pieces, store.matrix(), folder))
