"""A test set for search: JSON Lines of a query's `text` and the ids that are `relevant` to it."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from w2vcli.runtime.errors import DataError


class Queries(NamedTuple):
    judged: list[tuple[str, set[str]]]


def _parse_query(line: str) -> tuple[str, set[str]]:
    record = json.loads(line, parse_int=str, strict=False)
    text = record["text"]
    relevant = record["relevant"]
    if isinstance(relevant, str):
        relevant = [relevant]
    is_list_of_ids = isinstance(relevant, list) and all(isinstance(key, str) for key in relevant)
    if not isinstance(text, str) or not is_list_of_ids:
        raise TypeError("not a query")
    return text, set(relevant)


def read_queries(lines: Iterable[tuple[int, str]], name: str) -> Queries:
    judged = []
    for number, line in lines:
        if not line.strip():
            continue
        try:
            judged.append(_parse_query(line))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise DataError(
                f'{name}, line {number}: expected a query, such as {{"text": "...", "relevant": ["id"]}}'
            ) from None
    return Queries(judged)
