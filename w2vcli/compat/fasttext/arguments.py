"""fastText's arguments, translated into the options of `train`."""

import math
import re
from collections.abc import Sequence
from typing import Any

from w2vcli.api.options import Options
from w2vcli.compat.flags import Flags, typed_value, with_their_flags
from w2vcli.runtime import machine
from w2vcli.runtime.errors import DataError, UsageError

# The defaults, in the order in which the Python module takes them by position.
_SHARED: Flags = {
    "lr": 0.05,
    "dim": 100,
    "ws": 5,
    "epoch": 5,
    "minCount": 5,
    "minCountLabel": 0,
    "minn": 3,
    "maxn": 6,
    "neg": 5,
    "wordNgrams": 1,
    "loss": "ns",
    "bucket": 2_000_000,
    "thread": 12,
    "lrUpdateRate": 100,
    "t": 1e-4,
    "label": "__label__",
    "verbose": 2,
    "pretrainedVectors": "",
    "seed": 0,
}
_FOR_LABELS: Flags = {"lr": 0.1, "minCount": 1, "minn": 0, "maxn": 0, "loss": "softmax"}
_AUTOTUNE: Flags = {
    "autotuneValidationFile": "",
    "autotuneMetric": "f1",
    "autotunePredictions": 1,
    "autotuneDuration": 300,
    "autotuneModelSize": "",
}
UNSUPERVISED: Flags = {"input": "", "model": "skipgram"} | _SHARED
SUPERVISED: Flags = {"input": ""} | _SHARED | _FOR_LABELS | _AUTOTUNE
QUANTISING: Flags = {"cutoff": 0, "dsub": 2, "retrain": False, "qnorm": False, "qout": False}
_OF_COMMANDS: Flags = SUPERVISED | QUANTISING | {"output": "", "saveOutput": False}
# What a loaded model has for the flags that its file does not record.
UNRECORDED: Flags = _OF_COMMANDS | _SHARED

# The flags that a file records, with their fields of `Arguments`, in the order in which `dump` prints them.
RECORDED = {
    "dim": "dim",
    "ws": "window",
    "epoch": "epochs",
    "minCount": "min_count",
    "neg": "negative",
    "wordNgrams": "word_ngrams",
    "loss": "loss",
    "model": "model",
    "bucket": "buckets",
    "minn": "shortest",
    "maxn": "longest",
    "lrUpdateRate": "rate_interval",
    "t": "sample",
}

# Other spellings of some flags.
_ON_THE_COMMAND_LINE = {
    "autotune-validation": "autotuneValidationFile",
    "autotune-metric": "autotuneMetric",
    "autotune-predictions": "autotunePredictions",
    "autotune-duration": "autotuneDuration",
    "autotune-modelsize": "autotuneModelSize",
}
_IN_OLDER_MODULES = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
}

# Our options, where fastText calls them otherwise.
_THEIR_NAMES = {
    "epochs": "epoch",
    "min_count": "minCount",
    "window": "ws",
    "negative": "neg",
    "word_ngrams": "wordNgrams",
    "buckets": "bucket",
    "sample": "t",
    "threads": "thread",
    "init": "pretrainedVectors",
    "subwords": "maxn",
    "min_label_count": "minCountLabel",
    "tune": "autotune-duration",
    "label_prefix": "label",
    "max_size": "autotune-modelsize",
}
_AUTOTUNED = ("lr", "dim", "epochs", "word_ngrams", "subwords")
_SIZE_UNITS = {"": 1, "K": 10**3, "M": 10**6, "G": 10**9}  # decimal, unlike those of --max-size


def defaults_of(model: str) -> Flags:
    return SUPERVISED if model == "supervised" else UNSUPERVISED


def of_command_line(arguments: Sequence[str]) -> Flags:
    """The flags that a command was given."""
    given = {}
    words = iter(arguments)
    for word in words:
        name = _ON_THE_COMMAND_LINE.get(word[1:], word[1:])
        if not word.startswith("-") or name not in _OF_COMMANDS:
            raise UsageError(f"fastText has no flag {word!r}; `w2vcli fasttext --help` lists them")
        kind = type(_OF_COMMANDS[name])
        given[name] = True if kind is bool else typed_value(word, next(words, None), kind)
    if not given.get("input") or not given.get("output"):
        raise UsageError("give -input FILE, and -output with the start of the files' names")
    return given


