"""`w2vcli info`"""

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_rows


@click.command("info", cls=Command)
@click.argument("file", type=shared.PATH)
@click.option("--verify", is_flag=True, help="Read the whole file, and test its checksums.")
@shared.ruled("limit", "encoding", "errors")
@shared.as_json
@shared.computes()
def command(file: str, as_json: bool, options: Options) -> None:
    """Describe a model, matrix, vocabulary or other file."""
    from w2vcli.files.describe import describe
    from w2vcli.formats.tables import Exact

    facts = describe(file, options.reading(), options.number("limit"), "verify" in options)
    rows = [(name, Exact(value) if type(value) is float else value) for name, value in facts.items()]
    print_rows(("name", "value"), rows, as_json)
