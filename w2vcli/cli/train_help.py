"""The help of `w2vcli train` for one model, and the names under which users know our models.

Asking a model for its options would load the kernels, so they are listed here. A test holds the list to the models.
"""

import click

from w2vcli.cli.commands import Command
from w2vcli.training.models import MODULES

_WORD_MODELS = ("sgns", "skipgram", "cbow")
_PARAGRAPH_MODELS = ("pv-dbow", "pv-dm")
_PREDICTION_MODELS = (*_WORD_MODELS, *_PARAGRAPH_MODELS)
# Some models, and the options that only they take. Every model takes the others.
_RESTRICTED = {
    _PREDICTION_MODELS: "fixed_window freeze min_lr negatives_per ns_exponent sample schedule",
    (*_PREDICTION_MODELS, "supervised"): "init loss negative",
    (*_PREDICTION_MODELS, "glove"): "vectors",
    (*_PREDICTION_MODELS, "glove", "svd"): "window",
    (*_PREDICTION_MODELS, "glove", "docmodel", "svd"): "phrases stop_words",
    (*_PREDICTION_MODELS, "glove", "docmodel", "supervised"): "epochs lr checkpoint checkpoint_every resume",
    (*_WORD_MODELS, "supervised"): "subwords buckets",
    (*_WORD_MODELS, "glove", "svd"): "spelling",
    (*_PARAGRAPH_MODELS, "docmodel", "svd"): "no_index tag_field",
    ("sgns", "skipgram"): "preset",
    ("cbow", "pv-dm"): "combine history",
    ("glove", "docmodel", "svd"): "cooc",
    ("docmodel", "supervised"): "weighting",
    ("glove",): "decay weight_power x_max",
    ("pv-dbow",): "train_words",
    ("docmodel",): "l2 parallel",
    ("svd",): "kind",
    ("supervised",): "dropout min_label_count no_calibration tune tune_k tune_label valid word_ngrams",
}
_OTHER_NAMES = {
    "word2vec": "--model sgns for skip-gram, or --model cbow",
    "skip-gram": "--model sgns",
    "fasttext": "--model sgns --subwords 3-6 for word vectors, or --model supervised for a classifier",
    "doc2vec": "--model pv-dbow or --model pv-dm; --model docmodel is better on most collections",
    "lsa": "--model svd --kind bow",
    "lsi": "--model svd --kind bow",
}
_MODEL_KEY = "model_for_help"


def refused_by(model: str) -> set[str]:
    """The options that this model has no use for."""
    return {name for models, names in _RESTRICTED.items() if model not in models for name in names.split()}


class ModelName(click.Choice):
    def __init__(self) -> None:
        super().__init__(list(MODULES))

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> object:
        if value.lower() in _OTHER_NAMES:
            raise click.UsageError(f"there is no --model {value}; use {_OTHER_NAMES[value.lower()]}", ctx)
        return super().convert(value, param, ctx)


class TrainCommand(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click shows the help before it takes any other option, so the model is looked up first."""
        values, _, _ = self.make_parser(ctx).parse_args(list(args))
        ctx.meta[_MODEL_KEY] = values.get("model")
        return super().parse_args(ctx, args)

    def options_to_show(self, context: click.Context) -> list[click.Parameter]:
        model = context.meta.get(_MODEL_KEY)
        hidden = refused_by(model) if model in MODULES else set()
        return [option for option in super().options_to_show(context) if option.name not in hidden]
