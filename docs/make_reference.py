"""Print `commands.md`: every command's own help. `make reference` saves it."""

import click

from w2vcli.cli.main import program


def sections(command, name, parent=None):
    context = click.Context(command, parent, name, **command.context_settings | {"terminal_width": 110})
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from sections(command.get_command(context, child), child, context)


if __name__ == "__main__":
    print("# Command reference\n\nGenerated from the program by `make reference`.\n")
    print("\n".join(sections(program, "w2vcli")), end="")
