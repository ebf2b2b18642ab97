"""Training with fastText's flags."""

import dataclasses
import os

from w2vcli.api.training_job import training_request
from w2vcli.classify.supervised.shrinking import within_size
from w2vcli.compat.fasttext.arguments import Flags, defaults_of, in_their_names, translated
from w2vcli.compat.fasttext.model import _FastText
from w2vcli.compat.fasttext.opening import file_of_encoder
from w2vcli.corpus.sources import list_pieces
from w2vcli.formats.label_model import METHOD
from w2vcli.runtime import report
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.rules import memory_size
from w2vcli.training.job import Training
from w2vcli.training.model_type import Product

_OUR_MODELS = {"skipgram": "sgns", "cbow": "cbow", METHOD: METHOD}


def trained(model: str, given: Flags) -> _FastText:
    """`given` has only the flags that the caller gave."""
    if model not in _OUR_MODELS or not given.get("input"):
        raise ValueError("give an input file, and skipgram or cbow as the model")
    given = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in given.items()}
    flags = defaults_of(model) | given
    try:
        max_size = _max_size(flags)
        with report.speaking(flags["verbose"] > 0):
            product = _run(model, given)
    except UsageError as error:
        raise in_their_names(error) from None
    if model != METHOD:
        return _FastText.of_training(file_of_encoder(product), product.origin.privacy, flags)
    label_model = within_size(product.label_model, max_size) if max_size else product.label_model
    rate = label_model.settings["lr"]  # which autotune may have chosen, and `quantize` goes on with
    return _FastText.of_training(label_model, label_model.privacy, flags | {"lr": rate})


def _max_size(flags: Flags) -> int | None:
    size = flags.get("autotuneModelSize")
    return memory_size(size, "autotune_modelsize") if size else None


def _run(model: str, given: Flags) -> Product:
    request = training_request(list_pieces([given["input"]]), _OUR_MODELS[model], translated(model, given))
    reading = dataclasses.replace(request.reading, cr_is_space=True, exact_labels=True)
    return Training(dataclasses.replace(request, reading=reading, imitates_tool=True)).run()
