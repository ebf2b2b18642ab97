"""`w2vcli query` and its commands."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.printing import emit, print_rows
from w2vcli.corpus.reading import Reading
from w2vcli.formats.tables import json_line
from w2vcli.runtime import report
from w2vcli.runtime.errors import UsageError

if TYPE_CHECKING:
    from w2vcli.cli.answers import Answerer, Prepared, Query
    from w2vcli.vectors.queries import Lookup

_SIDE = click.Choice(["words", "docs"])
_k = click.option("-k", type=shared.POSITIVE, default=10, metavar="N", help="Answers for each query.  [default: 10]")
_mark_end = click.option(
    "--mark-end",
    is_flag=True,
    help='End the answer to each line of stdin with an empty line, or with --json {"end": true}.',
)
_docs = click.option("--docs", is_flag=True, help="The keys are document ids.")


@click.group("query")
def command() -> None:
    """Ask a model for neighbours, analogies, documents and more.

    With no words, a command reads one query a line from stdin. A line is split at tabs if it has any.
    """


class _Asking:
    """An open model, and the options that every query has."""

    def __init__(self, options: Options) -> None:
        self.reading, self.embedding = Reading.of(options), shared.model_file(options).open()
        self.lang, self.to_lang, self.as_json = options.text("lang"), options.text("to_lang"), "as_json" in options
        self._mark_end = "mark_end" in options

    def lookup(self, source: str = "words", target: str | None = None) -> "Lookup":
        from w2vcli.vectors.queries import Lookup

        return Lookup(self.embedding, source, target or source, self.lang, self.to_lang)

    def answer(self, answerer: "Answerer[Prepared]", queries: "Sequence[Query]") -> int:
        """The queries given, or else those of stdin."""
        from w2vcli.formats.streams import arriving_lines

        if queries:
            return int(not self._answer(answerer, queries))
        if os.isatty(0):
            report.notice("reading one query a line; Ctrl-D ends")
        whole = True
        for lines in arriving_lines(self.reading if self.embedding.format == "w2v" else self.reading.for_side_file()):
            for batch in [[line] for line in lines] if self._mark_end else [lines]:
                whole &= self._answer(
                    answerer, [own for line in batch if line.strip(" \t\0\f\v") for own in answerer.split(line)]
                )
        return int(not whole)

    def _answer(self, answerer: "Answerer[Prepared]", queries: "Sequence[Query]") -> bool:
        whole = answerer.answer(queries, self.as_json)
        if self._mark_end:
            emit(json_line(("end", "ok"), (True, whole)) if self.as_json else "\n")
        return whole


def _query(*own: shared.Decorator, marks_ends: bool = True) -> Callable[[shared.Callback], click.Command]:
    """A command with its `own` options, and those of every query."""
    own += (_mark_end,) if marks_ends else ()
    common = (shared.lang, shared.ruled("limit"), shared.model_reading, shared.as_json, shared.computes())
    options = shared.together(click.argument("model", type=shared.PATH), *own, *common)
    return lambda function: command.command(function.__name__)(options(function))


def _fixed(words: tuple[str, ...], count: int) -> "list[Query]":
    if len(words) not in (0, count):
        raise UsageError(f"give {count} keys, not {len(words)}; or none, to read them from stdin")
    return [words] if words else []


@_query(
    click.argument("keys", nargs=-1, metavar="[KEY]..."),
    _k,
    click.option("--from", "source", type=_SIDE, default="words", help="What the keys are.  [default: words]"),
    click.option("--to", "target", type=_SIDE, help="What the answers are.  [default: as --from]"),
    shared.ruled("restrict"),
    click.option("--plus", multiple=True, metavar="WORD", help="Add this word's vector."),
    click.option("--minus", multiple=True, metavar="WORD", help="Subtract this word's vector."),
    click.option("--all", "every", is_flag=True, help="Ask for every key of the model."),
    shared.to_lang,
)
def nn(
    keys: tuple[str, ...],
    k: int,
    source: str,
    target: str | None,
    restrict: int | None,
    plus: tuple[str, ...],
    minus: tuple[str, ...],
    every: bool,
    options: Options,
) -> int:
    """The nearest words or documents, by cosine."""
    from w2vcli.cli.answers import neighbours

    asking = _Asking(options)
    if every and (keys or plus or minus):
        raise UsageError("--all asks for every key, so it takes no KEY, --plus or --minus")
    lookup = asking.lookup(source, target)
    queries: list[Query] = [[key] for key in keys] or [[]] * bool(plus or minus)
    if every:
        queries = [[key] for key in lookup.keys_with_neighbours()]
    return 0 if every and not queries else asking.answer(neighbours(lookup, k, restrict, plus, minus), queries)


@_query(click.argument("words", nargs=-1, metavar="[A B C]"), _k, shared.ruled("method"), shared.to_lang)
def analogy(words: tuple[str, ...], k: int, method: str | None, options: Options) -> int:
    """A is to B as C is to what?"""
    from w2vcli.cli.answers import analogies

    asking = _Asking(options)
    return asking.answer(analogies(asking.lookup(), k, method or "3cosadd"), _fixed(words, 3))


@_query(click.argument("keys", nargs=-1, metavar="[A B]"), _docs, shared.to_lang)
def similarity(keys: tuple[str, ...], docs: bool, options: Options) -> int:
    """The cosine of two words or documents. B is in --to-lang."""
    from w2vcli.cli.answers import similarities

    asking = _Asking(options)
    lookup = asking.lookup("docs" if docs else "words")
    return asking.answer(similarities(lookup, lookup.reversed()), _fixed(keys, 2))


@_query(click.argument("keys", nargs=-1, metavar="[KEY]..."), _docs)
def vector(keys: tuple[str, ...], docs: bool, options: Options) -> int:
    """The numbers of a word's or a document's vector."""
    from w2vcli.cli.answers import vectors

    asking = _Asking(options)
    return asking.answer(vectors(asking.lookup("docs" if docs else "words")), [[key] for key in keys])


@_query(
    click.argument("words", nargs=-1, metavar="[WORD]..."),
    click.option("--plus", multiple=True, required=True, metavar="WORD", help="A word at the positive end."),
    click.option("--minus", multiple=True, required=True, metavar="WORD", help="A word at the negative end."),
    click.option("-k", type=shared.POSITIVE, metavar="N", help="With no WORD: words at each end.  [default: 10]"),
    shared.ruled("restrict"),
    marks_ends=False,
)
def axis(words: tuple[str, ...], plus: tuple[str, ...], minus: tuple[str, ...], options: Options) -> int:
    """Each word's cosine with a direction, such as she - he.

    With no WORD, the words at both ends. Repeat --plus and --minus for a steadier axis.
    """
    from w2vcli.cli.answers import positions

    if words and ("k" in options or "restrict" in options):
        raise UsageError("-k and --restrict choose the ends of the axis, so they take no WORD")
    asking = _Asking(options)
    answerer = positions(asking.lookup(), plus, minus, options.get("k", 10), options.number("restrict"))
    return asking.answer(answerer, [[word] for word in words] or [[]])


@_query(click.argument("words", nargs=-1, metavar="[WORD]..."))
def odd(words: tuple[str, ...], options: Options) -> int:
    """Which word does not belong? The oddest comes first."""
    from w2vcli.cli.answers import odd_ones

    if 0 < len(words) < 3:
        raise UsageError(f"give 3 words or more, not {len(words)}; or none, to read them from stdin")
    asking = _Asking(options)
    return asking.answer(odd_ones(asking.lookup()), [words] if words else [])


@_query(click.argument("text", nargs=-1, metavar="[TEXT]"), _k, shared.to_lang)
def expand(text: tuple[str, ...], k: int, options: Options) -> int:
    """Words to add to a search query."""
    from w2vcli.cli.answers import expansions

    asking = _Asking(options)
    return asking.answer(expansions(asking.lookup(), k), [[" ".join(text)]] if text else [])


@_query(
    click.argument("text", nargs=-1, metavar="[TEXT]"),
    _k,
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

    asking = _Asking(options)
    searcher = Searcher(asking.lookup(), options)
    return asking.answer(searches(searcher.rows, k, options.paths("show")), [[" ".join(text)]] if text else [])


@command.command()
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


@_query(_k, shared.to_lang, marks_ends=False)
def shell(k: int, options: Options) -> int:
    """A prompt for all of these, with history and word completion."""
    from w2vcli.cli.shell import Shell

    asking = _Asking(options)
    Shell(asking.lookup(), k, asking.as_json).run()
    return 0
