"""The times that events are sorted by: numbers, dates in any usual spelling, and times of day."""

import contextlib
import datetime
import functools
import math
import re
from typing import NamedTuple

from w2vcli.runtime.errors import DataError, shown

DATE_ORDERS = ("month first", "day first", "year first")  # in which a date such as 01-02-03 may be meant

_YEAR_FIRST = DATE_ORDERS.index("year first")
_NUMBER = "a number"
_DATE = "a date"
_TIME_OF_DAY = "a time of day"
_SQLITE_INTEGERS = range(-(2**63) + 1, 2**63)
_REMEMBERED_HOURS = 1 << 17  # 15 years of them
_NO_DATE = datetime.datetime(4, 1, 1)  # fills in what a spelling lacks; it is a leap year, and none that anyone writes
# The zones that change their name in summer, with their hours east of UTC. Any other keeps one name through a column.
_ZONE_HOURS = {
    "UTC": 0,
    "GMT": 0,
    "BST": 1,
    "WET": 0,
    "WEST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "AEST": 10,
    "AEDT": 11,
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
}

_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,19}")
_GROUPED_DIGITS = re.compile(r"[-+]?[\d.]*,[\d.,]*")  # 1,5 and 1,200, which dateutil would take for dates
_CLOCK = re.compile(r"(?<![\d+])(\d{1,2}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?![\d:.,])")
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d{1,2})([-/. ]+)(\d{1,2})[-/. ]+(\d{4}|\d\d?)(?![\d:])")
_EAST_ASIAN_DATE = re.compile(r"(\d{4})[年년] ?(\d{1,2})[月월] ?(\d{1,2})[日일]")
_CAMERA_DATE = re.compile(r"^(\d{4}):(\d\d):(\d\d)(?!\d)")  # as Exif has it
_DOTTED_CLOCK = re.compile(r"(?<=[./-]\d{4} )\d\d?(\.\d\d){1,2}$")
_ANY_CLOCK = re.compile(r"(?<![\d:+-])\d+(?::\d+)+")
# dateutil reads GMT+1 as west of Greenwich, and fails at JavaScript's name of a zone and at a server log's colon.
_MISREAD = re.compile(r"(?:GMT|UTC)(?=[-+]\d)|\([\w ]+\)$|(?<=/\d{4}):")


class _Time(NamedTuple):
    kind: str  # for messages; a column has only one
    values: tuple[float | None, ...]  # that sort as the time does, by DATE_ORDERS; None where it cannot be meant so


def _in_any_order(kind: str, value: float) -> _Time:
    return _Time(kind, (value,) * len(DATE_ORDERS))


def _seconds(moment: datetime.datetime) -> float:
    """A date with no zone counts as UTC."""
    return moment.replace(tzinfo=moment.tzinfo or datetime.timezone.utc).timestamp()


def _zone(name: str | None, offset: int | None) -> datetime.timezone:
    """A zone whose offset is unknown keeps its name, and every other is called UTC."""
    if offset is None and name and name not in _ZONE_HOURS:
        return datetime.timezone(datetime.timedelta(0), name)
    if offset is None:
        return datetime.timezone(datetime.timedelta(hours=_ZONE_HOURS[name or "UTC"]), "UTC")
    return datetime.timezone(datetime.timedelta(seconds=offset), "UTC")


def _moment(spelling: str) -> datetime.datetime | None:
    """A date with no year is none, since Mar-24 may be a month, and a log may run into a new year."""
    import dateutil.parser  # only events need it, and it is slow to load

    if len(_ANY_CLOCK.findall(spelling)) > 1:  # dateutil would ignore all but the last
        return None
    try:
        moment = dateutil.parser.parse(spelling, default=_NO_DATE, tzinfos=_zone)
    except (ValueError, ArithmeticError):
        return None
    is_time_of_day = moment.date() == _NO_DATE.date()
    return moment if is_time_of_day or moment.year != _NO_DATE.year else None


def _full_year(digits: str) -> int:
    import dateutil.parser

    return int(digits) if len(digits) > 2 else dateutil.parser.parserinfo().convertyear(int(digits))


def _moments(spelling: str) -> list[datetime.datetime | None]:
    """One for each of DATE_ORDERS. A year has two digits, or four."""
    date = _NUMERIC_DATE.search(spelling)
    if not date:
        return [_moment(spelling)] * len(DATE_ORDERS)
    first, _, second, last = date.groups()

    def moment_on(year: str, month: str, day: str) -> datetime.datetime | None:
        if len(year) == 1 or len(day) > 2:
            return None
        return _moment(spelling.replace(date[0], f"{_full_year(year)}-{month:0>2}-{day:0>2}", 1))

    return [moment_on(last, first, second), moment_on(last, second, first), moment_on(first, second, last)]


@functools.lru_cache(_REMEMBERED_HOURS)
def _spelt_time(spelling: str) -> _Time | None:
    moments = _moments(spelling)
    some_moment = next(filter(None, moments), None)
    if some_moment is None or _GROUPED_DIGITS.fullmatch(spelling):
        return None
    kind = _TIME_OF_DAY if some_moment.year == _NO_DATE.year else _DATE
    if some_moment.tzname() != "UTC":
        kind += f" in the zone {some_moment.tzname()}"
    return _Time(kind, tuple(_seconds(moment) if moment else None for moment in moments))


