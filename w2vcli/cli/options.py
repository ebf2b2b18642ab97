"""Options that several commands share."""

import functools
import importlib
import inspect
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from w2vcli.api.options import Options
from w2vcli.runtime import limits, machine, report
from w2vcli.runtime.errors import UsageError
from w2vcli.runtime.parallel import library_threads
from w2vcli.runtime.rules import ALL_RULES, READING_RULES, checked, flag

if TYPE_CHECKING:
    from w2vcli.corpus.sources import Source
    from w2vcli.vectors.loading import ModelFile

Callback = Callable[..., int | None]  # a command's function, which may return an exit code
Decorator = Callable[[Callback], Callback]
PATH = click.Path(readable=False)  # for completion; the readers give the errors
POSITIVE = click.IntRange(min=1)
VECTOR_FORMATS = click.Choice(["w2v", "binary", "text", "glove", "csv", "npy", "projector", "fasttext"])
MODEL_FORMATS = click.Choice([*VECTOR_FORMATS.choices, "model2vec"])


def together(*decorators: Decorator) -> Decorator:
    """One decorator that does what these would, written one above another."""

    def decorate(function: Callback) -> Callback:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _check(context: click.Context, parameter: click.Parameter, value: object) -> object:
    return None if value in (None, ()) else checked(str(parameter.name), value)


def _ruled(name: str) -> Decorator:
    rule = ALL_RULES[name]
    if rule.kind is bool:
        return click.option(flag(name), is_flag=True, help=rule.help)
    kind = click.Choice(rule.choices) if rule.choices else rule.kind
    metavar = {int: "N", float: "X"}.get(rule.kind)
    return click.option(flag(name), type=kind, metavar=metavar, help=rule.help, multiple=rule.repeats, callback=_check)


def ruled(*names: str) -> Decorator:
    """Options with the help and the ranges that `runtime/rules.py` gives them."""
    return together(*map(_ruled, names))


def start_blas_with_one_thread() -> None:
    """OpenBLAS starts a spinning thread for every core as it loads, before threadpoolctl can reach it."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # PyTorch's threads sleep while they wait


def computes(own_threads: bool = False) -> Decorator:
    """--threads and --quiet. The command's function gets the parameters that it names, and the others as `options`.

    With `own_threads` our kernels do the work. Otherwise NumPy's BLAS does, with as many threads as the job may use.
    """

    def wrap(function: Callback) -> Callback:
        named = inspect.signature(function).parameters.keys() - {"options"}

        @functools.wraps(function)
        def wrapped(quiet: bool, **values: object) -> int | None:
            options = Options({name: value for name, value in values.items() if name not in named})
            threads = min(options.get("threads", limits.THREADS), machine.usable_cores())
            if own_threads:
                start_blas_with_one_thread()
            elif threads < (os.cpu_count() or 1):
                importlib.import_module("numpy")
                library_threads(threads)
            with report.speaking(not quiet):
                return function(**{name: values[name] for name in named}, options=options)

        return wrapped

    return together(ruled("threads"), click.option("-q", "--quiet", is_flag=True, help="No progress or notices."), wrap)


def output(help: str, required: bool = True) -> Decorator:
    return click.option("-o", "--output", type=PATH, required=required, metavar="FILE", help=help)


def file_option(name: str, help: str, *more: str, metavar: str = "FILE", multiple: bool = False) -> Decorator:
    return click.option(name, *more, type=PATH, help=help, metavar=metavar, multiple=multiple)


def _note_form(context: click.Context, parameter: click.Parameter, given: bool) -> bool:
    """For `printing.py`."""
    context.meta[str(parameter.name)] = given
    if context.meta.get("header") and context.meta.get("as_json"):
        raise UsageError("JSON Lines name their own fields, so --json has no use for --header; leave it out")
    return given


corpora = click.argument("corpus", nargs=-1, required=True, type=PATH)
reading = ruled(*READING_RULES)
untagged_reading = ruled(*(name for name in READING_RULES if name != "tag_field"))
memory = click.option("--memory", metavar="SIZE", help="Memory for counting; the rest goes to disk.  [default: 2G]")
vocab = file_option("--vocab", "Use these words, from `w2vcli vocab`.")
cluster = together(
    click.option("--cluster", metavar="local|ADDRESS", help="Spread the work over Ray; --threads is then a worker's."),
    ruled("workers"),
)
as_json = together(
    click.option("--json", "as_json", is_flag=True, callback=_note_form, help="Print JSON Lines."),
    click.option(
        "--header",
        is_flag=True,
        callback=_note_form,
        expose_value=False,
        help="Name the columns in a first row, even in a pipe.",
    ),
)
lang = click.option("--lang", metavar="LANG", help="The language of the text or words given.  [default: the first]")
to_lang = click.option("--to-lang", metavar="LANG", help="The language of the answers.  [default: --lang]")
model = together(click.argument("model", type=PATH), ruled("limit"))
model_reading = ruled("tokenizer", "encoding", "errors")


def given_model(options: Options, beside_text: bool = False, hint: bool = True) -> "ModelFile":
    """The command's MODEL. `beside_text` says that --encoding describes some other input."""
    from w2vcli.vectors.loading import ModelFile

    reading = options.reading()
    decoding = reading.for_side_file() if beside_text else reading
    return ModelFile(options.get("model", ""), decoding, reading.tokenizer, options.number("limit"), hint)


def corpus_files(paths: tuple[str, ...], options: Options, *, allow_empty: bool = False) -> "Source":
    """The files of the command's CORPUS arguments."""
    from w2vcli.corpus.sources import list_pieces

    return list_pieces(paths, options.reading(), allow_empty=allow_empty)


def optional_corpus(paths: tuple[str, ...], options: Options, *, allow_empty: bool = False) -> "Source | None":
    if paths:
        return corpus_files(paths, options, allow_empty=allow_empty)
    options.refuse_include()
    return None
