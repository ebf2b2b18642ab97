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
    parameters = inspect.signature(function).parameters.values()
    shown = [parameter.replace(annotation=parameter.empty) for parameter in parameters if parameter.name != "self"]
    return name + str(inspect.Signature(shown))


def members(public_class):
    for name, member in vars(public_class).items():
        is_documented = inspect.isfunction(member) or isinstance(member, (property, functools.cached_property))
        if is_documented and not name.startswith("_"):
            yield f"- `{call_of(name, member)}`: {' '.join(inspect.getdoc(member).split())}\n"


def entries():
    for name in w2vcli.__all__:
        thing = getattr(w2vcli, name)
        if inspect.isclass(thing):
            yield f"## w2vcli.{name}\n\n{inspect.getdoc(thing)}\n"
            yield from members(thing)
        else:
            yield f"## w2vcli.{name}\n\n`{call_of(name, thing)}`\n\n{inspect.getdoc(thing)}\n"
    yield f"## w2vcli.compat.sklearn.Embedder\n\n`{call_of('Embedder', Embedder.__init__)}`\n"
    yield f"{inspect.getdoc(Embedder)}\n"


if __name__ == "__main__":
    is_python = sys.argv[1:] == ["python"]
    print(f"# {'Python' if is_python else 'Command'} reference\n\nGenerated from the program by `make reference`.\n")
    print("\n".join(entries() if is_python else sections(program, "w2vcli")), end="")
