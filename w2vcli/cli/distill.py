"""`w2vcli distill`"""

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_path
from w2vcli.runtime.rules import READING_RULES

_READING = [name for name in READING_RULES if name not in ("tag_field", "tokenizer")]


@click.command("distill", cls=Command)
@click.argument("teacher", type=shared.PATH)
@click.argument("corpus", nargs=-1, type=shared.PATH)
@shared.output("Where to write the model.")
@click.option("--format", type=click.Choice(["w2v", "model2vec"]), help="A native file (default), or a folder.")
@click.option("--dim", type=int, metavar="N", help="Numbers in a vector.  [default: 256, or the teacher's if fewer]")
@shared.ruled("time", "seed")
@shared.file_option("--checkpoint", "Save the run's state here, at intervals and when it is stopped.")
@click.option("--checkpoint-every", type=float, metavar="X", help="Seconds between checkpoints.  [default: 60]")
@click.option("--resume", is_flag=True, help="Go on from --checkpoint.")
@shared.ruled(*_READING)
@shared.computes()
def command(teacher: str, corpus: tuple[str, ...], output: str, options: Options) -> None:
    """Make static token vectors from a transformer.

    TEACHER is a sentence-transformers model, as hf:OWNER/NAME or a folder. With a CORPUS, the vectors are fitted to
    the teacher's vectors of its sentences, which makes them much better.
    """
    from w2vcli.api.distilling import distill_model

    distill_model(teacher, shared.optional_corpus(corpus, options), output, options)
    print_path(output)
