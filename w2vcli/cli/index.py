"""`w2vcli index`"""

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_path


@click.command("index", cls=Command)
@click.argument("paths", nargs=-1, required=True, metavar="[MODEL] CORPUS...", type=shared.PATH)
@shared.output("Where to write the collection. It may be MODEL, if that is one.")
@shared.file_option("--remove", "Drop the documents whose ids this file lists, one a line.")
@click.option("--overwrite", is_flag=True, help="Replace another collection at the output, and lose its documents.")
@shared.ruled("split", "title_field")
@shared.lang
@shared.untagged_reading
@shared.computes(own_threads=True)
def command(paths: tuple[str, ...], output: str, remove: str | None, overwrite: bool, options: Options) -> None:
    """Make a collection to search. With no MODEL, it trains one on the documents.

    Markdown, HTML and text files in a folder are cut into sections; with a MODEL, a folder of only text files needs
    --split. For sections, run the same command again to replace what has changed and drop what is gone.

    If MODEL is a collection, the documents are added to it, and replace those that have their ids. They are
    read with the fields and the format that the collection remembers.
    """
    from w2vcli.files.indexing import index_file
    from w2vcli.files.model_or_corpus import model_and_corpus
    from w2vcli.search.changes import IndexRequest
    from w2vcli.search.indexing import IndexSettings
    from w2vcli.vectors.loading import ModelFile

    reading = options.reading()
    model_path, corpus = model_and_corpus(paths)
    model = ModelFile(model_path, reading.for_side_file(), reading.tokenizer) if model_path else None
    settings = IndexSettings(
        reading=reading, compute=options.compute(), lang=options.text("lang"), title_field=options.text("title_field")
    )
    request = IndexRequest(
        source=shared.optional_corpus(corpus, options, allow_empty=True),
        given_paths=corpus,
        split=options.text("split"),
        settings=settings,
    )
    index_file(model, request, output, remove=remove, overwrite=overwrite)
    print_path(output)
