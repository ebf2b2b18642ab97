"""--init, --freeze and --subwords."""

import re

import numpy as np
import pytest

import w2vcli
from tests import samples

NEWER = [
    re.sub(r"[cd]\d+", "", text).replace("a1 ", "anew ") for n, text in enumerate(samples.planted(600)) if n % 4 < 2
]


@pytest.mark.parametrize("name", ["old.w2v", "old.bin"])
@pytest.mark.parametrize("options", [{}, {"freeze": True}, {"freeze": True, "model": "cbow"}, {"subwords": "3-4"}])
def test_init_adds_words_and_keeps_those_that_do_not_train(name, options):
    old = w2vcli.train(samples.planted(), dim=16, sample=0, output=name)
    new = w2vcli.train(NEWER, init=name, sample=0, **options)
    assert new.keys == [*old.keys, "anew"]
    unchanged = {word[0] for word in old.keys if (old[word] == new[word]).all()}
    assert unchanged == set("abcdz" if "freeze" in options else "cd")
    assert {word[0] for word, _ in new.nearest("anew", 3)} == {"a"}


def test_init_refuses_another_dimension(cli, corpus, trained):
    assert "16 dimensions" in cli(f"train --model sgns corpus.txt --dim 8 --init {trained('sgns')}", code=1).err


@pytest.mark.parametrize("model", ["sgns", "cbow"])
def test_subwords_answer_for_a_word_never_seen(model):
    stems = str.maketrans({"a": "apricot", "b": "bösewicht", "c": "cylinder", "d": "dämmerung"})
    texts = [text.translate(stems) for text in samples.planted()]
    trained = w2vcli.train(texts, model, dim=16, sample=0, subwords="3-6", output="m.w2v")
    loaded = w2vcli.load("m.w2v")
    assert "bösewichte" not in loaded and np.array_equal(loaded["bösewichte"], trained["bösewichte"])
    assert {word[0] for word, _ in loaded.nearest("bösewichte", 5)} == {"b"}
