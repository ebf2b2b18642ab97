"""`w2vcli topics`"""

import click

from w2vcli.cli import options as shared
from w2vcli.cli.printing import print_rows
from w2vcli.settings.options import Options


@click.command("topics")
@shared.model
@click.option("-k", type=shared.POSITIVE, default=20, metavar="N", help="Topics to find.  [default: 20]")
@click.option("--words", type=shared.POSITIVE, default=10, metavar="N", help="Words to show for each.  [default: 10]")
@shared.file_option("--assignments", "Write each document's id and topic: tab-separated, or .csv or .jsonl by name.")
@shared.file_option("--html", "Write a page with the topics and a map of the documents.")
@click.option("--lang", "--to-lang", "lang", metavar="LANG", help="Show words in this language only.")
@shared.ruled("seed")
@shared.as_json
@shared.computes(own_threads=True)
def command(as_json: bool, options: Options) -> None:
    """Cluster a model's documents, and show each cluster's words."""
    from w2vcli.tasks.topics import find_topics

    topics = find_topics(shared.model_file(options), options)
    rows = [(topic.number, topic.size, *listed) for topic in topics for listed in topic.words.items()]
    print_rows(("topic", "size", "lang", "words"), rows, as_json)
