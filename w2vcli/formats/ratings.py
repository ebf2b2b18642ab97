"""Rated word pairs, in the layouts of the published sets: finding the two columns of words and the one of ratings."""

import math
import re
import statistics
from typing import NamedTuple

from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, shown

# Names of a column of ratings, the surest first; and of columns that only describe the ratings.
_RATING_NAMES = [r"sim(ilarity|lex|verb|\b)|related", r"score|rating|gold|human", r"mean|avg|average"]
_OTHER_NAMES = re.compile(r"\bsd\b|std|dev|var|count|num|raters|assoc|conc|freq|\bn\b")
_INDEX_NAME = re.compile(r"|#|id|index|no\.?|row|pair.?(id)?|unnamed: 0")


class Line(NamedTuple):
    number: int
    text: str
    cells: list[str]


class Ratings(NamedTuple):
    pairs: list[tuple[str, str, float]]


def as_number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _cell(line: Line, column: int) -> str:
    return line.cells[column] if column < len(line.cells) else ""


def _numeric_columns(rows: list[Line]) -> list[int]:
    width = statistics.mode(len(row.cells) for row in rows)
    return [own for own in range(width) if 2 * sum(as_number(_cell(row, own)) is not None for row in rows) > len(rows)]


def _first_word_column(header: list[str], numeric: list[int]) -> int:
    """After a column that numbers the rows. Words may be numbers too, such as products' ids."""
    indexed = _INDEX_NAME.fullmatch(header[0].casefold()) if header else numeric[0] == 0 and not {1, 2} & {*numeric}
    return int(bool(indexed) and numeric[-1] >= 3)


def _rating_column(header: list[str], candidates: list[int], rows: list[Line], name: str) -> int:
    if len(candidates) == 1:
        return candidates[0]
    if not header:  # the mean may be followed by the single ratings
        for row in rows:
            first, *others = [
                value for cell in row.cells[candidates[0] :] if (value := as_number(cell)) is not None
            ] or [0]
            if others and not min(others) <= first <= max(others):
                raise DataError(
                    f"{name}: has {len(candidates)} columns of numbers and no header; add a header that calls the "
                    "rating `similarity`"
                )
        report.notice(f"{name}: the ratings are taken from column {candidates[0] + 1}")
        return candidates[0]
    names = {own: header[own].casefold().replace("_", " ") for own in candidates if own < len(header)}
    named = (
        own
        for pattern in _RATING_NAMES
        for own, text in names.items()
        if re.search(pattern, text) and not _OTHER_NAMES.search(text)
    )
    chosen = next(named, candidates[0])
    report.notice(
        f"{name}: the ratings are taken from the column {shown(header[chosen]) if chosen in names else chosen + 1}"
    )
    return chosen


def read_ratings(lines: list[Line], comments: list[Line], name: str) -> Ratings | None:
    """None if no column holds ratings. A header may be written as the last of the `comments` above the first row."""
    start = next(
        (place for place, line in enumerate(lines) if any(as_number(own) is not None for own in line.cells[2:])), 0
    )
    if not (numeric := _numeric_columns(lines[start:])) or numeric[-1] < 2 or 2 * (len(lines) - start) < len(lines) - 3:
        return None
    word_column = next((own for own in range(numeric[-1]) if own not in numeric), numeric[-1])
    if not all(
        as_number(_cell(lines[start], own)) is not None for own in numeric if own <= word_column + 2
    ) and start + 1 < len(lines):
        start += 1  # a header that numbers its raters
    above = [line for line in [*comments, *lines[:start]] if line.number < lines[start].number and len(line.cells) > 2]
    header, rows = [cell.lstrip("# ") for cell in max(above).cells] if above else [], lines[start:]
    if len(header) == len(rows[0].cells) - 1 and numeric[0] == 0:  # R gives the column of row names no name
        header.insert(0, "")
    first = _first_word_column(header, numeric)
    column = _rating_column(header, [own for own in numeric if own >= first + 2], rows, name)
    pairs = []
    for row in rows:
        if (rating := as_number(_cell(row, column))) is None or not all(row.cells[first : first + 2]):
            raise DataError(f"{name}, line {row.number}: expected two words and a rating, but found {shown(row.text)}")
        pairs.append((row.cells[first], row.cells[first + 1], rating))
    return Ratings(pairs)
