"""From a table of events, such as purchases or clicks, to one sequence for each user. SQLite sorts them on disk."""

import contextlib
import datetime
import itertools
import math
import operator
import re
import sqlite3
from collections.abc import Iterable, Iterator

from w2vcli.corpus.old_records import Record
from w2vcli.corpus.reading import Reading
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, shown

_LONE_DIGIT = re.compile(r"(?<![\d.])\d(?!\d)")  # spreadsheets write 8:26 for 08:26
_IN_ORDER = "SELECT owner, items FROM events ORDER BY min(rowid) OVER (PARTITION BY owner), time, rowid"


def _time(value: str) -> tuple[str, float] | None:
    """The kind of value, and a number that sorts as it does. A date with no zone counts as UTC."""
    if re.fullmatch(r"[-+]?\d{1,19}", value) and abs(int(value)) < 2**63:  # a float would round nanoseconds
        return "number", int(value)
    with contextlib.suppress(ValueError):
        return ("number", float(value)) if math.isfinite(float(value)) else None
    with contextlib.suppress(ValueError):
        padded = _LONE_DIGIT.sub(r"0\g<0>", re.sub(r" ?(Z|UTC)$", "+00:00", value.replace("/", "-")))
        moment = datetime.datetime.fromisoformat(padded)
        return "date", moment.replace(tzinfo=moment.tzinfo or datetime.timezone.utc).timestamp()
    return None


def _rows(events: Iterable[tuple[str, Record]], reading: Reading) -> Iterator[tuple[str, float, str]]:
    first_kind, ownerless = "", 0
    for place, event in events:
        if not (owner := event.id.strip()):
            ownerless += 1
            continue
        if (time := _time(event.tag.strip()) if reading.order_by else ("number", 0)) is None:
            raise DataError(
                f"{place}: {reading.order_by!r} is {shown(event.tag)}, and --order-by needs a number, or a date with "
                "the year first, such as 2024-03-31 14:05; or leave it out, to keep the file's order"
            )
        if time[0] != (first_kind := first_kind or time[0]):
            raise DataError(f"{place}: {reading.order_by!r} is a {time[0]} here, and a {first_kind} in earlier events")
        items = [event.text] if isinstance(event.text, str) else event.text
        yield owner, time[1], "\0".join(" ".join(item.replace("\0", " ").split()) for item in items)
    if ownerless:
        report.notice(f"left out {report.counted(ownerless, 'event')} with an empty {reading.group_by!r}")


def grouped(events: Iterable[tuple[str, Record]], reading: Reading) -> Iterator[Record]:
    """A record for each group, in the order of their first events. Each event comes with its place, for messages.

    A value is one token, even with spaces, unless the tokenizer is `words`.
    """
    try:
        with contextlib.closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.execute("CREATE TABLE events (owner, time, items)")
            database.executemany("INSERT INTO events VALUES (?, ?, ?)", _rows(events, reading))
            for owner, rows in itertools.groupby(database.execute(_IN_ORDER), operator.itemgetter(0)):
                items = [item for _, joined in rows for item in joined.split("\0") if item]
                text = " ".join(items) if reading.tokenizer and reading.tokenizer.drops_punctuation else items
                yield Record(0, text, owner, whole={reading.group_by: owner, reading.text_field: text})
    except (sqlite3.Error, UnicodeEncodeError) as error:
        raise DataError(f"could not sort the events in the temporary folder ({error}); TMPDIR names another") from None
