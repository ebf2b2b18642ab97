"""What an output gives away: the text that it holds, and who may read it."""

import os
import stat
import subprocess
from pathlib import Path

import pytest

import w2vcli
from tests import samples
from tests.running import ROOT, command_of
from tests.systems.posix import needs_file_modes
from w2vcli.formats.atomic import atomic_write, check_outputs
from w2vcli.runtime import report

QUICK = {"dim": 8, "epochs": 1, "threads": 1}
TEXTS = samples.planted(40)


@pytest.fixture(autouse=True)
def usual_umask():
    former = os.umask(0o022)
    yield
    os.umask(former)


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def corpus_with_mode(mode, path="tickets.txt", lines=TEXTS):
    samples.write_lines(path, lines)
    os.chmod(path, mode)
    return path


@pytest.mark.parametrize("given, expected", [(0o600, 0o600), (0o400, 0o600), (0o640, 0o640), (0o644, 0o644)])
@needs_file_modes
def test_an_output_is_no_more_open_than_its_input(given, expected):
    w2vcli.vocab(corpus_with_mode(given), "words.txt", encode="encoded.w2v")
    assert mode_of("words.txt") == mode_of("encoded.w2v") == expected


@needs_file_modes
def test_another_group_gets_no_access():
    corpus = corpus_with_mode(0o640)
    try:
        os.chown(corpus, -1, max(set(os.getgroups()) - {os.getegid()}, default=os.getegid() + 1))
    except PermissionError:
        pytest.skip("this user has only one group")
    w2vcli.vocab(corpus, "words.txt")
    assert mode_of("words.txt") == 0o600


@needs_file_modes
def test_a_private_folder_counts_unless_it_holds_the_output_too():
    os.mkdir("private", 0o700)
    corpus_with_mode(0o644, "private/tickets.txt")
    w2vcli.vocab("private", "outside.txt")
    w2vcli.vocab("private/tickets.txt", "private/inside.txt")
    assert (mode_of("outside.txt"), mode_of("private/inside.txt")) == (0o600, 0o644)


@needs_file_modes
def test_the_unfinished_file_is_created_private_also_over_an_open_one(monkeypatch):
    Path("out").write_text("old")
    check_outputs(["out"], [corpus_with_mode(0o600)])
    monkeypatch.setattr(os, "chmod", lambda path, mode: None)
    with atomic_write("out") as file:
        assert mode_of(file.fileno()) == 0o600
    assert mode_of("out") == 0o600


@needs_file_modes
def test_a_file_that_is_redirected_to_stdin_counts():
    with open(corpus_with_mode(0o600)) as redirected:
        subprocess.run(command_of("vocab - -o words.txt"), stdin=redirected, check=True)
    assert mode_of("words.txt") == 0o600


@needs_file_modes
def test_commands_keep_a_corpus_private_from_stage_to_stage(cli):
    corpus_with_mode(0o600)
    cli("train --model sgns tickets.txt --dim 8 --epochs 1 --threads 1 --checkpoint run.ckpt -o model.w2v")
    cli("convert model.w2v vectors.npy")
    w2vcli.cooc("tickets.txt", "counts.mtx")
    w2vcli.phrases("tickets.txt", "joined.txt", save="phrases.txt")
    modes = {name: mode_of(name) for name in os.listdir()}
    assert len(modes) == 9
    assert modes == dict.fromkeys(modes, 0o600)


@needs_file_modes
def test_python_remembers_until_it_saves():
    model = w2vcli.train(corpus_with_mode(0o600), **QUICK)
    os.remove("tickets.txt")
    model.save("model.w2v")
    model.save("vectors.tsv")
    w2vcli.load("vectors.tsv").save("again.vec")
    w2vcli.convert(w2vcli.load("model.w2v"), "small.w2v", limit=5)
    w2vcli.train(TEXTS, init=model, epochs=1, threads=1).save("further.w2v")
    model.index(TEXTS).save("of-private-model.w2v")
    public = w2vcli.train(TEXTS, **QUICK)
    public.index(Path(corpus_with_mode(0o600))).save("of-private-text.w2v")
    assert {mode_of(name) for name in os.listdir()} == {0o600}
    public.save("public.w2v")
    assert mode_of("public.w2v") == 0o644


@needs_file_modes
def test_a_classifier_stays_private_and_saves_its_word_vectors():
    lines = [f"__label__{samples.topic_of(number)} {text}" for number, text in enumerate(TEXTS)]
    w2vcli.train(corpus_with_mode(0o600, lines=lines), "supervised", **QUICK).save("labels.w2v")
    w2vcli.load("labels.w2v").save("copy.w2v")
    w2vcli.load("labels.w2v").save("small.w2v", max_size="1M")
    words = w2vcli.load("labels.w2v", vectors=True)
    words.save("words.w2v")
    assert {mode_of(name) for name in os.listdir()} == {0o600}
    assert w2vcli.info("words.w2v")["kind"] == "model"
    assert (w2vcli.load("words.w2v").vectors == words.vectors).all()


@pytest.mark.parametrize(
    "model, options", [("docmodel", QUICK), ("pv-dbow", QUICK), ("svd", {"kind": "bow", "dim": 8})]
)
def test_a_trained_model_holds_no_text(model, options):
    w2vcli.train([f"hunter2zq {TEXTS[0]}", *TEXTS[1:]], model, output="model.w2v", **options)
    assert b"hunter2zq" not in Path("model.w2v").read_bytes()
    assert w2vcli.info("model.w2v")["text"] == "none"


def test_an_encoded_corpus_holds_only_its_tokens():
    w2vcli.vocab([f"hunter2zq {TEXTS[0]}", *TEXTS[1:]], encode="encoded.w2v")
    assert b"hunter2zq" not in Path("encoded.w2v").read_bytes()
    assert w2vcli.info("encoded.w2v")["text"] == "tokens"


def test_a_page_says_when_it_holds_text(capfd):
    model = w2vcli.train(TEXTS, "docmodel", **QUICK)
    model.save("model.w2v")
    model.index(TEXTS).save("collection.w2v")
    assert w2vcli.info("collection.w2v")["text"] == "whole documents"
    for name, holds_text in (("model.w2v", False), ("collection.w2v", True)):
        with report.speaking(True):
            w2vcli.load(name).topics(k=2, html="page.html")
        assert ("holds text of the documents" in capfd.readouterr().err) == holds_text
        assert (TEXTS[0][:40] in Path("page.html").read_text("utf-8")) == holds_text


def test_an_old_model_keeps_its_opening_words():
    old = w2vcli.load(ROOT / "tests/fixtures/version-1/pv-dm.w2v")
    old.save("again.w2v")
    hits = w2vcli.load("again.w2v").search(old.keys[0])
    assert hits[0].text
    assert hits == old.search(old.keys[0])
    assert w2vcli.info("again.w2v")["text"] == "opening words"


def test_no_other_output_replaces_a_collection():
    w2vcli.train(TEXTS, **QUICK).index(TEXTS).save("collection.w2v")
    with pytest.raises(w2vcli.DataError, match="only copy of its documents"):
        w2vcli.train(TEXTS, output="collection.w2v", **QUICK)
    assert w2vcli.info("collection.w2v")["documents"] == len(TEXTS)
