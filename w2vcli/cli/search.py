"""`w2vcli query search` and `w2vcli query duplicates`"""

import os
from typing import TYPE_CHECKING

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.asking import Asking, answer_count, query_command
from w2vcli.cli.printing import print_rows

if TYPE_CHECKING:
    pass


@query_command(
    click.argument("text", nargs=-1, metavar="[TEXT]"),
    answer_count,
    shared.ruled("lexical", "feedback"),
    shared.file_option(
        "--in", "Rank these vectors, from `w2vcli infer`, not the model's documents.", "among", multiple=True
    ),
    click.option(
        "--where", multiple=True, metavar="FIELD=VALUE", help="Only documents of a collection with this value."
    ),
    click.option("--show", multiple=True, metavar="FIELD", help="Add a column with this field of a collection."),
    shared.to_lang,
)
def search(text: tuple[str, ...], k: int, options: Options) -> int:
    """The documents that best match a text."""
    from w2vcli.cli.answers import searches
    from w2vcli.search.searcher import Searcher

    asking = Asking(options)
    searcher = Searcher(asking.lookup(), options)
    return asking.answer(searches(searcher.rows, k, options.paths("show")), [[" ".join(text)]] if text else [])


@click.command()
@click.argument("model", metavar="COLLECTION", type=shared.PATH)
@shared.ruled("min_score")
@click.option("--groups", is_flag=True, help="List the groups that the pairs link, each from its earliest document.")
@shared.as_json
@shared.computes()
def duplicates(groups: bool, as_json: bool, options: Options) -> None:
    """The pairs of documents that are nearly the same, best first.

    An exact copy is paired only with its earliest copy.
    """
    from w2vcli.search.duplicates import Member, Pair, duplicate_rows, group_rows

    embedding = shared.model_file(options).open()
    least = options.get("min_score", 0.9)
    keys = embedding.require_documents().keys
    texts = embedding.openings.get(embedding.language(None)) if os.isatty(1) and not as_json else None
    if groups:
        members = zip(*(part.tolist() for part in group_rows(embedding, least)))
        if texts:
            print_rows((*Member._fields, "text"), ((group, keys[row], texts[row]) for group, row in members), False)
        else:
            print_rows(Member._fields, ((group, keys[row]) for group, row in members), as_json)
        return
    pairs = zip(*(part.tolist() for part in duplicate_rows(embedding, least)))
    if texts:
        print_rows(
            (*Pair._fields, "text a", "text b"),
            ((keys[a], keys[b], score, texts[a], texts[b]) for a, b, score in pairs),
            False,
        )
    else:
        print_rows(Pair._fields, ((keys[a], keys[b], score) for a, b, score in pairs), as_json)
