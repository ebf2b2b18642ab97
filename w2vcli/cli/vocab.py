"""`w2vcli vocab`"""

import click

from w2vcli.cli import options as shared
from w2vcli.cli.printing import print_path
from w2vcli.settings.options import Options


@click.command("vocab")
@shared.corpora
@shared.output("Where to write the vocabulary.  [default: stdout]", required=False)
@shared.ruled("min_count", "max_vocab")
@shared.memory
@shared.file_option("--encode", "Also save the tokenised corpus, which later stages take as a CORPUS.")
@shared.reading
@shared.cluster
@shared.computes(own_threads=True)
def command(corpus: tuple[str, ...], output: str | None, options: Options) -> None:
    """Count words, and list them by falling count."""
    from w2vcli.pipeline.counting import make_vocabulary
    from w2vcli.text.sources import list_pieces

    make_vocabulary(list_pieces(corpus), output or "-", options)
    print_path(output or "-")
