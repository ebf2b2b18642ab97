"""`w2vcli fasttext`"""

import click

from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import emit


@click.command(
    "fasttext", cls=Command, context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]}
)
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="COMMAND ...")
@click.pass_context
def command(context: click.Context, words: tuple[str, ...]) -> None:
    """Take fastText's own commands and flags, and write its files.

    \b
    supervised | skipgram | cbow | quantize  -input FILE -output STEM [FLAGS]
    test | test-label | predict | predict-prob  MODEL FILE [K] [THRESHOLD]
    print-word-vectors | print-sentence-vectors  MODEL
    print-ngrams MODEL WORD
    nn | analogies  MODEL [K]
    dump MODEL args|dict|input|output

    \b
    Training takes -lr -dim -ws -epoch -minCount -minCountLabel -neg -wordNgrams
    -loss -bucket -minn -maxn -thread -t -label -verbose -pretrainedVectors
    -saveOutput -seed -lrUpdateRate -autotune-validation -autotune-metric
    -autotune-predictions -autotune-duration -autotune-modelsize, with fastText's
    defaults. quantize takes -cutoff -retrain -qnorm -qout -dsub, and retrains
    with -epoch -lr -thread -verbose.
    """
    if not words or words == ("-h",):
        click.echo(context.get_help())
        return
    shared.start_blas_with_one_thread()
    from w2vcli.compat.fasttext.commands import run

    for text in run(words[0], words[1:]):
        emit(text)
