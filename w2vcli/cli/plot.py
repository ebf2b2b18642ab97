"""`w2vcli plot`"""

from typing import Any

import click

from w2vcli.cli import options as shared
from w2vcli.cli.printing import print_path
from w2vcli.settings import Reading


@click.command("plot")
@shared.model
@click.argument("words", nargs=-1, metavar="[WORD]...")
@shared.output("Where to write the picture: a .png or .svg file.")
@click.option("--docs", is_flag=True, help="Draw documents; the words given are ids.")
@shared.ruled("seed")
@shared.lang
@shared.model_reading
@shared.computes()
def command(
    words: tuple[str, ...], output: str, docs: bool, seed: int | None, lang: str | None, **options: Any
) -> None:
    """Draw words or documents in two dimensions.

    With no WORD: the 300 most frequent words, or up to 2,000 documents.
    """
    from w2vcli.formats.atomic import check_outputs
    from w2vcli.tasks.plot import draw, picture_format
    from w2vcli.vectors.queries import Lookup

    picture_format(output)
    check_outputs([output], [options["model"]])
    side = "docs" if docs else "words"
    draw(
        output,
        Lookup(shared.open_model(options, Reading.take(options)), side, side, lang),
        words,
        1 if seed is None else seed,
    )
    print_path(output)
