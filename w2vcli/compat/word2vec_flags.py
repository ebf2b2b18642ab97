"""The C tool's command line, translated into the options of `train`."""

import itertools

from w2vcli.api.options import Options
from w2vcli.compat.flags import Flags, typed_value, with_their_flags
from w2vcli.runtime import machine
from w2vcli.runtime.errors import UsageError

# The C tool's flags and defaults, then two of ours.
_DEFAULTS: Flags = {
    "train": "",
    "output": "",
    "size": 100,
    "window": 5,
    "sample": 1e-3,
    "hs": 0,
    "negative": 5,
    "threads": 12,
    "iter": 5,
    "min-count": 5,
    "alpha": 0.05,
    "classes": 0,
    "debug": 2,
    "binary": 0,
    "save-vocab": "",
    "read-vocab": "",
    "cbow": 1,
    "encoding": "utf-8",
    "errors": "strict",
}
_SKIP_GRAM_ALPHA = 0.025  # the default above is CBOW's
_THEIR_NAMES = {"dim": "size", "epochs": "iter", "lr": "alpha", "vocab": "read-vocab"}


def _given(arguments: tuple[str, ...]) -> Flags:
    """As in the C tool, the first of a repeated flag counts."""
    given: Flags = {}
    for typed_flag, text in itertools.zip_longest(arguments[::2], arguments[1::2]):
        name = typed_flag.lstrip("-")
        if name == typed_flag or name not in _DEFAULTS:
            raise UsageError(f"word2vec has no flag {typed_flag!r}; `w2vcli word2vec --help` lists them")
        given.setdefault(name, typed_value(typed_flag, text, type(_DEFAULTS[name])))
    return given


def parse(arguments: tuple[str, ...]) -> Flags:
    """Every flag, with its default where it is not given."""
    given = _given(arguments)
    flags = _DEFAULTS | given
    if not flags["cbow"] and "alpha" not in given:
        flags["alpha"] = _SKIP_GRAM_ALPHA
    if not flags["train"] or not (flags["output"] or flags["save-vocab"]):
        raise UsageError("word2vec needs -train FILE, and -output FILE or -save-vocab FILE")
    if not flags["hs"] and flags["negative"] <= 0:
        raise UsageError("-negative 0 with -hs 0 trains nothing; use -hs 1, or -negative 5")
    if flags["classes"] < 0:
        raise UsageError("-classes must be 0 or more")
    return flags


def translated(flags: Flags) -> Options:
    """The options of `train`."""
    losses = []
    if flags["negative"] > 0:
        losses.append("ns")
    if flags["hs"]:
        losses.append("hs")
    values = {
        "dim": flags["size"],
        "epochs": flags["iter"],
        "lr": flags["alpha"],
        "vocab": flags["read-vocab"] or None,
        "window": flags["window"],
        "sample": max(flags["sample"], 0),
        "loss": "+".join(losses),
        "negative": flags["negative"] if "ns" in losses else None,
        "threads": min(flags["threads"], machine.usable_cores()),
        "min_count": max(flags["min-count"], 0),
        "vectors": "input",
        "tokenizer": "whitespace",
        "input_format": "lines",
        "encoding": flags["encoding"],
        "errors": flags["errors"],
    }
    return Options(values)


def in_their_names(error: UsageError) -> Exception:
    return with_their_flags(error, _THEIR_NAMES)
