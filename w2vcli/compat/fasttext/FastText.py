"""The module `fasttext.FastText`, from which programs import the model's class."""

import sys
from typing import Any

from w2vcli.compat.fasttext.arguments import SUPERVISED, UNSUPERVISED, of_python_call
from w2vcli.compat.fasttext.binding import loss_name, model_name
from w2vcli.compat.fasttext.labelling import Path
from w2vcli.compat.fasttext.meter import _Meter
from w2vcli.compat.fasttext.model import _FastText, tokenize
from w2vcli.compat.fasttext.rows import EOS
from w2vcli.formats.label_model import METHOD

__all__ = [
    "BOW",
    "EOS",
    "EOW",
    "_FastText",
    "_Meter",
    "eprint",
    "load_model",
    "loss_name",
    "model_name",
    "tokenize",
    "train_supervised",
    "train_unsupervised",
]

BOW = "<"  # the marks around a word, which its n-grams include
EOW = ">"


def eprint(*values: object, **options: Any) -> None:
    """Print to standard error. Programs replace it to silence a warning of fastText's, which we do not give."""
    print(*values, file=sys.stderr, **options)


def train_supervised(*values: Any, **by_name: Any) -> _FastText:
    """With fastText's arguments and defaults. `w2vcli.train(corpus, "supervised")` is better without tuning."""
    from w2vcli.compat.fasttext.training import trained

    return trained(METHOD, of_python_call(values, by_name, SUPERVISED))


def train_unsupervised(*values: Any, **by_name: Any) -> _FastText:
    from w2vcli.compat.fasttext.training import trained

    given = of_python_call(values, by_name, UNSUPERVISED)
    return trained(given.pop("model", UNSUPERVISED["model"]), given)


def load_model(path: Path) -> _FastText:
    """A file of fastText's, or a native one."""
    return _FastText(path)
