"""Options that several commands share."""

import functools
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from w2vcli import machine, report
from w2vcli.settings import ALL_RULES, READING_RULES, Reading, checked, flag

if TYPE_CHECKING:
    from w2vcli.vectors.embedding import Embedding

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
PATH = click.Path(readable=False)  # for completion; the readers give the errors
POSITIVE = click.IntRange(min=1)
VECTOR_FORMATS = click.Choice(["w2v", "binary", "text", "glove", "npy", "projector"])


def together(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda inner, decorator: decorator(inner), reversed(decorators), function)


def _check(context: click.Context, parameter: click.Parameter, value: Any) -> Any:
    return None if value is None else checked(str(parameter.name), value)


def _ruled(name: str) -> Decorator:
    rule = ALL_RULES[name]
    if rule.kind is bool:
        return click.option(flag(name), is_flag=True, help=rule.help)
    kind = click.Choice(rule.choices) if rule.choices else rule.kind
    metavar = {int: "N", float: "X"}.get(rule.kind)
    return click.option(flag(name), type=kind, metavar=metavar, help=rule.help, callback=_check)


def ruled(*names: str) -> Decorator:
    """Options with the help and the ranges that `settings.py` gives them."""
    return together(*map(_ruled, names))


def set_library_threads(count: int) -> None:
    """For the BLAS and OpenMP libraries, which read this once, as they load."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[name] = str(count)


def computes(own_threads: bool = False) -> Decorator:
    """--threads and --quiet. With `own_threads` our kernels do the work, and a BLAS gets no threads of its own."""

    def wrap(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def wrapped(quiet: bool, **options: Any) -> Any:
            set_library_threads(1 if own_threads else min(options["threads"] or 2**16, machine.usable_cores()))
            with report.speaking(not quiet):
                return function(**options)

        return wrapped

    return together(ruled("threads"), click.option("-q", "--quiet", is_flag=True, help="No progress or notices."), wrap)


def output(help: str, required: bool = True) -> Decorator:
    return click.option("-o", "--output", type=PATH, required=required, metavar="FILE", help=help)


def file_option(name: str, help: str, *more: str, **settings: Any) -> Decorator:
    return click.option(name, *more, type=PATH, help=help, **{"metavar": "FILE", **settings})


corpora = click.argument("corpus", nargs=-1, required=True, type=PATH)
reading = ruled(*READING_RULES)
untagged_reading = ruled(*(name for name in READING_RULES if name != "tag_field"))
memory = click.option("--memory", metavar="SIZE", help="Memory for counting; the rest goes to disk.  [default: 2G]")
vocab = file_option("--vocab", "Use these words, from `w2vcli vocab`.")
cluster = together(
    click.option("--cluster", metavar="local|ADDRESS", help="Spread the work over Ray; --threads is then a worker's."),
    ruled("workers"),
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
lang = click.option("--lang", metavar="LANG", help="The language of the text or words given.  [default: the first]")
to_lang = click.option("--to-lang", metavar="LANG", help="The language of the answers.  [default: --lang]")
model = together(click.argument("model", type=PATH), ruled("limit"))
model_reading = ruled("tokenizer", "encoding", "errors")


def open_model(options: dict[str, Any], reading: Reading, hint: bool = True) -> "Embedding":
    from w2vcli.vectors.embedding import load_embedding

    return load_embedding(options["model"], reading, options["limit"], hint)
