"""`train --model supervised`, and `classify` and `convert` on what it writes."""

import json
import os
import random
import subprocess
import tracemalloc
from pathlib import Path

import pytest

import w2vcli
from tests import samples
from tests.running import command_of
from w2vcli.classify.classifier import TextClassifier
from w2vcli.classify.scorer import LabelQuery
from w2vcli.classify.supervised import long_documents
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import source_of
from w2vcli.runtime.resources import Compute

TEXTS = samples.planted(400, 12)
LINES = [f"__label__{samples.topic_of(number)} {text}" for number, text in enumerate(TEXTS)]


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")
    w2vcli.train(samples.write_lines(folder / "sorted.txt", sorted(LINES)), "supervised", output=folder / "c.w2v")
    return folder / "c.w2v"


@pytest.fixture
def held_out():
    return samples.write_posts("held-out.jsonl", samples.planted(400, 12, seed=1))


def test_a_file_sorted_by_label_trains_well(cli, classifier, held_out):
    rows = dict(cli(f"classify test {classifier} {held_out} -k 2 --confusion c.csv").rows)
    assert next(iter(rows)) == "accuracy" and float(rows["accuracy"]) > 0.93
    assert float(rows["recall@2"]) == pytest.approx(2 * float(rows["precision@2"]), abs=1e-5)
    table = [line.split(",") for line in Path("c.csv").read_text().split()]
    assert sum(int(count) for label, said, count in table if label == said) == round(400 * float(rows["accuracy"]))


@pytest.mark.parametrize(
    "options", [{"loss": "ova"}, {"loss": "hs"}, {"loss": "ns"}, {"weighting": "counts", "epochs": 60}]
)
def test_every_loss_learns(options, held_out):
    assert w2vcli.train(samples.write_lines("t.txt", LINES), "supervised", **options).test(held_out)["accuracy"] > 0.9


def test_several_labels_a_threshold_and_an_unknown_text(cli):
    lines = [f"{line} __label__{'yes' if 'z1' in line.split() else 'no'}" for line in LINES]
    cli("train --model supervised -o c.w2v", samples.write_lines("t.txt", lines))
    assert ["loss", "ova"] in cli("info c.w2v").rows
    rows = cli("classify predict c.w2v - -k 6 --threshold 0.5", stdin="a1 a2 a3 z1 a4 a5\n???\nqqq __label__a\n").rows
    assert sorted(row[:2] for row in rows) == [["1", "a"], ["1", "yes"], ["2", ""], ["3", ""]]


