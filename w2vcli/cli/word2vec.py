"""`w2vcli word2vec`: the C tool's flags, translated."""

import re
from typing import Any

import click

from w2vcli import machine, report
from w2vcli.cli.options import set_library_threads
from w2vcli.errors import UsageError

# The C tool's flags and defaults, then two of ours. -alpha is 0.05 for CBOW and 0.025 for skip-gram.
_DEFAULTS: dict[str, Any] = {
    "train": "", "output": "", "size": 100, "window": 5, "sample": 1e-3, "hs": 0, "negative": 5, "threads": 12,
    "iter": 5, "min-count": 5, "alpha": 0.05, "classes": 0, "debug": 2, "binary": 0, "save-vocab": "",
    "read-vocab": "", "cbow": 1, "encoding": "utf-8", "errors": "strict",
}  # fmt: skip
_THEIR_NAMES = {"dim": "size", "epochs": "iter", "lr": "alpha", "vocab": "read-vocab"}


def parse(arguments: tuple[str, ...]) -> dict[str, Any]:
    """As in the C tool, the first of a repeated flag counts."""
    given: dict[str, Any] = {}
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


def translated(flags: dict[str, Any]) -> dict[str, Any]:
    """The options of `train`."""
    losses = ["ns"] * (flags["negative"] > 0) + ["hs"] * bool(flags["hs"])
    return {name: flags[theirs] for name, theirs in _THEIR_NAMES.items()} | {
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


@click.command("word2vec", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def command(context: click.Context, flags: tuple[str, ...]) -> None:
    """Take the C tool's own flags, and write its files.

    \b
    -train FILE       the text
    -output FILE      the vectors, or with -classes the words' classes
    -size 100         numbers in a vector
    -window 5         the most words on each side
    -sample 1e-3      thin out words more frequent than this
    -hs 0             1 for the hierarchical softmax
    -negative 5       noise words; 0 for none
    -threads 12       at most the usable cores are used
    -iter 5           epochs
    -min-count 5      leave out words seen fewer times
    -alpha X          the rate: 0.05 for CBOW, 0.025 for skip-gram
    -classes 0        write this many classes, not vectors
    -debug 2          0 for no progress or notices
    -binary 0         1 for binary vectors
    -save-vocab FILE  write the vocabulary
    -read-vocab FILE  use this vocabulary
    -cbow 1           0 for skip-gram

    --encoding and --errors work as they do for `train`.
    """
    if not flags or flags == ("-h",):
        click.echo(context.get_help())
        return
    parsed = parse(flags)
    set_library_threads(1)
    from w2vcli.tasks.word2vec import Outputs, imitate

    outputs = Outputs(parsed["output"], bool(parsed["binary"]), parsed["classes"], parsed["save-vocab"])
    try:
        with report.speaking(parsed["debug"] > 0):
            imitate(parsed["train"], "cbow" if parsed["cbow"] else "sgns", translated(parsed), outputs)
    except UsageError as error:
        raise UsageError(
            re.sub(r"--([\w-]+)", lambda match: "-" + _THEIR_NAMES.get(match[1], match[1]), str(error))
        ) from None
