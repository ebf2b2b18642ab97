"""The `w2vcli` executable: finds the command, and turns every way of ending into an exit code."""

import contextlib
import importlib
import io
import os
import sys
import warnings

import click

from w2vcli.cli.commands import Group
from w2vcli.runtime import report, signals, system
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.version import __version__

# Each has a file of its name here, with a `command`. Those files import NumPy and Numba only once they run.
COMMANDS = (
    "vocab",
    "cooc",
    "train",
    "distill",
    "query",
    "eval",
    "compare",
    "infer",
    "index",
    "convert",
    "info",
    "topics",
    "classify",
    "filter",
    "plot",
    "explore",
    "phrases",
    "word2vec",
    "fasttext",
    "completion",
)

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_QUERIES = ("nn", "analogy", "similarity", "vector", "axis", "odd", "expand", "search", "duplicates", "shell")
_ELSEWHERE = {
    **{name: f"w2vcli query {name}" for name in _QUERIES},
    **{name: f"w2vcli classify {name}" for name in ("fit", "predict", "test")},
    **{name: f"w2vcli train --model {name}" for name in ("skipgram", "cbow", "glove", "supervised")},
    **dict.fromkeys(("similar", "most_similar", "neighbours", "neighbors"), "w2vcli query nn"),
    "analogies": "w2vcli query analogy",
    "evaluate": "w2vcli eval",
    "help": "w2vcli --help",
}


class _Commands(Group):
    elsewhere = _ELSEWHERE

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"w2vcli.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:  # click would turn both of these into exit code 1
            return super().invoke(ctx)
        except OSError as error:
            if system.is_closed_pipe(error):
                return 0
            raise
        except KeyboardInterrupt as interruption:
            return signals.exit_code(interruption)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="w2vcli")
def program() -> None:
    """Train word and document vectors, and ask questions of them.

    \b
      w2vcli train --model sgns corpus.txt
      w2vcli query nn corpus.sgns.w2v france
    """


def _show_warning(message: Warning | str, category: type[Warning], filename: str, *_: object) -> None:
    """Our own warnings are plain lines. A library's are for its programmers, who can ask for them with -W."""
    if category is UserWarning and filename.startswith(_PACKAGE):
        report.say(str(message))


def _fail(message: object, code: int) -> int:
    report.say(f"error: {message}")
    return code


def run() -> int:
    try:
        return int(program.main(prog_name="w2vcli", standalone_mode=False) or 0)
    except click.UsageError as error:
        if error.message.startswith("Usage:"):  # a group with no command: its help
            report.say(error.message)
            return 2
        where = error.ctx.command_path if error.ctx else "w2vcli"
        return _fail(f"{' '.join(error.format_message().split())}\nSee `{where} --help`.", 2)
    except UsageError as error:
        return _fail(error, 2)
    except DataError as error:
        return _fail(error, 1)
    except MemoryError:
        return _fail("out of memory; lower --dim, --max-vocab or --memory, or read less of a model with --limit", 1)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error, 1)
    except (KeyboardInterrupt, click.Abort):
        return 130


def main() -> None:
    signals.exit_on_signals()
    if not sys.warnoptions:
        warnings.showwarning = _show_warning  # type: ignore[assignment]
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:  # a closed stream's number must not go to a file of ours
        pass
    os.close(descriptor)
    if isinstance(sys.stderr, io.TextIOWrapper):  # UTF-8 like the results; Windows would take its code page
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
    code = run()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, AttributeError):
            stream.flush()
    # Every file is closed by now. Unloading Numba and waiting for threads would add a tenth of a second.
    os._exit(code)
