"""`w2vcli convert`"""

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_path


@click.command("convert", cls=Command)
@click.argument("model", metavar="IN", type=shared.PATH)
@click.argument("output", metavar="OUT", type=shared.PATH)
@click.option("--format", type=shared.MODEL_FORMATS, help="The format, whatever OUT's name.")
@click.option("--docs", is_flag=True, help="Write the documents' vectors, not the words'.")
@shared.ruled("limit")
@shared.file_option("--keep", "Keep only the keys that this file lists, one a line.")
@click.option("--normalize", is_flag=True, help="Scale every vector to length 1.")
@shared.file_option("--align-to", "Rotate the vectors onto this model's, by the words that both have.", metavar="MODEL")
@shared.file_option("--dictionary", "With --align-to: rotate by these pairs, a word of IN and one of MODEL a line.")
@click.option("--dim", type=int, metavar="N", help="Keep only the first N principal components.")
@click.option(
    "--subwords", metavar="LENGTHS", help="Fit character n-grams, such as 3-6, which give unseen words vectors."
)
@shared.ruled("dtype")
@click.option(
    "--max-size", metavar="SIZE", help="Quantise and prune a model or a classifier to fit this size, such as 2M."
)
@click.option("--lang", metavar="LANG", help="Write the words of this language.  [default: the first]")
@shared.model_reading
@shared.computes()
def command(output: str, options: Options) -> None:
    """Write vectors in another format, smaller, or aligned to another model.

    OUT's name selects it: .w2v native, .bin word2vec binary, .vec or .txt word2vec text, .csv a table, .npy NumPy with
    STEM.keys.txt, .tsv the Embedding Projector's pair. For a classifier, .bin and .ftz are fastText's formats.
    With --format model2vec, OUT is a folder that model2vec and sentence-transformers load.
    """
    from w2vcli.api.converting import conversion_of
    from w2vcli.files.convert import convert

    convert(shared.given_model(options, hint=False), output, conversion_of(options), options.text("format"))
    print_path(output)
