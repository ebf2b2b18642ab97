"""A model that gensim saved, as an encoder that can be queried, trained further, and asked to infer."""

import contextlib
import dataclasses
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from w2vcli.corpus.tokenizers import Tokenizer
from w2vcli.formats.gensim_models import GensimModel, sample_frequency
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.rules import Scalar, checked
from w2vcli.training.prediction.encoder import ParagraphEncoder
from w2vcli.training.prediction.gensim_outputs import node_rows, target_rows
from w2vcli.training.settings import ParagraphSettings
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.gensim_form import vectors_of
from w2vcli.vectors.mean_encoder import MeanEncoder
from w2vcli.vectors.origin import Origin
from w2vcli.vectors.vectors import Vectors


def architecture(theirs: Mapping[str, Any], has_documents: bool) -> tuple[str, dict[str, Any]]:
    """From the attributes of a model of gensim's: our name for it, and the options that say what its inputs are."""
    window = {"window": theirs["window"], "fixed_window": not theirs["shrink_windows"]}
    combined = window | {"combine": "mean" if theirs["cbow_mean"] else "sum"}
    if not has_documents:
        return ("sgns", window) if theirs["sg"] else ("cbow", combined)
    if theirs["sg"] and theirs["dbow_words"]:
        return "pv-dbow", window | {"train_words": True}
    if theirs["sg"]:
        return "pv-dbow", {}
    if theirs["dm_concat"]:
        return "pv-dm", {"window": theirs["window"], "combine": "concat"}
    return "pv-dm", combined


def without_our_defaults(settings: ParagraphSettings, trains_words: bool) -> ParagraphSettings:
    """A `Doc2Vec` gives its input rows as they are, and has no word index. Plain PV-DBOW has no window either."""
    settings = dataclasses.replace(settings, vectors="input", no_index=True)
    return settings if trains_words else dataclasses.replace(settings, window=None, train_words=False)


def _settings(model: GensimModel, words: Vectors) -> dict[str, Scalar]:
    """A value that the flag of its name would refuse is left out."""
    theirs = model.settings
    name, values = architecture(theirs, model.documents is not None)
    losses = [loss for loss, setting in (("ns", "negative"), ("hs", "hs")) if theirs[setting]]
    sample = theirs["sample"]
    if words.counts is not None:
        sample = sample_frequency(sample, words.counts)
    values |= {"dim": words.store.dimension, "loss": "+".join(losses), "vectors": "input", "sample": float(sample)}
    values |= {"epochs": theirs["epochs"], "lr": theirs["alpha"], "min_lr": theirs["min_alpha"], "seed": theirs["seed"]}
    if theirs["negative"]:
        values |= {"negative": theirs["negative"], "ns_exponent": theirs["ns_exponent"]}
    if words.ngrams:
        values |= {"subwords": f"{words.ngrams.shortest}-{words.ngrams.longest}", "buckets": words.ngrams.buckets}
    settings: dict[str, Scalar] = {"model": name}
    for flag, value in values.items():
        with contextlib.suppress(UsageError):
            settings[flag] = checked(flag, value)
    return settings


def _output_layers(model: GensimModel, words: Vectors) -> tuple[Array | None, Array | None] | None:
    """The rows of negative sampling and of the tree; None unless the file has all that its losses need."""
    if len(words) != len(model.words.keys) or words.counts is None:
        return None
    targets = target_rows(model)
    nodes = node_rows(model)
    has_losses = (targets is not None, nodes is not None)
    if has_losses != (bool(model.settings["negative"]), bool(model.settings["hs"])) or not any(has_losses):
        return None
    return targets, nodes


def _word_weights(model: GensimModel, words: Vectors) -> dict[str, Array]:
    layers = _output_layers(model, words)
    if layers is None:
        return {}
    targets, nodes = layers
    output = targets
    if nodes is not None:
        output = nodes[:-1] if targets is None else np.concatenate([targets, nodes[:-1]])
    with np.errstate(all="ignore"):
        return {"output": np.asarray(output, np.float32)[:, None]}


def _inferring(model: GensimModel, encoder: ParagraphEncoder, documents: Vectors) -> Encoder:
    """With the weights that inference needs, if the file has them."""
    from w2vcli.training.choices import Choices
    from w2vcli.training.models import model_type
    from w2vcli.training.prediction.in_memory import InMemoryModel
    from w2vcli.training.summary import CorpusSummary

    words = encoder.words[""]
    layers = _output_layers(model, words)
    _, input_options = architecture(model.settings, has_documents=True)
    if layers is None or words.counts is None or not {*input_options, "loss"} <= encoder.settings.keys():
        return encoder
    chosen: dict[str, Any] = {
        name: value for name, value in encoder.settings.items() if name not in ("model", "vectors")
    }
    paragraphs: Any = model_type(cast(str, encoder.settings["model"]))
    try:
        settings = paragraphs.settings(Choices(**chosen), CorpusSummary())
    except UsageError as error:
        raise DataError(f"{encoder.name}: its settings do not go together: {error}") from None
    settings = without_our_defaults(settings, trains_words="window" in input_options)
    vocabulary = Vocabulary(words.keys, words.counts)
    arrays = InMemoryModel(paragraphs, settings, vocabulary, words.store.matrix(), *layers)
    arrays.documents = documents.store.matrix()
    with np.errstate(all="ignore"):
        return dataclasses.replace(encoder, settings=settings.record(), weights=arrays.encoder().weights)


def encoder_of(model: GensimModel, documents: Vectors | None, tokenizer: Tokenizer | None, origin: Origin) -> Encoder:
    words = vectors_of(model.words)
    if not model.settings:
        return MeanEncoder({"": words}, tokenizer, origin=origin)
    settings = _settings(model, words)
    if documents is None:
        weights = _word_weights(model, words) if model.documents is None else {}
        return MeanEncoder({"": words}, tokenizer, settings, weights, origin=origin)
    return _inferring(model, ParagraphEncoder({"": words}, tokenizer, settings, origin=origin), documents)
