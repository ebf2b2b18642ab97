"""`w2vcli eval`"""

import click

from w2vcli.cli import options as shared
from w2vcli.cli.printing import print_rows
from w2vcli.settings.options import Options


@click.command("eval")
@shared.model
@click.argument("testset", nargs=-1, required=True, type=shared.PATH)
@click.option(
    "--restrict",
    type=shared.POSITIVE,
    metavar="N",
    default=300_000,
    help="Use the N most frequent words.  [default: 300000]",
)
@shared.ruled("lexical", "feedback")
@shared.lang
@shared.ruled("encoding", "errors")
@shared.as_json
@shared.computes()
def command(testset: tuple[str, ...], as_json: bool, options: Options) -> None:
    """Score vectors on analogies, on rated pairs, or on queries.

    An analogy file has four words a line, under `: section` lines, and scores the share answered rightly. A ratings
    file has two words and a number a line, and scores Spearman's correlation. Letter case is ignored. A file of
    word pairs, or a folder of such files, is scored as BATS's analogies. Rated sentences get the vectors that
    `index` would give them. JSON Lines of a query's `text` and its `relevant` ids score mean average precision.
    """
    from w2vcli.tasks.evaluate import evaluate

    scores = evaluate(shared.model_file(options, beside_text=True), testset, options)
    rows = [(path, *score) for path, score in scores]
    print_rows(("testset", "section", "score", "answered", "skipped"), rows, as_json)
