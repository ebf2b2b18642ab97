"""On real Ray nodes, started as the manual says, which are on the loopback address and have a scratch folder each."""

import contextlib
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import platformdirs
import psutil
import pytest

import w2vcli
from tests import samples
from tests.processes import descendants_with, family_of, is_alive, listening_hosts
from tests.running import EXECUTABLE, ROOT, command_of, read_until, start

ray = pytest.importorskip("ray")
pytestmark = [pytest.mark.xdist_group("ray"), pytest.mark.slow]
TOPICS = [samples.topic_of(number) for number in range(240)]


LOOPBACK = "127.0.0.2"  # Ray would replace 127.0.0.1 by the machine's own address
RECIPE = re.search(r"```bash\n(.*?)```", (ROOT / "docs/cluster.md").read_text(), re.DOTALL)[1].splitlines()


class Nodes:
    def __init__(self, folder):
        with socket.socket() as probe:
            probe.bind((LOOPBACK, 0))
            self.port = str(probe.getsockname()[1])
        self.address = f"{LOOPBACK}:{self.port}"
        self._folder = folder
        self.started = []

    def begin(self):
        subprocess.run(self.command("ray get-auth-token"), check=True, capture_output=True)
        self.start("ray start --head", "--port", self.port)
        self.start("ray start --address")

    def command(self, opening):
        line = next(line for line in RECIPE if line.startswith(opening))
        return shlex.split(line.replace("HEAD:6379", self.address), comments=True)

    def start(self, opening, *more):
        """With one CPU, on loopback, and as a child that can be stopped alone."""
        scratch = tempfile.mkdtemp(dir=self._folder, prefix="")
        flags = f"--block --num-cpus 1 --node-ip-address {LOOPBACK} --object-store-memory 200000000"
        environment = os.environ | {"TMPDIR": scratch, "RAY_TMPDIR": scratch, "PYTHONUNBUFFERED": "1"}
        log = Path(scratch, "log")
        with open(log, "w") as said:
            command = [*self.command(opening), *flags.split(), *more]
            self.started.append(psutil.Popen(command, env=environment, stdout=said, stderr=said))
        while "Ray runtime started" not in log.read_text():
            assert self.started[-1].poll() is None, log.read_text()
            time.sleep(0.2)

    def kill_last(self):
        node = self.started.pop()
        family = [node, *node.children(recursive=True)] if node.poll() is None else []
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        node.wait()


@pytest.fixture(scope="module")
def nodes():
    with (
        pytest.MonkeyPatch.context() as patch,
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder,
    ):
        patch.setenv("XDG_CACHE_HOME", str(platformdirs.user_cache_path()))  # the kernels stay where they are
        patch.setenv("HOME", folder)
        patch.setenv("PATH", f"{Path(EXECUTABLE).parent}{os.pathsep}{os.environ['PATH']}")
        cluster = Nodes(folder)
        try:
            cluster.begin()
            yield cluster
        finally:
            while cluster.started:
                cluster.kill_last()


@pytest.fixture
def address(nodes):
    return nodes.address


def workers():
    """The actors of the nodes that this process started."""
    return descendants_with("ray::Worker")


