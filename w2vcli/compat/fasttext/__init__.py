"""fastText's Python module: `from w2vcli.compat import fasttext` takes the place of `import fasttext`."""

import os
from typing import Any

from w2vcli.compat.fasttext.arguments import SUPERVISED, UNSUPERVISED, of_python_call
from w2vcli.compat.fasttext.labelling import Path
from w2vcli.compat.fasttext.model import _FastText, tokenize
from w2vcli.compat.fasttext.rows import EOS
from w2vcli.formats.fasttext import open_fasttext
from w2vcli.formats.label_model import METHOD, LabelModel
from w2vcli.formats.native import is_native
from w2vcli.formats.privacy import Privacy
from w2vcli.vectors.loading import ModelFile, is_classifier, open_label_model

__all__ = ["BOW", "EOS", "EOW", "load_model", "tokenize", "train_supervised", "train_unsupervised"]

BOW = "<"  # the marks around a word, which its n-grams include
EOW = ">"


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
    path = os.fspath(path)
    if is_native(path):
        return _native_model(path)
    file = open_fasttext(path)
    if file.arguments.model == METHOD:
        file = LabelModel.of_fasttext(file, path)
    return _FastText(file, Privacy.of([path]))


def _native_model(path: str) -> _FastText:
    label_model = open_label_model(path) if is_classifier(path) else None
    if label_model:
        return _FastText(label_model, label_model.privacy)
    return _FastText.of_encoder(ModelFile(path).encoder())
