"""Corpora as people save them."""

import bz2
import csv
import gzip
import json
import lzma
import os
import threading
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from xopen import xopen

from w2vcli.api.options import Options
from w2vcli.corpus.corpus import END
from w2vcli.corpus.loading import CorpusRequest, WordFilter, read_corpus
from w2vcli.corpus.sources import list_pieces
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.runtime import limits
from w2vcli.runtime.errors import DataError
from w2vcli.runtime.parallel import Pool
from w2vcli.runtime.resources import Resources

TEXT = 'café <unk> </s>\n\nnan 1.5 # " café\n'
DOCUMENTS = {"1": ["café", "<unk>", "</s>"], "2": [], "3": ["nan", "1.5", "#", '"', "café"]}


def read(*paths, **options):
    """Each document's words, by its id."""
    request = CorpusRequest(list_pieces(paths), Options(options).reading(), WordFilter(min_count=1))
    corpus = read_corpus(request, Resources(Pool(2), "."))
    documents = [[]]
    for token in corpus.tokens.read(0, len(corpus.tokens)).tolist():
        if token == END:
            documents.append([])
        elif token >= 0:
            documents[-1].append(corpus.vocabulary.words[token])
    return dict(zip(corpus.catalog.names(), documents[:-1], strict=True))


def saved(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        "\ufeff" + TEXT,
        TEXT[:-1],
        TEXT.replace(" ", "\0\f\v"),
    ],
)
def test_line_ends_marks_and_separators_change_nothing(content):
    assert read(saved("c.txt", content)) == DOCUMENTS


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_is_an_error_that_names_the_flag_that_mends_it(encoding):
    with pytest.raises(DataError, match="c.txt, line 1.*--encoding"):
        read(saved("c.txt", TEXT.encode(encoding)))
    assert read("c.txt", encoding=encoding) == DOCUMENTS


def test_errors_replace_reads_a_dirty_crawl():
    assert read(saved("c.txt", b"a\xffb c"), errors="replace") == {"1": ["a\ufffdb", "c"]}


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_a_compressed_file_is_read_whole_or_refused(suffix):
    name = f"c.txt.{suffix}"
    with xopen(name, "wb", threads=0) as file:
        file.write(TEXT.encode())
    assert read(name) == DOCUMENTS
    with pytest.raises(DataError, match="cut short"):
        read(saved(name, Path(name).read_bytes()[:-6]))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_a_named_pipe_is_read_like_a_file(pack):
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").absolute().write_bytes, args=[pack(TEXT.encode())], daemon=True).start()
    assert read("pipe") == DOCUMENTS


def test_a_folder_is_read_in_sorted_order_without_hidden_files():
    for name, text in (("d/b.txt", "three\nfour"), ("d/a/z.txt", "one\ntwo"), ("d/.hidden", "no")):
        saved(name, text)
    assert read("d") == {"1": ["one"], "2": ["two"], "3": ["three"], "4": ["four"]}
    assert read("d", input_format="files") == {"a/z.txt": ["one", "two"], "b.txt": ["three", "four"]}


