"""Rated word pairs, in the layouts of the published sets: finding the two columns of words and the one of ratings."""

import itertools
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
_WORD_COLUMNS = 2
_HEADER_LINES = 3  # so many lines without a rating are no evidence against a short set


class Line(NamedTuple):
    """A line of a test set, and the cells that it splits into."""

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


def _numbers_among(cells: list[str]) -> list[float]:
    return [value for value in map(as_number, cells) if value is not None]


def _is_number(line: Line, column: int) -> bool:
    return as_number(_cell(line, column)) is not None


def _numeric_columns(rows: list[Line]) -> list[int]:
    """The columns in which most rows have a number."""
    width = statistics.mode(len(row.cells) for row in rows)
    counts = [sum(_is_number(row, column) for row in rows) for column in range(width)]
    return [column for column, count in enumerate(counts) if count > len(rows) / 2]


def _first_word_column(header: list[str], numeric: list[int]) -> int:
    """The second column if the first numbers the rows. Words may be numbers too, such as products' ids."""
    if header:
        rows_are_numbered = bool(_INDEX_NAME.fullmatch(header[0].casefold()))
    else:
        rows_are_numbered = numeric[0] == 0 and 1 not in numeric and 2 not in numeric
    leaves_a_rating = numeric[-1] > _WORD_COLUMNS
    return 1 if rows_are_numbered and leaves_a_rating else 0


def _could_be_mean(numbers: list[float]) -> bool:
    """Whether the first number lies within the range of the others, as a mean before the single ratings does."""
    return len(numbers) < 2 or min(numbers[1:]) <= numbers[0] <= max(numbers[1:])


def _column_named_rating(header: list[str], candidates: list[int]) -> int | None:
    titles = {column: header[column].casefold().replace("_", " ") for column in candidates if column < len(header)}
    for pattern in _RATING_NAMES:
        for column, title in titles.items():
            if re.search(pattern, title) and not _OTHER_NAMES.search(title):
                return column
    return None


def _rating_column(header: list[str], candidates: list[int], rows: list[Line], name: str) -> int:
    first = candidates[0]
    if len(candidates) == 1:
        return first
    if header:
        chosen = _column_named_rating(header, candidates) or first
        title = shown(header[chosen]) if chosen < len(header) else chosen + 1
        report.notice(f"{name}: the ratings are taken from the column {title}")
        return chosen
    if not all(_could_be_mean(_numbers_among(row.cells[first:])) for row in rows):
        raise DataError(
            f"{name}: has {len(candidates)} columns of numbers and no header; add a header that calls the "
            "rating `similarity`"
        )
    report.notice(f"{name}: the ratings are taken from column {first + 1}")
    return first


def _is_header_of_raters(line: Line, numeric: list[int]) -> bool:
    """A header may number its raters. It still has a title where the rows have their first rating."""
    word_column = next((column for column in range(numeric[-1]) if column not in numeric), numeric[-1])
    return not all(_is_number(line, column) for column in numeric if column <= word_column + _WORD_COLUMNS)


def _header_of(first_row: Line, others: list[Line], numeric: list[int]) -> list[str]:
    """The titles in the last line above the first row that has enough cells, if there is one."""
    above = [line for line in others if line.number < first_row.number and len(line.cells) > _WORD_COLUMNS]
    if not above:
        return []
    header = [cell.lstrip("# ") for cell in max(above).cells]
    if len(header) == len(first_row.cells) - 1 and numeric[0] == 0:  # R gives the column of row names no name
        header.insert(0, "")
    return header


def _rated_pair(row: Line, word_column: int, rating_column: int, name: str) -> tuple[str, str, float]:
    words = row.cells[word_column : word_column + _WORD_COLUMNS]
    rating = as_number(_cell(row, rating_column))
    if rating is None or not all(words):
        raise DataError(f"{name}, line {row.number}: expected two words and a rating, but found {shown(row.text)}")
    return words[0], words[1], rating


def is_rating_first(lines: list[Line]) -> bool:
    """Whether most lines are a number and two words, with no number after them. Row numbers are no ratings."""
    rows = [line for line in lines if len(line.cells) > _WORD_COLUMNS and not _numbers_among(line.cells[1:])]
    numbers = _numbers_among([row.cells[0] for row in rows])
    are_row_numbers = all(later == earlier + 1 for earlier, later in itertools.pairwise(numbers))
    return len(numbers) > len(lines) / 2 and not are_row_numbers


def _with_rating_after_words(line: Line) -> Line:
    rating = line.cells[:1]
    words = line.cells[1 : 1 + _WORD_COLUMNS]
    return line._replace(cells=words + rating + line.cells[1 + _WORD_COLUMNS :])


def read_ratings(lines: list[Line], comments: list[Line], name: str) -> Ratings | None:
    """None if no column holds ratings. A header may be written as the last of the `comments` above the first row."""
    if is_rating_first(lines):
        lines = list(map(_with_rating_after_words, lines))
        comments = list(map(_with_rating_after_words, comments))
    start = next((place for place, line in enumerate(lines) if _numbers_among(line.cells[_WORD_COLUMNS:])), 0)
    rows = lines[start:]
    numeric = _numeric_columns(rows)
    is_mostly_rows = start <= len(rows) + _HEADER_LINES
    if not numeric or numeric[-1] < _WORD_COLUMNS or not is_mostly_rows:
        return None
    if len(rows) > 1 and _is_header_of_raters(rows[0], numeric):
        rows = rows[1:]
    header = _header_of(rows[0], comments + lines, numeric)
    word_column = _first_word_column(header, numeric)
    candidates = [column for column in numeric if column >= word_column + _WORD_COLUMNS]
    rating_column = _rating_column(header, candidates, rows, name)
    return Ratings([_rated_pair(row, word_column, rating_column, name) for row in rows])
