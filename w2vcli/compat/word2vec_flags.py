"""The C tool's command line, translated into the options of `train`."""

import re
from typing import Any

from w2vcli.api.options import Options
from w2vcli.runtime import machine
from w2vcli.runtime.errors import UsageError

Flags = dict[str, Any]  # as parsed from the command line: each has the type of its default

# The C tool's flags and defaults, then two of ours. -alpha is 0.05 for CBOW and 0.025 for skip-gram.
_DEFAULTS: Flags = {
    "train": "", "output": "", "size": 100, "window": 5, "sample": 1e-3, "hs": 0, "negative": 5, "threads": 12,
    "iter": 5, "min-count": 5, "alpha": 0.05, "classes": 0, "debug": 2, "binary": 0, "save-vocab": "",
    "read-vocab": "", "cbow": 1, "encoding": "utf-8", "errors": "strict",
}  # fmt: skip
_THEIR_NAMES = {"dim": "size", "epochs": "iter", "lr": "alpha", "vocab": "read-vocab"}


def parse(arguments: tuple[str, ...]) -> Flags:
    """As in the C tool, the first of a repeated flag counts."""
    given: Flags = {}
    for place in range(0, len(arguments), 2):
        word = arguments[place]
        name = word.lstrip("-")
        if name == word or name not in _DEFAULTS:
            raise UsageError(f"word2vec has no flag {word!r}; `w2vcli word2vec --help` lists them")
        if place + 1 == len(arguments):
            raise UsageError(f"{word} needs a value")
        kind = type(_DEFAULTS[name])
        try:
            given.setdefault(name, kind(arguments[place + 1]))
        except ValueError:
            raise UsageError(f"{word} takes a {'whole ' * (kind is int)}number, not {arguments[place + 1]!r}") from None
    flags = _DEFAULTS | {"alpha": 0.05 if given.get("cbow", 1) else 0.025} | given
    if not flags["train"] or not (flags["output"] or flags["save-vocab"]):
        raise UsageError("word2vec needs -train FILE, and -output FILE or -save-vocab FILE")
    if not flags["hs"] and flags["negative"] <= 0:
        raise UsageError("-negative 0 with -hs 0 trains nothing; use -hs 1, or -negative 5")
    if flags["classes"] < 0:
        raise UsageError("-classes must be 0 or more")
    return flags


def translated(flags: Flags) -> Options:
    """The options of `train`."""
    losses = ["ns"] * (flags["negative"] > 0) + ["hs"] * bool(flags["hs"])
    values = {name: flags[theirs] for name, theirs in _THEIR_NAMES.items()} | {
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


def in_their_names(error: UsageError) -> UsageError:
    return UsageError(re.sub(r"--([\w-]+)", lambda match: "-" + _THEIR_NAMES.get(match[1], match[1]), str(error)))
