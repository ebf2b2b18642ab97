import types
from unittest import mock

import pytest

from w2vcli import __version__
from w2vcli.runtime import report
from w2vcli.runtime.errors import DataError
from w2vcli.training.cluster import joining
from w2vcli.training.cluster.workers import WorkerPool


def slow_pool(free_cpus, local):
    """On a stand-in for Ray whose workers are late at the first look, and ready at the second."""
    ray = mock.Mock(exceptions=types.SimpleNamespace(RayError=RuntimeError))
    ray.available_resources.return_value = {"CPU": free_cpus}
    ray.get.return_value = [(__version__, "node")] * 2
    ray.wait.side_effect = [([], [1, 2]), ([1, 2], [])]
    return WorkerPool(ray, workers=2, threads=1, memory=1 << 20, folder=".", local=local)


@pytest.mark.parametrize("free_cpus, local", [(0, True), (2, False)])
def test_workers_that_have_room_are_waited_for(free_cpus, local, capsys):
    with report.speaking(True):
        slow_pool(free_cpus, local).wait_until_ready()
    assert "waiting for 2 workers to start" in capsys.readouterr().err


def test_workers_that_have_no_room_are_not():
    with pytest.raises(DataError, match="no room for 2 workers"):
        slow_pool(1, False).wait_until_ready()


def test_a_driver_that_is_on_no_node_is_told_so(monkeypatch):
    monkeypatch.setattr(
        "psutil.process_iter", lambda names: [types.SimpleNamespace(info={"name": "raylet", "status": "zombie"})]
    )
    with pytest.raises(DataError, match="none of its nodes.*ray job submit"):
        joining.join(mock.Mock(), "head:6379")
