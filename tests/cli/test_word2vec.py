import re
from pathlib import Path

import pytest

import w2vcli
from tests import samples

LINE = "word2vec -train corpus.txt -size 16 -sample 0"


def test_it_writes_the_c_tools_files(cli, corpus):
    cli(f"{LINE} -output v.txt -cbow 0 -hs 1 -save-vocab vocab.txt")
    header, first, *_ = Path("v.txt").read_text().splitlines()
    assert header == "66 16" and re.fullmatch(r"</s>( -?0\.\d{6}){16} ", first)
    assert Path("vocab.txt").read_text().startswith("</s> 240\nz")
    cli(f"{LINE} -output v.bin -binary 1 -read-vocab vocab.txt -threads 20 -iter 15")
    assert w2vcli.load("v.bin").keys == w2vcli.load("v.txt").keys
    assert samples.word_purity(w2vcli.load("v.bin")) > 0.9 and samples.word_purity(w2vcli.load("v.txt")) > 0.9


def test_classes_group_the_words(cli, corpus):
    cli(f"{LINE} -output classes.txt -classes 6 -cbow 0")
    classes = dict(line.split() for line in Path("classes.txt").read_text().splitlines())
    assert len(classes) == 66 and len({classes[f"{topic}1"] for topic in samples.TOPICS}) == 4


@pytest.mark.parametrize(
    "flags, words", [("-dim 5", "no flag '-dim'"), ("-iter many", "whole number"), ("-iter 0", " -iter must be")]
)
def test_a_bad_flag_is_named_as_it_was_typed(flags, words, cli, corpus):
    assert words in cli(f"{LINE} -output v {flags}", code=2).err


def test_the_line_end_of_a_vocabulary_is_never_drawn_as_noise(cli, corpus):
    words = cli("vocab corpus.txt").out
    for name, count in (("few", 1), ("many", 10**9)):
        Path("vocab.txt").write_text(f"</s> {count}\n{words}")
        cli(f"{LINE} -output {name} -read-vocab vocab.txt -threads 1 -save-vocab again.txt")
        assert Path("again.txt").read_text() == Path("vocab.txt").read_text()
    assert Path("few").read_bytes() == Path("many").read_bytes()
