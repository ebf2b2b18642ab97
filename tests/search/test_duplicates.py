"""`query duplicates` on exact copies, on unknown words and with --groups."""

import numpy as np
import pytest

import w2vcli
from tests import samples
from w2vcli.search import duplicates, textless_duplicates


@pytest.fixture
def model(trained):
    return w2vcli.load(trained("sgns"))


def test_texts_whose_words_the_model_lacks_are_compared(model):
    texts = ["zork blip quux", "a1 a2", "zork blip quux", "grue frob", "Grue, frob!", "plugh", "?!", "?!", "..."]
    found = model.index(texts).duplicates()
    assert [pair[:2] for pair in found] == [("1", "3"), ("7", "8"), ("4", "5")]
    assert [pair.score for pair in found] == pytest.approx([1, 1, 0.999])


def test_a_title_counts_as_part_of_its_text(model):
    records = [{"title": title, "text": "a1 a2"} for title in ("north", "south", "north")]
    assert model.index(records).duplicates() == [("1", "3", 1)]


@pytest.mark.parametrize("groups", [False, True])
def test_hashing_finds_what_all_pairs_find_in_a_trained_model(monkeypatch, groups):
    generator = np.random.default_rng(1)
    texts = [[f"w{number}" for number in generator.integers(300, size=30)] for _ in range(100)]
    copies = [[*text[start:], "w0"] for start in (1, 2) for text in texts]
    model = w2vcli.train([*texts, *copies, texts[0]], model="docmodel", dim=16, min_count=1, threads=1)
    expected = model.duplicates(groups=groups)
    assert len(expected) > 200
    monkeypatch.setattr(textless_duplicates, "_MOST_ROWS_FOR_ALL_PAIRS", 0)
    assert sorted(row[:2] for row in model.duplicates(groups=groups)) == sorted(row[:2] for row in expected)


def test_partitions_find_what_all_pairs_find_without_an_index(monkeypatch):
    generator = np.random.default_rng(1)
    texts = [[f"w{number}" for number in generator.integers(300, size=30)] for _ in range(100)]
    copies = [[*text, "w0"] for text in texts]
    model = w2vcli.train([*texts, *copies], model="docmodel", dim=32, min_count=1, no_index=True, threads=1)
    expected = sorted(pair[:2] for pair in model.duplicates())
    assert len(expected) >= 100
    monkeypatch.setattr(textless_duplicates, "_MOST_VECTORS_FOR_ALL_PAIRS", 0)
    monkeypatch.setattr(textless_duplicates, "_PART", 16)
    assert sorted(pair[:2] for pair in model.duplicates()) == expected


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
    monkeypatch.setattr(duplicates, "_BATCH", 16)
    generator = np.random.default_rng(2)
    choices = generator.integers(2, size=(90, 12))
    texts = [" ".join(f"{letter}{'xy'[choice]}" for letter, choice in zip("abcdefghijkl", row)) for row in choices]
    collection = model.index(texts)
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


@pytest.mark.parametrize("rows", [["id,text", "1,red apples", "2,red apples"], ["text,year", "red apples in,1999"]])
def test_a_corpus_in_place_of_a_collection_leads_to_index_and_filter(cli, rows):
    samples.write_lines("posts.csv", rows)
    message = cli("query duplicates posts.csv", code=1).err
    assert "`w2vcli index`" in message and "filter --drop-duplicates" in message
