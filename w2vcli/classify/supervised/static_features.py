"""After `--init` with a static model, each number of a text's vector is one more feature of that text.

Those features have the last input rows, after the words and the n-grams, and are trained like any other.
"""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from w2vcli.classify.supervised.features import Featuriser
from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.loading import read_every_word
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import PythonDocuments
from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.formats.label_model import LabelModel
from w2vcli.formats.quantised import rows_of
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.kernels.features import Features
from w2vcli.runtime.arrays import Array, centre_of, offsets_of, run_indices, unit
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.resources import Resources
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.texts import Texts

# Words and n-grams learn a few examples by heart, so with few they learn far more slowly than the vector does.
# These were chosen on held-out training documents of Banking77.
_VECTOR_RATE = 1.5
_MOST_WORD_RATE = 0.5
_EXAMPLES_FOR_MOST_RATE = 28  # of each label; below that, the rate falls with their square
_ROTATION_SEED = 10
_TOKENS_AT_ONCE = 1 << 18


def first_vector_row(model: LabelModel) -> int:
    return model.words.size + len(model.used)


def with_vector_rows(model: LabelModel, count: int) -> LabelModel:
    """With so many more input rows, which start at zero."""
    return dataclasses.replace(model, input=np.pad(rows_of(model.input), ((0, count), (0, 0))))


def word_rate(labels: Vocabulary) -> float:
    """The default of --lr, for labels with these counts."""
    return _MOST_WORD_RATE * min(float(labels.counts.mean()) / _EXAMPLES_FOR_MOST_RATE, 1) ** 2


def rotation(dimension: int) -> Array:
    """Training turns the vectors by this. Their first numbers say most, and dropout would lose those whole."""
    orthonormal, _ = np.linalg.qr(np.random.default_rng(_ROTATION_SEED).standard_normal((dimension, dimension)))
    return orthonormal.astype(np.float32)


def _with_vectors(features: Features, vectors: Array, first_row: int) -> Features:
    """Each document's features, and then its vector's numbers, unless they are all zero."""
    has_vector = vectors.any(axis=1)
    lengths = np.diff(features.ends)
    ends = offsets_of(lengths + np.where(has_vector, vectors.shape[1], 0))
    is_listed = np.zeros(ends[-1], bool)
    is_listed[run_indices(ends[:-1], lengths)] = True
    rows = np.empty(ends[-1], np.int32)
    rows[is_listed] = features.rows[: features.ends[-1]]
    rows[~is_listed] = np.tile(first_row + np.arange(vectors.shape[1]), np.count_nonzero(has_vector))
    weights = np.empty(ends[-1], np.float32)
    weights[is_listed] = features.weights[: features.ends[-1]]
    weights[~is_listed] = vectors[has_vector].ravel()
    return Features(rows, weights, ends, features.totals)


@dataclasses.dataclass(frozen=True)
class FeatureCorpus:
    """The documents that a classifier learns from, or is scored on."""

    corpus: Corpus
    vectors: Array | None = None  # a row for each document, after --init with a static model

    def features(self, model: LabelModel, featuriser: Featuriser, pool: Pool) -> Iterator[Features]:
        """Batch after batch."""
        first = 0
        for features in featuriser.of_corpus(self.corpus, pool):
            last = first + len(features.totals)
            if self.vectors is None:
                yield features
            else:
                yield _with_vectors(features, self.vectors[first:last], first_vector_row(model))
            first = last


def _texts_of(corpus: Corpus) -> Iterator[str]:
    """Each document's tokens, with spaces between them."""
    spellings = np.array([*corpus.vocabulary.words, "", ""], object)  # END and UNKNOWN index the last two
    for tokens in corpus.whole_documents(_TOKENS_AT_ONCE):
        for words in np.split(spellings[tokens], np.flatnonzero(tokens == END)[:-1] + 1):
            yield " ".join(words[:-1])


def _unit_vectors(encoder: Encoder, corpus: Corpus, resources: Resources) -> Array:
    return unit(Texts.read(encoder, PythonDocuments(_texts_of(corpus)), Reading(), resources, "").vectors())


def _cut_again(corpus: Corpus, tokenizer: Tokenizer, resources: Resources) -> Corpus:
    cut = read_every_word(PythonDocuments(_texts_of(corpus)), Reading(tokenizer=tokenizer), resources)
    return dataclasses.replace(cut, catalog=corpus.catalog, name=corpus.name)


@dataclasses.dataclass(frozen=True)
class StaticFeatures:
    """From texts to their vectors as features. A `corpus` here was cut only at white space, and so is as written."""

    encoder: Encoder
    centre: Array  # of the training documents' unit vectors. What they all share says nothing of their labels
    length: float = 1.0  # of a vector in training, where a text's words and n-grams together have the length 1

    @classmethod
    def fitted(
        cls, encoder: Encoder, corpus: Corpus, labels: Vocabulary, tokenizer: Tokenizer, resources: Resources
    ) -> tuple["StaticFeatures", FeatureCorpus]:
        """For a training corpus, which is also returned as `read` would."""
        vectors = _unit_vectors(encoder, corpus, resources)
        static = cls(encoder, centre_of(vectors), length=(_VECTOR_RATE / word_rate(labels)) ** 0.5)
        return static, FeatureCorpus(_cut_again(corpus, tokenizer, resources), static._turned(vectors))

    def read(self, corpus: Corpus, tokenizer: Tokenizer, resources: Resources) -> FeatureCorpus:
        """The corpus's words, as `tokenizer` cuts them, and its vectors."""
        vectors = _unit_vectors(self.encoder, corpus, resources)
        return FeatureCorpus(_cut_again(corpus, tokenizer, resources), self._turned(vectors))

    def of_texts(self, texts: Sequence[str], resources: Resources) -> Array:
        """A text of which the model knows no token gets zeros."""
        read = Texts.read(self.encoder, PythonDocuments(texts), Reading(), resources, "")
        return self._centred(unit(read.vectors()))

    def turning(self) -> Array:
        """The matrix from centred unit vectors to the features of training."""
        return self.length * rotation(len(self.centre))

    def _turned(self, vectors: Array) -> Array:
        return self._centred(vectors) @ self.turning()

    def _centred(self, vectors: Array) -> Array:
        centred = unit(vectors - self.centre)
        centred[~vectors.any(axis=1)] = 0
        return centred
