"""A test set for search: JSON Lines of a query's `text` and the ids that are `relevant` to it."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from w2vcli.runtime.errors import DataError


class Queries(NamedTuple):
    judged: list[tuple[str, set[str]]]


def read_queries(lines: Iterable[tuple[int, str]], name: str) -> Queries:
    judged = []
    for number, line in lines:
        if line.strip():
            try:
                record = json.loads(line, parse_int=str, strict=False)
                text, relevant = record["text"], record["relevant"]
                relevant = [relevant] if isinstance(relevant, str) else relevant
                if not (
                    isinstance(text, str) and isinstance(relevant, list) and all(isinstance(id, str) for id in relevant)
                ):
                    raise TypeError
            except (ValueError, KeyError, TypeError, RecursionError):
                raise DataError(
                    f'{name}, line {number}: expected a query, such as {{"text": "...", "relevant": ["id"]}}'
                ) from None
            judged.append((text, set(relevant)))
    return Queries(judged)
