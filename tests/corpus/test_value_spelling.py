"""How a value is written where its format has no type for it."""

import datetime

from w2vcli.corpus.records.sinks.base import as_json


def test_a_duration_is_written_as_iso_8601_says():
    durations = [datetime.timedelta(hours=30), datetime.timedelta(seconds=-61.5)]
    assert as_json(durations) == '["PT30H0M0S", "-PT0H1M1.500000S"]'
