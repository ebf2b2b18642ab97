import json
import os
import random
import shutil
from pathlib import Path

import pytest

import w2vcli
from tests import samples
from w2vcli.classify.evaluation import Tally


@pytest.mark.parametrize("name", ["docmodel", "pv-dbow", "sgns"])
def test_a_classifier_works_without_its_model(name, cli, trained, posts):
    shutil.copy(trained(name), "m.w2v")
    cli("classify fit m.w2v posts.jsonl -o c.w2v")
    os.remove("m.w2v")
    samples.write_posts("new.jsonl", samples.planted(8, seed=1))
    rows = cli("classify predict c.w2v new.jsonl --json").records
    assert [(row["id"][0], row["label"]) for row in rows] == list(zip("abcdabcd", "abcdabcd"))
    assert all(0.5 < row["probability"] <= 1 for row in rows)


def test_the_report_has_accuracy_and_each_labels_shares():
    tally = Tally()
    for truth, given in zip("aaab", "aabb"):
        tally.add([truth], [given])
    assert tally.metrics(["a"]) == (1, 2 / 3, 0.8)
    assert tally.metrics(["b"]) == (0.5, 1, 2 / 3)
    assert tally.metrics(["a", "b"]) == (0.75, 0.75, 0.75)


@pytest.mark.parametrize("kind", ["fitted", "supervised"])
def test_an_encoded_corpus_gets_the_answers_of_its_text(kind, trained, posts):
    if kind == "fitted":
        classifier = w2vcli.load(trained("sgns")).classify(posts)
    else:
        classifier = w2vcli.train(posts, "supervised", epochs=5, threads=1)
    w2vcli.vocab(posts, "vocab.txt", encode="encoded.w2v", min_count=1, tokenizer="words")
    assert classifier.predict([Path("encoded.w2v")]) == classifier.predict([Path(posts)])
    assert classifier.test("encoded.w2v") == classifier.test(posts)
    assert classifier.predict([]) == []


@pytest.mark.parametrize("second, words", [("", "line 3: has no label"), ("x", "two or more classes")])
def test_labels_that_cannot_be_learnt_are_refused(second, words, cli, trained):
    samples.write_lines("p.csv", ["text,label", "a1,x", f"b1,{second}"])
    assert words in cli(f"classify fit {trained('sgns')} p.csv -o c.w2v", code=1).err


def test_a_corpus_with_only_some_labels_is_sent_to_the_model_that_takes_it(trained):
    records = [{"text": "a1", "label": "x"}, {"text": "b1", "label": "y"}, {"text": "c1", "label": ""}]
    with pytest.raises(ValueError, match="has no label.*--model supervised"):
        w2vcli.load(trained("sgns")).classify(records)


def test_a_label_with_one_example_is_not_lost_to_the_commonest():
    """Each text has its label's word, and two words that say nothing."""
    noise = [f"n{number}" for number in range(40)]
    words = ["common", "rare", *noise]
    rows = [" ".join([word, *("1" if other == word else "0" for other in words)]) for word in words]
    samples.write_lines("axes.vec", [f"{len(words)} {len(words)}", *rows])
    labels = ["rare", *["common"] * 7]
    records = [{"text": f"{label} n{2 * row} n{2 * row + 1}", "label": label} for row, label in enumerate(labels)]
    classifier = w2vcli.load("axes.vec").classify(records)
    answers = classifier.predict(["rare", "common"])
    assert [answer[0][0] for answer in answers] == ["rare", "common"]


@pytest.mark.slow
def test_the_lstm_solves_a_task_that_only_word_order_decides(cli, trained):
    pytest.importorskip("torch")
    generator = random.Random(0)
    for name, count in (("train.jsonl", 400), ("test.jsonl", 100)):
        texts = [generator.sample(["a1", "b1", "z0", "z1", "z2", "c3"], 6) for _ in range(count)]
        posts = [{"text": " ".join(words), "label": words.index("a1") < words.index("b1")} for words in texts]
        samples.write_lines(name, map(json.dumps, posts))
    cli(f"classify fit {trained('sgns')} train.jsonl --method lstm --threads 1 -o c.w2v")
    assert float(cli("classify test c.w2v test.jsonl").rows[0][1]) > 0.95