@pytest.mark.parametrize("kind", ["lines", "jsonl", "fitted"])
def test_a_document_is_answered_as_soon_as_it_arrives(kind, classifier, trained, posts):
    if kind == "fitted":
        classifier = "fitted.w2v"
        w2vcli.load(trained("sgns")).classify(posts, output=classifier)
    line = f"classify predict {classifier} - --input-format {'jsonl' if kind == 'jsonl' else 'lines'}"
    with subprocess.Popen(command_of(line), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for number, topic in enumerate("bd", 1):
            text = f"{topic}1 {topic}2 {topic}3"
            print(json.dumps({"text": text}) if kind == "jsonl" else text, file=process.stdin, flush=True)
            assert process.stdout.readline().split()[:2] == [str(number), topic]
    assert process.returncode == 0


def test_answers_keep_their_order_through_many_batches(cli, classifier):
    rows = cli(f"classify predict {classifier} -", stdin="a1 a2 a3 a4\nb1 b2 b3 b4\nc1 c2 c3 c4\n" * 40_000).rows
    assert [row[:2] for row in rows] == [[str(number + 1), "abc"[number % 3]] for number in range(120_000)]


def test_valid_reports_each_epoch_and_keeps_the_best(cli, held_out):
    wrong = [f"__label__{random.Random(n).choice('abcd')} {text}" for n, text in enumerate(samples.planted(400, 12, 5))]
    samples.write_lines("t.txt", LINES + wrong)
    said = cli(f"train --model supervised --valid {held_out} --epochs 12 --dropout 0 t.txt -o c.w2v").err
    scores = [float(line.split()[-1]) for line in said.splitlines() if "valid precision@1" in line]
    assert len(scores) == 12
    assert scores[-1] < max(scores)
    assert w2vcli.load("c.w2v").test(held_out)["accuracy"] == pytest.approx(max(scores))


def test_tuning_changes_only_what_was_not_given(cli, held_out):
    samples.write_lines("t.txt", LINES)
    said = cli("train --model supervised --tune 1.5 --dim 8 --epochs 4 t.txt -o c.w2v").err
    assert "--word-ngrams" in said
    assert "--dim" not in said
    assert ["dim", "8"] in cli("info c.w2v").rows


def test_a_resumed_deterministic_run_gives_the_same_bytes():
    options = {"corpus": samples.write_lines("t.txt", LINES), "model": "supervised", "deterministic": True, "epochs": 5}
    w2vcli.train(**options, output="whole.w2v")
    with pytest.raises(ZeroDivisionError):
        w2vcli.train(**options, checkpoint="c", checkpoint_every=0, on_epoch=lambda epoch: 1 / (2 - epoch.number))
    assert len(w2vcli.train(**options, checkpoint="c", resume=True, output="resumed.w2v").history) == 3
    assert Path("whole.w2v").read_bytes() == Path("resumed.w2v").read_bytes()


def test_word_vectors_teach_it_words_that_its_examples_lack(trained):
    few = [{"text": f"{topic}{word}", "label": topic} for topic in samples.TOPICS for word in range(4)]
    fitted = w2vcli.train(few, "supervised", init=trained("sgns"), subwords="0")
    assert [pairs[0][0] for pairs in fitted.predict([f"{topic}9 {topic}10" for topic in "abcd"])] == list("abcd")


def test_a_small_file_fits_and_still_predicts(cli, classifier, held_out):
    assert "kept" in cli(f"convert {classifier} small.w2v --max-size 70K").err
    assert os.path.getsize("small.w2v") <= 70 * 1024 < os.path.getsize(classifier) / 2
    assert w2vcli.load("small.w2v").test(held_out)["accuracy"] > 0.9
    assert cli("query nn small.w2v a1 -k 1").rows[0][2][0] == "a"


def test_retraining_changes_only_the_rows_of_the_kept_features(classifier, held_out):
    pruned = TextClassifier.load(str(classifier)).pruned(200)
    source = source_of(samples.write_lines("t.txt", LINES))
    retrained = pruned.retrained(source, Reading(), Compute(threads=1), epochs=3, lr=0.5)
    assert retrained.label_model.input.shape == pruned.label_model.input.shape
    assert (retrained.label_model.input != pruned.label_model.input).any()
    tally = retrained.quantised().test(source_of(held_out), Reading(), Compute(threads=1), LabelQuery())
    assert tally.best_is_right > 0.9 * tally.documents


@pytest.mark.parametrize(
    "lines, code, message",
    [
        (TEXTS, 1, "no document has a label"),
        (["__label__a x y"] * 3, 1, "every label is 'a'"),
        (["__label__a", "__label__b"], 1, "has no words"),
        ([*LINES, "__label__rare a1"], 0, "1 label seen once, such as 'rare'"),
        ([*LINES, "__label__a", "__label__b !"], 0, "2 documents with no text to learn from, such as t.txt, line 401"),
        ([*LINES, "a1 a2"], 0, "1 document with no label, such as t.txt, line 401"),
    ],
)
def test_bad_input_is_named(cli, lines, code, message):
    samples.write_lines("t.txt", lines)
    assert message in cli("train --model supervised --epochs 1 t.txt -o c.w2v", code=code).err


def test_a_classifier_with_no_form_in_fasttext_names_the_flags(cli, classifier):
    for line in (f"convert {classifier} c.ftz", "train --model supervised held.txt -o c.bin"):
        samples.write_lines("held.txt", LINES)
        assert "--weighting tfidf and --tokenizer words" in cli(line, code=2).err
    assert os.listdir() == ["held.txt"]


@pytest.mark.parametrize("limit", [{"min_count": 50}, {"max_vocab": 1}, {"vocab": "vocab.txt"}])
@pytest.mark.parametrize("ngrams", [{"subwords": "3-5", "word_ngrams": 1}, {"subwords": "0", "word_ngrams": 2}])
def test_words_without_a_row_still_train_their_ngrams(limit, ngrams):
    samples.write_lines("vocab.txt", ["the 200"])
    records = [{"text": f"the {label}{number % 10}", "label": label} for number in range(100) for label in ("up", "in")]
    fitted = w2vcli.train(records, "supervised", output="c.w2v", **limit, **ngrams)
    assert fitted.test(records)["accuracy"] == 1
    assert list(w2vcli.load("c.w2v", vectors=True)) == ["the"]


@pytest.mark.parametrize("weighting", ["tfidf", "counts"])
def test_a_document_that_is_counted_in_pieces_gets_the_same_answer(weighting, monkeypatch):
    options = {"weighting": weighting, "subwords": "1-4", "word_ngrams": 3, "buckets": 5000, "epochs": 5}
    fitted = w2vcli.train(samples.write_lines("t.txt", LINES), "supervised", **options)
    texts = ["a1", " ".join(TEXTS[:40]), "", "b2 c3", "a1é" * 300 + " b1", *(" ".join(TEXTS[:n]) for n in range(2, 9))]
    expected = fitted.predict(texts, k=3)
    monkeypatch.setattr(long_documents, "MOST_LISTED", 200)
    monkeypatch.setattr(long_documents, "PIECE_BYTES", 50)
    for found, wanted in zip(fitted.predict(texts, k=3), expected, strict=True):
        assert dict(found) == pytest.approx(dict(wanted), rel=1e-3)


def test_a_long_line_takes_a_small_multiple_of_its_size(classifier):
    fitted = w2vcli.load(classifier)
    line = " ".join(word * 4 for word in " ".join(TEXTS).split()) * 200
    fitted.predict("a1")
    tracemalloc.start()
    try:
        fitted.predict(line)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 40 * len(line)  # half of that is room for tokens, which is reserved and never touched


def test_a_classifier_remembers_its_fields(cli):
    records = [{"key": f"k{n}", "body": text, "topic": samples.topic_of(n)} for n, text in enumerate(TEXTS)]
    for name in ("train.jsonl", "unnamed.txt"):
        samples.write_lines(name, map(json.dumps, records))
    fields = {"text_field": "body", "label_field": "topic", "id_field": "key", "input_format": "jsonl"}
    w2vcli.train("unnamed.txt", "supervised", output="c.w2v", **fields)
    topic = records[0]["topic"]
    assert float(dict(cli("classify test c.w2v train.jsonl").rows)["accuracy"]) > 0.95
    assert list(cli("classify predict c.w2v unnamed.txt").rows[0][:2]) == ["k0", topic]
    assert cli("classify predict c.w2v -", stdin=TEXTS[0]).rows[0][1] == topic
    assert list(cli("classify predict c.w2v -", stdin=json.dumps(records[0])).rows[0][:2]) == ["k0", topic]
    fitted = w2vcli.load("c.w2v")
    assert fitted.test(iter(records))["accuracy"] > 0.95
    assert fitted.test(samples.write_posts("default.jsonl", TEXTS))["accuracy"] > 0.95
    table = samples.write_lines("new.csv", ["body", TEXTS[0]])
    lines = samples.write_lines("lines.txt", TEXTS[:1])
    for documents in (TEXTS[:1], [{"body": TEXTS[0]}], [{"text": TEXTS[0]}], Path(table), Path(lines)):
        assert fitted.predict(documents)[0][0][0] == topic


def test_remembered_column_numbers_do_not_misread_a_table_with_a_header():
    rows = [(samples.topic_of(number), text) for number, text in enumerate(TEXTS)]
    bare = samples.write_lines("bare.csv", [f"{label},{text}" for label, text in rows])
    headed = samples.write_lines("headed.csv", ["text,label", *(f"{text},{label}" for label, text in rows)])
    fitted = w2vcli.train(bare, "supervised", no_header=True, text_field=2, label_field=1)
    assert fitted.test(bare) == fitted.test(headed) and fitted.test(bare)["accuracy"] > 0.95
