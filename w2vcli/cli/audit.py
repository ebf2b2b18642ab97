"""`w2vcli classify audit`."""

import os

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_rows


@click.command(cls=Command)
@shared.corpora
@click.option("-k", type=shared.POSITIVE, default=50, metavar="N", help="The most examples to list.  [default: 50]")
@shared.ruled("seed")
@shared.untagged_reading
@shared.as_json
@shared.computes(own_threads=True)
def audit(corpus: tuple[str, ...], k: int, as_json: bool, options: Options) -> None:
    """List the examples whose label is probably wrong, the likeliest mistake first.

    Each is judged by a supervised classifier that has learnt only from other examples.
    """
    from w2vcli.classify.auditing import Suspect, audit_labels
    from w2vcli.corpus.catalog import opening

    source = shared.corpus_files(corpus, options)
    suspects = audit_labels(source, options.reading(), options.compute(), count=k, seed=options.get("seed", 1))
    if os.isatty(1) and not as_json:
        suspects = [suspect._replace(text=opening(suspect.text)) for suspect in suspects]
    print_rows(Suspect._fields, suspects, as_json)
