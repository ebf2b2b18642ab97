import os

import pytest

from w2vcli import machine
from w2vcli.errors import DataError


@pytest.mark.parametrize(
    "files, cores",
    [
        ({"cpu.max": "200000 100000"}, 2),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "150000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_containers_quota_limits_the_threads(files, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert machine.usable_cores(tmp_path) == cores


def test_a_job_too_large_for_the_disk_is_refused_with_its_estimate():
    with pytest.raises(DataError, match="1,000,000.0 TB of disk space.*lower it"):
        machine.require_disk(".", 10**18, "the job", "lower it")
