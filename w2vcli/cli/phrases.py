"""`w2vcli phrases`"""

from typing import cast

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_path


@click.command("phrases", cls=Command)
@shared.corpora
@shared.output("Where to write the text.  [default: stdout]", required=False)
@shared.ruled("min_count", "threshold", "scoring")
@shared.file_option(
    "--connectors", "Words that may stand within a phrase, as in bank_of_america.", metavar="english|FILE"
)
@shared.file_option("--save", "Also write the phrases and their scores.")
@shared.file_option("--apply", "Join the phrases of this list, and learn none.")
@shared.memory
@shared.untagged_reading
@shared.computes(own_threads=True)
def command(corpus: tuple[str, ...], output: str | None, options: Options) -> None:
    """Join words that belong together, as in new_york.

    Each document becomes one line of tokens or, in an output named .jsonl, .csv or .tsv, a record with its other
    fields. Run it twice for longer phrases.
    """
    from w2vcli.corpus.phrases import PhraseSettings, make_phrases

    source = shared.corpus_files(corpus, options)
    reading = options.reading()
    settings = PhraseSettings(
        min_count=options.number("min_count"),
        threshold=cast(float | None, options.value("threshold")),
        scoring=options.text("scoring"),
        connectors=options.text("connectors"),
        save=options.text("save"),
        apply=options.text("apply"),
    )
    make_phrases(source, output or "-", reading, options.compute(), settings)
    print_path(output or "-")
