"""`query duplicates` on exact copies, on unknown words and with --groups."""

import itertools

import numpy as np
import pytest

import w2vcli
from tests import samples
from w2vcli.search import duplicates


@pytest.fixture
def model(trained):
    return w2vcli.load(trained("sgns"))


def test_texts_whose_words_the_model_lacks_are_compared(model):
    texts = ["zork blip quux", "a1 a2", "zork blip quux", "grue frob", "Grue, frob!", "plugh", "?!", "?!", "..."]
    found = model.index(texts).duplicates()
    assert [pair[:2] for pair in found] == [("1", "3"), ("7", "8"), ("4", "5")]
    assert [pair.score for pair in found] == pytest.approx([1, 1, 0.999])


def test_no_pair_of_unknown_texts_is_missed(model):
    generator = np.random.default_rng(1)
    counts = np.unique(generator.poisson(1.5 / np.arange(1, 13), (80, 12)), axis=0)[1:]
    texts = [" ".join(f"zq{word}" for word in np.repeat(np.arange(12), row)) for row in counts]
    having = (counts > 0).sum(axis=0)
    idf = 1 + np.log(1 + (len(texts) - having + 0.5) / (having + 0.5))
    rows = np.where(counts, 1 + np.log(np.maximum(counts, 1)), 0) * idf
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    scores = np.minimum(np.sqrt(rows @ rows.T), 0.999)
    pairs = itertools.combinations(range(len(texts)), 2)
    expected = {(str(a + 1), str(b + 1)): scores[a, b] for a, b in pairs if scores[a, b] >= 0.9}
    assert len(expected) > 10
    assert {(a, b): score for a, b, score in model.index(texts).duplicates()} == pytest.approx(expected)


def test_many_identical_texts_are_each_listed_once(cli, model):
    model.index(["d1 d2", *["a1 b2 c3"] * 5000, "b7", "d1 d2"]).save("c.w2v")
    copies = [["2", str(key), "1.000000"] for key in range(3, 5002)]
    assert cli("query duplicates c.w2v").rows == [["1", "5003", "1.000000"], *copies]
    members = [(1, "1"), (1, "5003"), *((2, str(key)) for key in range(2, 5002))]
    assert cli("query duplicates c.w2v --groups --json").records == [
        {"group": group, "key": key} for group, key in members
    ]
    assert w2vcli.load("c.w2v").duplicates(groups=True) == members


def test_identical_texts_score_1_though_training_gave_them_different_vectors():
    texts = samples.planted()[:60]
    model = w2vcli.train([*texts, texts[3]], model="pv-dbow", dim=8, sample=0, threads=1)
    assert model.duplicates(0.999) == [("4", "61", 1)]


def test_groups_are_what_the_pairs_link(model, monkeypatch):
    monkeypatch.setattr(duplicates, "_BLOCK", 16)
    generator = np.random.default_rng(2)
    collection = model.index([" ".join(generator.choice(model.keys[:14], 3)) for _ in range(90)])
    groups = {key: {key} for key in range(1, 91)}
    for a, b, _ in collection.duplicates(0.8):
        merged = groups[int(a)] | groups[int(b)]
        groups.update(dict.fromkeys(merged, merged))
    linked = sorted({tuple(sorted(group)) for group in groups.values() if len(group) > 1})
    assert len(linked) > 2 and max(map(len, linked)) > 3
    expected = [(number, str(key)) for number, group in enumerate(linked, 1) for key in group]
    assert collection.duplicates(0.8, groups=True) == expected


def test_a_collection_without_duplicates_has_no_groups(model):
    assert model.index(["a1", "b2"]).duplicates(groups=True) == []