def of_python_call(values: Sequence[Any], by_name: Flags, defaults: Flags) -> Flags:
    """The flags that a function was given, by position and by name."""
    given = dict(zip(defaults, values))
    for spelling, value in by_name.items():
        name = _IN_OLDER_MODULES.get(spelling, spelling)
        if name not in defaults or name in given:
            raise TypeError(f"unexpected or repeated keyword argument {name!r}")
        given[name] = value
    return given


def model_size(flags: Flags) -> int | None:
    """The most bytes that the model's file may have. As in fastText, it takes a validation file to have a limit."""
    size = flags.get("autotuneModelSize")
    if not size or not flags.get("autotuneValidationFile"):
        return None
    match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?)([KMG]?)", str(size).upper())
    if not match or not float(match[1]):
        raise UsageError(f"-autotune-modelsize takes a number of bytes, such as 500K or 2M, not {size!r}")
    return math.ceil(float(match[1]) * _SIZE_UNITS[match[2]])


def translated(model: str, given: Flags) -> Options:
    """-lrUpdateRate changes nothing, since the rate falls with every example."""
    flags = defaults_of(model) | given
    if flags["pretrainedVectors"] and "dim" not in given:
        flags["dim"] = None  # that of the vectors
    is_tuned = bool(flags.get("autotuneValidationFile"))
    if model != "supervised":
        if is_tuned:
            raise UsageError("only a supervised model can be tuned")
        return Options(_shared_options(flags) | _word_options(flags))
    options = _shared_options(flags) | _label_options(flags)
    if is_tuned or flags["wordNgrams"] > 1:
        options["buckets"] = flags["bucket"]
    if is_tuned:
        options |= _tuning_options(flags)
        for name in _AUTOTUNED:  # the search may change those that the caller did not give
            if _THEIR_NAMES.get(name, name) not in given:
                del options[name]
    return Options(options)


def threads_of(flags: Flags) -> int:
    return min(flags["thread"], machine.usable_cores())


def _shared_options(flags: Flags) -> dict[str, object]:
    loss = "ova" if flags["loss"] == "one-vs-all" else flags["loss"]
    has_subwords = flags["maxn"] > 0 and flags["bucket"] != 0
    return {
        "dim": flags["dim"],
        "epochs": flags["epoch"],
        "lr": flags["lr"],
        "min_count": max(flags["minCount"], 0),
        "loss": loss,
        "negative": flags["neg"] if loss == "ns" else None,
        "subwords": f"{max(flags['minn'], 1)}-{flags['maxn']}" if has_subwords else "",
        "buckets": flags["bucket"] if has_subwords else None,
        "seed": flags["seed"] % 2**63,
        "tokenizer": "whitespace",
        "threads": threads_of(flags),
        "init": flags["pretrainedVectors"] or None,
        "errors": "replace",
    }


def _word_options(flags: Flags) -> dict[str, object]:
    return {"window": flags["ws"], "sample": flags["t"], "vectors": "input", "input_format": "lines"}


def _label_options(flags: Flags) -> dict[str, object]:
    return {
        "weighting": "counts",
        "word_ngrams": flags["wordNgrams"],
        "min_label_count": max(flags["minCountLabel"], 0),
        "no_calibration": True,
        "input_format": "fasttext",
        "label_prefix": flags["label"],
    }


def _tuning_options(flags: Flags) -> dict[str, object]:
    kind, _, label = flags["autotuneMetric"].partition(":")
    if kind != "f1":
        raise UsageError("-autotune-metric takes f1, or f1:LABEL")
    return {
        "valid": flags["autotuneValidationFile"],
        "tune": flags["autotuneDuration"],
        "tune_k": flags["autotunePredictions"],
        "tune_label": label.removeprefix(flags["label"]) or None,
    }


def in_their_names(error: UsageError | DataError) -> Exception:
    return with_their_flags(error, _THEIR_NAMES)
