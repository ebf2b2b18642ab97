"""From a table of events, such as purchases or clicks, to one sequence for each user. SQLite sorts them on disk."""

import contextlib
import itertools
import operator
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.cells import has_no_value, key_of
from w2vcli.corpus.records.items import Part, Record
from w2vcli.corpus.records.times import DATE_ORDERS, TimeColumn, has_format
from w2vcli.corpus.records.values import BETWEEN_TIMES, record_of, wanted_fields
from w2vcli.corpus.sources import Joined, PythonDocuments
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, shown


class Event(NamedTuple):
    place: str  # for messages
    record: Record  # its id is the group, and its tag the times


def events_in_files(parts: Iterable[Part]) -> Iterator[Event]:
    for part in parts:
        for record in part.items:
            assert isinstance(record, Record)  # no format of plain text takes --group-by
            yield Event(f"{part.name}, line {record.line}", record)


def events_in_documents(documents: PythonDocuments, reading: Reading) -> Iterator[Event]:
    fields = wanted_fields(reading)
    for number, values in enumerate(documents.items, 1):
        place = f"event {number}"
        if not isinstance(values, Mapping):
            raise DataError(f"{place}: is not a record, which --group-by needs; give a data frame or dictionaries")
        yield Event(place, record_of(values, fields, place))


def _items_of(text: str) -> str:
    """Joined by NUL, and each with single spaces between its words."""
    items = text.split("\0") if isinstance(text, Joined) else [text.replace("\0", " ")]
    return "\0".join(key_of(" ".join(item.split())) for item in items if not has_no_value(item))


def _time_columns(first_times: Sequence[str], reading: Reading) -> list[TimeColumn]:
    """Of several fields, --date-format describes those whose first time it fits."""
    names = wanted_fields(reading).tag.names
    formats = [reading.date_format if has_format(time, reading.date_format) else "" for time in first_times]
    if not any(formats):
        formats = [reading.date_format] * len(names)
    return list(map(TimeColumn, names, formats))


class _EventTable:
    """The events on disk. Each time is stored in every order that its day and month may have."""

    def __init__(self, database: sqlite3.Connection, reading: Reading) -> None:
        self._database = database
        self._reading = reading
        self._time_names = wanted_fields(reading).tag.names
        self._columns: list[TimeColumn] = []

    def fill(self, events: Iterable[Event]) -> None:
        positions = itertools.product(range(len(self._time_names)), range(len(DATE_ORDERS)))
        names = ["owner", "items", *(f"time_{field}_{order}" for field, order in positions)]
        self._database.execute(f"CREATE TABLE events ({', '.join(names)})")
        self._database.executemany(f"INSERT INTO events VALUES ({', '.join('?' * len(names))})", self._rows(events))

    def _rows(self, events: Iterable[Event]) -> Iterator[list[object]]:
        without_group = 0
        without_time = 0
        for place, record in events:
            times = record.tag.split(BETWEEN_TIMES) if self._time_names else []
            if has_no_value(record.id):
                without_group += 1
            elif any(map(has_no_value, times)):
                without_time += 1
            else:
                yield [record.id, _items_of(record.text), *self._time_values(times, place)]
        _report_left_out(without_group, [self._reading.group_by])
        _report_left_out(without_time, self._time_names)

    def _time_values(self, times: Sequence[str], place: str) -> list[float | None]:
        if len(times) != len(self._time_names):
            raise DataError(f"{place}: a field of --order-by holds NUL")
        self._columns = self._columns or _time_columns(times, self._reading)
        values: list[float | None] = []
        for column, time in zip(self._columns, times):
            values += column.read(time, place)
        return values

    def _sorted(self, selected: str, orders: Sequence[int]) -> sqlite3.Cursor:
        times = [f"time_{field}_{order}" for field, order in enumerate(orders)]
        keys = ["min(rowid) OVER (PARTITION BY owner)", *times, "rowid"]
        return self._database.execute(f"SELECT {selected} FROM events ORDER BY {', '.join(keys)}")

    def in_order(self) -> Iterator[tuple[str, str]]:
        """Each event's group and items. Dates that may be meant in two ways are refused if the order depends on it."""
        chosen, *others = itertools.product(*(column.possible_orders for column in self._columns))
        for other in others:
            if any(map(operator.ne, self._sorted("rowid", chosen), self._sorted("rowid", other))):
                raise self._unclear_dates(chosen, other)
        return self._sorted("owner, items", chosen)

    def _unclear_dates(self, chosen: Sequence[int], other: Sequence[int]) -> DataError:
        column = next(column for column, one, another in zip(self._columns, chosen, other) if one != another)
        return DataError(
            f"the dates of {column.name!r}, such as {shown(column.unclear_date)}, do not say whether the day, the "
            "month or the year comes first, and the order of events depends on it; say how they are written, as in "
            "--date-format '%d/%m/%Y %H:%M', '%m/%d/%y' or '%y/%m/%d'"
        )


def _report_left_out(count: int, empty_fields: Sequence[str]) -> None:
    if count:
        report.notice(f"left out {report.counted(count, 'event')} with an empty {' or '.join(map(repr, empty_fields))}")


def _record_of_group(group: str, items: list[str], reading: Reading) -> Record:
    """An item is one token, even with spaces, unless the tokenizer is one for prose."""
    if reading.tokenizer and reading.tokenizer.drops_punctuation:
        text = " ".join(items)
        return Record(text, group, original={reading.group_by: group, reading.text_field: text})
    return Record(Joined("\0".join(items)), group, original={reading.group_by: group, reading.text_field: items})


def grouped(events: Iterable[Event], reading: Reading) -> Iterator[Record]:
    """A record for each group, in the order of their first events."""
    try:
        with contextlib.closing(sqlite3.connect("", check_same_thread=False)) as database:
            table = _EventTable(database, reading)
            table.fill(events)
            for group, rows in itertools.groupby(table.in_order(), operator.itemgetter(0)):
                joined = "\0".join(items for _, items in rows)
                yield _record_of_group(group, [item for item in joined.split("\0") if item], reading)
    except (sqlite3.Error, UnicodeEncodeError) as error:
        raise DataError(f"could not sort the events in the temporary folder ({error}); TMPDIR names another") from None