def run_losing_a_worker(line):
    with subprocess.Popen(command_of(line), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        read_until(process, "epoch 2/")
        assert len({worker.ppid() for worker in workers()}) == 2
        workers()[0].kill()
        said = process.stderr.read()
        assert process.stdout.read() in ("many\n", "m.w2v\n")  # the output's name, and nothing from Ray
    assert process.returncode == 0 and "was lost" in said, said


@pytest.mark.parametrize("line", ["vocab", "cooc", "cooc --kind bow"])
def test_counts_are_those_of_one_machine(line, address, cli, posts):
    cli(f"{line} posts.jsonl -o one")
    cli(f"{line} posts.jsonl -o many --cluster {address}")
    assert Path("one").read_bytes() == Path("many").read_bytes()


def test_glove_gives_the_bytes_of_one_machine_though_a_worker_is_lost(address, cli, corpus):
    line = "train --model glove corpus.txt --dim 16 --epochs 5"
    cli(f"{line} -o one")
    run_losing_a_worker(f"{line} -o many --cluster {address}")
    assert Path("one").read_bytes() == Path("many").read_bytes()


@pytest.mark.parametrize("model", ["pv-dbow --sample 0", "docmodel"])
def test_a_model_is_good_though_a_worker_is_lost(model, address, corpus):
    run_losing_a_worker(
        f"train corpus.txt --dim 16 --epochs {20 if model == 'docmodel' else 100} -o m.w2v --cluster {address} "
        f"--model {model}"
    )
    trained = w2vcli.load("m.w2v")
    assert samples.word_purity(trained) > 0.9
    assert samples.purity(np.array(trained.docs.vectors), TOPICS) > 0.95


def test_the_drivers_checkpoint_resumes_the_job(address, cli, corpus):
    line = f"train --model pv-dbow corpus.txt --dim 16 --sample 0 --epochs 40 --checkpoint c --cluster {address}"
    with start(line) as process:
        read_until(process, "epoch 9/")
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert process.returncode == 143 and "epoch 1/" not in cli(f"{line} --resume -o m.w2v").err
    assert samples.purity(np.array(w2vcli.load("m.w2v").docs.vectors), TOPICS) > 0.95


def test_what_a_cluster_cannot_do_is_a_clear_error(address, cli, corpus):
    assert "lower --workers" in cli(f"vocab corpus.txt --cluster {address} --workers 3", code=1).err
    Path("bad.txt").write_bytes(b"\xff")
    refusal = cli(f"vocab corpus.txt bad.txt --tokenizer whitespace --cluster {address}", code=1)
    assert "on the worker at" in refusal.err
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        line = f"vocab corpus.txt --cluster 127.0.0.1:{unanswered.getsockname()[1]}"
        assert "no Ray cluster answers" in cli(line, code=1).err


def test_the_manuals_recipe_trains(nodes, corpus):
    command = [word.replace("/data/shards/", "corpus.txt") for word in nodes.command("w2vcli train")]
    subprocess.run([*command, "--sample", "0"], check=True, capture_output=True)
    assert samples.word_purity(w2vcli.load("web.w2v")) > 0.9


def test_a_driver_without_the_token_is_told_so(address, cli, corpus):
    assert "token is missing" in cli(f"vocab corpus.txt --cluster {address}", env={"HOME": os.getcwd()}, code=1).err


def test_a_classifier_trains_and_labels_as_on_one_machine(address, cli, posts, corpus):
    cli(f"train --model supervised posts.jsonl -o c.w2v --cluster {address}")
    line = "classify predict c.w2v corpus.txt posts.jsonl"
    rows = cli(f"{line} --cluster {address}").rows
    assert rows == cli(line).rows and [row[1] for row in rows] == TOPICS * 2
    cli(f"infer c.w2v corpus.txt posts.jsonl -o many.vec --cluster {address}")
    cli("infer c.w2v corpus.txt posts.jsonl -o one.vec")
    assert Path("one.vec").read_bytes() == Path("many.vec").read_bytes()


def test_a_job_finishes_on_the_machine_that_is_left(nodes, corpus):
    """It is the last test that needs two nodes."""
    with start(f"train --model sgns corpus.txt --dim 16 --sample 0 --epochs 200 --cluster {nodes.address}") as process:
        read_until(process, "epoch 2/")
        nodes.kill_last()
        said = process.stderr.read()
    assert process.returncode == 0 and "was lost" in said, said
    assert samples.word_purity(w2vcli.load("corpus.sgns.w2v")) > 0.9


def test_a_driver_whose_token_is_turned_off_is_refused(cli, corpus):
    said = cli("vocab corpus.txt --cluster local", env={"RAY_AUTH_MODE": "disabled"}, code=1).err
    assert "needs Ray's token" in said


def test_a_cluster_that_has_no_token_is_refused(cli, corpus, monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps the open cluster and its driver to loopback
    monkeypatch.setenv("PATH", f"{Path(EXECUTABLE).parent}{os.pathsep}{os.environ['PATH']}")
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        cluster = Nodes(folder)
        try:
            with monkeypatch.context() as patch:
                patch.setenv("RAY_AUTH_MODE", "disabled")
                cluster.address = cluster.address.replace(LOOPBACK, "127.0.0.1")
                cluster.start("ray start --head", "--node-ip-address", "127.0.0.1", "--port", cluster.port)
            line = f"vocab corpus.txt --cluster {cluster.address}"
            said = cli(line, env={"RAY_AUTH_TOKEN": "ab" * 32}, code=1).err
        finally:
            while cluster.started:
                cluster.kill_last()
    assert "A cluster that has no token" in said


LISTENING = """
import ray, w2vcli
from tests.processes import family_of, listening_hosts
from w2vcli.training.executors import executor_for
from w2vcli.runtime.resources import Compute

address_before = ray.util.get_node_ip_address()
compute = Compute(cluster="local", workers=1, threads=1)
with executor_for(compute, compute.resources()):
    print(*listening_hosts(family_of()))
assert ray.util.get_node_ip_address() == address_before
"""


def test_a_local_cluster_listens_on_loopback_though_ray_was_imported_first():
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    run = subprocess.run([sys.executable, "-c", LISTENING], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    hosts = set(run.stdout.split())
    assert hosts and hosts <= {"127.0.0.1", "::ffff:127.0.0.1"}


def test_a_local_cluster_listens_on_loopback_and_ends_with_its_command(corpus):
    line = "train --model sgns corpus.txt --dim 16 --epochs 1000000 --cluster local"
    with start(line, env={name: value for name, value in os.environ.items() if not name.startswith("RAY_")}) as process:
        read_until(process, "epoch 1/")
        family = family_of(process.pid)
        hosts = listening_hosts(family)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert hosts and hosts <= {"127.0.0.1", "::ffff:127.0.0.1"} and process.returncode == 130
    _, left = psutil.wait_procs(family, timeout=10)
    assert not any(map(is_alive, left))
