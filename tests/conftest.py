"""Fixtures: the real executable, a folder for each test, and a few small models."""

import functools
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import w2vcli
from tests import samples
from tests.running import run

settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# The tests start the executable hundreds of times, and each start would otherwise compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli():
    return run


@pytest.fixture
def data():
    """The folder of public data that `docs/benchmarks.md` describes."""
    if not os.path.isdir(folder := os.environ.get("W2VCLI_DATA", "")):
        pytest.skip("W2VCLI_DATA names no data folder")
    return Path(folder)


@pytest.fixture
def corpus():
    return samples.write_lines("corpus.txt", samples.planted())


@pytest.fixture
def posts():
    return samples.write_posts("posts.jsonl", samples.planted())


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A function from a model's name to a file, trained once on the planted posts."""
    folder = tmp_path_factory.mktemp("models")
    posts = samples.write_posts(folder / "posts.jsonl", samples.planted())

    @functools.cache
    def model(name):
        w2vcli.train(
            posts, name, dim=16, tokenizer="words", threads=1, output=folder / f"{name}.w2v", **options_for(name)
        )
        return folder / f"{name}.w2v"

    def options_for(name):
        few_epochs = {"sgns": {"epochs": 5}, "cbow": {"epochs": 5}}
        return {"docmodel": {}, "svd": {"kind": "bow"}}.get(name, {"sample": 0} | few_epochs.get(name, {}))

    return model
