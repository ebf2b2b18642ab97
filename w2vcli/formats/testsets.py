"""Test sets: analogies, four words a line under `: section` lines; or ratings, two words and a number a line."""

import csv
import math
from typing import NamedTuple

from w2vcli.errors import DataError, shown
from w2vcli.formats.streams import name_of, read_lines
from w2vcli.settings.reading import Reading


class Analogies(NamedTuple):
    sections: list[tuple[str, list[list[str]]]]


class Ratings(NamedTuple):
    pairs: list[tuple[str, str, float]]


def _rating(field: str) -> float | None:
    try:
        value = float(field.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _fields(line: str) -> list[str]:
    """Split at tabs, semicolons or commas if that gives a row, else at white space."""
    for delimiter in "\t;,":
        if line.count(delimiter) >= 2 and len(line) < 10_000:
            row = next(csv.reader([line.replace("\0", " ")], delimiter=delimiter, skipinitialspace=True))
            row = row if len(row) >= 3 else line.split(delimiter)  # a lone quote is a word
            if len(fields := [field.strip() for field in row if field.strip()]) >= 3:
                return fields
    return line.split()


def read_testset(path: str, reading: Reading) -> Analogies | Ratings:
    lines = [(number, line.strip(), _fields(line)) for number, line in read_lines(path, reading) if line.strip(" \t,;")]
    lines = [
        (number, line, fields) for number, line, fields in lines if not line.startswith("#") or _is_pair_of_hash(fields)
    ]

    def refusal(number: int, line: str, expected: str) -> DataError:
        return DataError(f"{name_of(path)}, line {number}: expected {expected}, but found {shown(line)}")

    if not lines:
        raise DataError(f"{name_of(path)}: the test set is empty")
    first = lines[0][2]
    columns = len(first) if len(first) > 3 and _rating(first[2]) is None else 3  # a header may name further ones
    rated = [3 <= len(fields) <= columns and _rating(fields[2]) is not None for _, _, fields in lines]
    if 2 * sum(rated) >= len(lines):
        pairs = []
        for place, ((number, line, fields), is_rated) in enumerate(zip(lines, rated)):
            if is_rated:
                pairs.append((fields[0], fields[1], _rating(fields[2]) or 0.0))
            elif place or len(fields) < 3:  # the first line may name the columns
                raise refusal(number, line, "two words and a rating")
        return Ratings(pairs)
    sections: list[tuple[str, list[list[str]]]] = [("", [])]
    for number, line, fields in lines:
        if line.startswith(":") and len(fields) != 4 or line.startswith(": "):
            sections.append((line[1:].strip(" \t,;"), []))
        elif len(fields) == 4 and not _has_stray_number(fields):
            sections[-1][1].append(fields)
        else:
            raise refusal(number, line, "four words (an analogy), or two words and a rating")
    return Analogies(sections)


def _has_stray_number(fields: list[str]) -> bool:
    """In a : b :: c : d, a number stands opposite a number. One that does not is a rating."""
    a, b, c, d = (_rating(field) is not None for field in fields)
    return (c and not a) or (d and not b)


def _is_pair_of_hash(fields: list[str]) -> bool:
    """`#` starts a comment, except as the first word of a rated pair."""
    return len(fields) == 3 and _rating(fields[2]) is not None and "." in fields[2].replace(",", ".")
