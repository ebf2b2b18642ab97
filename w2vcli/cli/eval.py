"""`w2vcli eval`"""

from typing import Any

import click

from w2vcli.cli import options as shared
from w2vcli.cli.printing import print_rows
from w2vcli.settings import Reading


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
@shared.lang
@shared.ruled("encoding", "errors")
@shared.as_json
@shared.computes()
def command(testset: tuple[str, ...], restrict: int, lang: str | None, as_json: bool, **options: Any) -> None:
    """Score vectors on analogies or on ratings of word pairs.

    An analogy file has four words a line, under `: section` lines, and scores the share answered rightly. A ratings
    file has two words and a number a line, and scores Spearman's correlation. Letter case is ignored.
    """
    from w2vcli.formats.testsets import read_testset
    from w2vcli.vectors.evaluation import Evaluator

    reading = Reading.take(options)
    testsets = [(path, read_testset(path, reading)) for path in testset]
    embedding = shared.open_model(options, reading.for_side_file())
    evaluator = Evaluator(embedding.words[embedding.language(lang)], restrict)
    rows = [(path, *score) for path, questions in testsets for score in evaluator.score(questions)]
    print_rows(("testset", "section", "score", "answered", "skipped"), rows, as_json)
