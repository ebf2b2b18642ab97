"""`w2vcli infer`"""

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_path


@click.command("infer", cls=Command)
@shared.model
@shared.corpora
@shared.output("Where to write the vectors. The name selects the format: .bin, .vec, .txt, .npy, else native.")
@click.option("--format", type=shared.VECTOR_FORMATS, help="The format, whatever the name.")
@shared.lang
@shared.reading
@shared.cluster
@shared.computes(own_threads=True)
def command(corpus: tuple[str, ...], output: str, options: Options) -> None:
    """Give new documents vectors, in input order.

    With a model that has only words, a document's vector is the weighted mean of its words' vectors.
    """
    from w2vcli.training.inference import infer_file

    infer_file(
        shared.given_model(options, beside_text=True),
        shared.corpus_files(corpus, options),
        output,
        options.reading(),
        options.compute(),
        language=options.text("lang"),
        format=options.text("format"),
    )
    print_path(output)
