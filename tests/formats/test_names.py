"""An output's name keeps its promise."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import w2vcli
from w2vcli.formats.strings import Strings
from w2vcli.formats.tables import write_table
from w2vcli.formats.vector_files import write_vector_file


@pytest.fixture
def vectors():
    Path("words.vec").write_text('4 2\n=1+1 0.5 -1\n007 2 3\na,"b 4 5\n-5 6 7\n')
    return "words.vec"


def test_a_csv_has_a_header_and_keys_that_stay_text(cli, vectors):
    cli(f"convert {vectors} x.csv")
    with open("x.csv", newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [
        ["key", "d1", "d2"],
        ["'=1+1", "0.5", "-1"],
        ["007", "2", "3"],
        ['a,"b', "4", "5"],
        ["'-5", "6", "7"],
    ]
    assert list(w2vcli.load("x.csv", limit=2).keys) == ["=1+1", "007"]


@given(keys=st.lists(st.text(st.sampled_from("a1 ,\"'=-\té\u2028"), min_size=1, max_size=4), min_size=1, unique=True))
@example(keys=["key", "'=", "=", " "])
def test_a_csv_reads_back_exactly(keys):
    numbers = np.random.default_rng(0).standard_normal((len(keys), 3), np.float32)
    write_vector_file("x.csv", "csv", Strings.of(keys), numbers)
    model = w2vcli.load("x.csv")
    assert list(model.keys) == keys
    assert (model.vectors == numbers).all()


def test_a_short_row_of_a_csv_is_named():
    Path("x.csv").write_text("key,d1,d2\na,1,2\nb,3\n")
    with pytest.raises(w2vcli.DataError, match=r"row 2 \(line 3\)"):
        w2vcli.load("x.csv")


@pytest.mark.parametrize(
    "ending", [".json", ".parquet", ".xlsx", ".pkl", ".h5", ".PKL", ".json.gz", ".kv", ".wv", ".gensim"]
)
def test_a_format_that_cannot_be_written_is_refused_before_the_input_is_read(ending):
    Path("empty.txt").touch()
    jobs = [
        lambda name: w2vcli.convert("empty.txt", name),
        lambda name: w2vcli.train("empty.txt", output=name),
        lambda name: w2vcli.train("empty.txt", "supervised", output=name),
        lambda name: w2vcli.cooc("empty.txt", name),
        lambda name: w2vcli.vocab("empty.txt", name),
        lambda name: w2vcli.vocab("empty.txt", encode=name),
    ]
    for job in jobs:
        with pytest.raises(w2vcli.UsageError, match="cannot be written as"):
            job("x" + ending)
    assert os.listdir() == ["empty.txt"]


@pytest.mark.parametrize(
    "line",
    [
        "convert words.vec x.npz",
        "index words.vec words.vec -o x.json",
        "classify fit words.vec words.vec -o x.pkl",
        "topics words.vec --assignments x.xlsx",
        "explore words.vec -o x.pdf",
    ],
)
def test_commands_refuse_such_names(line, cli, vectors):
    assert "cannot be written as" in cli(line, code=2).err


@pytest.mark.parametrize("name", ["model", "corpus.sgns", "x.model"])
def test_a_name_that_promises_nothing_is_native(name, vectors):
    w2vcli.convert(vectors, name)
    assert w2vcli.info(name)["format"] == "w2v"


def test_a_json_table_is_one_json_value():
    write_table("x.json", ("id", "topic"), [("a", 1), ("b", 2)])
    assert json.loads(Path("x.json").read_text()) == [{"id": "a", "topic": 1}, {"id": "b", "topic": 2}]


def test_phrases_keeps_the_labels_of_a_text_file():
    lines = ["__label__city in new york today", "__label__pet a cat sleeps"] * 10
    Path("labelled.txt").write_text("\n".join(lines) + "\n")
    w2vcli.phrases("labelled.txt", "out.txt")
    written = Path("out.txt").read_text().splitlines()
    assert [line.split()[0] for line in written] == [line.split()[0] for line in lines]


@pytest.mark.parametrize("count", [0, 1, 9, 10, 1234])
def test_documents_with_no_id_are_numbered_a_line_each(count):
    assert Strings.numbered(count).as_lines().decode() == "".join(f"{number + 1}\n" for number in range(count))
