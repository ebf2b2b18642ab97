"""`w2vcli query search` and `w2vcli query duplicates`"""

import os
from typing import TYPE_CHECKING

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.asking import Asking, answer_count, query_command
from w2vcli.cli.commands import Command
from w2vcli.cli.printing import print_rows
from w2vcli.runtime.errors import DataError, NotAModel

if TYPE_CHECKING:
    from w2vcli.search.collection import Collection


@query_command(
    click.argument("text", nargs=-1, metavar="[TEXT]"),
    answer_count,
    shared.ruled("lexical", "feedback"),
    shared.file_option(
        "--in", "Rank these vectors, from `w2vcli infer`, not the model's documents.", "among", multiple=True
    ),
    click.option(
        "--where",
        multiple=True,
        metavar="FIELD=VALUE",
        help="Only documents of a collection with this value; also !=, <, <=, > and >=.",
    ),
    click.option("--show", multiple=True, metavar="FIELD", help="Add a column with this field of a collection."),
    shared.to_lang,
)
def search(text: tuple[str, ...], k: int, lexical: float | None, feedback: int | None, options: Options) -> int:
    """The documents that best match a text."""
    from w2vcli.cli.answers import searches
    from w2vcli.files.collections import collection_to_search
    from w2vcli.search.conditions import conditions_of
    from w2vcli.search.hits import place_fields
    from w2vcli.search.searcher import Searcher
    from w2vcli.vectors.loading import ModelFile

    asking = Asking(options)
    among = [ModelFile(path, asking.reading.for_side_file()) for path in options.strings("among")]
    shown_fields = options.strings("show")
    collection = collection_to_search(asking.model, among)
    searcher = Searcher(
        collection,
        lang=asking.lang,
        to_lang=asking.to_lang,
        lexical=lexical,
        feedback=feedback,
        where=conditions_of(options.strings("where")),
        show=shown_fields,
    )
    queries = [[" ".join(text)]] if text else []
    places = place_fields(collection.records)
    columns = places + [f"field:{name}" if name in places else name for name in shown_fields]
    return asking.answer(searches(searcher.rows, k, columns), queries)


def _print_groups(collection: "Collection", least: float, threads: int, with_text: bool, as_json: bool) -> None:
    from w2vcli.search.duplicates import Member, group_rows

    keys = collection.documents.keys
    groups, rows = group_rows(collection, least, threads)
    members = zip(groups.tolist(), rows.tolist())
    if with_text:
        lines = ((group, keys[row], collection.snippet(row)) for group, row in members)
        print_rows((*Member._fields, "text"), lines, as_json)
    else:
        print_rows(Member._fields, ((group, keys[row]) for group, row in members), as_json)


def _print_pairs(collection: "Collection", least: float, threads: int, with_text: bool, as_json: bool) -> None:
    from w2vcli.search.duplicates import Pair, duplicate_rows

    keys = collection.documents.keys
    found = duplicate_rows(collection, least, threads)
    pairs = zip(found.firsts.tolist(), found.seconds.tolist(), found.scores.tolist())
    if with_text:
        lines = ((keys[a], keys[b], score, collection.snippet(a), collection.snippet(b)) for a, b, score in pairs)
        print_rows((*Pair._fields, "text a", "text b"), lines, as_json)
    else:
        print_rows(Pair._fields, ((keys[a], keys[b], score) for a, b, score in pairs), as_json)


@click.command(cls=Command)
@click.argument("model", metavar="COLLECTION", type=shared.PATH)
@shared.ruled("min_score")
@click.option("--groups", is_flag=True, help="List the groups that the pairs link, each from its earliest document.")
@shared.as_json
@shared.computes()
def duplicates(groups: bool, as_json: bool, options: Options) -> None:
    """The pairs of documents that are nearly the same, best first.

    An exact copy is paired only with its earliest copy.
    """
    from w2vcli.files.collections import collection_of
    from w2vcli.files.opening import open_model
    from w2vcli.runtime.machine import usable_cores
    from w2vcli.search.duplicates import DEFAULT_MIN_SCORE

    file = shared.given_model(options)
    try:
        collection = collection_of(open_model(file))
    except NotAModel:
        raise DataError(
            f"{file.path}: not a collection or a model; `w2vcli index` makes a collection of a corpus, and "
            "`w2vcli filter --drop-duplicates` writes a corpus without its copies"
        ) from None
    least = options.get("min_score", DEFAULT_MIN_SCORE)
    threads = options.get("threads", usable_cores())
    with_text = collection.has_snippets and os.isatty(1) and not as_json
    if groups:
        _print_groups(collection, least, threads, with_text, as_json)
    else:
        _print_pairs(collection, least, threads, with_text, as_json)
