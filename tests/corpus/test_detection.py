"""Files whose names do not say what they hold."""

from pathlib import Path

import pytest

import w2vcli
from tests.corpus.test_sources import read
from w2vcli.runtime.errors import DataError

RECORDS = {
    "jsonl": '{"id": 1, "text": "red fox"}\n{"id": 2, "text": "blue jay"}\n',
    "fasttext": "__label__a red fox\n__label__b blue jay\n",
    "csv": 'id,text\n1,"red fox"\n2,blue jay\n',
    "tsv": "id\ttext\n1\tred fox\n2\tblue jay\n",
}


@pytest.mark.parametrize("kind", RECORDS)
def test_records_are_read_as_records_in_any_file_of_a_corpus(kind):
    Path("empty").write_text("")
    Path("data").write_text(RECORDS[kind])
    assert read("empty", "data") == {"1": ["red", "fox"], "2": ["blue", "jay"]}
    assert list(read("data", input_format="lines").values()) == [line.split() for line in RECORDS[kind].splitlines()]


def test_records_on_stdin_are_read_as_records_and_one_line_says_so(cli):
    Path("more").write_text(RECORDS["jsonl"].replace('"id"', '"page"'))
    outcome = cli("vocab --min-count 1 - more", stdin=RECORDS["jsonl"])
    assert outcome.out.split() == ["blue", "2", "fox", "2", "jay", "2", "red", "2"]
    assert outcome.err.count("is read as --input-format jsonl") == 1


@pytest.mark.parametrize(
    "text",
    [
        "Well, text, and more\nYes, it is, I think\n" * 4,
        "ann\tbob\nbob\tcid\n" * 4,
        '{"a": 1} is an object\nand this is prose\n',
        "red,fox\nblue,jay,bird\n" * 4,
        "data\ndata\n",
        "milk,bread,eggs\ntea,jam,rice\n" * 8,
        "a token such as __label__a is a label\nand this is prose\n",
        "Text,please\nOk,fine\n",
        "text,please\nok,fine\nsee you then\n",
    ],
)
def test_plain_lines_that_resemble_records_stay_lines(text):
    Path("data").write_text(text)
    assert list(read("data").values()) == [line.split() for line in text.splitlines()]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"body": "red fox"}\n', "no field 'text'"),
        ('[\n  {"text": "red fox"}\n]\n', "not a JSON object"),
        ("2 3\nfox 0.1 0.2 0.3\njay 0.3 0.2 0.1\n", "is a vector file"),
        ("2 3\n__label__a 0.1 0.2 0.3\njay 0.3 0.2 0.1\n", "is a vector file"),
        ("first.txt\n./first.txt\n", "is a list of files"),
    ],
)
def test_content_that_has_no_text_to_read_is_refused(text, cause):
    Path("first.txt").write_text("plain words\n")
    Path("data").write_text(text)
    with pytest.raises(DataError, match=cause):
        read("first.txt", "data")
    assert len(read("data", input_format="lines")) == text.count("\n")


def test_a_python_list_of_file_names_is_refused():
    Path("first.txt").write_text("plain words\n")
    with pytest.raises(ValueError, match="give each as a pathlib.Path"):
        w2vcli.train(["first.txt"], model="sgns")


def test_phrases_keeps_label_tokens(cli):
    Path("data").write_text("__label__a red fox\nred fox\n__label__b __label__c red fox\n")
    joined = cli("phrases data --min-count 1 --threshold 0.1").out
    assert joined == "__label__a red_fox\nred_fox\n__label__b __label__c red_fox\n"


def test_json_without_the_text_field_is_lines_within_a_folder():
    Path("notes").mkdir()
    Path("notes/package").write_text('{"name":"pkg"}\n')
    Path("notes/posts").write_text("red fox\n")
    assert list(read("notes").values()) == [['{"name":"pkg"}'], ["red", "fox"]]
