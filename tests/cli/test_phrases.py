import json
from pathlib import Path

import pytest

import w2vcli
from tests import samples


def test_phrases_are_joined_saved_applied_and_lengthened(cli):
    lines = [*samples.planted(), *(f"a{n % 15} new york times b{n % 15}" for n in range(20)), "", "new", "york rare"]
    samples.write_lines("corpus.txt", lines)
    once = cli("phrases corpus.txt --save list.tsv").out
    assert once.splitlines() == [line.replace("new york", "new_york") for line in lines]
    score = (20 - 5) * sum(len(line.split()) for line in lines) / (21 * 21)
    assert f"new\tyork\t{score:.2f}\n" in Path("list.tsv").read_text()
    assert "new_york_times" in cli("phrases -", stdin=once).out
    assert cli("phrases - --apply list.tsv", stdin="in  new york\r\n").out == "in new_york\n"


@pytest.mark.parametrize("tokenizer", ["whitespace", "words"])
def test_records_keep_their_fields_and_nothing_is_joined_across_a_full_stop(tokenizer, cli):
    texts = [*samples.planted(), *(f"a{n % 15} new york b{n % 15} it ends. then c{n % 15}" for n in range(20))]
    posts = [{"id": number, "text": text, "more": {"of": [1.5, None]}} for number, text in enumerate(texts)]
    samples.write_lines("posts.jsonl", map(json.dumps, posts))
    cli(f"phrases posts.jsonl -o joined.jsonl --tokenizer {tokenizer}")
    joined = [json.loads(line) for line in Path("joined.jsonl").read_text().splitlines()]
    assert [post | {"text": ""} for post in joined] == [post | {"text": ""} for post in posts]
    assert joined[-1]["text"].replace(".", "") == "a4 new_york b4 it_ends then c4"


def test_a_table_is_written_as_a_table_in_which_text_stays_text(cli):
    samples.write_lines("list.txt", ["new york"])
    samples.write_lines("in.csv", ["key;Text", "=1+1;in new york", "007;new"])
    cli("phrases in.csv --apply list.txt -o out.csv")
    assert Path("out.csv").read_text().splitlines() == ["key,text", "'=1+1,in new_york", "007,new"]
    line = '{"n": [1e400, 0.1234567890123456789], "none": null, "text": ["new", "york"]}'
    samples.write_lines("in.jsonl", [line])
    w2vcli.phrases("in.jsonl", "out.jsonl", apply="list.txt")
    expected = line.replace('new", "york', "new_york").replace("e400", "E+400")
    assert Path("out.jsonl").read_text() == expected + "\n"
