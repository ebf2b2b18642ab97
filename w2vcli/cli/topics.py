"""`w2vcli topics`"""

import os
from typing import TYPE_CHECKING

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_rows

if TYPE_CHECKING:
    from w2vcli.studies.clustering import TopicSettings


def topic_settings(options: Options) -> "TopicSettings":
    from w2vcli.studies.clustering import TopicSettings

    return TopicSettings(
        count=options.number("k"),
        words=options.get("words", TopicSettings.words),
        seed=options.get("seed", TopicSettings.seed),
        lang=options.text("lang"),
    )


@click.command("topics", cls=Command)
@shared.model
@shared.ruled("of")
@click.option("-k", type=shared.POSITIVE, default=20, metavar="N", help="Topics to find.  [default: 20]")
@click.option("--words", type=shared.POSITIVE, default=10, metavar="N", help="Words to show for each.  [default: 10]")
@shared.file_option("--assignments", "Write each id or word, and its topic: tab-separated, or .csv or .jsonl by name.")
@shared.file_option("--html", "Write the page of `w2vcli explore`, with these topics.")
@click.option("--lang", "--to-lang", "lang", metavar="LANG", help="Show words in this language only.")
@shared.ruled("seed")
@shared.model_reading
@shared.as_json
@shared.computes(own_threads=True)
def command(as_json: bool, options: Options) -> None:
    """Cluster a model's documents or words, and show each cluster's words.

    On a terminal and with --json, a cluster of documents also has its most typical document: the id
    and, in a collection, the opening words.
    """
    from w2vcli.studies.topics import find_topics

    found = find_topics(
        shared.given_model(options),
        topic_settings(options),
        of=options.get("of", "docs"),
        assignments=options.text("assignments"),
        html=options.text("html"),
        compute=options.compute(),
    )
    columns = ["topic", "size", "lang", "words"]
    shows_typical = bool(found.typical) and (as_json or os.isatty(1))
    if shows_typical:
        columns += ["typical", "text"]
    rows = []
    for place, topic in enumerate(found.topics):
        typical = found.typical[place] if shows_typical else ()
        for language, words in topic.words.items():
            rows.append((topic.number, topic.size, language, words, *typical))
    print_rows(columns, rows, as_json)
