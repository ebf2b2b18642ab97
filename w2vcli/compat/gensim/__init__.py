"""gensim 4's classes for word and document vectors, under its module paths: change a program's imports, and it runs."""

from w2vcli.compat.gensim import matutils, models, parsing, utils

__all__ = ["matutils", "models", "parsing", "utils"]
__version__ = "4.4.0"  # the release whose interface we follow
