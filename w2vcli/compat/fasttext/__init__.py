"""fastText's Python module: `from w2vcli.compat import fasttext` takes the place of `import fasttext`."""

import dataclasses
import os
from typing import Any

from w2vcli.compat.fasttext.arguments import SUPERVISED, UNSUPERVISED, Flags, in_their_names, named, translated
from w2vcli.compat.fasttext.model import BOW, EOS, EOW, Path, _FastText, tokenize
from w2vcli.corpus.sources import list_pieces
from w2vcli.formats.fasttext import open_fasttext
from w2vcli.formats.label_model import METHOD, LabelModel
from w2vcli.formats.native import is_native
from w2vcli.formats.privacy import Privacy
from w2vcli.runtime import report
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import memory_size
from w2vcli.vectors.embedding_file import ModelFile
from w2vcli.vectors.fasttext_form import as_fasttext

__all__ = ["BOW", "EOS", "EOW", "load_model", "tokenize", "train_supervised", "train_unsupervised"]
_MODELS = {"skipgram": "sgns", "cbow": "cbow", METHOD: METHOD}


def trained(model: str, given: Flags) -> _FastText:
    from w2vcli.training.job import Training
    from w2vcli.training.request import training_request

    if model not in _MODELS or not given.get("input"):
        raise ValueError("give an input file, and skipgram or cbow as the model")
    given = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in given.items()}
    flags = (SUPERVISED if model == METHOD else UNSUPERVISED) | given
    try:
        size = memory_size(flags["autotuneModelSize"], "autotune_modelsize") if flags.get("autotuneModelSize") else 0
        with report.speaking(flags["verbose"] > 0):
            request = training_request(list_pieces([flags["input"]]), _MODELS[model], translated(model, given))
            reading = dataclasses.replace(request.reading, cr_is_space=True)
            embedding = Training(dataclasses.replace(request, reading=reading, imitates_tool=True)).run()
    except UsageError as error:
        raise in_their_names(error) from None
    if classifier := embedding.classifier:
        if size:
            from w2vcli.classify.supervised.shrinking import within_size

            classifier = within_size(classifier, size)
        return _FastText(classifier, embedding.privacy, flags | {"lr": classifier.settings["lr"]})
    table = embedding.words[""]
    return _FastText(as_fasttext(table, embedding.settings, embedding.weights.get("output")), embedding.privacy, flags)


def train_supervised(*values: Any, **by_name: Any) -> _FastText:
    """With fastText's arguments and defaults. `w2vcli.train(corpus, "supervised")` is better without tuning."""
    return trained(METHOD, named(values, by_name, SUPERVISED))


def train_unsupervised(*values: Any, **by_name: Any) -> _FastText:
    given = named(values, by_name, UNSUPERVISED)
    return trained(given.pop("model", "skipgram"), given)


def load_model(path: Path) -> _FastText:
    """A file of fastText's, or a native one."""
    if is_native(path := os.fspath(path)):
        embedding = ModelFile(path).open()
        table = embedding.words[embedding.language(None)]
        return _FastText(
            embedding.classifier or as_fasttext(table, embedding.settings, embedding.weights.get("output")),
            Privacy.of([path]),
        )
    file = open_fasttext(path)
    return _FastText(LabelModel.of_fasttext(file, path) if file.arguments.model == METHOD else file, Privacy.of([path]))
