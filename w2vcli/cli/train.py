"""`w2vcli train`"""

import os

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.printing import print_path
from w2vcli.cli.train_help import ModelName, TrainCommand
from w2vcli.runtime.rules import RULES
from w2vcli.training.models import MODULES

_SUFFIXES = {"binary": "bin", "text": "vec", "glove": "txt", "npy": "npy", "projector": "tsv", "fasttext": "bin"}


def _first_input(corpus: tuple[str, ...], options: Options) -> str:
    parallel = [entry.partition("=")[2] for entry in options.strings("parallel")]
    paths = [*corpus, *options.strings("cooc"), *parallel]
    return next(filter(None, paths), "-")


def _default_output(corpus: tuple[str, ...], model: str, options: Options) -> str:
    """STEM.MODEL.w2v, or with the suffix of --format."""
    from w2vcli.formats.atomic import stem_of

    path = _first_input(corpus, options)
    stem = "stdin" if path == "-" else stem_of(os.path.basename(os.path.abspath(path)))
    suffix = _SUFFIXES.get(options.get("format", ""), "w2v")
    return f"{stem or 'corpus'}.{model}.{suffix}"


@click.command("train", cls=TrainCommand)
@click.argument("corpus", nargs=-1, type=shared.PATH)
@click.option("--model", type=ModelName(), required=True, metavar="MODEL", help=", ".join(MODULES) + ".")
@shared.output("The name selects the format: .bin, .vec, .txt, .npy, else native.  [default: STEM.MODEL.w2v]", False)
@click.option("--format", type=shared.VECTOR_FORMATS, help="The format, whatever the name.")
@shared.vocab
@shared.file_option("--phrases", "Join the phrases of this list, which `w2vcli phrases` saves, here and in queries.")
@shared.file_option("--stop-words", "Leave out the words of this list, here and in queries.")
@shared.file_option("--cooc", "glove, svd, docmodel: train on this matrix, from `w2vcli cooc`.")
@click.option("--parallel", multiple=True, metavar="LANG=FILE", help="docmodel: one of several files aligned by line.")
@shared.file_option("--init", "Start from these vectors, and add the corpus's new words.", metavar="MODEL")
@click.option(
    "--preset", type=click.Choice(["fast", "best"]), help="sgns: good vectors in the least time, or the best in more."
)
@shared.ruled(*RULES)
@shared.file_option("--eval", "Score each epoch on this test set.", multiple=True, metavar="TESTSET")
@shared.file_option("--valid", "supervised: score each epoch on these documents, and keep the best.", metavar="CORPUS")
@shared.ruled("tune", "tune_k", "tune_label")
@shared.file_option("--checkpoint", "Save the run's state here, at intervals and when it is stopped.")
@shared.ruled("checkpoint_every")
@click.option("--resume", is_flag=True, help="Go on from --checkpoint.")
@shared.memory
@shared.reading
@shared.cluster
@shared.computes(own_threads=True)
def command(corpus: tuple[str, ...], model: str, output: str | None, options: Options) -> None:
    """Train vectors on text or on counts.

    A CORPUS is text, JSON Lines or a table, in a file, a folder or an archive; - is stdin. Each model has defaults of
    its own, which `w2vcli info` shows for a trained one. With --model, this help lists only that model's options.
    """
    from w2vcli.api.training_job import train_model

    output = output or _default_output(corpus, model, options)
    source = shared.optional_corpus(corpus, options)
    train_model(source, model, output, options)
    print_path(output)
