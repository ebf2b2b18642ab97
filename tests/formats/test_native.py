import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open

import w2vcli
from tests import samples
from tests.running import ROOT
from w2vcli.errors import DataError
from w2vcli.formats import native


def test_the_safetensors_library_reads_what_we_write():
    strided = np.arange(24, dtype=np.float32).reshape(4, 6)[:, :3]
    stream = native.Stream(np.int64, [np.arange(2), np.arange(3)])
    native.write_native("f", "model", {"b": 1}, {"odd": np.ones(3, np.uint8), "strided": strided, "stream": stream})
    with safe_open("f", "numpy") as file:
        assert file.metadata() == {"w2vcli": json.dumps({"b": 1, "kind": "model", "version": native.VERSION})}
        assert (file.get_tensor("strided") == strided).all() and file.get_tensor("stream").tolist() == [0, 1, 0, 1, 2]
    Path("plain").touch()
    assert os.stat("f").st_mode == os.stat("plain").st_mode


def test_a_newer_version_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(native, "VERSION", native.VERSION + 1)
        native.write_native("f", "model", {}, {})
    with pytest.raises(DataError, match="upgrade w2vcli"):
        w2vcli.load("f")


@pytest.fixture(params=range(1, native.VERSION + 1))
def released(request):
    """Files as each format version wrote them. They are never made again."""
    shutil.copytree(ROOT / f"tests/fixtures/version-{request.param}", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("name", ["subwords", "glove", "pv-dm", "pv-dbow", "docmodel", "svd"])
def test_a_released_model_opens_whole(released, name):
    model, expected = w2vcli.load(f"{name}.w2v"), json.loads(Path("expected.json").read_text())[name]
    assert model["a1"].tolist() == expected["a1"]
    assert np.allclose(model.infer(expected["text"]), expected["inferred"], atol=2e-3)
    model.save("again.w2v")
    old, new = native.NativeFile(f"{name}.w2v"), native.NativeFile("again.w2v")
    assert set(old.names()) <= set(new.names()) and old.metadata["settings"] == new.metadata["settings"]


def test_the_other_released_files_still_do_their_jobs(released, cli):
    assert samples.word_purity(w2vcli.train(None, "glove", cooc="matrix.w2v", dim=16)) > 0.9
    assert list(w2vcli.train("corpus.w2v", "pv-dbow", dim=16).docs)[:2] == ["a-0", "b-1"]
    settings = "--model sgns --dim 16 --epochs 300 --window 5 --lr 0.05"
    resumed = cli(f"train corpus.w2v {settings} --checkpoint checkpoint.w2v --resume -o m.w2v")
    assert "resuming" in resumed.err and "epoch 1/" not in resumed.err and "epoch 300/300" in resumed.err
    assert cli("classify predict classifier.w2v -", stdin="c1 c2 c3 c4").rows[0][1] == "c"
    assert cli("query search docmodel.w2v -k 1 'd1 d2 d3'").rows[0][2].startswith("d-")
