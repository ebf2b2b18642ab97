"""gensim 4's classes for word and document vectors, under its module paths: change a program's imports, and it runs."""

from w2vcli.compat.gensim import models, utils

__all__ = ["models", "utils"]
