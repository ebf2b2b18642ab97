"""`w2vcli explore`"""

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_path
from w2vcli.cli.topics import topic_settings


@click.command("explore", cls=Command)
@shared.model
@shared.output("Where to write the page, such as page.html.")
@shared.file_option(
    "--corpus", "Put the documents' texts, titles and labels from here into the page.", metavar="CORPUS", multiple=True
)
@click.option("-k", type=shared.POSITIVE, metavar="N", help="Topics to find.  [default: 20, or fewer in a small model]")
@shared.ruled("words", "seed", "title_field")
@shared.lang
@shared.reading
@shared.computes(own_threads=True)
def command(corpus: tuple[str, ...], output: str, options: Options) -> None:
    """Write a page for exploring a model's words, topics and documents.

    It is one file, which works offline in a browser.
    """
    from w2vcli.studies.page import explore
    from w2vcli.studies.page.settings import PageSettings

    model = shared.given_model(options, beside_text=bool(corpus))
    settings = PageSettings(
        topics=topic_settings(options),
        reading=options.reading(),
        title_field=options.text("title_field"),
        compute=options.compute(),
    )
    explore(model, shared.optional_corpus(corpus, options), output, settings)
    print_path(output)
