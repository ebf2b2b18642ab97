import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests import faults
from tests.running import ROOT
from tests.systems.posix import needs_fork, needs_resource_limits
from w2vcli.formats.atomic import atomic_write


@needs_fork
def test_a_damaged_file_is_refused_or_loads():
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, "-m", "tests.faults", "96"], env=environment, capture_output=True, text=True)
    assert done.stdout.startswith("96 damaged files"), done.stdout + done.stderr
    assert " 0 refused" not in done.stdout, done.stdout + done.stderr


def test_a_kill_leaves_the_old_file_or_the_whole_new_one():
    left = faults.kill_writers(10)
    assert left["old"] + left["new"] == 10


def test_ctrl_c_during_a_write_leaves_the_old_file_and_nothing_else():
    Path("out").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write("out") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert os.listdir() == ["out"]
    assert Path("out").read_text() == "old"


@pytest.mark.parametrize(
    "line", ["cooc corpus.txt --kind context --memory 64K", "train --model svd corpus.txt --dim 2000"]
)
@needs_resource_limits
def test_a_full_disk_is_an_error_that_leaves_the_old_file_and_nothing_else(line, cli, corpus):
    import resource

    cli(line, "-o", "out.w2v")
    old = Path("out.w2v").read_bytes()
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))}
    assert "could not" in cli(line, "-o", "out.w2v", code=1, **limit).err
    assert sorted(os.listdir()) == ["corpus.txt", "out.w2v"]
    assert Path("out.w2v").read_bytes() == old
