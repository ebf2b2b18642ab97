"""Whole jobs through the executable, at the places where systems differ. They use nothing that only POSIX has."""

import os
from pathlib import Path

import numpy as np
import pytest

import w2vcli
from tests import samples

pytestmark = pytest.mark.slow

TRAIN = "train --model sgns corpus.txt --dim 16 --epochs 5 --sample 0 --tokenizer words"


def test_two_threads_learn_the_topics(cli, corpus):
    """With an empty kernel cache, this also starts the second compiling process."""
    cli(f"{TRAIN} --threads 2 -o m.w2v")
    assert samples.word_purity(w2vcli.load("m.w2v")) > 0.9
    assert sorted(os.listdir()) == ["corpus.txt", "m.w2v"]


def test_a_checkpoint_is_replaced_and_resumed(cli, corpus):
    line = f"{TRAIN} --threads 1 --checkpoint run.ckpt --checkpoint-every 0"
    cli(f"{line} -o first.w2v")
    assert "resuming" in cli(f"{line} -o resumed.w2v --resume").err
    cli(f"{line} -o again.w2v")
    assert Path("first.w2v").read_bytes() == Path("resumed.w2v").read_bytes() == Path("again.w2v").read_bytes()


def test_text_vectors_are_the_same_utf8_in_a_file_and_in_a_pipe(cli):
    Path("given.txt").write_bytes("2 2\r\ncafé 1 0.5\r\n東京 -2 0.25\r\n".encode())
    cli("convert given.txt m.w2v")
    cli("convert m.w2v m.vec")
    written = Path("m.vec").read_bytes()
    assert b"\r" not in written
    assert cli("convert m.w2v - --format text").out.encode() == written
    assert np.array_equal(w2vcli.load("m.vec")["東京"], [-2, 0.25])
    assert cli("query nn m.w2v", stdin="東京\n").rows[0][:3] == ["東京", "1", "café"]
    assert cli("query nn m.w2v 東京").rows[0][:3] == ["東京", "1", "café"]


def test_stdin_is_read_as_bytes(cli):
    """Windows' text mode would end the input at Ctrl-Z."""
    counts = cli("vocab - --tokenizer words --min-count 1", stdin=b"before \x1a\r\nafter after\r\n").out
    assert counts == "after 2\nbefore 1\n"


def test_a_collection_is_changed_in_place(cli, corpus, posts):
    cli(f"{TRAIN} --threads 1 -o m.w2v")
    cli("index m.w2v posts.jsonl -o c.w2v")
    samples.write_lines("more.jsonl", ['{"id": "new", "text": "a1 zebra"}'])
    cli("index c.w2v more.jsonl -o c.w2v")
    assert "new" in cli("query search c.w2v zebra -k 1").rows[0]
    samples.write_lines("gone.txt", ["new"])
    cli("index c.w2v --remove gone.txt -o c.w2v")
    assert b"zebra" not in Path("c.w2v").read_bytes()
    assert not [name for name in os.listdir() if name.startswith(".")]


def test_filter_writes_a_pipe_a_file_and_shards(cli):
    os.mkdir("raw")
    Path("raw/lines.txt").write_bytes("café au lait\ntwo more words\ncafé au lait\n".encode())
    kept = "café au lait\ntwo more words\n"
    assert cli("filter raw/lines.txt --drop-duplicates -o -").out == kept
    cli("filter raw/lines.txt --drop-duplicates -o kept.txt")
    assert Path("kept.txt").read_bytes() == kept.encode()
    cli("filter raw --drop-duplicates -o shards")
    assert Path("shards/lines.txt").read_bytes() == kept.encode()
