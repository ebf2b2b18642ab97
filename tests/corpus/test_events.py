"""`--group-by` and `--order-by`."""

import json

import pandas
import pytest

import w2vcli
from tests import samples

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
        ("12/1/2010", "--group-by user --order-by time", 1, "line 3: 'time' is '12/1/2010'"),
        ("2010-12-01", "--group-by user --order-by time", 1, "a date here, and a number in earlier"),
        ("2", "--group-by customer", 1, "Name one with --group-by"),
        ("2", "--order-by time", 2, "needs --group-by"),
        ("2", "--group-by user --id-field time", 2, "no use for --id-field"),
    ],
)
def test_what_is_unclear_is_refused(cli, time, flags, code, message):
    samples.write_lines("events.csv", ["user,time,text", "a,1,x", f"a,{time},y"])
    assert message in cli(f"vocab events.csv {flags}", code=code).err
