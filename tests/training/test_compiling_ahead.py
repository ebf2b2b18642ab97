"""The second process of a first run. Those that are started here would compile into a cache that is warm already."""

import dataclasses
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.processes import descendants_with, is_alive
from tests.running import start
from w2vcli.kernels import jit
from w2vcli.runtime import machine
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.resources import Compute
from w2vcli.training import job
from w2vcli.training.choices import Choices
from w2vcli.training.compiling_ahead import JobOutline, SecondCompiler
from w2vcli.training.models import MODULES, model_type
from w2vcli.training.prediction import learner
from w2vcli.training.rehearsal import rehearse
from w2vcli.training.request import TrainingRequest

REQUEST = TrainingRequest(model=model_type("sgns"), compute=Compute(threads=2))

# A script with no `__main__` guard, which lists the kernels that it has had to compile itself.
SCRIPT = """
import gc, numba, psutil, w2vcli
from w2vcli.runtime import machine
from w2vcli.api.options import Options
from w2vcli.api.training_job import training_for
from w2vcli.corpus.sources import source_of
print("started")
machine.usable_cores = lambda: 2
with training_for(source_of("corpus.txt"), "sgns", None, Options({"threads": 2, "epochs": 1})) as training:
    training.build_vocabulary()
    psutil.wait_procs(psutil.Process().children())
    training.run()
for kernel in gc.get_objects():
    if issubclass(type(kernel), numba.core.dispatcher.Dispatcher) and hasattr(kernel._cache, "locked_if_missing"):
        if kernel.stats.cache_misses:
            print(kernel.py_func.__module__)
"""


def rehearsals(process=None):
    return descendants_with("rehearse", process)


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(machine, "usable_cores", lambda: 2)


@pytest.mark.parametrize("model", MODULES)
def test_every_model_gets_through_its_rehearsal(model, monkeypatch):
    products = []
    result = job.Training.result
    monkeypatch.setattr(job.Training, "result", lambda training: products.append(result(training)))
    rehearse(pickle.dumps(JobOutline(model, Choices(min_count=1000, dim=5000), [""])))
    assert len(products) == 1


def test_a_rehearsal_merges_copies_of_rows_as_a_long_run_does(monkeypatch):
    merges = []
    monkeypatch.setattr(learner, "merge_copies", lambda *arguments: merges.append(arguments))
    rehearse(pickle.dumps(JobOutline("sgns", Choices(), [""])))
    assert merges


def test_one_process_starts_at_the_first_cache_miss_and_none_before(two_cores):
    compiler = SecondCompiler(REQUEST)
    with compiler.started_by_cache_miss():
        assert not rehearsals()
        jit._report_miss()
        jit._report_miss()
        assert len(rehearsals()) == 1
    compiler.stop()
    assert not rehearsals()


@pytest.mark.parametrize("threads, cores", [(1, 2), (2, 1)])
def test_no_process_starts_without_a_second_core(threads, cores, monkeypatch):
    monkeypatch.setattr(machine, "usable_cores", lambda: cores)
    with SecondCompiler(dataclasses.replace(REQUEST, compute=Compute(threads=threads))).started_by_cache_miss():
        jit._report_miss()
        assert not rehearsals()


def test_an_interpreter_that_cannot_start_is_no_error(two_cores, monkeypatch):
    monkeypatch.setattr(sys, "executable", os.path.abspath("missing"))
    with SecondCompiler(REQUEST).started_by_cache_miss():
        jit._report_miss()
        assert not rehearsals()


def test_an_error_in_reading_ends_the_process(two_cores, monkeypatch):
    def read_badly(*arguments):
        jit._report_miss()
        raise DataError(f"with {len(rehearsals())} process")

    monkeypatch.setattr(job, "read_texts", read_badly)
    training = job.Training(REQUEST)
    with pytest.raises(DataError, match="with 1 process"):
        training.build_vocabulary()
    assert not rehearsals()


@pytest.mark.skipif(machine.usable_cores() < 2, reason="needs two cores")
def test_the_process_ends_when_the_run_is_killed(corpus):
    with start("train --model sgns corpus.txt", env=os.environ | {"NUMBA_CACHE_DIR": "cold"}) as run:
        while not (children := rehearsals(run.pid)):
            assert run.poll() is None
        run.send_signal(signal.SIGKILL)
    while is_alive(children[0]):
        psutil.wait_procs(children, timeout=0.05)
    assert not list(Path("cold").rglob("*sgd*.nbc"))


@pytest.mark.slow
def test_a_script_runs_once_and_compiles_only_the_kernels_that_read(corpus):
    Path("script.py").write_text(SCRIPT)
    environment = os.environ | {"NUMBA_CACHE_DIR": "cold"}
    done = subprocess.run([sys.executable, "script.py"], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    started, *modules = done.stdout.split()
    assert started == "started"
    assert modules and set(modules) <= {f"w2vcli.kernels.{name}" for name in ("scan", "table", "words")}
