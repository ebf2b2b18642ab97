"""`w2vcli eval`"""

import dataclasses

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_rows

_COLUMNS = ("testset", "section", "score", "answered", "skipped")


@click.command("eval", cls=Command)
@shared.model
@click.argument("testset", nargs=-1, required=True, type=shared.PATH)
@click.option(
    "--restrict",
    type=shared.POSITIVE,
    metavar="N",
    default=300_000,
    help="Use the N most frequent words.  [default: 300000]",
)
@shared.file_option("--also", "Score this model too, in rows beside the first's.", metavar="MODEL", multiple=True)
@shared.ruled("lexical", "feedback")
@shared.lang
@shared.ruled("encoding", "errors")
@shared.as_json
@shared.computes()
def command(
    testset: tuple[str, ...],
    also: tuple[str, ...],
    restrict: int,
    lexical: float | None,
    feedback: int | None,
    as_json: bool,
    options: Options,
) -> None:
    """Score vectors on analogies, on rated pairs, or on queries.

    An analogy file has four words a line, under `: section` lines, and scores the share answered rightly. A ratings
    file has two words and a number a line, and scores Spearman's correlation. Letter case is ignored. A file of
    word pairs, or a folder of such files, is scored as BATS's analogies. Rated sentences get the vectors that
    `index` would give them. JSON Lines of a query's `text` and its `relevant` ids score mean average precision.
    """
    from w2vcli.studies.evaluate import EvaluationSettings, evaluate_several

    first = shared.given_model(options, beside_text=True)
    models = [first, *(dataclasses.replace(first, path=path) for path in also)]
    settings = EvaluationSettings(
        restrict=restrict, lang=options.text("lang"), lexical=lexical, feedback=feedback, reading=options.reading()
    )
    scores = evaluate_several(models, testset, settings)
    if also:
        print_rows(("model", *_COLUMNS), [(models[row.model].path, row.path, *row.score) for row in scores], as_json)
    else:
        print_rows(_COLUMNS, [(row.path, *row.score) for row in scores], as_json)
