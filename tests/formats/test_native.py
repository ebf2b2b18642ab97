import json
import os
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open

import w2vcli
from tests import samples
from tests.running import ROOT
from w2vcli.formats import native
from w2vcli.runtime.errors import DataError


def test_the_safetensors_library_reads_what_we_write():
    strided = np.arange(24, dtype=np.float32).reshape(4, 6)[:, :3]
    stream = native.Stream(np.int64, [np.arange(2), np.arange(3)])
    native.write_native("f", "model", {"b": 1}, {"odd": np.ones(3, np.uint8), "strided": strided, "stream": stream})
    with safe_open("f", "numpy") as file:
        metadata = json.loads(file.metadata()["w2vcli"])
        assert metadata.items() >= {"b": 1, "kind": "model", "version": native.VERSION}.items()
        assert metadata["checksums"]["odd"] == f"{zlib.crc32(bytes([1, 1, 1])):08x}"
        assert (file.get_tensor("strided") == strided).all() and file.get_tensor("stream").tolist() == [0, 1, 0, 1, 2]
    Path("plain").touch()
    assert os.stat("f").st_mode == os.stat("plain").st_mode


def test_a_newer_version_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(native, "VERSION", native.VERSION + 1)
        native.write_native("f", "model", {}, {})
    with pytest.raises(DataError, match="upgrade w2vcli"):
        w2vcli.load("f")


@pytest.fixture(params=[1, 2])
def released(request):
    """Files as each format version wrote them. They are never made again."""
    shutil.copytree(ROOT / f"tests/fixtures/version-{request.param}", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("name", ["subwords", "glove", "pv-dm", "pv-dbow", "docmodel", "svd"])
def test_a_released_model_opens_whole(released, name):
    model = w2vcli.load(f"{name}.w2v")
    expected = json.loads(Path("expected.json").read_text())[name]
    assert model["a1"].tolist() == expected["a1"]
    assert np.allclose(model.infer(expected["text"]), expected["inferred"], atol=2e-3)
    model.save("again.w2v")
    old = native.NativeFile(f"{name}.w2v")
    new = native.NativeFile("again.w2v")
    assert set(old.names()) <= set(new.names()) and old.metadata["settings"] == new.metadata["settings"]


def test_the_other_released_files_still_do_their_jobs(released, cli):
    assert samples.word_purity(w2vcli.train(None, "glove", cooc="matrix.w2v", dim=16)) > 0.9
    assert list(w2vcli.train("corpus.w2v", "pv-dbow", dim=16).docs)[:2] == ["a-0", "b-1"]
    settings = "--model sgns --dim 16 --epochs 300 --window 5 --lr 0.05"
    resumed = cli(f"train corpus.w2v {settings} --checkpoint checkpoint.w2v --resume -o m.w2v")
    assert "resuming" in resumed.err and "epoch 1/" not in resumed.err and "epoch 300/300" in resumed.err
    assert cli("classify predict classifier.w2v -", stdin="c1 c2 c3 c4").rows[0][1] == "c"
    assert cli("query search docmodel.w2v -k 1 'd1 d2 d3'").rows[0][2].startswith("d-")


def change_a_byte(path, tensor, byte=0, value=None):
    content = bytearray(Path(path).read_bytes())
    file = native.NativeFile(path, mapped=False)  # Windows cannot write over a mapped file
    place = file._start + file._header[tensor]["data_offsets"][0] + byte
    content[place] = content[place] ^ 1 if value is None else value
    Path(path).write_bytes(content)


def test_a_changed_byte_is_found_wherever_the_numbers_would_be_passed_on(cli, corpus):
    train = "train --model sgns corpus.txt --dim 16"
    cli(f"{train} -o m.w2v --checkpoint c")
    assert cli("info m.w2v --verify").rows[-1] == ["checksums", "verified"]
    change_a_byte("m.w2v", "weights.output")
    change_a_byte("c", "input")
    for line in (
        "info m.w2v --verify",
        "convert m.w2v m.bin",
        f"{train} --init m.w2v",
        f"{train} --checkpoint c --resume",
    ):
        assert "does not match its checksum" in cli(line, code=1).err
    assert len(cli("query nn m.w2v a1").rows) == 10
    with pytest.raises(DataError, match="checksum"):
        w2vcli.load("m.w2v").save("again.w2v")


def test_a_changed_setting_is_found_as_the_file_opens(trained):
    Path("m.w2v").write_bytes(trained("sgns").read_bytes().replace(b'epochs\\": 5', b'epochs\\": 6'))
    with pytest.raises(DataError, match="header does not match"):
        w2vcli.load("m.w2v")


def test_a_query_never_gives_a_cosine_above_one(trained):
    shutil.copy(trained("sgns"), "m.w2v")
    change_a_byte("m.w2v", "words.vectors", 3, 0x4C)
    model = w2vcli.load("m.w2v")
    with pytest.raises(DataError, match="damaged"):
        model.nearest(np.eye(16)[0])
