"""From a table of events, such as purchases or clicks, to one sequence for each user. SQLite sorts them on disk."""

import contextlib
import datetime
import itertools
import math
import operator
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.items import Part, Record
from w2vcli.corpus.records.values import record_of, wanted_fields
from w2vcli.corpus.sources import Joined, PythonDocuments
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, shown

_LONE_DIGIT = re.compile(r"(?<![\d.])\d(?!\d)")  # spreadsheets write 8:26 for 08:26
_IN_ORDER = "SELECT owner, items FROM events ORDER BY min(rowid) OVER (PARTITION BY owner), time, rowid"
_SQLITE_INTEGERS = range(-(2**63) + 1, 2**63)


class Event(NamedTuple):
    place: str  # for messages
    record: Record  # its id is the group, and its tag the time


class _EventTime(NamedTuple):
    kind: str  # "number" or "date"
    order: float  # sorts as the value does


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


def _timestamp(date: str) -> float:
    """A date with no zone counts as UTC."""
    date = re.sub(r" ?(Z|UTC)$", "+00:00", date.replace("/", "-"))
    moment = datetime.datetime.fromisoformat(_LONE_DIGIT.sub(r"0\g<0>", date))
    return moment.replace(tzinfo=moment.tzinfo or datetime.timezone.utc).timestamp()


def _parsed_time(value: str) -> _EventTime | None:
    if re.fullmatch(r"[-+]?\d{1,19}", value) and int(value) in _SQLITE_INTEGERS:
        return _EventTime("number", int(value))  # a float would round nanoseconds
    with contextlib.suppress(ValueError):
        number = float(value)
        return _EventTime("number", number) if math.isfinite(number) else None
    with contextlib.suppress(ValueError):
        return _EventTime("date", _timestamp(value))
    return None


def _time_of(event: Event, reading: Reading) -> _EventTime:
    if not reading.order_by:
        return _EventTime("number", 0)
    time = _parsed_time(event.record.tag.strip())
    if time is None:
        raise DataError(
            f"{event.place}: {reading.order_by!r} is {shown(event.record.tag)}, and --order-by needs a number, or a "
            "date with the year first, such as 2024-03-31 14:05; or leave it out, to keep the file's order"
        )
    return time


def _items_of(text: str) -> str:
    """Joined by NUL, and each with single spaces between its words."""
    items = text.split("\0") if isinstance(text, Joined) else [text.replace("\0", " ")]
    return "\0".join(" ".join(item.split()) for item in items)


def _rows(events: Iterable[Event], reading: Reading) -> Iterator[tuple[str, float, str]]:
    first_kind = ""
    without_group = 0
    for event in events:
        group = event.record.id.strip()
        if not group:
            without_group += 1
            continue
        time = _time_of(event, reading)
        first_kind = first_kind or time.kind
        if time.kind != first_kind:
            raise DataError(
                f"{event.place}: {reading.order_by!r} is a {time.kind} here, and a {first_kind} in earlier events"
            )
        yield group, time.order, _items_of(event.record.text)
    if without_group:
        report.notice(f"left out {report.counted(without_group, 'event')} with an empty {reading.group_by!r}")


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
            database.execute("CREATE TABLE events (owner, time, items)")
            database.executemany("INSERT INTO events VALUES (?, ?, ?)", _rows(events, reading))
            for group, rows in itertools.groupby(database.execute(_IN_ORDER), operator.itemgetter(0)):
                joined = "\0".join(items for _, items in rows)
                yield _record_of_group(group, [item for item in joined.split("\0") if item], reading)
    except (sqlite3.Error, UnicodeEncodeError) as error:
        raise DataError(f"could not sort the events in the temporary folder ({error}); TMPDIR names another") from None
