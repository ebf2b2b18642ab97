"""`w2vcli compare`"""

import dataclasses

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_rows
from w2vcli.runtime import report
from w2vcli.runtime.errors import UnknownKey, UsageError, printable


@click.command("compare", cls=Command)
@click.argument("model", metavar="MODEL_A", type=shared.PATH)
@click.argument("other", metavar="MODEL_B", type=shared.PATH)
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option("-k", type=shared.POSITIVE, metavar="N", help="Words to list.  [default: 20]")
@shared.file_option("--baseline", "A second run on A's corpus; report change beyond that noise.", metavar="MODEL_A2")
@shared.ruled("limit")
@shared.lang
@shared.model_reading
@shared.as_json
@shared.computes()
def command(other: str, words: tuple[str, ...], baseline: str | None, as_json: bool, options: Options) -> int:
    """The words whose use differs most between two models' corpora.

    Each has its counts and its nearest words on both sides. With WORDs, only those are listed.
    """
    from w2vcli.studies.comparison import DEFAULT_CHANGES, Change, Comparison

    if words and "k" in options:
        raise UsageError("every WORD is listed, so there is no use for -k; leave it out")
    file = shared.given_model(options)
    first = file.encoder()
    second = dataclasses.replace(file, path=other).encoder()
    second_run = dataclasses.replace(file, path=baseline).encoder() if baseline else None
    comparison = Comparison(first, second, second_run, options.text("lang"))
    places = []
    for word in words:
        try:
            places.append(comparison.place(word))
        except UnknownKey as error:
            report.say(f"error: {printable(str(error))}")
    changes = comparison.changes(places if words else None, options.get("k", DEFAULT_CHANGES))
    print_rows(Change._fields, changes, as_json)
    return 0 if len(places) == len(words) else 1
