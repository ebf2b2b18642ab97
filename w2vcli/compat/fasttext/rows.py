"""A model's input rows under fastText's ids: each word has one, and then each hash bucket."""

import functools

import numpy as np

from w2vcli.formats.fasttext import FastTextFile
from w2vcli.formats.ngrams import ngram_hash, spelt_ngrams
from w2vcli.formats.quantised import Quantised, rows_of
from w2vcli.runtime.arrays import Array, all_finite

EOS = "</s>"  # the token for the end of a line


class FastTextRows:
    """We store no row for a bucket that training never met, so such an id gives zeros.

    In a quantised model, fastText too numbers only the buckets that were kept.
    """

    def __init__(self, file: FastTextFile) -> None:
        self._file = file
        self.is_quantised = isinstance(file.input, Quantised)
        self.count = file.words.size + file.arguments.buckets  # in a model that is not quantised

    @functools.cached_property
    def word_ids(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self._file.words.words)}

    @functools.cached_property
    def _stored_rows(self) -> Array:
        return self._file.stored_rows()

    def ngram_id(self, ngram: str) -> int:
        return self._file.words.size + ngram_hash(ngram.encode()) % self._file.arguments.buckets

    def parts_of(self, word: str) -> tuple[list[str], Array]:
        """The word, if it is known, and its n-grams; and their ids."""
        arguments = self._file.arguments
        parts = []
        ids = []
        if word in self.word_ids:
            parts.append(word)
            ids.append(self.word_ids[word])
        has_ngrams = arguments.buckets > 0 and word != EOS
        ngrams = spelt_ngrams(word, arguments.shortest, arguments.longest) if has_ngrams else []
        for ngram in ngrams:
            id = self.ngram_id(ngram)
            if self.is_quantised:
                id = int(self._stored_rows[id])
            if id >= 0:
                parts.append(ngram)
                ids.append(id)
        return parts, np.array(ids, np.int64)

    def vectors(self, ids: Array) -> Array:
        file = self._file
        if self.is_quantised or len(file.used) == file.arguments.buckets:
            vectors = rows_of(file.input, ids)
            if file.unchecked_file and not all_finite(vectors):
                file.check_numbers()
            return vectors
        rows = self._stored_rows[ids]
        vectors = rows_of(file.input, rows)
        vectors[rows < 0] = 0
        return vectors

    def word_vector(self, word: str) -> Array:
        _, ids = self.parts_of(word)
        return self.vectors(ids).sum(axis=0) / np.float32(max(len(ids), 1))
