"""Print `commands.md` from every command's own help or, with `python`, `python.md` from the docstrings.

`make reference` saves both.
"""

import functools
import inspect
import sys

import click

import w2vcli
from w2vcli.cli.main import program
from w2vcli.compat.sklearn import Embedder


def sections(command, name, parent=None):
    context = click.Context(command, parent, name, **command.context_settings | {"terminal_width": 110})
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from sections(command.get_command(context, child), child, context)


def call_of(name, function):
    if not callable(function):
        return name
    given = [own.replace(annotation=own.empty) for own in inspect.signature(function).parameters.values()]
    return name + str(inspect.Signature([own for own in given if own.name != "self"]))


def entries():
    for name in w2vcli.__all__:
        thing = getattr(w2vcli, name)
        yield (
            f"## w2vcli.{name}\n\n"
            + ("" if inspect.isclass(thing) else f"`{call_of(name, thing)}`\n\n")
            + f"{inspect.getdoc(thing)}\n"
        )
        for member, value in vars(thing).items() if inspect.isclass(thing) else ():
            if member[0] != "_" and isinstance(value, (type(call_of), property, functools.cached_property)):
                yield f"- `{call_of(member, value)}`: {' '.join(inspect.getdoc(value).split())}\n"
    yield f"## w2vcli.compat.sklearn.Embedder\n\n`{call_of('Embedder', Embedder.__init__)}`\n"
    yield f"{inspect.getdoc(Embedder)}\n"


if __name__ == "__main__":
    is_python = sys.argv[1:] == ["python"]
    print(f"# {'Python' if is_python else 'Command'} reference\n\nGenerated from the program by `make reference`.\n")
    print("\n".join(entries() if is_python else sections(program, "w2vcli")), end="")
