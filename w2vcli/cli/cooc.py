"""`w2vcli cooc`"""

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_path


@click.command("cooc", cls=Command)
@shared.corpora
@shared.output("Where to write the matrix. The name selects the format: .bin, .mtx, .npz, .tsv, else native.")
@click.option(
    "--kind",
    type=click.Choice(["window", "follow", "context", "ngram", "bow"]),
    default="window",
    show_default=True,
    help="What the rows are, and what a cell counts.",
)
@click.option("--window", type=int, metavar="N", help="window, context: words on each side.  [default: 10]")
@click.option("--weighting", type=click.Choice(["harmonic", "flat"]), help="window: count 1/distance (default), or 1.")
@shared.ruled("order")
@click.option(
    "--format", type=click.Choice(["w2v", "glove", "mtx", "npz", "tsv"]), help="The format, whatever the name."
)
@shared.vocab
@shared.ruled("min_count", "max_vocab")
@shared.memory
@shared.untagged_reading
@shared.cluster
@shared.computes(own_threads=True)
def command(corpus: tuple[str, ...], output: str, kind: str, weighting: str | None, options: Options) -> None:
    """Count which words occur together, as a sparse matrix."""
    from w2vcli.api.counting import count_cooccurrences

    count_cooccurrences(shared.corpus_files(corpus, options), output, kind, weighting, options)
    print_path(output)