def test_a_long_token_is_whole_up_to_the_limit_and_dropped_past_it():
    longest = "é" * (limits.TOKEN_BYTES // 2)
    assert read(saved("c.txt", f"a {longest} {longest}x {longest * 1000} b")) == {"1": ["a", longest, "b"]}


fields = st.text(st.sampled_from("ab é,;\"'\t\n\\{"), max_size=20)


def looks_like_whole_rows(text):
    """Whether a row with this text, after its id, has several lines that each have the table's two cells."""
    lines = f"id\t{text}".split("\n")
    return len(lines) > 1 and all(line.count("\t") == 1 for line in lines)


@pytest.mark.parametrize("suffix, delimiter", [("csv", ","), ("csv", ";"), ("tsv", "\t"), ("jsonl", None)])
@given(texts=st.lists(fields, max_size=4))
def test_records_come_back_as_they_were_written(suffix, delimiter, texts):
    if suffix == "tsv":
        assume(not any(map(looks_like_whole_rows, texts)))  # there the manual says that a quote is plain text
    records = [{"id": f"00{number}", "text": text} for number, text in enumerate(["a", *texts])]
    name = f"c.{suffix}"
    with open(name, "w", newline="", encoding="utf-8-sig") as file:
        if delimiter:
            csv.writer(file, delimiter=delimiter).writerows([["id", "text"], *map(dict.values, records)])
        else:
            file.writelines(json.dumps(record) + "\r\n" for record in records)
    assert read(name, delimiter=delimiter) == {record["id"]: WHITESPACE.split(record["text"]) for record in records}


def test_numbers_as_ids_stay_as_typed_and_long_fields_stay_whole():
    saved("c.jsonl", '{"id": 9300000, "text": "a"}\n{"id": 1.50, "text": "b"}')
    assert list(read("c.jsonl")) == ["9300000", "1.50"]
    assert len(read(saved("c.csv", 'text\n"' + "word\n" * 50_000 + '"'))["1"]) == 50_000


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("c.jsonl", '{"text": "a"}\n{"text": ', "c.jsonl, line 2: not valid JSON"),
        ("c.jsonl", '{"body": "a"}', "line 1: has no field 'text', only 'body'.*--text-field"),
        ("c.jsonl", '{"text": "a", "id": 7}\n\n{"text": "b", "id": "7"}', "line 3: the id '7' is also at .*line 1"),
        ("c.jsonl", '{"text": "a", "x": ' + "[" * 100_000, "nested deeper than the limit"),
        ("c.csv", "id:text\n1:a\n", "(?s)'id:text'.*--delimiter"),
        ("c.csv", "a;text;b|text|c\n", "both line 1 split at ';' and line 1 split at .* give --delimiter"),
        ("c.tsv", "1\tsome words\n2\ttext\n3\tmore\n", "(?s)no columns named 'text'.*--no-header"),
        ("c.json", '[{"text": "a"}]', "turns one JSON array into such lines"),
        ("c.csv", 'id,text\n1,"a\n2,b\n', "line 2: broken quoting"),
        ("c.csv", "id,text\n1,a,b\n", "line 2: has 3 fields"),
        ("c.txt", " \n\n", "the corpus is empty"),
    ],
    ids=range(11),
)
def test_a_bad_record_is_named_by_its_place(name, content, message):
    with pytest.raises(DataError, match=message):
        read(saved(name, content))


def test_a_record_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 100)
    with pytest.raises(DataError, match="line 1: longer than the limit"):
        read(saved("c.jsonl", json.dumps({"text": "a " * 100})))


def test_a_quote_that_stays_open_is_refused_at_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "RECORD_LINES", 100)
    with pytest.raises(DataError, match="line 3: broken quoting .a quote is not closed within the limit"):
        read(saved("c.csv", 'id,text\n1,a\n2,"b\n' + "3,c\n" * 200))


@given(
    delimiter=st.sampled_from(",;\t|"),
    suffix=st.sampled_from(["csv", "tsv"]),
    above=st.sampled_from(["", "Notes\n", "Notes{0}\n{0}\n", "sep={0}\n"]),
    texts=st.lists(st.text(st.sampled_from("ab ,;|é"), max_size=9), min_size=1, max_size=4),
)
def test_the_separator_and_a_title_are_taken_from_the_file(delimiter, suffix, above, texts):
    name = f"c.{suffix}"
    with open(name, "w", newline="", encoding="utf-8") as file:
        file.write(above.format(delimiter))
        csv.writer(file, delimiter=delimiter).writerows([["ID", "Text"], *enumerate(["a", *texts])])
    assert read(name) == {str(number): text.split() for number, text in enumerate(["a", *texts])}


@pytest.mark.parametrize(
    ("paths", "ids"),
    [
        (["x/notes"], ["a.md", "sub/b.md"]),
        (["{here}/x/notes/"], ["a.md", "sub/b.md"]),
        (["./x/notes/a.md"], ["x/notes/a.md"]),
        (["{here}/x/notes/a.md"], ["a.md"]),
        (["{here}/work", "{here}/y/notes"], ["work/a.md", "notes/a.md"]),
        (["{here}/y/notes", "./work/"], ["notes/a.md", "work/a.md"]),
        (["{here}/x/notes", "{here}/y/notes"], ["x/notes/a.md", "x/notes/sub/b.md", "y/notes/a.md"]),
        (["{here}/work/a.md", "{here}/y/notes/a.md"], ["work/a.md", "notes/a.md"]),
    ],
)
def test_the_ids_of_files_are_distinct_and_do_not_say_where_they_lie(tmp_path, monkeypatch, paths, ids):
    monkeypatch.chdir(tmp_path)
    for name in ("x/notes/a.md", "x/notes/sub/b.md", "y/notes/a.md", "work/a.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("some words")
    assert list(read(*(path.format(here=tmp_path) for path in paths), input_format="files")) == ids
