import gzip
import os
import re
import signal
from pathlib import Path

import pytest

import w2vcli
from tests import samples
from tests.running import on_terminal, read_until, start
from tests.systems.posix import needs_signals, needs_terminal

SGNS = "train --model sgns --dim 16 --sample 0"


def test_train_names_its_output_and_reports_each_epoch(cli, corpus):
    out, err = cli(f"{SGNS} corpus.txt --epochs 5")
    losses = [float(loss) for loss in re.findall(r"epoch \d/5  loss (\S+)", err)]
    assert out == "corpus.sgns.w2v\n" and len(losses) == 5 and losses[-1] < losses[0] and "%|" not in err
    assert sorted(os.listdir()) == ["corpus.sgns.w2v", "corpus.txt"]
    facts = {row["name"]: row["value"] for row in cli("info corpus.sgns.w2v --json").records}
    assert facts.items() >= {"model": "sgns", "words": 65, "dim": 16, "window": 3, "tokenizer": "whitespace"}.items()


@pytest.mark.parametrize("model", ["sgns", "pv-dm", "glove", "svd", "docmodel"])
def test_info_shows_how_the_vocabulary_was_chosen(model, cli, corpus):
    w2vcli.train(corpus, model, dim=16, min_count=7, max_vocab=50, deterministic=True, output="m.w2v")
    assert (
        dict(cli("info m.w2v").rows).items() >= {"min_count": "7", "max_vocab": "50", "deterministic": "true"}.items()
    )


@needs_terminal
def test_a_terminal_shows_a_bar_with_the_speed(corpus):
    assert re.search(r"training: +\d+%\|.*<.* words/s", on_terminal(f"{SGNS} corpus.txt"))


def test_stdin_and_earlier_stages_give_the_same_bytes(cli, corpus):
    line = f"{SGNS} --threads 1 -q"
    assert cli(f"{line} corpus.txt -o plain.bin").err == ""
    cli(f"{line} - -o piped.bin", stdin=gzip.compress(corpus.read_bytes()))
    cli("vocab corpus.txt -o vocab.txt --encode encoded.w2v")
    cli(f"{line} corpus.txt --vocab vocab.txt -o given.bin")
    cli(f"{line} encoded.w2v -o encoded.bin")
    assert len({path.read_bytes() for path in Path().glob("*.bin")}) == 1


def test_vocab_lists_words_by_falling_count_and_reads_prose_as_words(cli):
    assert cli("vocab - --min-count 2 --max-vocab 2", stdin="c b a b c b a d").out == "b 3\na 2\n"
    prose = "The cat sat, and then it left. " * 9
    assert cli("vocab - --max-vocab 2", stdin=prose).out == "and 9\ncat 9\n"


def test_info_shows_a_matrix(cli):
    cli("cooc - --kind ngram --min-count 1 -o c.w2v", stdin="a b a b c")
    facts = dict(cli("info c.w2v").rows)
    assert [facts[name] for name in ("rows", "columns", "cells", "density")] == ["2", "3", "3", "0.5"]


def test_eval_scores_each_epoch(cli, corpus):
    samples.write_lines("pairs.tsv", ["a1\ta2\t9", "b1\tb2\t9", "a1\tb1\t1", "c1\td1\t1"])
    scores = re.findall(r"loss \S+  pairs.tsv (\S+)", cli(f"{SGNS} corpus.txt --epochs 5 --eval pairs.tsv").err)
    assert len(scores) == 5 and float(scores[-1]) > 0.8


def test_the_preset_yields_to_flags(corpus):
    assert w2vcli.train(corpus, preset="best", dim=16, epochs=1)["a1unseen"].shape == (16,)


@pytest.mark.parametrize("model", ["pv-dbow", "docmodel"])
def test_tags_share_a_vector(model, posts):
    trained = w2vcli.train(posts, model, dim=16, tag_field="label")
    assert list(trained.docs) == list("abcd") and trained.nearest(trained.infer("c1 c2 c3"), 1, to="docs")[0][0] == "c"


@pytest.mark.parametrize(
    "flags, code, words",
    [
        ("--model sgns missing.txt", 1, "missing.txt: no such file"),
        ("--model sgns empty.txt", 1, "the corpus is empty"),
        ("--model sgns latin.txt", 1, "--encoding"),
        ("--model sgns cut.gz", 1, "cut short"),
        ("--model sgns corpus.txt --min-count 99999", 1, "lower --min-count"),
        ("--model sgns corpus.txt --lr 1000", 1, "lower --lr"),
        ("--model glove corpus.txt --lr 20 --dim 100", 1, "lower --lr"),
        ("--model docmodel corpus.txt --lr 1000", 1, "lower --lr"),
        ("--model sgns corpus.txt -o nowhere/m.w2v", 1, "cannot write in the folder"),
        ("--model sgns corpus.txt -o corpus.txt", 1, "is also an input"),
        ("--model pv-dm corpus.txt --dim 16384 --combine concat --window 1000 --vocab many.txt", 1, "memory"),
        ("--model docmodel --parallel en=corpus.txt --parallel de=short.txt", 1, "aligned line by line"),
        ("--model sgns corpus.txt --negative 0", 2, "--loss hs"),
        ("--model sgns corpus.txt --dim 99999", 2, "--dim must be a whole number from 1 to 16,384"),
        ("--model sgns corpus.txt --lr nan", 2, "--lr must be"),
        ("--model sgns corpus.txt --x-max 5", 2, "no use for --x-max"),
        ("--model sgns corpus.txt --loss hs --vectors sum", 2, "--vectors input"),
        (
            "--model sgns corpus.txt --preset best --loss hs",
            2,
            "clashes with --preset best (which sets --vectors blend)",
        ),
        (
            "--model sgns corpus.txt --preset best --vectors output",
            2,
            "--preset best (which sets --subwords 3-6) works",
        ),
        ("--model sgns corpus.txt --resume", 2, "--resume needs --checkpoint"),
        ("--model glove", 2, "give a CORPUS or --cooc"),
        ("corpus.txt", 2, "--model"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_the_earlier_output(flags, code, words, cli, corpus):
    samples.write_lines("many.txt", (f"a{number} 9" for number in range(50_000)))
    files = {"empty.txt": b"", "latin.txt": b"caf\xe9", "cut.gz": gzip.compress(corpus.read_bytes())[:-50]}
    for name, content in (files | {"short.txt": b"a a a a a", "m.w2v": b"old"}).items():
        Path(name).write_bytes(content)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    usual = " ".join(f"{flag} {value}" for flag, value in (("--dim", 16), ("-o", "m.w2v")) if flag not in flags.split())
    out, err = cli(f"train -q {usual} {flags}", code=code)
    assert out == "" and words in err and err.count("\n") <= 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@needs_signals
def test_a_long_softmax_is_announced_and_ctrl_c_ends_it_quietly(corpus):
    with start(f"{SGNS} corpus.txt --loss softmax --epochs 1000000 --threads 1") as process:
        read_until(process, "--max-vocab, or --loss ns")
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130 and os.listdir() == ["corpus.txt"]
