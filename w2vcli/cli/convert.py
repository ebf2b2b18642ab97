"""`w2vcli convert`"""

from typing import Any

import click

from w2vcli.cli import options as shared
from w2vcli.cli.printing import print_path
from w2vcli.settings import Reading


@click.command("convert")
@click.argument("model", metavar="IN", type=shared.PATH)
@click.argument("output", metavar="OUT", type=shared.PATH)
@click.option("--format", type=shared.VECTOR_FORMATS, help="The format, whatever OUT's name.")
@click.option("--docs", is_flag=True, help="Write the documents' vectors, not the words'.")
@shared.ruled("limit")
@shared.file_option("--keep", "Keep only the keys that this file lists, one a line.")
@click.option("--normalize", is_flag=True, help="Scale every vector to length 1.")
@click.option("--lang", metavar="LANG", help="Write the words of this language.  [default: the first]")
@shared.model_reading
@shared.computes()
def command(
    output: str, format: str | None, docs: bool, keep: str | None, normalize: bool, lang: str | None, **options: Any
) -> None:
    """Write vectors in another format.

    OUT's name selects it: .w2v native, .bin word2vec binary, .vec or .txt word2vec text, .npy NumPy with STEM.keys.txt,
    .tsv the Embedding Projector's pair.
    """
    from w2vcli.formats.atomic import check_outputs
    from w2vcli.formats.native import is_native
    from w2vcli.formats.vector_files import companion_path, vector_format
    from w2vcli.vectors.selection import listed_rows, normalised

    reading, format = Reading.take(options), vector_format(output, format)
    check_outputs([output, companion_path(output, format)], [options["model"], keep])
    embedding = shared.open_model(options, reading, hint=False)
    whole = embedding.require_documents() if docs else embedding.words[embedding.language(lang)]
    table = whole.first(options["limit"])
    if keep:
        table = table.take(
            listed_rows(table, keep, reading if is_native(options["model"]) else reading.for_side_file())
        )
    if normalize:
        table = normalised(table)
    (embedding.only(table) if docs or lang or table is not whole else embedding).save(output, format)
    print_path(output)
