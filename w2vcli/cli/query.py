"""`w2vcli query` and its commands."""

from typing import TYPE_CHECKING

import click

from w2vcli.api.options import Options
from w2vcli.cli import options as shared
from w2vcli.cli.asking import DEFAULT_ANSWERS, Asking, answer_count, query_command
from w2vcli.cli.commands import Group
from w2vcli.cli.search import duplicates, search
from w2vcli.runtime.errors import UsageError

if TYPE_CHECKING:
    from w2vcli.cli.answers import Query

_SIGNS = frozenset("+-−")
_SIDE = click.Choice(["words", "docs"])
_docs = click.option("--docs", is_flag=True, help="The keys are document ids.")


@click.group("query", cls=Group)
def command() -> None:
    """Ask a model for neighbours, analogies, documents and more.

    With no words, a command reads one query a line from stdin. A line is split at tabs if it has any.
    """


def _one_query(words: tuple[str, ...], count: int) -> "list[Query]":
    """The query that the arguments make, or no query if stdin has them."""
    if len(words) not in (0, count):
        raise UsageError(f"give {count} keys, not {len(words)}; or none, to read them from stdin")
    return [words] if words else []


@query_command(
    click.argument("keys", nargs=-1, metavar="[KEY]..."),
    answer_count,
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
    """The nearest words or documents, by cosine.

    Each KEY is a query of its own, unless + or - stands between them.
    """
    from w2vcli.cli.answers import neighbours

    asking = Asking(options)
    if every and (keys or plus or minus):
        raise UsageError("--all asks for every key, so it takes no KEY, --plus or --minus")
    lookup = asking.lookup(source, target)
    if every:
        keys = tuple(lookup.keys_with_neighbours())
        if not keys:
            return 0
    queries: list[Query] = [[key] for key in keys]
    if not every and _SIGNS.intersection(keys[1:-1]):
        queries = [[" ".join(keys)]]
    if not keys and (plus or minus):
        queries = [[]]  # the sum alone
    return asking.answer(neighbours(lookup, k, restrict, plus, minus), queries)


@query_command(
    click.argument("words", nargs=-1, metavar="[A B C]"), answer_count, shared.ruled("method"), shared.to_lang
)
def analogy(words: tuple[str, ...], k: int, method: str | None, options: Options) -> int:
    """A is to B as C is to what?"""
    from w2vcli.cli.answers import analogies

    asking = Asking(options)
    return asking.answer(analogies(asking.lookup(), k, method or "3cosadd"), _one_query(words, 3))


@query_command(click.argument("keys", nargs=-1, metavar="[A B]"), _docs, shared.to_lang)
def similarity(keys: tuple[str, ...], docs: bool, options: Options) -> int:
    """The cosine of two words or documents. B is in --to-lang."""
    from w2vcli.cli.answers import similarities

    asking = Asking(options)
    lookup = asking.lookup("docs" if docs else "words")
    return asking.answer(similarities(lookup), _one_query(keys, 2))


@query_command(click.argument("keys", nargs=-1, metavar="[KEY]..."), _docs)
def vector(keys: tuple[str, ...], docs: bool, options: Options) -> int:
    """The numbers of a word's or a document's vector."""
    from w2vcli.cli.answers import vectors

    asking = Asking(options)
    return asking.answer(vectors(asking.lookup("docs" if docs else "words")), [[key] for key in keys])


@query_command(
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
    asking = Asking(options)
    k = options.get("k", DEFAULT_ANSWERS)
    answerer = positions(asking.lookup(), plus, minus, k, options.number("restrict"))
    if not words:
        return asking.answer(answerer, [[]])  # both ends
    return asking.answer(answerer, [[word] for word in words])


@query_command(click.argument("words", nargs=-1, metavar="[WORD]..."))
def odd(words: tuple[str, ...], options: Options) -> int:
    """Which word does not belong? The oddest comes first."""
    from w2vcli.cli.answers import odd_ones
    from w2vcli.vectors.queries import FEWEST_FOR_ODD

    if 0 < len(words) < FEWEST_FOR_ODD:
        raise UsageError(f"give {FEWEST_FOR_ODD} words or more, not {len(words)}; or none, to read them from stdin")
    asking = Asking(options)
    return asking.answer(odd_ones(asking.lookup()), [words] if words else [])


@query_command(click.argument("text", nargs=-1, metavar="[TEXT]"), answer_count, shared.to_lang)
def expand(text: tuple[str, ...], k: int, options: Options) -> int:
    """Words to add to a search query."""
    from w2vcli.cli.answers import expansions

    asking = Asking(options)
    return asking.answer(expansions(asking.lookup(), k), [[" ".join(text)]] if text else [])


@query_command(answer_count, shared.to_lang, marks_ends=False)
def shell(k: int, options: Options) -> int:
    """A prompt for all of these, with history and word completion."""
    from w2vcli.cli.shell import Shell

    Shell(Asking(options), k).run()
    return 0


for _query in (nn, analogy, similarity, vector, axis, odd, expand, search, duplicates, shell):
    command.add_command(_query)
