"""The presets, positional CBOW, GloVe's stability, and many threads."""

from pathlib import Path

import numpy as np
import pytest

import w2vcli
from tests import samples
from w2vcli.training.choices import Choices
from w2vcli.training.models import model_type
from w2vcli.training.summary import CorpusSummary


def test_a_preset_takes_fewer_epochs_on_more_text(corpus):
    for tokens, epochs in {14_400: 9, 17_000_000: 3, 10**10: 1}.items():
        assert model_type("sgns").settings(Choices(preset="fast"), CorpusSummary(known_tokens=tokens)).epochs == epochs
    assert w2vcli.train(corpus, preset="fast").settings["epochs"] == 9
    assert w2vcli.train(corpus, preset="fast", epochs=2).settings["epochs"] == 2


def test_only_positional_cbow_can_tell_what_came_first():
    generator = np.random.default_rng(0)
    pairs = generator.integers(0, 6, (6000, 2))
    lines = [f"w{first} after{first} w{second}" for first, second in pairs]
    losses = [
        w2vcli.train(lines, "cbow", combine=kind, window=1, dim=16, sample=0, epochs=20, threads=1).history[-1]
        for kind in ("mean", "positional")
    ]
    assert losses[1] < 0.9 * losses[0]


def test_positional_cbow_goes_on_with_its_offsets(corpus):
    old = w2vcli.train(corpus, "cbow", combine="positional", dim=8, sample=0, deterministic=True, threads=2)
    new = w2vcli.train(corpus, "cbow", combine="positional", init=old, lr=1e-9)
    assert np.allclose(old._encoder.weights["positions"], new._encoder.weights["positions"])
    assert not np.allclose(old._encoder.weights["positions"], 1)


@pytest.mark.parametrize("seed", range(4))
def test_glove_does_not_diverge_at_twice_its_rate(seed):
    model = w2vcli.train(samples.planted(2000), "glove", lr=0.4, epochs=2, seed=seed)
    assert model.history[1] < 1


def test_glove_that_ends_worse_than_it_began_has_diverged():
    with pytest.raises(w2vcli.DataError, match="diverged in epoch 2"):
        w2vcli.train(samples.planted(2000), "glove", lr=2.0, epochs=2)


@pytest.mark.parametrize(
    "name, options",
    [("sgns", {"sample": 0}), ("cbow", {"sample": 0}), ("pv-dbow", {"sample": 0, "epochs": 3}), ("glove", {})],
)
def test_many_threads_learn(name, options):
    assert samples.word_purity(w2vcli.train(samples.planted(4000), name, dim=16, threads=96, **options)) > 0.95


def test_deterministic_runs_are_the_same_on_any_larger_number_of_threads(corpus):
    for threads in (4, 16, 64):
        w2vcli.train(corpus, dim=16, sample=0, deterministic=True, threads=threads, output=f"{threads}.w2v")
    assert len({Path(f"{threads}.w2v").read_bytes() for threads in (4, 16, 64)}) == 1
