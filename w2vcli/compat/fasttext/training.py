"""Training with fastText's flags."""

import dataclasses
import os

from w2vcli.api.training_job import training_request
from w2vcli.classify.supervised.retraining import retrained
from w2vcli.classify.supervised.shrinking import within_size
from w2vcli.compat.fasttext.arguments import defaults_of, in_their_names, model_size, translated
from w2vcli.compat.fasttext.model import _FastText
from w2vcli.compat.fasttext.opening import file_of_encoder
from w2vcli.compat.flags import Flags
from w2vcli.corpus.sources import source_of
from w2vcli.formats.label_model import METHOD, LabelModel
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.training.job import Training
from w2vcli.training.model_type import Product

_OUR_MODELS = {"skipgram": "sgns", "cbow": "cbow", METHOD: METHOD}


def trained(model: str, given: Flags) -> _FastText:
    """`given` has only the flags that the caller gave."""
    if model not in _OUR_MODELS:
        raise ValueError("give skipgram or cbow as the model")
    given = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in given.items()}
    corpus = given.get("input", "")
    if not isinstance(corpus, str):
        corpus = list(corpus)  # retraining reads it again
        del given["input"]
    if not corpus:
        raise ValueError("give an input: a file, or its lines")
    flags = defaults_of(model) | given
    try:
        with report.speaking(flags["verbose"] > 0):
            return _trained_model(model, corpus, given)
    except (UsageError, DataError) as error:
        raise in_their_names(error) from None


def _trained_model(model: str, corpus: str | list[str], given: Flags) -> _FastText:
    flags = defaults_of(model) | given
    max_size = model_size(flags)
    if flags.get("autotuneModelSize") and not max_size:
        report.warn("-autotune-modelsize changes nothing without -autotune-validation, as in fastText")
    request = training_request(source_of(corpus), _OUR_MODELS[model], translated(model, given))
    reading = dataclasses.replace(request.reading, cr_is_space=True, has_end_token=True, exact_labels=True)
    product: Product = Training(dataclasses.replace(request, reading=reading, imitates_tool=True)).run()
    if model != METHOD:
        return _FastText.of_training(file_of_encoder(product), product.origin.privacy, flags)
    label_model = product.label_model
    rate = label_model.settings["lr"]  # which autotune may have chosen, and `quantize` goes on with

    def retrain(pruned: LabelModel) -> LabelModel:
        return retrained(pruned, source_of(corpus), reading, request.compute, epochs=pruned.arguments.epochs, lr=rate)

    if max_size:
        label_model = within_size(label_model, max_size, retrain)
    return _FastText.of_training(label_model, label_model.privacy, flags | {"lr": rate})
