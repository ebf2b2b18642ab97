"""`--group-by` and `--order-by`."""

import datetime
import json
import random

import pandas
import pytest

import w2vcli
from tests import samples
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import read_batches
from w2vcli.corpus.sources import PythonDocuments
from w2vcli.runtime.errors import DataError

GROUPED = "--group-by user --text-field item --threshold 1e9"


@pytest.mark.parametrize(
    "times",
    [
        ["10", "9", "1.5", "-1"],
        ["1700000000000000003", "1700000000000000002", "1700000000000000001", "0"],
        ["2024-10-01", "2024-09-30 9:05", "2024/9/3", "2023-12-31T23:59:59Z"],
        ["2024-01-01T10:00-05:00", "2024-01-01T12:00+00:00", "2024-01-01T13:00+02:00", "2024-01-01"],
    ],
)
def test_each_users_items_come_in_order_across_files(cli, times):
    samples.write_lines("a.csv", ["user,time,item", f"zoe,{times[0]},last", f"al,{times[3]},x", f",{times[3]},lost"])
    events = [{"user": "zoe", "time": time, "item": item} for time, item in zip(times[1:], ("second", "first"))]
    samples.write_lines("b.jsonl", map(json.dumps, events))
    done = cli(f"phrases a.csv b.jsonl {GROUPED} --order-by time")
    assert done.out == "first second last\nx\n" and "left out 1 event with an empty 'user'" in done.err
    assert cli(f"phrases a.csv b.jsonl {GROUPED}").out == "last second first\nx\n"


def test_a_frame_of_events_gives_a_vector_for_each_product_and_user():
    frame = pandas.DataFrame({"user": [1, 2, 1, 2] * 5, "item": ["red mug", "tea", "spoon", "red mug"] * 5})
    frame["at"] = pandas.date_range("2024-01-01", periods=20)
    model = w2vcli.train(frame, "pv-dbow", group_by="user", order_by="at", text_field="item", dim=4)
    assert model.counts == {"red mug": 10, "tea": 5, "spoon": 5} and list(model.docs) == ["1", "2"]


@pytest.mark.parametrize(
    "time, flags, code, message",
    [
        ("soon", "--group-by user --order-by time", 1, "line 3: 'time' is 'soon'"),
        ("2010-12-01", "--group-by user --order-by time", 1, "a date here, and a number in earlier"),
        ("2", "--group-by customer", 1, "Name one with --group-by"),
        ("2", "--order-by time", 2, "needs --group-by"),
        ("2", "--group-by user --id-field time", 2, "no use for --id-field"),
    ],
)
def test_what_is_unclear_is_refused(cli, time, flags, code, message):
    samples.write_lines("events.csv", ["user,time,text", "a,1,x", f"a,{time},y"])
    assert message in cli(f"vocab events.csv {flags}", code=code).err


def order_of(times, **options):
    """The positions of one user's events, once they are sorted."""
    events = [{"user": "u", "time": time, "text": position} for position, time in enumerate(times)]
    reading = Reading(group_by="user", order_by_fields=("time",), **options)
    return list(map(int, next(read_batches(PythonDocuments(events), reading)).texts[0].tokens()))


@pytest.mark.parametrize(
    "spelling",
    [
        "%m/%d/%Y %H:%M",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y, %H:%M",
        "%d-%m-%Y %H:%M:%S.%f",
        "%Y/%m/%d %I:%M:%S %p",
        "%B %d, %Y at %I:%M%p",
        "%d-%b-%y %H:%M",
        "%H:%M %d/%m/%Y",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%d/%b/%Y:%H:%M:%S -0700",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y年%m月%d日 %H:%M",
        "%Y:%m:%d %H:%M:%S",
        "%d.%m.%Y %H.%M",
        "%Y%m%dT%H%M%SZ",
    ],
)
def test_dates_in_any_usual_spelling_are_sorted(spelling):
    minutes = random.Random(1).sample(range(10**6), 40) + list(range(60, 0, -7))
    times = [
        (datetime.datetime(2023, 6, 1) + datetime.timedelta(minutes=count)).strftime(spelling) for count in minutes
    ]
    assert [minutes[position] for position in order_of(times)] == sorted(minutes)


