"""Every worker is lost at once, on a stand-in for Ray. The result must be that of a run that lost none."""

import collections
import re
from pathlib import Path

import numpy as np
import pytest

import w2vcli
from tests.simulated_ray import simulated_ray
from w2vcli.formats.native import NativeFile
from w2vcli.training.checkpoint import Checkpoint

ON = {"cluster": "local", "threads": 1, "workers": 2, "dim": 16, "epochs": 5}
STEP_CALLS = {
    "sgns": "rounds",
    "pv-dbow": "rounds",
    "pv-dm": "rounds",
    "supervised": "rounds",
    "docmodel": "learn",
    "glove": "step",
}


def train(corpus, model, output, losing_at=(), **options):
    """Kills all workers at some calls, each a name and a count from 1. Returns the counts of the calls."""
    calls = collections.Counter()

    def fault(actor, name):
        if actor % ON["workers"] == 0:
            calls[name] += 1
            if (name, calls[name]) in losing_at:
                ray.kill_all()

    with simulated_ray(fault=fault) as ray:
        w2vcli.train(corpus, model, output=output, **ON, **options)
    assert ray.started == ON["workers"] * (1 + len(losing_at))
    return calls


def same_bytes(first, second):
    return Path(first).read_bytes() == Path(second).read_bytes()


@pytest.mark.parametrize("model", STEP_CALLS)
def test_a_loss_in_the_fourth_epoch_changes_neither_the_model_nor_the_checkpoint(model, posts, capsys):
    name = STEP_CALLS[model]
    steps = train(posts, model, "whole.w2v", checkpoint="whole")[name] // 5
    train(posts, model, "lost.w2v", [(name, 3 * steps + steps // 2 + 1)], checkpoint="lost", quiet=False)
    assert same_bytes("whole.w2v", "lost.w2v")
    assert same_bytes("whole", "lost")
    said = capsys.readouterr().err
    assert re.findall(r"epoch (\d)/5", said) == list("12345")
    assert model == "glove" or re.findall(r"repeating epoch (\d)", said)[:3] == list("123")


@pytest.mark.parametrize(
    "model, losing_at",
    [
        ("pv-dbow", [("flush", 1)]),
        ("pv-dbow", [("base", 1)]),
        ("pv-dbow", [("documents", 2)]),
        ("pv-dbow", [("rounds", 4), ("rebase", 1)]),
        ("pv-dbow", [("rounds", 4), ("rounds", 6)]),
        ("docmodel", [("documents", 1)]),
        ("docmodel", [("settle", 1)]),
        ("docmodel", [("documents", 2)]),
    ],
)
def test_nor_does_a_loss_while_the_weights_travel_or_steps_are_repeated(model, losing_at, posts):
    train(posts, model, "whole.w2v")
    train(posts, model, "lost.w2v", losing_at)
    assert same_bytes("whole.w2v", "lost.w2v")


@pytest.mark.parametrize("model", ["pv-dbow", "supervised", "docmodel"])
def test_every_checkpoint_has_the_weights_of_its_position(model, posts, monkeypatch):
    saved = collections.defaultdict(dict)
    save = Checkpoint.save

    def recording(checkpoint, trainer, position, finished):
        save(checkpoint, trainer, position, finished)
        weights = {name: np.empty_like(array) for name, array in trainer.state.items()}
        for name, array in weights.items():
            NativeFile(checkpoint.path, "checkpoint").read_into(name, array)
        saved[checkpoint.path][position.epoch, position.step] = weights

    monkeypatch.setattr(Checkpoint, "save", recording)
    name = STEP_CALLS[model]
    steps = train(posts, model, "whole.w2v", checkpoint="whole", checkpoint_every=0)[name] // 5
    train(posts, model, "lost.w2v", [(name, 3 * steps + 1)], checkpoint="lost", checkpoint_every=0)
    assert saved["lost"].keys() == saved["whole"].keys()
    for position, weights in saved["whole"].items():
        for name, array in weights.items():
            # What rounding has kept on a worker, less than a 127th of a change, is lost with it.
            assert np.linalg.norm(saved["lost"][position][name] - array) <= 0.01 * np.linalg.norm(array)


def test_workers_that_all_keep_dying_end_the_job(posts):
    with pytest.raises(w2vcli.DataError, match="all workers keep dying"):
        train(posts, "sgns", "m.w2v", [("rounds", count) for count in (3, 6, 9, 12)])
    assert not Path("m.w2v").exists()
