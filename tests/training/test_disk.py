import os
import shutil
import types

import pytest

import w2vcli
from tests import samples
from w2vcli.runtime import machine
from w2vcli.runtime.errors import DataError


@pytest.mark.parametrize("model", ["sgns", "pv-dbow", "pv-dm", "glove", "docmodel", "svd"])
@pytest.mark.parametrize("output", ["m.w2v", "m.vec", "m.bin"])
def test_the_estimate_is_the_size_of_the_file(model, output, corpus, monkeypatch):
    asked = []
    monkeypatch.setattr(machine, "require_disk", lambda folder, size, what, mend: asked.append(size))
    w2vcli.train(corpus, model, dim=100, output=output, epochs=None if model == "svd" else 1)
    # The SVD may find fewer dimensions than were asked for, so its estimate may be high, but never low.
    assert 0.85 < asked[-1] / os.path.getsize(output) < (1.5 if model == "svd" else 1.15)


def test_a_run_resumes_on_the_disk_where_it_began(monkeypatch):
    def usage(folder):
        return types.SimpleNamespace(total=capacity, free=capacity - sum(map(os.path.getsize, os.listdir())))

    options = {"corpus": samples.planted(), "dim": 100, "checkpoint": "c", "output": "m.w2v"}
    w2vcli.train(**options)
    needed = max(2 * os.path.getsize("c"), os.path.getsize("c") + os.path.getsize("m.w2v"))
    os.remove("m.w2v")
    monkeypatch.setattr(shutil, "disk_usage", usage)
    capacity = needed * 1.05
    w2vcli.train(**options, resume=True)
    os.remove("m.w2v")
    capacity = needed * 0.9
    with pytest.raises(DataError, match="disk space"):
        w2vcli.train(**options, resume=True)
