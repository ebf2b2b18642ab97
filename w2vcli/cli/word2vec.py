"""`w2vcli word2vec`"""

import click

from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command


@click.command(
    "word2vec", cls=Command, context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]}
)
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def command(context: click.Context, flags: tuple[str, ...]) -> None:
    """Take the C tool's own flags, and write its files.

    \b
    -train FILE       the text
    -output FILE      the vectors, or with -classes the words' classes
    -size 100         numbers in a vector
    -window 5         the most words on each side
    -sample 1e-3      thin out words more frequent than this
    -hs 0             1 for the hierarchical softmax
    -negative 5       noise words; 0 for none
    -threads 12       at most the usable cores are used
    -iter 5           epochs
    -min-count 5      leave out words seen fewer times
    -alpha X          the rate: 0.05 for CBOW, 0.025 for skip-gram
    -classes 0        write this many classes, not vectors
    -debug 2          0 for no progress or notices
    -binary 0         1 for binary vectors
    -save-vocab FILE  write the vocabulary
    -read-vocab FILE  use this vocabulary
    -cbow 1           0 for skip-gram

    --encoding and --errors work as they do for `train`.
    """
    if not flags or flags == ("-h",):
        click.echo(context.get_help())
        return
    shared.start_blas_with_one_thread()
    from w2vcli.compat.word2vec import word2vec

    word2vec(flags)
