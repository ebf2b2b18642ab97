import os

import pytest

from w2vcli.runtime import machine
from w2vcli.runtime.errors import DataError


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """A function that writes the files of some control groups, for a process of a job in SLURM's layout."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    machine.MEMBERSHIP.write_text("5:memory:/slurm/job 7/step\n3:cpu,cpuacct:/slurm/job 7/step\n0::/own\n")

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content + "\n")

    return write


@pytest.mark.parametrize(
    "files, cores",
    [
        ({"cpu.max": "200000 100000"}, 2),
        ({"cpu.max": "max 100000", "own/cpu.max": "300000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "150000", "cpu/cpu.cfs_period_us": "100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        (
            {
                "cpu,cpuacct/slurm/job 7/cpu.cfs_quota_us": "400000",
                "cpu,cpuacct/slurm/job 7/cpu.cfs_period_us": "100000",
            },
            4,
        ),
    ],
)
def test_a_quota_limits_the_threads(files, cores, groups):
    groups(files)
    assert machine.usable_cores() == cores


@pytest.mark.parametrize(
    "name", ["own/memory.max", "memory/memory.limit_in_bytes", "memory/slurm/job 7/memory.limit_in_bytes"]
)
def test_a_limit_of_any_group_above_the_process_limits_the_memory(name, groups):
    groups({"memory/slurm/job 7/step/memory.limit_in_bytes": str(2**63 - 4096), name: "1000000"})
    assert machine.usable_memory() == 1_000_000


def test_a_job_too_large_for_the_disk_is_refused_with_its_estimate():
    with pytest.raises(DataError, match="1,000,000.0 TB of disk space.*lower it"):
        machine.require_disk(".", 10**18, "the job", "lower it")
