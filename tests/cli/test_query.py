import json
import lzma
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import w2vcli
from tests import samples
from tests.running import command_of, on_terminal
from tests.systems.posix import needs_terminal


@pytest.fixture(autouse=True)
def royals(scratch_folder):
    rows = ["man 1 0 0", "woman 0 1 0", "king 1 0 1", "queen 0 1 1", "new york -1 -1 0.5", "</s> 0 0 -1"]
    samples.write_lines("m.vec", ["6 3", *rows])


def test_results_are_rows_in_a_pipe_and_json_on_request(cli):
    assert cli("query nn m.vec king -k 2").out == "king\t1\tman\t0.707107\nking\t2\tqueen\t0.500000\n"
    assert cli("query nn m.vec king -k 1 --json").records == [
        {"query": "king", "rank": 1, "key": "man", "score": 0.707107}
    ]


@needs_terminal
def test_results_are_a_table_on_a_terminal():
    assert on_terminal("query nn m.vec king -k 1").splitlines() == [
        "query  rank  key   score",
        "king      1  man  0.7071",
    ]


@pytest.mark.parametrize(
    "line, keys",
    [
        ("analogy m.vec man king woman -k 1", ["queen"]),
        ("analogy m.vec man king woman -k 1 --method 3cosmul", ["queen"]),
        ("nn m.vec --plus king --plus woman --minus man -k 1", ["queen"]),
        ("nn m.vec queen --restrict 2", ["woman", "man"]),
        ("nn m.vec man --limit 2 -k 99", ["woman"]),
        ("nn m.vec --all --limit 4 -k 1", ["king", "queen", "man", "woman"]),
        ("expand m.vec 'queen unheard king' -k 1", ["man"]),
    ],
)
def test_each_ranking_finds_its_keys(line, keys, cli):
    assert [row[2] for row in cli(f"query {line}").rows] == keys


def test_similarity_and_vector_read_tabs_from_stdin(cli):
    assert cli("query similarity m.vec", stdin="\ufeffman woman\r\n\r\nnew york\t</s>").rows == [
        ["man", "woman", "0.000000"],
        ["new york", "</s>", "-0.333333"],
    ]
    assert cli("query vector m.vec king").out == "king\t1\t0\t1\n"
    assert cli("query vector m.vec --json", stdin="new york").records == [{"key": "new york", "vector": [-1, -1, 0.5]}]


def test_an_unknown_word_gets_spellings_and_the_rest_are_answered(cli):
    outcome = cli("query nn m.vec -k 1", stdin="man\nquean\nwoman\n", code=1)
    assert [row[0] for row in outcome.rows] == ["man", "woman"] and "'quean'; nearest spellings: queen" in outcome.err


def test_a_line_is_answered_before_the_next_arrives_and_a_closed_pipe_is_quiet():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command_of("query nn m.vec -k 1"), bufsize=0, **pipes) as process:
        process.stdin.write(b"man\n")
        assert process.stdout.readline().startswith(b"man\t1\tking")
        process.stdout.close()
        process.stdin.write(b"woman\n")
        assert process.stderr.read() == b"" and process.wait() == 0


