"""The Python names for what the commands do, and the ways in which programs use a model."""

import io
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas
import polars
import pytest

import w2vcli
from tests import samples

SMALL = {"dim": 9, "sample": 0, "threads": 1}


def test_each_job_gives_what_its_command_does(cli, corpus, trained):
    counts = w2vcli.vocab(corpus, min_count=2)
    assert [f"{word} {count}" for word, count in counts.items()] == cli(
        f"vocab {corpus} --min-count 2"
    ).out.splitlines()
    w2vcli.cooc(corpus, "ours.tsv", "follow")
    w2vcli.phrases(corpus, "ours.txt", threshold=1)
    w2vcli.convert(w2vcli.load(trained("sgns")), "ours.vec", normalize=True, limit=9)
    cli(f"cooc {corpus} --kind follow -o its.tsv")
    cli(f"phrases {corpus} --threshold 1 -o its.txt")
    cli(f"convert {trained('sgns')} its.vec --normalize --limit 9")
    assert all(Path(f"ours.{end}").read_bytes() == Path(f"its.{end}").read_bytes() for end in ("tsv", "txt", "vec"))
    assert w2vcli.info("ours.vec")["words"] == 9


def test_a_fitted_classifier_is_loaded_and_tested(trained, posts):
    w2vcli.load(trained("docmodel")).classify(posts).save("c.w2v")
    classifier = w2vcli.load("c.w2v")
    (first, most), (_, less) = classifier.predict("b1 b2 b3", k=2)
    assert (
        (first, classifier.labels) == ("b", list("abcd")) and most > less and classifier.test(posts)["accuracy"] > 0.95
    )
    assert classifier.predict(["b1 b2 b3"], k=4, threshold=(most + less) / 2) == [[(first, most)]]


def test_sums_lists_counts_and_settings(corpus):
    model = w2vcli.train(corpus, **SMALL, epochs=3)
    assert isinstance(model, w2vcli.Model) and model.counts == w2vcli.vocab(corpus) and model.settings["epochs"] == 3
    assert model.nearest(plus=["a1", "b1"], minus="a2") == model.analogy("a2", "a1", "b1")
    assert np.array_equal(model[["b1", "a1"]], [model["b1"], model["a1"]]) and model[[]].shape == (0, 9)
    assert len(model.history) == 3 and model.history[0] > model.history[2]


def test_on_epoch_sees_the_vectors_and_stops_the_run(corpus):
    def watch(epoch):
        seen.append(epoch.model.vectors)
        return epoch.number == 2

    seen = []
    model = w2vcli.train(corpus, dim=9, sample=0, threads=2, epochs=50, on_epoch=watch)
    assert len(model.history) == 2 and np.allclose(seen[1], model.vectors, atol=1e-6) and not np.allclose(*seen)


def test_training_goes_on_from_a_model_and_leaves_it_alone(corpus):
    before = (old := w2vcli.train(corpus, **SMALL)).vectors.copy()
    new = w2vcli.train([["a1", "new", "a2"]] * 9, init=old, sample=0)
    assert (
        new.keys == [*old.keys, "new"] and np.array_equal(old.vectors, before) and np.array_equal(new["b1"], old["b1"])
    )


@pytest.mark.parametrize(
    "form", [list, np.array, pandas.Series, polars.Series, lambda walks: polars.DataFrame({"text": walks})]
)
def test_tokens_may_be_numbers_in_any_container(form):
    walks = [[100 * (number % 2) + (number * step) % 9 for step in range(20)] for number in range(60)]
    model = w2vcli.train(form(walks), **SMALL)
    assert 103 in model and int(model.nearest(103, 1)[0][0]) >= 100 and np.array_equal(model[[3]][0], model["3"])


@pytest.mark.parametrize("name", ["docmodel", "pv-dbow"])
def test_a_model_is_pickled_and_queried_from_threads(name, trained):
    def answers(model, text):
        return model.nearest(text.split()[0], 3), model.search(text, 3), model.infer(text, threads=1).tolist()

    texts = samples.planted(16, 5)
    model = w2vcli.load(trained(name))
    expected = [answers(model, text) for text in texts]
    copy = pickle.loads(pickle.dumps(model))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(answers, [copy] * 16, texts)) == expected


def test_a_notebook_shows_progress_and_survives_an_interrupt(corpus, monkeypatch):
    def interrupt(epoch):
        raise KeyboardInterrupt

    monkeypatch.setattr(
        sys, "stderr", shown := type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
    )
    with pytest.raises(KeyboardInterrupt):
        w2vcli.train(corpus, **SMALL, quiet=False, on_epoch=interrupt)
    assert "\rtraining" in shown.getvalue() and samples.word_purity(w2vcli.train(corpus, **SMALL)) > 0.9
