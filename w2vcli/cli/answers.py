"""Each kind of query, as a way from a line to rows. `query`'s commands and its shell share them."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from w2vcli.cli.printing import print_rows
from w2vcli.corpus.tokenizers import SEPARATORS, WHITESPACE
from w2vcli.formats.tables import Exact
from w2vcli.runtime import report
from w2vcli.runtime.errors import UnknownKey, printable, shown
from w2vcli.runtime.parallel import spans
from w2vcli.vectors.queries import Lookup, signed_terms
from w2vcli.vectors.ranking import Question, similarity

Query = Sequence[str]  # its keys, or its one text
Row = Sequence[object]
Prepared = TypeVar("Prepared")
RANKING = ("query", "rank", "key", "score")
SCORES = ("key", "score")
_SIGN = re.compile(r"(?<=\S)\s+([-+−])\s+(?=\S)")
_QUERIES_AT_ONCE = 1024  # which share a pass over the vectors
_FLOAT32_DIGITS = 9  # enough to give back the same float32


@dataclasses.dataclass(kw_only=True)
class Answerer(Generic[Prepared]):
    """A query is prepared alone, so that its error spoils no other, and then answered with its whole batch."""

    columns: Sequence[str]
    split: Callable[[str], list[Query]]  # a line's queries
    prepare: Callable[[Query], Prepared]  # may raise UnknownKey
    rows: Callable[[list[tuple[str, Prepared]]], Iterable[Row]]  # from each query's text and what was prepared for it

    def answer(self, queries: Sequence[Query], as_json: bool) -> bool:
        """Print the answers, and an error for each query that has none. Returns whether all had one."""
        answered_all = True
        for start, stop in spans(len(queries), _QUERIES_AT_ONCE):
            prepared = []
            for query in queries[start:stop]:
                try:
                    prepared.append((" ".join(query), self.prepare(query)))
                except UnknownKey as error:
                    report.say(f"error: {printable(str(error))}")
                    answered_all = False
            print_rows(self.columns, self.rows(prepared), as_json)
        return answered_all


# From a line to its queries.


def _fields_of(line: str) -> list[str]:
    """A line is split at tabs if it has any, so that a key may hold spaces."""
    if "\t" not in line:
        return WHITESPACE.split(line)
    fields = [field.strip(SEPARATORS) for field in line.split("\t")]
    return [field for field in fields if field]


def is_sum(text: str) -> bool:
    """Such as `king - man + woman`. A sign stands between spaces, so that `-18` and `c++` stay words."""
    return "\t" not in text and _SIGN.search(text) is not None


def terms_of(text: str) -> tuple[list[str], list[str]]:
    """The keys that a sum adds, and those that it subtracts."""
    first, *rest = _SIGN.split(text.strip())
    plus = [first]
    minus = []
    for sign, key in zip(rest[::2], rest[1::2]):
        if sign == "+":
            plus.append(key)
        else:
            minus.append(key)
    return plus, minus


def _is_one_key(lookup: Lookup, text: str) -> bool:
    """Whether a text that may hold spaces is a document's id, a known key, or a phrase that the tokenizer joins."""
    if "\t" in text:
        return False
    if lookup.source == "docs" or lookup.asked.find(text) >= 0:
        return True
    tokenizer = lookup.encoder.tokenizer
    if tokenizer is None or not tokenizer.joining:
        return False
    return tokenizer.tokens(text) == ["_".join(tokenizer.split(text))]


def _query_for_each_key(lookup: Lookup, line: str) -> list[Query]:
    whole = line.strip(SEPARATORS)
    if _is_one_key(lookup, whole):
        return [[whole]]
    return [[key] for key in _fields_of(line)]


def _query_of_keys(line: str) -> list[Query]:
    return [_fields_of(line)]


def _query_of_text(line: str) -> list[Query]:
    text = " ".join(_fields_of(line))
    return [[text]]


def _exactly(count: int, query: Query) -> Query:
    if len(query) != count:
        raise UnknownKey(
            f"expected {count} keys, but found {len(query)} in {shown(' '.join(query))}; "
            "put tabs between keys that hold spaces"
        )
    return query


# From what was prepared to rows.


def _as_prepared(prepared: Iterable[tuple[str, Sequence[Row]]]) -> Iterator[Row]:
    for _, rows in prepared:
        yield from rows


def _numbered(rankings: Iterable[tuple[str, Sequence[Row]]]) -> Iterator[Row]:
    """Each hit, after its query's text and its rank."""
    for text, hits in rankings:
        for rank, hit in enumerate(hits, 1):
            yield text, rank, *hit


