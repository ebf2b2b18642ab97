"""gensim 4's classes for word and document vectors, under its module paths: change a program's imports, and it runs."""

import logging

from w2vcli.compat.gensim import matutils, models, parsing, utils

__all__ = ["matutils", "models", "parsing", "utils"]
__version__ = "4.4.0"  # the release whose interface we follow

# As with gensim, its messages and ours are shown only once the program has set up logging.
logging.getLogger("gensim").addHandler(logging.NullHandler())
