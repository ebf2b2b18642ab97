"""As `gensim.models`."""

from w2vcli.compat.gensim.models import callbacks, doc2vec, fasttext, keyedvectors, phrases, word2vec
from w2vcli.compat.gensim.models.doc2vec import Doc2Vec
from w2vcli.compat.gensim.models.fasttext import FastText
from w2vcli.compat.gensim.models.keyedvectors import KeyedVectors
from w2vcli.compat.gensim.models.phrases import Phrases
from w2vcli.compat.gensim.models.word2vec import FAST_VERSION, Word2Vec

# gensim has this class in both modules.
keyedvectors.FastTextKeyedVectors = fasttext.FastTextKeyedVectors  # type: ignore[attr-defined]

__all__ = [
    "FAST_VERSION",
    "Doc2Vec",
    "FastText",
    "KeyedVectors",
    "Phrases",
    "Word2Vec",
    "callbacks",
    "doc2vec",
    "fasttext",
    "keyedvectors",
    "phrases",
    "word2vec",
]
