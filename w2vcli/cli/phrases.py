"""`w2vcli phrases`"""

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.printing import print_path


@click.command("phrases")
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
    from w2vcli.corpus.phrases import make_phrases
    from w2vcli.corpus.sources import list_pieces

    make_phrases(list_pieces(corpus), output or "-", options)
    print_path(output or "-")
