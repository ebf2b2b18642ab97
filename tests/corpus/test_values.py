"""What the values of a record mean, in every format."""

import csv
import datetime
import json
import random

import numpy as np
import pytest

from tests import samples
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import read_batches
from w2vcli.corpus.records.cells import key_of, labels_of_cell
from w2vcli.corpus.sources import Piece, PythonDocuments
from w2vcli.runtime.errors import DataError


def batch_of(name, **options):
    return next(read_batches([Piece(name)], Reading(**options)))


@pytest.fixture(params=["csv", "jsonl", "python"])
def read(request, tmp_path):
    """Reads the same dictionaries through each format."""

    def read_records(records, **options):
        if request.param == "python":
            return next(read_batches(PythonDocuments(records), Reading(**options)))
        path = tmp_path / f"records.{request.param}"
        with open(path, "w", newline="", encoding="utf-8") as file:
            if request.param == "csv":
                csv.writer(file).writerows([records[0], *(record.values() for record in records)])
            else:
                file.writelines(json.dumps(record) + "\n" for record in records)
        return batch_of(str(path), **options)

    return read_records


def test_only_what_pandas_writes_for_a_whole_number_is_shortened():
    assert list(map(key_of, ["1.0", " -20.0 ", "0.0"])) == ["1", "-20", "0"]
    kept = ["007", "007.0", "1.10", "3.10", "1.00", "1.2.0", "v1.0", "1e3", "True"]
    assert list(map(key_of, kept)) == kept


@pytest.mark.parametrize(
    "cell, labels",
    [
        ("[1. 0. 1.]", ("1", "0", "1")),
        ("[True, False]", ("True", "False")),
        ("('a',)", ("a",)),
        ("{new york,b}", ("new york", "b")),
        ("[np.str_('a'), None]", ("a",)),
        ("[]", ()),
        ("(none)", ("(none)",)),
        ("[a] and [b]", ("[a] and [b]",)),
        ("{'a': 1}", ("{'a': 1}",)),
        ("a|b", ("a|b",)),
    ],
)
def test_a_list_in_a_cell(cell, labels):
    assert labels_of_cell(cell) == labels


def test_any_labels_survive_being_printed_as_a_list():
    generator = random.Random(1)
    for _ in range(200):
        count = generator.randrange(1, 20)
        labels = ["a" + "".join(generator.choices("b ,'\"\\[]é😀:", k=4)) + "z" for _ in range(count)]
        for cell in (str(labels), json.dumps(labels), str(np.array(labels))):
            assert labels_of_cell(cell) == tuple(labels)


def test_every_format_gives_the_same_labels_and_ids(read):
    values = [1.0, " billing ", "#N/A", "NULL", "NA", True, "TRUE", None, ["a", "b"], [1, 0, 1]]
    batch = read([{"ID": float(row), " Text": "x", "Label": value} for row, value in enumerate(values)])
    assert list(batch.ids) == list("0123456789")
    labels = list(map(" ".join, batch.labels))
    assert labels.pop(5) in ("true", "True")  # as the format writes it
    assert labels == ["1", "billing", "", "", "NA", "TRUE", "", "a b", "1 0 1"]


def test_a_separator_splits_a_cell(read):
    records = [{"text": "x", "label": "a / b/"}, {"text": "x", "label": "#N/A"}]
    assert list(read(records, label_separator="/").labels) == [("a", "b"), ()]


def test_several_label_columns_hold_ticks_or_names(read):
    rows = [(1, 0), (0.0, "TRUE"), ("x", "yes"), (None, False), ("red", "blue")]
    batch = read([{"text": "x", "a": first, "b": second} for first, second in rows], label_fields=("a", "b"))
    assert list(batch.labels) == [("a",), ("b",), ("a", "b"), (), ("red", "blue")]
    with pytest.raises(DataError, match="'b' is '3'"):
        read([{"text": "x", "a": 1, "b": 3}], label_fields=("a", "b"))


def test_several_texts_are_joined(read):
    records = [{"Subject": "one", "body": "two"}, {"Subject": None, "body": "three"}]
    assert list(read(records, text_fields=("subject", "body")).texts) == ["one\ntwo", "three"]


def test_names_that_differ_only_in_case_need_the_exact_one(read):
    records = [{"Text": "one", "TEXT": "two"}]
    assert list(read(records, text_fields=("TEXT",)).texts) == ["two"]
    with pytest.raises(DataError, match="--text-field"):
        read(records)


def test_label_tokens_are_parted_unless_fasttext_reads_them(tmp_path):
    path = tmp_path / "lines.txt"
    path.write_text("__label__a, __label__b__label__c text\n")
    assert list(batch_of(str(path)).labels) == [("a", "b", "c")]
    assert list(batch_of(str(path), exact_labels=True).labels) == [("a,", "b__label__c")]


@pytest.mark.parametrize("line", ["__label__a one, two", '"__label__a one, two"', '__label__a,"one, two"'])
def test_a_csv_file_may_hold_labelled_lines(tmp_path, line):
    path = tmp_path / "lines.csv"
    path.write_text(line + "\n")
    batch = batch_of(str(path))
    assert list(batch.labels) == [("a",)] and list(batch.texts) == ["one, two"]


@pytest.mark.slow
def test_a_classifier_and_a_collection_remember_several_fields(cli):
    rows = ["red,apple,1,0", "blue,sky,0,1"] * 20
    samples.write_lines("a.csv", ["Title,body,fruit,air", *rows])
    samples.write_lines("b.csv", ["ID,TITLE,Body", "new,,apple"])
    texts = "--text-field title --text-field body"
    cli(f"train --model supervised a.csv {texts} --label-field fruit --label-field air --threads 1 -o labels.w2v")
    assert "fruit" in cli("classify predict labels.w2v b.csv").out
    samples.write_lines("words.vec", ["2 2", "red 1 0", "apple 0 1"])
    cli(f"index words.vec a.csv {texts} -o found.w2v")
    assert f"reading with {texts}" in cli("index found.w2v b.csv -o found.w2v").err
    assert "new" in cli("query search found.w2v apple -k 1").out


def test_a_date_that_is_held_as_its_midnight_is_spelt_as_in_csv():
    records = [{"text": "a", "id": datetime.datetime(2024, 1, 1, hour)} for hour in (0, 9)]
    batch = next(read_batches(PythonDocuments(records), Reading()))
    assert list(batch.ids) == ["2024-01-01", "2024-01-01 09:00:00"]
