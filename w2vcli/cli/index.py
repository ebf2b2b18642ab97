"""`w2vcli index`"""

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_path


@click.command("index", cls=Command)
@click.argument("model", type=shared.PATH)
@click.argument("corpus", nargs=-1, type=shared.PATH)
@shared.output("Where to write the collection. It may be MODEL, if that is one.")
@shared.file_option("--remove", "Drop the documents whose ids this file lists, one a line.")
@click.option("--overwrite", is_flag=True, help="Replace another collection at the output, and lose its documents.")
@shared.ruled("title_field")
@shared.lang
@shared.untagged_reading
@shared.computes(own_threads=True)
def command(corpus: tuple[str, ...], output: str, remove: str | None, overwrite: bool, options: Options) -> None:
    """Make a collection to search, from any model and some documents.

    If MODEL is a collection, the documents are added to it, and replace those that have their ids. They are
    read with the fields and the format that the collection remembers.
    """
    from w2vcli.files.indexing import index_file
    from w2vcli.search.indexing import IndexSettings

    model = shared.given_model(options, beside_text=True)
    source = shared.optional_corpus(corpus, options)
    settings = IndexSettings(
        reading=options.reading(),
        compute=options.compute(),
        lang=options.text("lang"),
        title_field=options.text("title_field"),
    )
    index_file(model, source, output, settings, remove=remove, overwrite=overwrite)
    print_path(output)