def _date_or_time_of_day(spelling: str) -> _Time | None:
    """dateutil is slow, so it is asked once for each hour, and the minutes and seconds are added to its answer."""
    spelling = _MISREAD.sub(" ", spelling)
    spelling = _CAMERA_DATE.sub(r"\1-\2-\3", spelling)
    spelling = _DOTTED_CLOCK.sub(lambda clock: clock[0].replace(".", ":"), spelling)
    if not spelling.isascii():
        spelling = _EAST_ASIAN_DATE.sub(r"\1-\2-\3 ", spelling)
    clock = _CLOCK.search(spelling)
    if not clock:
        return _spelt_time(spelling)
    hour = _spelt_time(f"{spelling[: clock.end(1)]}:00{spelling[clock.end() :]}")
    if hour is None:
        return None
    seconds = 60 * int(clock[2]) + float(clock[3] or 0)
    return _Time(hour.kind, tuple(None if value is None else value + seconds for value in hour.values))


def _time_of(spelling: str) -> _Time | None:
    if _WHOLE_NUMBER.fullmatch(spelling) and int(spelling) in _SQLITE_INTEGERS:
        return _in_any_order(_NUMBER, int(spelling))  # a float would round nanoseconds
    with contextlib.suppress(ValueError):
        number = float(spelling)
        return _in_any_order(_NUMBER, number) if math.isfinite(number) else None
    with contextlib.suppress(ValueError):
        return _in_any_order(_DATE, _seconds(datetime.datetime.fromisoformat(spelling)))
    return _date_or_time_of_day(spelling)


def _formatted_time(spelling: str, date_format: str) -> _Time | None:
    try:
        return _in_any_order(_DATE, _seconds(datetime.datetime.strptime(spelling, date_format)))
    except (ValueError, re.error):
        return None


def has_format(spelling: str, date_format: str) -> bool:
    return _formatted_time(spelling, date_format) is not None


class TimeColumn:
    """Reads the times of one field, and learns from them whether the day comes first."""

    def __init__(self, name: str, date_format: str = "") -> None:
        self.name = name
        self.unclear_date = ""  # the first that may be meant in more than one way
        self._date_format = date_format
        self._kind = ""
        self._orders = list(range(len(DATE_ORDERS)))
        self._earliest = [math.inf] * len(DATE_ORDERS)
        self._latest = [-math.inf] * len(DATE_ORDERS)

    @property
    def possible_orders(self) -> list[int]:
        """The positions in DATE_ORDERS that suit every time so far. One stands for all if they agree on every time."""
        if not self.unclear_date:
            return self._orders[:1]
        return [order for order in self._orders if order != _YEAR_FIRST or self._may_start_with_year()]

    def _may_start_with_year(self) -> bool:
        """It is usual only between hyphens. Elsewhere the sign of it is that the events then lie closest in time."""
        date = _NUMERIC_DATE.search(self.unclear_date)
        if date and date[2] == "-":
            return True
        spans = {order: self._latest[order] - self._earliest[order] for order in self._orders}
        return spans[_YEAR_FIRST] == min(spans.values())

    def read(self, spelling: str, place: str) -> tuple[float | None, ...]:
        """A value to sort by for each of DATE_ORDERS."""
        time = _formatted_time(spelling, self._date_format) if self._date_format else _time_of(spelling)
        if time is None:
            raise self._unreadable(spelling, place)
        self._kind = self._kind or time.kind
        if time.kind != self._kind:
            raise DataError(f"{place}: {self.name!r} is {time.kind} here, and {self._kind} in earlier events")
        if None in time.values:
            self._narrow_orders(time, spelling, place)
        if not self.unclear_date and len(set(time.values) - {None}) > 1:
            self.unclear_date = spelling
        if self.unclear_date and _YEAR_FIRST in self._orders:
            self._widen_spans(time)
        return time.values

    def _widen_spans(self, time: _Time) -> None:
        for order, value in enumerate(time.values):
            if value is not None:
                self._earliest[order] = min(self._earliest[order], value)
                self._latest[order] = max(self._latest[order], value)

    def _narrow_orders(self, time: _Time, spelling: str, place: str) -> None:
        self._orders = [order for order in self._orders if time.values[order] is not None]
        if not self._orders:
            raise DataError(
                f"{place}: {self.name!r} is {shown(spelling)}, and earlier events have the day and the month in "
                "another order; write all dates in one way, which --date-format may name"
            )

    def _unreadable(self, spelling: str, place: str) -> DataError:
        start = f"{place}: {self.name!r} is {shown(spelling)}"
        if self._date_format:
            return DataError(f"{start}, which does not fit --date-format {shown(self._date_format)}")
        return DataError(
            f"{start}, and --order-by needs a number, a date with its year, or a time of day; say how it is written, "
            "as in --date-format '%d.%m.%Y %H.%M', or leave out --order-by, to keep the file's order"
        )
