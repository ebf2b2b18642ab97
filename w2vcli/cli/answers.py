"""Each kind of query, as a way from a line to rows. `query`'s commands and its shell share them."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from w2vcli.cli.printing import print_rows
from w2vcli.corpus.tokenizers import SEPARATORS, WHITESPACE
from w2vcli.formats.tables import Exact
from w2vcli.runtime import report
from w2vcli.runtime.errors import UnknownKey, printable, shown
from w2vcli.runtime.parallel import spans
from w2vcli.vectors.queries import Lookup, Ranking
from w2vcli.vectors.ranking import Question, similarity

Query = Sequence[str]
Row = Sequence[object]
Prepared = TypeVar("Prepared")
RANKING = ("query", "rank", "key", "score")
SCORES = ("key", "score")


@dataclasses.dataclass
class Answerer(Generic[Prepared]):
    columns: Sequence[str]
    split: Callable[[str], list[Query]]  # a line's queries
    prepare: Callable[[Query], Prepared]  # may raise UnknownKey
    rows: Callable[[list[tuple[str, Prepared]]], Iterable[Row]]  # from each query's text and what was prepared for it

    def answer(self, queries: Sequence[Query], as_json: bool) -> bool:
        """Print the answers, and an error for each query that has none. Returns whether all had one."""
        whole = True
        for start, stop in spans(len(queries), 1024):
            prepared = []
            for query in queries[start:stop]:
                try:
                    prepared.append((" ".join(query), self.prepare(query)))
                except UnknownKey as error:
                    report.say(f"error: {printable(str(error))}")
                    whole = False
            print_rows(self.columns, self.rows(prepared), as_json)
        return whole


def fields_of(line: str) -> list[str]:
    if "\t" not in line:
        return WHITESPACE.split(line)
    return [field for part in line.split("\t") if (field := part.strip(SEPARATORS))]


def _is_phrase(lookup: Lookup, text: str) -> bool:
    embedding = lookup.embedding
    return bool(
        embedding.tokenizer
        and embedding.tokenizer.joining
        and embedding.tokens(text) == ["_".join(embedding.tokenizer.split(text))]
    )


def _single_keys(lookup: Lookup) -> Callable[[str], list[Query]]:
    def split(line: str) -> list[Query]:
        whole = line.strip(SEPARATORS)
        is_one = "\t" not in whole and (
            lookup.source == "docs" or lookup.asked.find(whole) >= 0 or _is_phrase(lookup, whole)
        )
        return [[key] for key in ([whole] if is_one else fields_of(line))]

    return split


def _whole_text(line: str) -> list[Query]:
    return [[" ".join(fields_of(line))]]


def _exactly(count: int, query: Query) -> Query:
    if len(query) != count:
        raise UnknownKey(
            f"expected {count} keys, but found {len(query)} in {shown(' '.join(query))}; "
            "put tabs between keys that hold spaces"
        )
    return query


def _ranked(
    lookup: Lookup, k: int, method: str = "", restrict: int | None = None
) -> Callable[[list[tuple[str, Question]]], Iterable[Row]]:
    def rows(prepared: list[tuple[str, Question]]) -> Iterable[Row]:
        rankings = lookup.answer([question for _, question in prepared], k, method, restrict)
        return ((text, place, *hit) for (text, _), hits in zip(prepared, rankings) for place, hit in enumerate(hits, 1))

    return rows


def neighbours(
    lookup: Lookup, k: int, restrict: int | None = None, plus: Query = (), minus: Query = ()
) -> Answerer[Question]:
    terms = [*(f"+{word}" for word in plus), *(f"-{word}" for word in minus)]
    ranked = _ranked(lookup, k, restrict=restrict)
    return Answerer(
        RANKING,
        _single_keys(lookup),
        lambda query: lookup.neighbours([*query, *plus], minus),
        lambda prepared: ranked([(" ".join(filter(None, [text, *terms])), question) for text, question in prepared]),
    )


def analogies(lookup: Lookup, k: int, method: str) -> Answerer[Question]:
    def prepare(query: Query) -> Question:
        a, b, c = _exactly(3, query)
        return lookup.analogy(a, b, c, method)

    return Answerer(RANKING, lambda line: [fields_of(line)], prepare, _ranked(lookup, k, method))


def similarities(lookup: Lookup, other: Lookup) -> Answerer[Row]:
    def prepare(query: Query) -> Row:
        a, b = _exactly(2, query)
        return a, b, similarity(lookup.find(a)[1], other.find(b)[1])

    return Answerer(
        ("a", "b", "score"), lambda line: [fields_of(line)], prepare, lambda prepared: (row for _, row in prepared)
    )


def odd_ones(lookup: Lookup) -> Answerer[Ranking]:
    return Answerer(
        SCORES,
        lambda line: [fields_of(line)],
        lookup.odd,
        lambda prepared: (row for _, rows in prepared for row in rows),
    )


def positions(lookup: Lookup, plus: Query, minus: Query, k: int, restrict: int | None = None) -> Answerer[Ranking]:
    """On an axis. An empty query asks for both of its ends."""
    axis = lookup.axis(plus, minus)
    return Answerer(
        SCORES,
        lambda line: [[key] for key in fields_of(line)] or [[]],
        lambda query: [lookup.along(axis, query[0])] if query else lookup.both_ends(axis, k, restrict),
        lambda prepared: (row for _, rows in prepared for row in rows),
    )


def vectors(lookup: Lookup) -> Answerer[list[Exact]]:
    def prepare(query: Query) -> list[Exact]:
        return [Exact(f"{number:.9g}") for number in lookup.finite(query[0]).tolist()]

    return Answerer(("key", "vector"), _single_keys(lookup), prepare, lambda prepared: prepared)


def expansions(lookup: Lookup, k: int) -> Answerer[Question]:
    return Answerer(RANKING, _whole_text, lambda query: lookup.expansion(query[0]), _ranked(lookup, k))


def searches(
    search: Callable[[str, int], Sequence[Row]], k: int, fields: Sequence[str] = ()
) -> Answerer[Sequence[Row]]:
    def rows(prepared: list[tuple[str, Sequence[Row]]]) -> Iterable[Row]:
        return ((text, place, *hit) for text, hits in prepared for place, hit in enumerate(hits, 1))

    return Answerer(
        (*RANKING, "text", *(f"field:{name}" if name in (*RANKING, "text") else name for name in fields)),
        _whole_text,
        lambda query: search(query[0], k),
        rows,
    )
