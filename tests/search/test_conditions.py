"""`--where` on values as tables spell them."""

import datetime

import numpy as np
import pytest

from w2vcli.formats.strings import Strings
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.search.conditions import conditions_of, rows_meeting
from w2vcli.search.records import StoredRecords

FIELDS = {
    "Team": [" delivery ", "billing", "Delivery\0login", ""],
    "year": ["2024.0", "999", "2025", ""],
    "open": ["TRUE", "FALSE", "1", ""],
    "code": ["007", "7", "9007199254740993", "9007199254740992"],
    "sent": ["2024-03-31T23:30:00-02:00", "13/04/2024", "3 March 2023", "soon"],
    "vague": ["03/04/2024", "", "", ""],
}
RECORDS = StoredRecords(
    texts=Strings.of("abcd"),
    fields={name: Strings.of(values) for name, values in FIELDS.items()},
    title_field="title",
    last_number=0,
    path_hashes=np.zeros(4, np.int64),
    has_automatic_id=np.zeros(4, bool),
    reading=None,
)


def rows(where):
    return rows_meeting(RECORDS, conditions_of(where)).tolist()


@pytest.mark.parametrize(
    "where, expected",
    [
        ("team=delivery", [0, 2]),
        ("team != delivery", [1, 3]),
        ("team=", [3]),
        ({"year": 2024}, [0]),
        ("year<2024", [1]),
        (["year>=1000", "year<=2024"], [0]),
        ({"open": True}, [0, 2]),
        ("open=no", [1]),
        ("code=007", [0]),
        ("code=9007199254740993", [2]),
        ({"sent": datetime.date(2024, 3, 31)}, [0]),
        ("sent>2024-03", [1]),
        ("sent=2023", [2]),
        ("sent>2024-04-01T01:00Z", [0, 1]),
    ],
)
def test_values_are_compared_by_their_kind(where, expected):
    assert rows(where) == expected


def test_a_value_that_no_document_has_names_those_there_are(monkeypatch):
    notices = []
    monkeypatch.setattr(report, "notice", notices.append)
    assert rows("team=sales") == []
    assert "'billing'" in notices[0]


def test_what_cannot_be_compared_is_refused():
    with pytest.raises(UsageError, match="neither"):
        rows("team>billing")
    with pytest.raises(UsageError, match="FIELD=VALUE"):
        rows("team")
    with pytest.raises(DataError, match="day from month"):
        rows("vague>2024-03-31")
