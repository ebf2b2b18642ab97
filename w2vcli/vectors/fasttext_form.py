"""Between word vectors and fastText's form of them, in which a word is the mean of its own row and its n-grams'."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from w2vcli.formats.decoding import Decoding
from w2vcli.formats.fasttext import Arguments, FastTextFile, no_labels
from w2vcli.formats.keyed import Ngrams
from w2vcli.formats.strings import Strings
from w2vcli.formats.subword_rows import SubwordRows
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

# fastText's defaults, for vectors whose training had no such setting.
_DEFAULTS = {"window": 5, "epochs": 5, "min_count": 5, "negative": 5}
_DEFAULT_SAMPLE = 1e-4


def words_of(model: FastTextFile) -> Vectors:
    """The word vectors of a supervised classifier."""
    rows = model.keyed_rows("the classifier", Decoding(errors="replace"))
    return Vectors(model.words.words, VectorStore(rows.vectors), rows.counts, rows.ngrams)


def _input_matrix(words: Strings, vectors: Array, ngrams: Ngrams) -> Array:
    """A row for each word, chosen so that its mean with its n-grams' rows is its vector, and then the n-grams' rows."""
    subwords = SubwordRows(ngrams, words)
    rows_in_mean = (subwords.ngram_counts + 1).astype(np.float32)
    word_rows = (vectors - subwords.means_with(np.zeros_like(vectors))) * rows_in_mean[:, None]
    return np.concatenate([word_rows, VectorStore(ngrams.rows).matrix()])


def _arguments(words: Vectors, settings: Mapping[str, Any]) -> Arguments:
    ngrams = words.ngrams
    return Arguments(
        dim=words.store.dimension,
        **{name: settings.get(name) or default for name, default in _DEFAULTS.items()},
        word_ngrams=1,
        loss="ns",
        model="cbow" if settings.get("model") == "cbow" else "sgns",
        buckets=ngrams.buckets if ngrams else 0,
        shortest=ngrams.shortest if ngrams else 0,
        longest=ngrams.longest if ngrams else 0,
        sample=settings.get("sample", _DEFAULT_SAMPLE),
    )


def as_fasttext(words: Vectors, settings: Mapping[str, Any], output: Array | None) -> FastTextFile:
    """A word model that gives every word, seen or not, the same vector. `output` has the rows of negative sampling."""
    vectors = words.store.finite_matrix()
    if output is None or output.size != vectors.size:
        output = np.zeros_like(vectors)
    counts = np.ones(len(words), np.int64) if words.counts is None else np.maximum(words.counts, 1)
    ngrams = words.ngrams
    return FastTextFile(
        arguments=_arguments(words, settings),
        words=Vocabulary(words.keys, counts),
        labels=no_labels(),
        tokens=int(counts.sum()),
        used=ngrams.used if ngrams else np.zeros(0, np.int32),
        input=_input_matrix(words.keys, vectors, ngrams) if ngrams else vectors,
        output=output.reshape(vectors.shape),
    )