@pytest.mark.parametrize("line", ["--help", "train --help", "query nn {sgns} a1", "query search {docmodel} a1"])
def test_help_and_queries_never_import_numba(line, cli, trained):
    line = line.format(sgns=trained("sgns"), docmodel=trained("docmodel"))
    imports = cli(line, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert "click" in imports and "numba" not in imports


def test_documents_are_asked_for_by_id(cli, trained):
    model = trained("pv-dbow")
    assert {row[2][0] for row in cli(f"query nn {model} b-1 --from docs").rows} == {"b"}
    assert {row[2][0] for row in cli(f"query nn {model} c-2 --from docs --to words").rows} == {"c"}
    assert float(cli(f"query similarity {model} --docs a-0 a-4").rows[0][2]) > 0.5
    assert "unknown document id 'B-1'" in cli(f"query nn {model} B-1 --from docs", code=1).err
    assert "no document vectors" in cli("query nn m.vec 1 --from docs", code=1).err


def test_infer_keeps_every_row_in_order(cli, trained):
    err = cli(f"infer {trained('pv-dbow')} - -o new.npy", stdin="A1, a2!\n\nunheard\nb1 b2\n").err
    assert np.load("new.npy").any(axis=1).tolist() == [True, False, False, True] and "2 documents with no known" in err
    assert Path("new.keys.txt").read_text() == "1\n2\n3\n4\n"


def test_convert_selects_and_normalises(cli, trained):
    samples.write_lines("keep.txt", ["queen 12", "absent", "man"])
    cli("convert m.vec out.bin --keep keep.txt --normalize")
    out = w2vcli.load("out.bin")
    assert out.keys == ["man", "queen"] and np.allclose(out["queen"], [0, 0.5**0.5, 0.5**0.5])
    assert cli("convert m.vec - --format glove --limit 1").out == "man 1 0 0\n"
    cli(f"convert {trained('docmodel')} docs.vec --docs")
    assert (w2vcli.load("docs.vec").vectors == w2vcli.load(trained("docmodel")).docs.vectors).all()


@needs_terminal
def test_the_shell_completes_words_survives_errors_and_remembers(tmp_path):
    state = {"XDG_STATE_HOME": str(tmp_path)}
    typed = [("w2v> ", keys) for keys in ("nonsense\n", "analogy man king wom\t\n", "\4")]
    shown = on_terminal("query shell m.vec -k 1", typed, state)
    assert "unknown word" in shown and "queen" in shown
    assert "queen" in on_terminal("query shell m.vec -k 1", [("w2v> ", "\x10\n"), ("score", "quit\n")], state)


def test_the_shell_is_offered_commands_and_flags(cli):
    assert "_W2VCLI_COMPLETE" in cli("completion bash").out
    asking = {"_W2VCLI_COMPLETE": "bash_complete", "COMP_WORDS": "w2vcli train --sub", "COMP_CWORD": "2"}
    assert cli("", env=asking).out == "plain,--subwords\n"


@pytest.mark.slow
@pytest.mark.parametrize("train_words", [False, True])
def test_the_words_nearest_posts_on_space_flight_are_about_it(train_words, data):
    path = data / "documents/20news-train.jsonl.xz"
    posts = [json.loads(line) for line in lzma.open(path)]
    model = w2vcli.train(path, "pv-dbow", tokenizer="words", train_words=train_words, epochs=10, no_index=True)
    space = [post["id"] for post in posts if post["label"] == "sci.space" and "shuttle" in post["text"]]
    found = Counter(word for post in space for word, _ in model.nearest(post, source="docs"))
    expected = {"shuttle", "launch", "orbit", "orbital", "orbiter", "nasa", "space", "spacecraft", "mission", "payload"}
    assert len(expected & {word for word, _ in found.most_common(15)}) >= 4


def test_mark_end_closes_the_answer_to_every_line(cli):
    lines = "man woman\nunheard\n\n"
    records = cli("query nn m.vec -k 1 --json --mark-end", stdin=lines, code=1).records
    assert [record.get("query", record.get("ok")) for record in records] == ["man", "woman", True, False, True]
    assert [row[0] for row in cli("query nn m.vec -k 1 --mark-end", stdin=lines, code=1).rows] == [
        "man",
        "woman",
        "",
        "",
        "",
    ]


def test_an_unknown_word_gives_way_to_its_most_frequent_other_case(cli):
    samples.write_lines("cased.vec", ["France 1 0", "FRANCE 0 1", "Émile 1 1", "spain 1 0.5"])
    outcome = cli("query nn cased.vec france ÉMILE -k 1")
    assert [row[2] for row in outcome.rows] == [
        "spain",
        "spain",
    ] and "'france' is unknown, so 'France' is used" in outcome.err
    model = w2vcli.load("cased.vec")
    assert model.similarity("france", "France") == 1 and "france" not in model
