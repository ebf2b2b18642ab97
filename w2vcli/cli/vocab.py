"""`w2vcli vocab`"""

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_path


@click.command("vocab", cls=Command)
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
    from w2vcli.api.counting import count_vocabulary

    output = output or "-"
    count_vocabulary(shared.corpus_files(corpus, options), output, options)
    print_path(output)
