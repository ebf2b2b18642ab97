"""A file that a release wrote opens whole in every later one, and answers as it did then."""

import json
import shutil

import pytest

import w2vcli
from tests.fixtures import write
from tests.fixtures.answers import answers_of
from tests.running import ROOT

FIXTURES = ROOT / "tests/fixtures"
STORED = [
    pytest.param(listing.parent / f"{name}.w2v", answers, id=f"{listing.parent.name}/{name}")
    for listing in sorted(FIXTURES.glob("version-*/answers.json"))
    for name, answers in json.loads(listing.read_text()).items()
]
CHECKPOINTS = sorted(FIXTURES.glob("version-*/checkpoint-*.w2v"))
SAVED_BY_US = [
    case for case in STORED if not case.values[0].name.startswith(("gensim", "checkpoint", "bow", "matrix", "corpus"))
]


def assert_answers(path, expected):
    if path.startswith("lstm"):
        pytest.importorskip("torch")
    found = answers_of(path)
    for question, answer in expected.items():
        is_vector = isinstance(answer, list) and answer and isinstance(answer[0], float)
        assert found[question] == (pytest.approx(answer, abs=2e-3) if is_vector else answer), question


@pytest.mark.parametrize(("path", "expected"), STORED)
def test_it_answers_as_it_did(path, expected):
    shutil.copy(path, ".")
    assert_answers(path.name, expected)


@pytest.mark.parametrize(("path", "expected"), SAVED_BY_US)
def test_it_loses_nothing_when_it_is_saved_again(path, expected):
    w2vcli.load(path).save(path.name)
    assert_answers(path.name, expected)


@pytest.mark.parametrize("path", CHECKPOINTS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_its_run_goes_on_from_the_second_epoch(path):
    shutil.copy(path, "run.ckpt")
    model = path.stem.removeprefix("checkpoint-")
    resumed = w2vcli.train(write.RECORDS, model, epochs=4, checkpoint="run.ckpt", resume=True, **write.SMALL)
    assert len(resumed.history) == 3
