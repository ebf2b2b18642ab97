"""On two real Ray nodes, which talk only to loopback, with no dashboard and no usage statistics."""

import os
import secrets
import signal
import socket
from pathlib import Path

import numpy as np
import psutil
import pytest

import w2vcli
from tests import samples
from tests.running import read_until, start

ray = pytest.importorskip("ray")
pytestmark = pytest.mark.xdist_group("ray")
TOPICS = [samples.topic_of(number) for number in range(240)]


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 200 << 20}
        cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        try:
            cluster.add_node(**node)
            yield cluster.address
        finally:
            cluster.shutdown()


def workers():
    """The actors of the nodes that this process started."""
    family = psutil.Process().children(recursive=True)
    return [own for own in family if own.status() != "zombie" and "ray::Worker" in " ".join(own.cmdline())]


def run_losing_a_worker(line):
    with start(line) as process:
        read_until(process, "epoch 2/")
        assert len({worker.ppid() for worker in workers()}) == 2
        workers()[0].kill()
        said = process.stderr.read()
    assert process.returncode == 0 and "was lost" in said, said


@pytest.mark.parametrize("line", ["vocab", "cooc", "cooc --kind bow", "cooc --kind ngram"])
def test_counts_are_those_of_one_machine(line, address, cli, posts):
    cli(f"{line} posts.jsonl -o one")
    cli(f"{line} posts.jsonl -o many --cluster {address}")
    assert Path("one").read_bytes() == Path("many").read_bytes()


def test_glove_gives_the_bytes_of_one_machine_though_a_worker_is_lost(address, cli, corpus):
    line = "train --model glove corpus.txt --dim 16 --epochs 5"
    cli(f"{line} -o one")
    run_losing_a_worker(f"{line} -o many --cluster {address}")
    assert Path("one").read_bytes() == Path("many").read_bytes()


@pytest.mark.parametrize("model", ["sgns --sample 0", "pv-dbow --sample 0", "docmodel"])
def test_a_model_is_good_though_a_worker_is_lost(model, address, corpus):
    run_losing_a_worker(f"train corpus.txt --dim 16 --epochs 20 -o m.w2v --cluster {address} --model {model}")
    trained = w2vcli.load("m.w2v")
    assert samples.word_purity(trained) > 0.9
    assert model.startswith("sgns") or samples.purity(np.array(trained.docs.vectors), TOPICS) > 0.95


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
    assert "on the worker at" in cli(f"vocab corpus.txt bad.txt --cluster {address}", code=1).err
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        line = f"vocab corpus.txt --cluster 127.0.0.1:{unanswered.getsockname()[1]}"
        assert "no Ray cluster answers" in cli(line, code=1).err


def test_a_local_cluster_listens_on_loopback_and_ends_with_its_command(corpus):
    line = "train --model sgns corpus.txt --dim 16 --epochs 1000000 --cluster local"
    with start(line, env={name: value for name, value in os.environ.items() if not name.startswith("RAY_")}) as process:
        read_until(process, "epoch 1/")
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        living = [own for own in family if own.status() != "zombie"]
        hosts = {socket.laddr.ip for own in living for socket in own.net_connections() if socket.status == "LISTEN"}
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert hosts and hosts <= {"127.0.0.1", "::ffff:127.0.0.1"} and process.returncode == 130
    assert not [own for own in psutil.wait_procs(family, timeout=10)[1] if own.status() != "zombie"]
