"""`classify audit`, and `classify test --by-label`."""

import csv
import json
import random
from pathlib import Path

import numpy as np
import pytest

import w2vcli

TOPICS = {topic: [f"{topic}{letter}" for letter in "abcdefgh"] for topic in ("bill", "ship", "login", "fault")}


def examples(count=80, labels_each=1):
    generator = random.Random(1)
    records = []
    for _ in range(count):
        topics = generator.sample(sorted(TOPICS), labels_each)
        words = [word for topic in topics for word in generator.sample(TOPICS[topic], 5)]
        records.append({"text": " ".join(words), "label": topics})
    return records


def mislabelled(text="billa billb billc billd", label="ship"):
    return {"text": text, "label": [label]}


def write_records(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.mark.slow
def test_the_command_lists_a_wrong_label_from_a_pipe(cli):
    wrong = {"id": "t-9", **mislabelled("billa billb\r\nbillc\tbilld")}
    lines = "".join(json.dumps(record) + "\n" for record in [*examples(), wrong])
    done = cli("classify", "audit", "-", "--input-format", "jsonl", "--header", stdin=lines)
    header, row = [line.split("\t") for line in done.out.splitlines()]
    assert header == ["id", "label", "predicted", "probability", "text"]
    assert row[:3] == ["t-9", "ship", "bill"]
    assert float(row[3]) > 0.8
    assert row[4] == "billa billb billc billd"
    assert "fold 10/10" in done.err


@pytest.mark.slow
def test_copies_do_not_vouch_for_each_other_and_the_result_repeats():
    copies = [mislabelled("billa billb odd words" + "!" * marks) for marks in range(4)]
    records = [*copies, mislabelled("billa billb odd words", "bill"), *examples()]
    suspects = w2vcli.audit(records, threads=1)
    assert [suspect.id for suspect in suspects] == ["1", "2", "3", "4"]
    assert w2vcli.audit(records, k=2, threads=2) == suspects[:2]


def test_what_cannot_be_judged_is_reported_and_keeps_its_number():
    records = [{"text": "shipa"}, mislabelled(""), mislabelled("shipa shipb", "shp"), mislabelled(), *examples()]
    with pytest.warns(UserWarning) as caught:
        suspects = w2vcli.audit(records, threads=1)
    assert [suspect.id for suspect in suspects] == ["4"]
    said = " ".join(str(warning.message) for warning in caught)
    assert "1 document with no label" in said
    assert "1 document with no text" in said
    assert "shp" in said


@pytest.mark.slow
def test_of_several_labels_the_wrong_one_is_named():
    wrong = {"text": "billa billb billc billd logina loginb loginc logind", "label": ["bill", "ship"]}
    first = w2vcli.audit([wrong, *examples(labels_each=2)], threads=1)[0]
    assert first[:3] == ("1", "ship", "login")


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "empty"),
        (["no label"], "no document has a label"),
        ([mislabelled(), mislabelled("billa")], "two or more classes"),
        ([mislabelled(), mislabelled("logina", "login")], "too few examples"),
        ([mislabelled(), mislabelled(label="bill")] * 3, "too few examples"),
    ],
)
def test_a_corpus_that_cannot_be_audited_is_refused(records, message):
    with pytest.raises(w2vcli.DataError, match=message):
        w2vcli.audit(records, threads=1)


@pytest.mark.slow
def test_changed_labels_of_banking77_come_first(data):
    with open(data / "labelled/banking77-train.csv", encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file))
    generator = random.Random(7)
    labels = {record["category"] for record in records}
    changed = generator.sample(range(len(records)), 100)
    for row in changed:
        records[row]["category"] = generator.choice(sorted(labels - {records[row]["category"]}))
    suspects = w2vcli.audit(records, k=150, label_field="category")
    assert len({int(suspect.id) - 1 for suspect in suspects} & set(changed)) >= 95


@pytest.fixture
def classifier():
    return w2vcli.train(examples(), "supervised", threads=1, no_calibration=True)


@pytest.mark.filterwarnings("ignore:.*not among the classifier's labels")
@pytest.mark.parametrize("k", [1, 2])
def test_rows_by_label_agree_with_scikit_learn(classifier, k):
    from sklearn.metrics import precision_recall_fscore_support
    from sklearn.preprocessing import MultiLabelBinarizer

    records = [*examples(30, labels_each=k), mislabelled(), mislabelled(label="new"), mislabelled("unknown")]
    *rows, macro = classifier.test(records, k=k, by_label=True)
    binarizer = MultiLabelBinarizer(classes=sorted([*TOPICS, "new"]))
    truth = binarizer.fit_transform([record["label"] for record in records])
    given = binarizer.transform([[label for label, _ in pairs] for pairs in classifier.predict(records, k=k)])
    expected = np.transpose(precision_recall_fscore_support(truth, given, zero_division=0))
    means = precision_recall_fscore_support(truth, given, average="macro", zero_division=0)[:3]
    assert [row.label for row in rows] == list(binarizer.classes_)
    assert np.array([row[1:] for row in rows]) == pytest.approx(expected)
    assert macro[1:] == pytest.approx((*means, truth.sum()))
    assert classifier.test(records, k=k)["macro_f1"] == macro.f1


def test_the_command_prints_a_row_for_each_label(cli, classifier):
    classifier.save("topics.w2v")
    done = cli("classify", "test", "topics.w2v", write_records("test.jsonl", examples()), "--by-label", "--json")
    rows = [json.loads(line) for line in done.out.splitlines()]
    assert [row["label"] for row in rows] == [*sorted(TOPICS), "macro"]
    assert rows[-1] == {"label": "macro", "precision": 1, "recall": 1, "f1": 1, "support": 80}
