"""Documents as batches of columns."""

import itertools
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2vcli.corpus.blocks import TextBlock, blocks_of
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.records import read_batches
from w2vcli.corpus.sources import PythonDocuments, list_pieces
from w2vcli.corpus.tokenizers import GIVEN, WHITESPACE, WORDS
from w2vcli.runtime.errors import DataError

RECORDS = [
    {"id": "a", "text": "two\nlines", "label": ["x", "y"], "year": 2024, "price": 1.5, "sold": True},
    {"text": ["new york", "times"], "label": "x", "year": None, "more": {"k": [1]}},
]


def batches_in(*paths, **options):
    return list(read_batches(list_pieces(paths), Reading(), **options))


def column(batches, name):
    return list(itertools.chain.from_iterable(getattr(batch, name) for batch in batches))


@pytest.fixture
def records_file():
    Path("c.jsonl").write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    return "c.jsonl"


def test_fields_keep_their_types_and_labels_are_tuples(records_file):
    (batch,) = batches_in(records_file, with_fields=True)
    assert batch.names() == ["a", "2"]
    assert list(batch.labels) == [("x", "y"), ("x",)]
    assert batch.one_line_texts() == ["two lines", "new york times"]
    assert batch.fields["year"] == [2024, None]
    assert batch.fields["price"] == [1.5, None]
    assert batch.fields["more"] == [None, {"k": [1]}]


@pytest.mark.parametrize("with_fields", [False, True])
def test_a_number_as_an_id_stays_as_it_was_typed(with_fields):
    Path("c.jsonl").write_text('{"id": 1.10, "text": "a"}\n{"id": 1e3, "text": "b"}\n{"id": 7, "text": "c"}\n')
    assert column(batches_in("c.jsonl", with_fields=with_fields), "ids") == ["1.10", "1e3", "7"]


def test_tokens_that_are_cut_already_are_not_cut_again(records_file):
    (batch,) = batches_in(records_file)
    assert list(blocks_of(batch, WORDS)) == [TextBlock(b"two lines\n", WORDS), TextBlock(b"new york\0times\n", GIVEN)]


@pytest.mark.parametrize("size", [1, 30, 1 << 20])
def test_numbers_and_places_run_on_through_batches_and_files(size):
    Path("a.txt").write_text("one\ntwo")
    Path("empty.txt").write_text("")
    Path("b.csv").write_text("text\nthree\nfour\n")
    Path("c.txt").write_text("five\n")
    batches = batches_in("a.txt", "empty.txt", "b.csv", "c.txt", size=size)
    names = []
    places = []
    for batch in batches:
        names += batch.names()
        places += map(batch.place, range(len(batch)))
    assert column(batches, "texts") == ["one", "two", "three", "four", "five"]
    assert names == ["1", "2", "3", "4", "5"]
    assert places == ["a.txt, document 1", "a.txt, document 2", "b.csv, line 2", "b.csv, line 3", "c.txt, document 1"]


def test_a_long_line_is_whole_unless_it_may_be_cut():
    line = "é word " * 100_000
    Path("c.txt").write_text(line, encoding="utf-8")
    assert column(batches_in("c.txt", size=1000), "texts") == [line]
    pieces = []
    for batch in batches_in("c.txt", size=1000, cut_lines=True):
        pieces += [block.text for block in blocks_of(batch, WHITESPACE)]
    assert b"".join(pieces).decode() == line + "\n"
    assert max(map(len, pieces)) < len(line) / 5


@given(lines=st.lists(st.text("ab ", max_size=9), max_size=9), size=st.integers(1, 30))
def test_a_block_is_split_only_between_documents(lines, size):
    text = "".join(line + "\n" for line in lines).encode()
    parts = [block.text for block in TextBlock(text, WHITESPACE).split(size)]
    assert b"".join(parts) == text
    assert all(part.endswith(b"\n") for part in parts)


@pytest.mark.parametrize(
    "document, message",
    [("\ud800", "lone surrogate"), (["a\nb"], "holds a newline"), (1.5, "neither a string")],
    ids=["surrogate", "newline", "number"],
)
def test_a_bad_document_from_python_is_named_by_its_number(document, message):
    with pytest.raises(DataError, match=f"document 2: .*{message}"):
        list(read_batches(PythonDocuments(["good", document]), Reading()))
