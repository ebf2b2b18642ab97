"""`hf:` names, against a hub of the test's own on this machine."""

import hashlib
import http.server
import json
import sys
import threading
from pathlib import Path

import pytest

from tests.static_folders import model2vec_folder, modules, modules_folder, write_json
from w2vcli.formats.hub import local_folder
from w2vcli.runtime.errors import DataError, UsageError

COMMIT = "a" * 40
REFUSALS = {"gated": (403, "GatedRepo"), "down": (503, "")}


class Hub(http.server.ThreadingHTTPServer):
    """It serves each folder of the current one as `owner/FOLDER`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests = []
        self.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": str(Path("home").resolve()),
            "HF_HUB_CACHE": str(Path("home/hub").resolve()),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_ETAG_TIMEOUT": "60",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_TOKEN": "",
            "no_proxy": "127.0.0.1",
        }

    def fetched(self):
        return {path.partition(f"{COMMIT}/")[2] for path in self.requests if "/resolve/" in path}

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        name, _, rest = self.path.partition("/owner/")[2].partition("/")
        folder = Path(name)
        if not name or not folder.is_dir():
            status, code = REFUSALS.get(name, (404, "RepoNotFound"))
            self.answer(b"{}", status, {"X-Error-Code": code})
        elif rest.startswith("resolve/"):
            self.answer((folder / rest.partition(f"{COMMIT}/")[2]).read_bytes())
        elif rest.startswith("tree/"):
            self.answer(json.dumps([self.entry(folder, path) for path in folder.rglob("*.*")]).encode())
        else:
            self.answer(json.dumps({"id": f"owner/{name}", "sha": COMMIT}).encode())

    do_HEAD = do_GET

    def entry(self, folder, path):
        content = path.read_bytes()
        oid = hashlib.sha1(content).hexdigest()
        return {"type": "file", "path": path.relative_to(folder).as_posix(), "size": len(content), "oid": oid}

    def answer(self, body, status=200, headers=None):
        self.send_response(status)
        usual = {"Content-Length": len(body), "X-Repo-Commit": COMMIT, "ETag": hashlib.sha1(body).hexdigest()}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    server = Hub()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.stop()


def test_a_model_is_fetched_once_and_without_its_code(cli, hub):
    folder = modules_folder(path="0_StaticEmbedding")
    needed = {path.relative_to(folder).as_posix() for path in folder.rglob("*.*")}
    for name in ("modeling.py", "pytorch_model.bin", "0_StaticEmbedding/pytorch_model.bin"):
        (folder / name).write_text("unwanted")
    fetched = cli("query nn hf:owner/st cat", env=hub.env)
    assert hub.fetched() == needed
    hub.requests.clear()
    assert cli("query nn hf:owner/st cat", env=hub.env) == (fetched.out, "")
    assert hub.requests == []
    assert fetched.out == cli("query nn st cat").out


def test_a_transformer_is_refused_before_its_weights_are_fetched(cli, hub):
    write_json(model2vec_folder("big") / "modules.json", modules("Transformer", "Pooling"))
    assert "w2vcli distill hf:owner/big" in cli("query nn hf:owner/big cat", env=hub.env, code=1).err
    assert hub.fetched() == {"config.json", "modules.json"}


@pytest.mark.parametrize("name, cause", [("none", "no such model"), ("gated", "is gated"), ("down", "try again later")])
def test_a_name_that_the_hub_refuses(cli, hub, name, cause):
    assert cause in cli(f"query nn hf:owner/{name} cat", env=hub.env, code=1).err


def test_no_network(cli, hub):
    offline = hub.env | {"HF_HUB_OFFLINE": "1"}
    assert "HF_HUB_OFFLINE" in cli("query nn hf:owner/m2v cat", env=offline, code=1).err
    assert hub.requests == []
    hub.stop()
    assert "cannot be reached" in cli("query nn hf:owner/m2v cat", env=hub.env, code=1).err


@pytest.mark.parametrize("name", ["hf:", "hf:name", "hf:a/b/c", "hf://a/b", "hf:../b", "hf:a/b c", "hf:a/b?c"])
def test_a_malformed_name(name):
    with pytest.raises(UsageError, match="write hf:OWNER/NAME"):
        local_folder(name, [])


def test_a_name_without_its_prefix():
    with pytest.raises(DataError, match="write hf:owner/name"):
        local_folder("owner/name", [])


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(DataError, match="'pretrained' extra"):
        local_folder("hf:owner/name", [])
