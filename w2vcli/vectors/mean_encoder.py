"""The encoder of a model that has only words: a text's vector is the weighted mean of its words' vectors."""

import dataclasses

import numpy as np

from w2vcli.corpus.counts.documents import Bags
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, unit
from w2vcli.vectors.encoder import Encoder, Inferrer
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

_SMOOTHING = 1e-3  # the frequency at which a word counts half (Arora et al., 2017)


def frequency_weights(words: Vectors) -> Array:
    """a / (a + the word's frequency), with a = 0.001; all 1 when the file has no counts."""
    if words.counts is None:
        return np.ones(len(words), np.float32)
    frequencies = words.counts / max(words.counts.sum(dtype=np.float64), 1)
    return (_SMOOTHING / (_SMOOTHING + frequencies)).astype(np.float32)


def _words_with_vectors(bags: Bags, words: Vectors) -> Array:
    """Their number in each document. An unseen word with no trained n-gram has no vector."""
    distinct, places = np.unique(bags.words, return_inverse=True)
    has_vector = words.store.select(distinct).norms != 0
    return bags._replace(amounts=np.where(has_vector[places], bags.amounts, 0)).totals()


class MeanEncoder(Encoder):
    """In a collection it also whitens: `weights["whitening"]` is a (d, d) matrix, with the centre as a last row."""

    kind = "mean"

    def inferrer(self, language: str, light: bool = False) -> Inferrer:
        return self._mean_of(self.words[language])

    def inferrer_for(self, words: Strings, rows: Array, language: str, light: bool = False) -> Inferrer:
        return self._mean_of(self.words[language].for_words(words, rows))

    def _mean_of(self, words: Vectors) -> Inferrer:
        weights = frequency_weights(words)

        def infer(tokens: Array) -> Array:
            bags = Bags.of_tokens(tokens)
            sums = bags._replace(amounts=bags.amounts * weights[bags.words]).sums(words.store)
            lengths = np.maximum(_words_with_vectors(bags, words), 1).astype(np.float32)
            return self.whitened(sums / lengths[:, None])

        return infer

    def composes(self, language: str) -> bool:
        return self.words[language].ngrams is not None

    def words_for_documents(self, language: str) -> Vectors:
        words = self.words[language]
        if "whitening" not in self.weights:
            return words
        return Vectors(words.keys, VectorStore(self.whitened(words.store.matrix())), words.counts)

    def whitened(self, vectors: Array) -> Array:
        """A zero vector stays zero."""
        if "whitening" not in self.weights:
            return vectors
        whitening = self.weight("whitening", self.dimension + 1, self.dimension)
        centred = unit(vectors) - whitening[-1]
        centred[~vectors.any(axis=1)] = 0
        return np.einsum("nd,de->ne", centred, whitening[:-1])

    def with_whitening(self, whitening: Array | None) -> "MeanEncoder":
        return dataclasses.replace(self, weights={} if whitening is None else {"whitening": whitening}, notes={})

    def for_inference(self) -> "MeanEncoder":
        return self.with_whitening(self.weights.get("whitening"))

    def first(self, count: int) -> "MeanEncoder":
        """The output weights go with the other words, since further training needs all of them."""
        if all(len(words) <= count for words in self.words.values()):
            return self
        words = {language: vectors.first(count) for language, vectors in self.words.items()}
        return dataclasses.replace(self.for_inference(), words=words, settings={}, is_cut=True)


def plain_encoder(words: Vectors, model: Encoder) -> MeanEncoder:
    """These vectors, with nothing of the model that they came from but its way of reading text."""
    return MeanEncoder({"": words}, model.tokenizer, origin=model.origin)


ENCODER = MeanEncoder
