"""Small files of word and document vectors: fewer dimensions, shorter numbers, and fewer rows."""

import dataclasses

import numpy as np

from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.native import size_at_most
from w2vcli.formats.ngrams import bucket_lists
from w2vcli.formats.packed import selected
from w2vcli.runtime import report
from w2vcli.runtime.arrays import centre_of, offsets_of
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.machine import readable_size
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_FITTED = 200_000  # the first rows, to which the principal axes are fitted


def reduced(table: Vectors, dimension: int, name: str) -> Vectors:
    """On the first principal axes."""
    if dimension > table.store.dimension:
        raise DataError(f"{name}: has only {table.store.dimension} dimensions, and --dim can only lower that")
    rows = table.store.select(slice(_FITTED)).finite_matrix().astype(np.float64)
    centre = centre_of(rows)
    variances, axes = np.linalg.eigh((rows - centre).T @ (rows - centre))
    report.notice(
        f"{dimension} dimensions keep {variances[-dimension:].sum() / (variances.sum() or 1):.0%} of the variance"
    )
    return table.mapped(axes[:, ::-1][:, :dimension].astype(np.float32), centre)


def stored_as(embedding: Embedding, dtype: str) -> Embedding:
    """A model of words loses the output weights that only --init uses. What inference needs stays as it is."""
    words = {language: table.stored_as(dtype) for language, table in embedding.words.items()}
    if embedding.only_documents:
        return dataclasses.replace(embedding, words=words, documents=words[""])
    if embedding.documents is None and not embedding.infers:
        return dataclasses.replace(embedding, words=words, weights={}, notes={}, classifier=None)
    return dataclasses.replace(
        embedding, words=words, documents=embedding.documents and embedding.documents.stored_as(dtype)
    )


def _most_useful(table: Vectors, count: int) -> Ngrams | None:
    """An n-gram serves unseen words by its row's length, and as often as it occurs among the known ones."""
    if not table.ngrams or count <= 0:
        return None
    *shape, used, rows = table.ngrams
    uses = np.bincount(
        np.searchsorted(used, hashed := bucket_lists(table.keys, *shape)[1])[np.isin(hashed, used)], minlength=len(used)
    )
    kept = np.sort(np.argsort(-VectorStore(rows).norms * (uses + 1), kind="stable")[:count])
    return table.ngrams._replace(used=used[kept], rows=selected(rows, kept))


def within_size(embedding: Embedding, size: int, dtype: str | None) -> Embedding:
    """Shorten the numbers unless `dtype` is given, then drop the least useful n-grams, and last the rarest words."""
    for own in [dtype] if dtype else ["float32", "float16", "int8"]:
        if (needed := size_at_most(*(small := stored_as(embedding, own)).stored_form())) <= size:
            report.notice(f"kept every vector, as {own}")
            return small
    table = next(iter(small.words.values()))
    row = table.store.dimension * np.dtype(own).itemsize + 4 * (own != "float32")
    counted = 0 if table.counts is None else table.first(1).tensors("")[".counts"].itemsize
    words, ngrams = (
        offsets_of(np.diff(table.keys.offsets) + row + 16 + counted),
        len(table.ngrams.used) if table.ngrams else 0,
    )
    room = size - (needed - words[-1] - ngrams * (row + 4))
    if small.documents is not None or small.infers or len(small.words) > 1:
        raise DataError(
            f"{embedding.name}: needs {readable_size(needed)} as {own}, since documents and their words are never "
            "dropped; raise --max-size, or write only the words, with --limit"
        )
    if words[-1] + (row + 4) * bool(ngrams) > room:  # once words have to go, n-grams keep up to a quarter of the room
        table = table.first(max(int(np.searchsorted(words, room - min(ngrams * (row + 4), room // 4), "right")) - 1, 0))
    if not len(table):
        raise DataError(f"{embedding.name}: not even one word fits in {readable_size(size)}; raise --max-size")
    table.ngrams = _most_useful(table, (room - words[len(table)]) // (row + 4))
    subwords = f", and {len(table.ngrams.used) if table.ngrams else 0:,} of {ngrams:,} n-grams" * bool(ngrams)
    report.notice(f"kept {len(table):,} of {report.counted(len(words) - 1, 'word')}{subwords}, as {own}")
    return dataclasses.replace(small, words={next(iter(small.words)): table})
