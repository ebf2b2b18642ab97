"""A field's values, which are stored as text, read as the kind of thing that a condition compares them with."""

import datetime
import decimal
import functools
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from w2vcli.runtime.errors import DataError, UsageError, shown

_TRUTH_WORDS = {"true": True, "yes": True, "false": False, "no": False}
_TRUTH_DIGITS = {"1": True, "1.0": True, "0": False, "0.0": False}
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.IGNORECASE)
_CODE = re.compile(r"0\d+")  # such as a postcode, whose zeros matter
_YEAR = re.compile(r"\d{4}")
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d:.+)?)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}")
_MONTHS = 12
_PARTS_OF_A_DAY = 3  # its year, its month and its number
_FIRST_DAY = datetime.datetime(1, 1, 1)  # gives a date the parts that it lacks


class Comparison(NamedTuple):
    wanted: Any
    read: Callable[[str], Any]  # gives None for a value of another kind


def plain_text(text: str) -> str:
    """Without regard to case, and to the spaces around it."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def _truth(text: str) -> bool | None:
    word = plain_text(text)
    return _TRUTH_WORDS.get(word, _TRUTH_DIGITS.get(word))


def _number(text: str) -> decimal.Decimal | None:
    """A decimal, so that long ids are not rounded."""
    return decimal.Decimal(text) if _NUMBER.fullmatch(text.strip()) else None


def _is_day_first(values: Sequence[str]) -> bool:
    """In dates such as 03/04/2024. A number above 12 in any of them tells."""
    dates = [date for value in values if (date := _YEAR_LAST.match(value.strip()))]
    is_day_first = any(int(date[1]) > _MONTHS for date in dates)
    is_month_first = any(int(date[2]) > _MONTHS for date in dates)
    if dates and is_day_first == is_month_first:
        example = shown(min(date[0] for date in dates))
        raise DataError(f"--where cannot tell day from month in dates such as {example}; write them as 2024-03-31")
    return is_day_first


def _moment(text: str, is_day_first: bool = False) -> datetime.datetime | None:
    from dateutil import parser

    text = text.strip()
    if not _YEAR.search(text) or (_NUMBER.fullmatch(text) and not _YEAR.fullmatch(text)):
        return None
    try:
        if _ISO_DATE.fullmatch(text):
            return parser.isoparse(text)
        starts_with_day = is_day_first and _YEAR_LAST.match(text) is not None
        return parser.parse(text, default=_FIRST_DAY, dayfirst=starts_with_day)
    except (ValueError, OverflowError):
        return None


def _period(text: str, parts: int, is_day_first: bool) -> tuple[int, ...] | None:
    """The month or day as written, for 2 or 3 `parts`; for more, the instant, in UTC if it has no zone."""
    moment = _moment(text, is_day_first)
    if moment is None:
        return None
    if parts <= _PARTS_OF_A_DAY:
        return moment.timetuple()[:parts]
    since_first_day = moment.replace(tzinfo=None) - _FIRST_DAY - (moment.utcoffset() or datetime.timedelta())
    return (since_first_day // datetime.timedelta(microseconds=1),)


def _number_or_year(text: str) -> decimal.Decimal | int | None:
    number = _number(text)
    if number is not None:
        return number
    moment = _moment(text)
    return moment.year if moment else None


def comparison_with(wanted: str, values: Sequence[str], is_ordered: bool) -> Comparison:
    """The wanted value decides how the field's `values` are read."""
    wanted = wanted.strip()
    read: Callable[[str], Any]
    if _ISO_DATE.fullmatch(wanted) and _moment(wanted):
        parts = len(re.findall(r"\d+", wanted))
        read = functools.partial(_period, parts=parts, is_day_first=_is_day_first(values))
    elif _NUMBER.fullmatch(wanted) and (is_ordered or not _CODE.fullmatch(wanted)):
        read = _number_or_year if _YEAR.fullmatch(wanted) else _number
    elif is_ordered:
        raise UsageError(f"--where orders numbers, and dates such as 2024-03-31; {shown(wanted)} is neither")
    elif plain_text(wanted) in _TRUTH_WORDS:
        read = _truth
    else:
        read = plain_text
    return Comparison(read(wanted), read)