@pytest.mark.parametrize(
    "times",
    [
        ["1:05 PM", "12:30 pm", "9:05", "12:10 AM"],
        [datetime.time(13), datetime.time(9, 5), datetime.time(9), datetime.time(0)],
        [datetime.datetime(2024, 3, 2, 9), datetime.date(2024, 3, 2), "March 1, 2024", "29 Feb 2024"],
        ["3 Nov 2024 1:10 EST", "3 Nov 2024 1:50 EDT", "Nov 3 2024 6:00 GMT+0100 (Paris Time)", "2024-11-03T04:00Z"],
        ["1/1/2024 9:00", "1/1/2024 8:00", "1/1/2024 7:00", "1/1/2024"],
        ["4/1/2024", "3/1/2024", "2/1/2024", "1/1/2024"],  # in the same order, whichever comes first
    ],
)
def test_times_of_day_zones_and_typed_dates_are_sorted(times):
    assert order_of(times) == [3, 2, 1, 0]


def test_the_column_or_the_option_says_whether_the_day_comes_first():
    assert order_of(["1/2/2024", "2/1/2024", "12/31/2024"]) == [0, 1, 2]
    assert order_of(["1/2/2024", "2/1/2024", "31/12/2024"]) == [1, 0, 2]
    assert order_of(["1/2/2024", "2/1/2024"], date_format="%d/%m/%Y") == [1, 0]


@pytest.mark.parametrize(
    "times, date_format, message",
    [
        (["1/2/2024", "2/1/2024"], "", "whether the day, the month or the year comes first.*--date-format"),
        (["24/01/30", "24/02/01", "24/02/15"], "", "--date-format"),
        (["23.12.31 09:00", "24.01.01 08:00"], "", "--date-format"),
        (["24/11/02", "23/12/25", "24/03/14"], "", "--date-format"),
        (["23:11:02 09:05:00"], "", "--date-format"),
        (["24-03-14", "23-03-15"], "", "--date-format"),
        (["13/1/2024", "1/13/2024"], "", "event 2: .* another order"),
        (["Dec-23", "Mar-24"], "", "event 1: .* with its year"),
        (["1,5", "1,25"], "", "event 1: .* needs a number"),
        (["31/2/2024"], "", "event 1: .* needs a number"),
        (["9:05", "2024-03-14"], "", "a date here, and a time of day"),
        (["1 May 2024 9:00 IST", "1 May 2024 9:00 JST"], "", "the zone JST here"),
        (["1/2/2024", "2024-01-02"], "%d/%m/%Y", "event 2: .* does not fit --date-format"),
    ],
)
def test_times_that_could_be_sorted_wrongly_are_refused(times, date_format, message):
    with pytest.raises(DataError, match=message):
        order_of(times, date_format=date_format)


def test_several_columns_sort_and_blank_times_are_counted(cli):
    rows = [
        "7.0,2/1/2024,1:00 PM,2.0",
        "7,1/2/2024,8:00 AM,3.10",
        "7,2/1/2024,9:00 AM,007",
        "7,,,4",
        "NULL,1/2/2024,1:00,5",
    ]
    samples.write_lines("a.csv", ["User,Date,Time,Item", *rows])
    done = cli(f"phrases a.csv {GROUPED} --order-by date --order-by time --date-format %d/%m/%Y")
    assert done.out == "007 2 3.10\n"
    assert "1 event with an empty 'date' or 'time'" in done.err and "1 event with an empty 'user'" in done.err


@pytest.mark.parametrize(
    "times",
    [
        ["30/12/23", "01/01/24", "15/02/24"],
        ["12/30/23", "01/01/24", "02/15/24"],
        ["30.01.24", "01.02.24", "15.02.24"],
        ["24/1/30", "24/2/1", "24/2/15"],
        ["99/12/30", "00/01/01", "00/02/15"],
    ],
)
def test_years_of_two_digits_need_no_format_where_the_column_shows_their_place(times):
    assert order_of(times) == order_of(["1", "2", "3"])
