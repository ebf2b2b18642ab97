"""Signals, closed streams and limits: no run is lost, and none ends in a traceback."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import w2vcli
from tests import samples
from tests.running import command_of, read_until, start
from tests.systems.posix import needs_fork, needs_resource_limits, needs_signals
from w2vcli.formats.atomic import atomic_write, check_outputs

TRAIN = "train --model sgns corpus.txt --dim 16"


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
@needs_signals
def test_the_checkpoint_is_written_though_the_reader_of_stderr_was_stopped_first(name, cli, corpus):
    number = signal.Signals[name]
    with start(f"{TRAIN} --epochs 1000000 --checkpoint c") as process:
        read_until(process, "epoch 2/")
        process.stderr.close()
        process.send_signal(number)
    assert process.returncode == 128 + number and int(dict(cli("info c").rows)["epoch"]) >= 2


def test_a_closed_pipe_on_stderr_never_stops_a_run(corpus):
    with start(f"{TRAIN} --epochs 200 -o piped.w2v") as process:
        process.stderr.close()
    assert process.returncode == 0 and len(w2vcli.load("piped.w2v")) == 65


@needs_fork
def test_a_run_needs_no_stderr(cli, corpus):
    cli(f"{TRAIN} -o closed.w2v", preexec_fn=lambda: os.close(2))
    assert len(w2vcli.load("closed.w2v")) == 65


def parts():
    return list(Path().glob(".*.part"))


@pytest.mark.parametrize("is_killed", [pytest.param(False, marks=needs_signals), True])
def test_a_half_written_file_goes_with_its_run_or_with_the_next(is_killed, cli, corpus):
    samples.write_lines("long.txt", samples.planted(3000))
    with start("cooc long.txt --kind context -o out.tsv") as process:
        while not parts():
            assert process.poll() is None
            time.sleep(0.002)
        if is_killed:
            process.kill()
        else:
            process.send_signal(signal.SIGHUP)
    assert bool(parts()) == is_killed
    cli("vocab corpus.txt -o other.txt")
    assert not parts() and not Path("out.tsv").exists()


def test_a_file_that_a_living_run_writes_is_not_cleared():
    with atomic_write("out") as file:
        file.write(b"whole")
        check_outputs(["other"], [])
    assert Path("out").read_text() == "whole"


@needs_signals
def test_a_signal_that_the_caller_ignores_stays_ignored(corpus):
    with start(
        f"{TRAIN} --epochs 300 -o m.w2v", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    ) as process:
        read_until(process, "epoch 2/")
        process.send_signal(signal.SIGHUP)
        process.communicate()
    assert process.returncode == 0


@pytest.mark.parametrize("moment, delay", [("click", 0), ("numpy", 0), ("compiling", 0.05), ("compiling", 0.4)])
@needs_signals
def test_ctrl_c_while_starting_or_compiling_is_exit_130(moment, delay, corpus):
    environment = os.environ | {"NUMBA_CACHE_DIR": "cold", "PYTHONPROFILEIMPORTTIME": "1"}
    with start(f"{TRAIN} --epochs 1000000", env=environment) as process:
        read_until(process, moment)
        time.sleep(delay)
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    assert process.returncode == 130 and "Traceback" not in said and "KeyboardInterrupt" not in said


@needs_resource_limits
def test_a_limit_on_threads_is_a_message(corpus):
    import resource

    def no_room_for_a_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (8 << 30, resource.getrlimit(resource.RLIMIT_STACK)[1]))
        resource.setrlimit(resource.RLIMIT_AS, (6 << 30, 6 << 30))

    done = subprocess.run(
        command_of(f"{TRAIN} --threads 4"), preexec_fn=no_room_for_a_stack, capture_output=True, text=True
    )
    assert done.returncode == 1 and "lower --threads" in done.stderr and "Traceback" not in done.stderr
