"""fastText's arguments, translated into the options of `train`."""

import re
from typing import Any

from w2vcli.api.options import Options
from w2vcli.runtime import machine
from w2vcli.runtime.errors import UsageError

Flags = dict[str, Any]  # each has the type of its default

# In the order in which the Python module takes them by position.
_SHARED: Flags = {
    "lr": 0.05, "dim": 100, "ws": 5, "epoch": 5, "minCount": 5, "minCountLabel": 0, "minn": 3, "maxn": 6, "neg": 5,
    "wordNgrams": 1, "loss": "ns", "bucket": 2_000_000, "thread": 12, "lrUpdateRate": 100, "t": 1e-4,
    "label": "__label__", "verbose": 2, "pretrainedVectors": "", "seed": 0,
}  # fmt: skip
_AUTOTUNE: Flags = {
    "autotuneValidationFile": "", "autotuneMetric": "f1", "autotunePredictions": 1, "autotuneDuration": 300,
    "autotuneModelSize": "",
}  # fmt: skip
UNSUPERVISED: Flags = {"input": "", "model": "skipgram"} | _SHARED
SUPERVISED: Flags = (
    {"input": ""} | _SHARED | {"lr": 0.1, "minCount": 1, "minn": 0, "maxn": 0, "loss": "softmax"} | _AUTOTUNE
)
QUANTISING: Flags = {"cutoff": 0, "dsub": 2, "retrain": False, "qnorm": False, "qout": False}
_ON_THE_COMMAND_LINE = {
    "autotune-validation": "autotuneValidationFile", "autotune-metric": "autotuneMetric",
    "autotune-predictions": "autotunePredictions", "autotune-duration": "autotuneDuration",
    "autotune-modelsize": "autotuneModelSize",
}  # fmt: skip
_THEIR_NAMES = {
    "epochs": "epoch", "min_count": "minCount", "window": "ws", "negative": "neg", "word_ngrams": "wordNgrams",
    "buckets": "bucket", "sample": "t", "threads": "thread", "init": "pretrainedVectors", "subwords": "maxn",
    "min_label_count": "minCountLabel", "tune": "autotune-duration", "label_prefix": "label",
}  # fmt: skip


def parse(arguments: tuple[str, ...]) -> Flags:
    """The flags that were given."""
    known, given, words = SUPERVISED | QUANTISING | {"output": "", "saveOutput": False}, {}, iter(arguments)
    for word in words:
        if not word.startswith("-") or (name := _ON_THE_COMMAND_LINE.get(word[1:], word[1:])) not in known:
            raise UsageError(f"fastText has no flag {word!r}; `w2vcli fasttext --help` lists them")
        kind: Any = type(known[name])
        if (value := "yes" if kind is bool else next(words, None)) is None:
            raise UsageError(f"{word} needs a value")
        try:
            given[name] = kind(value)
        except ValueError:
            raise UsageError(f"{word} takes a {'whole ' * (kind is int)}number, not {value!r}") from None
    if not given.get("input") or not given.get("output"):
        raise UsageError("give -input FILE, and -output with the start of the files' names")
    return given


def named(values: tuple[Any, ...], by_name: Flags, defaults: Flags) -> Flags:
    """The arguments of a Python call, which may have their former names too."""
    former = {
        "min_count": "minCount",
        "word_ngrams": "wordNgrams",
        "lr_update_rate": "lrUpdateRate",
        "label_prefix": "label",
        "pretrained_vectors": "pretrainedVectors",
    }
    given = dict(zip(defaults, values))
    for name, value in by_name.items():
        if (name := former.get(name, name)) not in defaults or name in given:
            raise TypeError(f"unexpected or repeated keyword argument {name!r}")
        given[name] = value
    return given


def _tuning(flags: Flags) -> dict[str, object]:
    kind, _, label = flags["autotuneMetric"].partition(":")
    if kind != "f1":
        raise UsageError("-autotune-metric takes f1, or f1:LABEL")
    return {
        "valid": flags["autotuneValidationFile"],
        "tune": flags["autotuneDuration"],
        "tune_k": flags["autotunePredictions"],
        "tune_label": label.removeprefix(flags["label"]) or None,
    }


def translated(model: str, given: Flags) -> Options:
    """-lrUpdateRate changes nothing, since the rate falls with every example."""
    flags = (SUPERVISED if model == "supervised" else UNSUPERVISED) | given
    loss = "ova" if flags["loss"] == "one-vs-all" else flags["loss"]
    subwords = f"{max(flags['minn'], 1)}-{flags['maxn']}" if flags["maxn"] > 0 and flags["bucket"] else ""
    is_hashed = subwords or (model == "supervised" and (flags["wordNgrams"] > 1 or flags["autotuneValidationFile"]))
    values: dict[str, object] = {
        "dim": flags["dim"], "epochs": flags["epoch"], "lr": flags["lr"], "min_count": max(flags["minCount"], 0),
        "loss": loss, "negative": flags["neg"] if loss == "ns" else None, "subwords": subwords,
        "buckets": flags["bucket"] if is_hashed else None, "seed": flags["seed"] % 2**63, "tokenizer": "whitespace",
        "threads": min(flags["thread"], machine.usable_cores()), "init": flags["pretrainedVectors"] or None,
        "errors": "replace",
    }  # fmt: skip
    if model != "supervised":
        if flags.get("autotuneValidationFile"):
            raise UsageError("only a supervised model can be tuned")
        return Options(
            values | {"window": flags["ws"], "sample": flags["t"], "vectors": "input", "input_format": "lines"}
        )
    values |= {
        "weighting": "counts", "word_ngrams": flags["wordNgrams"], "min_label_count": max(flags["minCountLabel"], 0),
        "no_calibration": True, "input_format": "fasttext", "label_prefix": flags["label"],
    }  # fmt: skip
    if flags["autotuneValidationFile"]:  # the search may change whatever was not given
        theirs = {"lr": "lr", "dim": "dim"} | {
            name: _THEIR_NAMES[name] for name in ("epochs", "word_ngrams", "subwords")
        }
        values = {name: value for name, value in values.items() if theirs.get(name, "input") in given} | _tuning(flags)
    return Options(values)


def in_their_names(error: UsageError) -> UsageError:
    def theirs(match: re.Match[str]) -> str:
        return "-" + _THEIR_NAMES.get(match[1].replace("-", "_"), match[1])

    return UsageError(re.sub(r"(?<!fasttext )--([\w-]+)", theirs, str(error)))
