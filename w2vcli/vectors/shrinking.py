"""Fewer dimensions and fewer rows, for small files."""

import dataclasses

import numpy as np

from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.subword_rows import SubwordRows
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, centre_of, offsets_of
from w2vcli.runtime.errors import DataError
from w2vcli.vectors.best import best_of
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_FITTED_ROWS = 200_000  # the first rows, to which the principal axes are fitted
_NGRAM_SHARE = 0.25  # of the room, which n-grams keep once words have to go too


def _first_axes(rows: Array, dimension: int, name: str) -> Array:
    """As columns: the directions in which the rows reach furthest from zero."""
    if dimension > rows.shape[1]:
        raise DataError(f"{name}: has only {rows.shape[1]} dimensions, and --dim can only lower that")
    variances, axes = np.linalg.eigh(rows.T @ rows)  # by rising variance
    share = variances[-dimension:].sum() / (variances.sum() or 1)
    report.notice(f"{dimension} dimensions keep {share:.0%} of the variance")
    return axes[:, ::-1][:, :dimension].astype(np.float32)


def reduced(vectors: Vectors, dimension: int, name: str) -> Vectors:
    """The vectors on their first principal axes. `name` is their model's, for a message."""
    rows = vectors.store.select(slice(_FITTED_ROWS)).finite_matrix().astype(np.float64)
    centre = centre_of(rows)
    return vectors.mapped(_first_axes(rows - centre, dimension, name), centre)


def reduced_static(encoder: StaticEncoder, dimension: int) -> StaticEncoder:
    """With its tokens on their first axes. They are not centred, since a short row is a token of little weight."""
    rows = encoder.table.select(slice(_FITTED_ROWS)).finite_matrix().astype(np.float64)
    table = VectorStore(encoder.table.dots(_first_axes(rows, dimension, encoder.name)))
    settings = {name: dimension if name == "dim" else value for name, value in encoder.settings.items()}
    return dataclasses.replace(encoder, table=table, settings=settings)


def _most_useful_ngrams(words: Vectors, count: int) -> Ngrams | None:
    """An n-gram serves unseen words by its row's length, and as often as it occurs among the known ones."""
    ngrams = words.ngrams
    if ngrams is None or count <= 0:
        return None
    store = VectorStore(ngrams.rows)
    occurrences = np.bincount(SubwordRows(ngrams, words.keys).rows, minlength=len(store))
    kept = np.sort(best_of(store.norms * (occurrences + 1), count))
    return ngrams._replace(used=ngrams.used[kept], rows=store.select(kept).as_stored())


def pruned(words: Vectors, excess: int) -> Vectors | None:
    """With few enough n-grams and words to take `excess` bytes less in a file, or None if no word is left."""
    bytes_of_first = offsets_of(words.bytes_per_key())  # [n] is what the first n words take
    bytes_per_ngram = words.bytes_per_ngram()
    ngram_bytes = words.ngram_count * bytes_per_ngram
    room = int(bytes_of_first[-1]) + ngram_bytes - excess
    one_ngram = min(ngram_bytes, bytes_per_ngram)
    if bytes_of_first[-1] + one_ngram > room:
        room_for_words = room - min(ngram_bytes, int(room * _NGRAM_SHARE))
        word_count = int(np.searchsorted(bytes_of_first, room_for_words, "right")) - 1
        if word_count <= 0:
            return None
        words = words.first(word_count)
    room_for_ngrams = room - int(bytes_of_first[len(words)])
    return dataclasses.replace(words, ngrams=_most_useful_ngrams(words, room_for_ngrams // bytes_per_ngram))
