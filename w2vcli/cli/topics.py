"""`w2vcli topics`"""

import os

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.printing import print_rows


@click.command("topics")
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

    topics = find_topics(shared.model_file(options), options, typical := list[tuple[str, str]]())
    columns = ("topic", "size", "lang", "words", "typical", "text")[: 6 if typical and (as_json or os.isatty(1)) else 4]
    rows = [
        (topic.number, topic.size, *listed, *own)
        for topic, own in zip(topics, typical or [("", "")] * len(topics))
        for listed in topic.words.items()
    ]
    print_rows(columns, [row[: len(columns)] for row in rows], as_json)
