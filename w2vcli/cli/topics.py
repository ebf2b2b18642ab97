"""`w2vcli topics`"""

from typing import Any

import click

from w2vcli.cli import options as shared
from w2vcli.cli.printing import print_rows
from w2vcli.settings import Reading


@click.command("topics")
@shared.model
@click.option("-k", type=shared.POSITIVE, default=20, metavar="N", help="Topics to find.  [default: 20]")
@click.option("--words", type=shared.POSITIVE, default=10, metavar="N", help="Words to show for each.  [default: 10]")
@shared.file_option("--assignments", "Write each document's id and topic: tab-separated, or .csv or .jsonl by name.")
@shared.file_option("--html", "Write a page with the topics and a map of the documents.")
@click.option("--lang", "--to-lang", "lang", metavar="LANG", help="Show words in this language only.")
@shared.ruled("seed")
@shared.as_json
@shared.computes()
def command(
    k: int,
    words: int,
    assignments: str | None,
    html: str | None,
    lang: str | None,
    seed: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Cluster a model's documents, and show each cluster's words."""
    from w2vcli.formats.atomic import check_outputs
    from w2vcli.formats.tables import write_table
    from w2vcli.tasks.topics import find_topics
    from w2vcli.tasks.topics_page import write_page

    check_outputs([assignments, html], [options["model"]])
    embedding, seed = shared.open_model(options, Reading()), 1 if seed is None else seed
    topics, numbers = find_topics(
        embedding, k, words, seed, [embedding.language(lang)] if lang else list(embedding.words)
    )
    if assignments:
        write_table(assignments, ("id", "topic"), zip(embedding.require_documents().keys, numbers.tolist()))
    if html:
        write_page(html, embedding, topics, numbers, seed)
    rows = [(topic.number, topic.size, *listed) for topic in topics for listed in topic.words.items()]
    print_rows(("topic", "size", "lang", "words"), rows, as_json)
