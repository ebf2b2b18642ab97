"""Between word vectors and fastText's form of them, in which a word is the mean of its own row and its n-grams'."""

import numpy as np

from w2vcli.corpus.reading import Reading
from w2vcli.formats.fasttext import Arguments, FastTextFile, no_labels
from w2vcli.formats.ngrams import bucket_lists, mean_rows
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.training.settings import Settings
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors


def words_of(model: FastTextFile) -> Vectors:
    rows = model.keyed_rows("the classifier", Reading(errors="replace"))
    return Vectors(model.words.words, VectorStore(rows.vectors), rows.counts, rows.ngrams)


def as_fasttext(table: Vectors, settings: Settings | None, output: Array | None) -> FastTextFile:
    """A word model that gives every word, seen or not, the same vector. `output` has the rows of negative sampling."""
    rows, ngrams, given = table.store.finite_matrix(), table.ngrams, vars(settings) if settings else {}
    output = output.reshape(rows.shape) if output is not None and output.size == rows.size else np.zeros_like(rows)
    if ngrams:
        offsets, hashed = bucket_lists(table.keys, *ngrams[:3])
        places = np.minimum(np.searchsorted(ngrams.used, hashed), len(ngrams.used) - 1)
        known = np.concatenate([ngrams.rows, np.zeros_like(rows[:1])])
        parts = mean_rows(np.zeros_like(rows), known, offsets, np.where(ngrams.used[places] == hashed, places, -1))
        rows = np.concatenate([(rows - parts) * (np.diff(offsets) + 1)[:, None].astype(np.float32), ngrams.rows])
    window, epochs, least, negative = (given.get(name) or 5 for name in ("window", "epochs", "min_count", "negative"))
    shortest, longest, buckets = ngrams[:3] if ngrams else (0, 0, 0)
    arguments = Arguments(
        table.store.dimension, window, epochs, least, negative, 1, "ns",
        "cbow" if given.get("model") == "cbow" else "sgns", buckets, shortest, longest, sample=given.get("sample",
        1e-4),
    )  # fmt: skip
    counts = np.ones(len(table), np.int64) if table.counts is None else np.maximum(table.counts, 1)
    used = ngrams.used if ngrams else np.zeros(0, np.int32)
    return FastTextFile(arguments, Vocabulary(table.keys, counts), no_labels(), int(counts.sum()), used, rows, output)
