"""Labels as spreadsheets and pandas write them. All text in `tests/fixtures/labels` is invented."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2vcli
from tests.running import ROOT
from w2vcli.classify.label_classes import CorpusClasses
from w2vcli.classify.label_matching import LabelMatcher
from w2vcli.compat import fasttext
from w2vcli.corpus.catalog import BETWEEN_LABELS, Catalog
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records.batch import FileStart
from w2vcli.formats.strings import Strings
from w2vcli.runtime.errors import DataError

pytestmark = pytest.mark.filterwarnings("ignore:left out")

TEAMS = ["billing", "delivery", "login"]
QUICK = {"threads": 1, "no_calibration": True}


@pytest.fixture
def files():
    shutil.copytree(ROOT / "tests/fixtures/labels", ".", dirs_exist_ok=True)


def train(corpus, **options):
    return w2vcli.train(corpus, "supervised", **QUICK, **options)


def catalog_of(cells):
    stored = [cell if isinstance(cell, str) else BETWEEN_LABELS.join(cell) for cell in cells]
    return Catalog(len(cells), labels=Strings.of(stored), files=[FileStart(0, "corpus")])


def labels_in(catalog):
    return [catalog.labels_of(document) for document in range(catalog.count)]


def classes_of(cells):
    catalog = CorpusClasses(catalog_of(cells), Reading()).catalog
    return {label for labels in labels_in(catalog) for label in labels}


def write_records(path, pairs):
    Path(path).write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in pairs))
    return path


# The rules.


@pytest.mark.parametrize("separator", ["|", ",", ", ", ";", "/", " / ", " "])
def test_a_cell_is_split_where_its_parts_are_labels(separator):
    pairs = [("billing", "login"), ("Delivery", "login"), ("billing", "delivery")]
    assert classes_of([*TEAMS, *map(separator.join, pairs)]) == set(TEAMS)


@pytest.mark.parametrize(
    "labels",
    [
        ["Home, Garden & Tools", "Home", "Books"],
        ["comp.sys.mac", "comp", "sys", "mac", "card_arrival", "card", "arrival"],
        ["AC/DC", "Queen", "DC"],
        ["urgent", "not urgent", "spam", "not spam"],
        ["positive", "very positive", "negative", "very negative"],
        ["Sport", "Sport|Tennis", "Sport|Golf", "News", "News|World"],
        ["Portland, OR", "Portland, ME", "Salem, OR", "Salem, MA"],
        ["science", "fiction", "science fiction", "young adult", "true crime"],
        ["pop", "rock", "pop rock"],
        ["pop", "rock", "folk", "pop/rock", "rock/pop", "folk/rock"],
        ["1", "2", "3", "1/2", "1/3", "2/3"],
        ["a", "A", "am", "Am"],
        ["B-PER", "I-PER", "O"],
        [",", "/", "|", "noun"],
    ],
)
def test_labels_that_only_look_joined_or_misspelt_stay(labels):
    assert classes_of(labels * 2) == set(labels)


def test_a_name_stays_whole_among_cells_that_are_split():
    cells = ["rock", "pop", "jazz", "rock/pop", "jazz/pop", "jazz/rock", "AC/DC", "AC/DC"]
    assert classes_of(cells) == {"rock", "pop", "jazz", "AC/DC"}


def test_a_tag_need_never_stand_alone():
    cells = ["bread", "eggs", "bread,yeast", "eggs,yeast", "bread,eggs", "bread,rye"]
    assert classes_of(cells) == {"bread", "eggs", "yeast", "rye"}


def test_a_label_has_its_commonest_spelling():
    cells = ["Billing", "Billing ", "billing", "Log  in", "Log in", "log\xa0in", "café", "café", "cafe\u0301"]
    assert classes_of(cells) == {"Billing", "Log in", "café"}


def test_a_stray_small_letter_is_a_slip():
    assert classes_of(["Y", "N"] * 20 + ["y"]) == {"Y", "N"}


@pytest.mark.parametrize(
    "cells, expected",
    [
        ([("1", "0", "1"), ("0", "1", "0"), ("0", "0", "0")], [("0", "2"), ("1",), ()]),
        ([("0", "1"), ("1", "0"), ()], [("1",), ("0",), ()]),
        ([("true", "false"), ("true", "true")], [("0",), ("0", "1")]),
        ([("0", "1"), ("0",), ("1",)], [("0", "1"), ("0",), ("1",)]),
        ([("0", "1"), ("1", "2")], [("0", "1"), ("1", "2")]),
    ],
)
def test_multi_hot_lists_are_told_from_lists_of_ids(cells, expected):
    classes = CorpusClasses(catalog_of(cells), Reading())
    assert labels_in(classes.catalog) == expected
    assert labels_in(classes.matched(catalog_of(cells))) == expected


def test_a_remembered_separator_may_part_a_multi_hot_list():
    assert LabelMatcher(["0", "1", "2"], ";").classes_of([("1;0;1",)]) == {("1;0;1",): ("0", "2")}


def test_a_multi_hot_list_of_another_length_is_refused():
    with pytest.raises(DataError, match="has 2 numbers, and others have 3"):
        classes_of([("1", "0", "0"), ("1", "0", "0"), ("0", "1")])


@given(st.lists(st.lists(st.sampled_from(["ab", "AB", "cd", "ef", " ", "|", ",", "/"])).map("".join), min_size=1))
def test_the_order_of_documents_does_not_matter(cells):
    assert classes_of(cells) == classes_of(cells[::-1])


@pytest.mark.parametrize(
    "classes, cell, expected",
    [
        (["0.0", "1.0"], ("1",), ("1.0",)),
        (["Billing ", "login"], ("billing",), ("Billing ",)),
        (["billing", "Billing", "login"], ("Billing",), ("billing",)),
        (["a|b", "a", "b"], ("a|b",), ("a|b",)),
        (["['a', 'b']", "['a']"], ("b", "a"), ("['a', 'b']",)),
        (["['a', 'b']", "['a']"], ("a",), ("['a']",)),
        (["billing,", "login,"], ("login",), ("login,",)),
        (["a", "A"], ("A",), ("A",)),
        (["Y", "N"], ("y",), ("Y",)),
        (TEAMS, ("Login; billing",), ("login", "billing")),
        (["urgent", "spam"], ("not urgent",), ("not urgent",)),
    ],
)
def test_a_test_label_finds_its_class_however_the_classifier_spells_it(classes, cell, expected):
    assert LabelMatcher(classes, "").classes_of([cell]) == {cell: expected}


# Whole runs.


@pytest.mark.parametrize(
    "name, options, labels",
    [
        ("emoji.csv", {}, ["glad", "sad"]),
        ("label-multi-hot.jsonl", {}, ["0", "1", "2"]),
        ("label-python-list.csv", {}, TEAMS),
        ("label-pipe.csv", {}, TEAMS),
        ("label-pipe.csv", {"label_separator": "|"}, TEAMS),
        ("label-spaces.jsonl", {}, TEAMS),
        ("label-case.csv", {}, TEAMS),
        ("label-comma-label.txt", {}, TEAMS),
        ("label-glued.txt", {}, TEAMS),
        ("label-columns.csv", {"label_field": TEAMS}, TEAMS),
        ("repeated-id.csv", {}, TEAMS),
        ("fasttext-named.csv", {}, TEAMS),
        ("tickets.parquet", {}, TEAMS),
    ],
)
def test_a_saved_classifier_knows_the_file_that_it_learnt(files, name, options, labels):
    train(name, **options).save("c.w2v")
    classifier = w2vcli.load("c.w2v")
    assert sorted(classifier.labels) == labels
    scores = classifier.test(name)
    assert scores["accuracy"] == 1
    assert [row for row in scores if row.startswith("f1:")] == [f"f1:{label}" for label in labels]


def test_a_whole_float_is_its_integer(files):
    assert train("label-float.csv").test("label-int.csv")["accuracy"] == 1


def test_truth_values_keep_their_spelling():
    Path("c.csv").write_text("text,label\n" + "invoice,True\nparcel,False\n" * 5 + "invoice,TRUE\n")
    classifier = train("c.csv")
    assert classifier.labels == ["True", "False"]
    assert classifier.test(write_records("t.jsonl", [("invoice", True), ("parcel", False)]))["accuracy"] == 1


def test_every_text_column_is_read():
    Path("c.csv").write_text("subject,body,label\n" + "invoice,hello,billing\nhello,parcel,delivery\n" * 5)
    classifier = train("c.csv", text_field=["subject", "body"])
    assert [best[0][0] for best in classifier.predict(["invoice", "parcel"])] == ["billing", "delivery"]
    assert classifier.test("c.csv")["accuracy"] == 1


def test_the_summary_shows_a_bare_na(cli, files):
    summary = "4 labels; commonest: 'billing' (10), 'delivery' (10); rarest: 'login' (10), 'NA' (2)\n"
    assert summary in cli("train --model supervised label-na.csv -o c.w2v --threads 1 --no-calibration").err


def test_valid_is_read_like_the_corpus(cli, files):
    write_records("valid.jsonl", [("the parcel has not arrived", "DELIVERY|other")])
    said = cli("train --model supervised label-pipe.csv --valid valid.jsonl -o c.w2v --threads 1").err
    assert said.count("at '|'; --label-separator none keeps them whole") == 1
    assert "valid precision@1 1.0000" in said


def test_the_choice_to_split_is_remembered(files):
    train("label-pipe.csv").save("split.w2v")
    train("label-pipe.csv", label_separator="none").save("whole.w2v")
    assert len(w2vcli.load("whole.w2v").labels) == 6
    write_records("new.jsonl", [("the parcel has not arrived", "login|delivery|other")])
    with pytest.warns(UserWarning, match="'other' is not among"):
        assert w2vcli.load("split.w2v").test("new.jsonl")["accuracy"] == 1
    write_records("new.jsonl", [("the parcel has not arrived", "login|delivery")])
    with pytest.warns(UserWarning, match="is not among"):
        assert w2vcli.load("whole.w2v").test("new.jsonl")["accuracy"] == 0


def test_classify_fit_reads_labels_as_train_does(cli, files):
    train("tickets.csv", output="words.w2v")
    assert "3 labels; commonest: 'billing' (10)" in cli("classify fit words.w2v label-case.csv -o c.w2v").err
    classifier = w2vcli.load("c.w2v")
    assert classifier.labels == TEAMS
    assert classifier.test("label-spaces.jsonl") == classifier.test("tickets.csv")


def test_fasttexts_module_takes_every_label_as_it_is_written():
    labels = ["a", "b", "a|b", "ab", "AB", "a,", "a__label__b", "1", "1.0"]
    Path("c.txt").write_text("".join(f"__label__{label} word{number}\n" for number, label in enumerate(labels)) * 2)
    model = fasttext.train_supervised("c.txt", thread=1, verbose=0, epoch=1)
    assert sorted(model.labels) == sorted(f"__label__{label}" for label in labels)
    assert model.test("c.txt", k=-1) == (18, pytest.approx(1 / len(labels)), 1)
