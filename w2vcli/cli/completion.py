"""`w2vcli completion`"""

import click

from w2vcli.cli.commands import Command
from w2vcli.cli.printing import emit


@click.command("completion", cls=Command)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands and flags.

    \b
    In ~/.bashrc or ~/.zshrc:       eval "$(w2vcli completion bash)"
    In ~/.config/fish/config.fish:  w2vcli completion fish | source
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    emit(completer(context.find_root().command, {}, "w2vcli", "_W2VCLI_COMPLETE").source())