def _ranked(
    prepared: list[tuple[str, Question]], lookup: Lookup, k: int, method: str = "", restrict: int | None = None
) -> Iterator[Row]:
    texts = [text for text, _ in prepared]
    questions = [question for _, question in prepared]
    return _numbered(zip(texts, lookup.answer(questions, k, method, restrict)))


# The kinds of query.


def neighbours(
    lookup: Lookup, k: int, restrict: int | None = None, plus: Query = (), minus: Query = ()
) -> Answerer[Question]:
    """A query is a key or a sum. `plus` and `minus` apply to every one, and an empty query asks for them alone."""
    terms = signed_terms(plus, minus)

    def split(line: str) -> list[Query]:
        return [[line.strip(SEPARATORS)]] if is_sum(line) else _query_for_each_key(lookup, line)

    def prepare(query: Query) -> Question:
        if query and is_sum(query[0]) and lookup.asked.find(query[0]) < 0:
            added, subtracted = terms_of(query[0])
            return lookup.neighbours([*added, *plus], [*subtracted, *minus])
        return lookup.neighbours([*query, *plus], minus)

    def rows(prepared: list[tuple[str, Question]]) -> Iterator[Row]:
        with_terms = [(" ".join(filter(None, [text, terms])), question) for text, question in prepared]
        return _ranked(with_terms, lookup, k, restrict=restrict)

    return Answerer(columns=RANKING, split=split, prepare=prepare, rows=rows)


def analogies(lookup: Lookup, k: int, method: str) -> Answerer[Question]:
    def prepare(query: Query) -> Question:
        a, b, c = _exactly(3, query)
        return lookup.analogy(a, b, c, method)

    rows = functools.partial(_ranked, lookup=lookup, k=k, method=method)
    return Answerer(columns=RANKING, split=_query_of_keys, prepare=prepare, rows=rows)


def expansions(lookup: Lookup, k: int) -> Answerer[Question]:
    return Answerer(
        columns=RANKING,
        split=_query_of_text,
        prepare=lambda query: lookup.expansion(query[0]),
        rows=functools.partial(_ranked, lookup=lookup, k=k),
    )


def similarities(lookup: Lookup) -> Answerer[Sequence[Row]]:
    """The second key of a pair is in the language of the answers."""
    second_lookup = lookup.reversed()

    def prepare(query: Query) -> Sequence[Row]:
        a, b = _exactly(2, query)
        _, first = lookup.find(a)
        _, second = second_lookup.find(b)
        return [(a, b, similarity(first, second))]

    return Answerer(columns=("a", "b", "score"), split=_query_of_keys, prepare=prepare, rows=_as_prepared)


def odd_ones(lookup: Lookup) -> Answerer[Sequence[Row]]:
    return Answerer(columns=SCORES, split=_query_of_keys, prepare=lookup.odd, rows=_as_prepared)


def positions(
    lookup: Lookup, plus: Query, minus: Query, k: int, restrict: int | None = None
) -> Answerer[Sequence[Row]]:
    """Where each key lies on an axis. An empty query asks for the k words at both of its ends."""
    axis = lookup.axis(plus, minus)

    def split(line: str) -> list[Query]:
        keys = _fields_of(line)
        if not keys:
            return [[]]
        return [[key] for key in keys]

    def prepare(query: Query) -> Sequence[Row]:
        if not query:
            return lookup.both_ends(axis, k, restrict)
        return [lookup.along(axis, query[0])]

    return Answerer(columns=SCORES, split=split, prepare=prepare, rows=_as_prepared)


def vectors(lookup: Lookup) -> Answerer[Sequence[Row]]:
    def prepare(query: Query) -> Sequence[Row]:
        key = query[0]
        numbers = [Exact(f"{number:.{_FLOAT32_DIGITS}g}") for number in lookup.finite(key).tolist()]
        return [(key, numbers)]

    split = functools.partial(_query_for_each_key, lookup)
    return Answerer(columns=("key", "vector"), split=split, prepare=prepare, rows=_as_prepared)


def searches(
    search: Callable[[str, int], Sequence[Row]], k: int, fields: Sequence[str] = ()
) -> Answerer[Sequence[Row]]:
    """`search` gives a key, a score, a text and these `fields` for each hit."""
    usual = (*RANKING, "text")
    shown_fields = [f"field:{name}" if name in usual else name for name in fields]
    return Answerer(
        columns=(*usual, *shown_fields), split=_query_of_text, prepare=lambda query: search(query[0], k), rows=_numbered
    )
