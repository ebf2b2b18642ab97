"""`w2vcli infer`"""

from typing import Any

import click

from w2vcli.cli import options as shared
from w2vcli.cli.printing import print_path
from w2vcli.settings import Reading


@click.command("infer")
@shared.model
@shared.corpora
@shared.output("Where to write the vectors. The name selects the format: .bin, .vec, .txt, .npy, else native.")
@click.option("--format", type=shared.VECTOR_FORMATS, help="The format, whatever the name.")
@shared.lang
@shared.reading
@shared.computes(own_threads=True)
def command(corpus: tuple[str, ...], output: str, format: str | None, lang: str | None, **options: Any) -> None:
    """Give new documents vectors, in input order.

    With a model that has only words, a document's vector is the weighted mean of its words' vectors.
    """
    from w2vcli.formats.atomic import check_outputs
    from w2vcli.formats.vector_files import check_keys, companion_path, vector_format
    from w2vcli.models.base import report_empty
    from w2vcli.models.inference import infer_table, read_for
    from w2vcli.pipeline.options import resources_for
    from w2vcli.text.sources import list_pieces

    reading, format, pieces = Reading.take(options), vector_format(output, format), list_pieces(corpus)
    check_outputs([output, companion_path(output, format)], [options["model"], *(piece.path for piece in pieces)])
    embedding, resources = shared.open_model(options, reading.for_side_file()), resources_for(options, output)
    language = embedding.language(lang)
    text = read_for(embedding, language, pieces, reading, resources)
    check_keys(output, text.catalog.vector_rows()[0], format)
    table = infer_table(embedding, language, text, resources)
    report_empty(table.vectors, table.keys)
    embedding.only(table).save(output, format)
    print_path(output)
