"""`w2vcli plot`"""

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_path


@click.command("plot", cls=Command)
@shared.model
@click.argument("words", nargs=-1, metavar="[WORD]...")
@shared.output("Where to write the picture: a .png or .svg file.")
@click.option("--docs", is_flag=True, help="Draw documents; the words given are ids.")
@shared.ruled("seed")
@shared.lang
@shared.model_reading
@shared.computes(own_threads=True)
def command(words: tuple[str, ...], output: str, docs: bool, options: Options) -> None:
    """Draw words or documents in two dimensions.

    With no WORD: the 300 most frequent words, or up to 2,000 documents.
    """
    from w2vcli.studies.plot import draw

    model = shared.given_model(options)
    draw(output, model, words, docs=docs, seed=options.get("seed", 1), lang=options.text("lang"))
    print_path(output)
