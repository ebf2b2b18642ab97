"""fastText's Python module: `from w2vcli.compat import fasttext` takes the place of `import fasttext`."""

from w2vcli.compat.fasttext import FastText, util
from w2vcli.compat.fasttext.FastText import BOW, EOS, EOW, load_model, tokenize, train_supervised, train_unsupervised

__all__ = ["BOW", "EOS", "EOW", "FastText", "load_model", "tokenize", "train_supervised", "train_unsupervised", "util"]
