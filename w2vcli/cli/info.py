"""`w2vcli info`"""

from typing import Any

import click

from w2vcli.cli import options as shared
from w2vcli.cli.printing import print_rows
from w2vcli.settings import Reading


@click.command("info")
@click.argument("file", type=shared.PATH)
@shared.ruled("limit", "encoding", "errors")
@shared.as_json
@shared.computes()
def command(file: str, limit: int | None, as_json: bool, **options: Any) -> None:
    """Describe a model, matrix, vocabulary or other file."""
    from w2vcli.formats.tables import Exact
    from w2vcli.tasks.describe import describe

    facts = describe(file, Reading.take(options), limit)
    print_rows(
        ("name", "value"),
        [(name, Exact(value) if type(value) is float else value) for name, value in facts.items()],
        as_json,
    )
