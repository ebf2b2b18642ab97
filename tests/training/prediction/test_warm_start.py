"""--init, --freeze and --subwords."""

import re

import numpy as np
import pytest
from safetensors.numpy import load_file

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


@pytest.fixture
def with_subwords(corpus):
    return w2vcli.train(corpus, dim=16, epochs=1, subwords="2-3", buckets=900)


@pytest.mark.parametrize(
    "options, subwords, buckets",
    [
        ({}, "2-3", 900),
        ({"model": "cbow"}, "2-3", 900),
        ({"preset": "best"}, "2-3", 900),
        ({"subwords": "2-3"}, "2-3", 900),
        ({"subwords": "2", "buckets": 50}, "2", 50),
        ({"subwords": "0"}, "", None),
        ({"vectors": "output"}, "", None),
    ],
)
def test_init_inherits_the_old_ngrams_unless_told_otherwise(corpus, with_subwords, options, subwords, buckets):
    settings = w2vcli.train(corpus, init=with_subwords, epochs=1, **options)._encoder.settings
    assert settings["subwords"] == subwords
    assert settings.get("buckets") == buckets


def test_init_refuses_other_buckets_for_the_old_ngrams(corpus, with_subwords):
    with pytest.raises(w2vcli.DataError, match="has 900 buckets"):
        w2vcli.train(corpus, init=with_subwords, subwords="2-3", buckets=50)
    with pytest.raises(w2vcli.DataError, match="has 900 buckets"):
        w2vcli.train(corpus, init=with_subwords, buckets=50)


def test_init_takes_the_buckets_that_the_old_ngrams_have(corpus, with_subwords):
    settings = w2vcli.train(corpus, init=with_subwords, epochs=1, buckets=900)._encoder.settings
    assert (settings["subwords"], settings["buckets"]) == ("2-3", 900)


def test_init_without_ngrams_has_no_use_for_buckets(corpus):
    old = w2vcli.train(corpus, dim=16, epochs=1)
    with pytest.raises(ValueError, match="no use for --buckets"):
        w2vcli.train(corpus, init=old, buckets=900)


LEARNT_TENSORS = {"words.vectors", "words.ngram_vectors", "weights.output", "weights.bias", "weights.input"}
OLD_RUNS = [
    {},
    {"vectors": "input"},
    {"vectors": "blend", "subwords": "2-3"},
    {"loss": "hs"},
    {"loss": "ns+hs"},
    {"loss": "softmax"},
    {"model": "cbow"},
    {"model": "pv-dm", "epochs": 5},
    {"model": "pv-dm", "epochs": 5, "combine": "concat"},
]


@pytest.mark.parametrize("options", OLD_RUNS, ids=str)
def test_at_a_rate_near_zero_the_vectors_and_output_weights_come_back_and_the_counts_add_up(options, corpus):
    w2vcli.train(corpus, dim=16, sample=0, output="old.w2v", **options)
    inherited = {name: value for name, value in options.items() if name not in ("vectors", "subwords")}
    w2vcli.train(corpus, init="old.w2v", lr=1e-12, output="new.w2v", **inherited)
    old = load_file("old.w2v")
    new = load_file("new.w2v")
    assert old.keys() == new.keys()
    assert (new["words.counts"] == 2 * old["words.counts"]).all()
    for name in old.keys() & LEARNT_TENSORS:
        assert np.allclose(new[name][:-1], old[name][:-1], atol=1e-4), name


@pytest.mark.parametrize("name", ["old.w2v", "old.bin"])
@pytest.mark.parametrize("vectors", ["input", "output", "sum", "blend"])
def test_the_old_vectors_come_back_whichever_weights_are_exported(name, vectors, corpus):
    old = w2vcli.train(corpus, dim=16, sample=0, output=name)
    assert np.allclose(w2vcli.train(corpus, init=name, vectors=vectors, lr=1e-12).vectors, old.vectors, atol=1e-5)


def test_the_loss_goes_on_from_where_it_was(corpus, capsys):
    w2vcli.train(corpus, dim=16, sample=0, threads=1, output="old.w2v", quiet=False)
    w2vcli.train(corpus, init="old.w2v", sample=0, lr=1e-12, epochs=1, threads=1, quiet=False)
    *_, last, again = map(float, re.findall(r"loss (\S+)", capsys.readouterr().err))
    assert again == pytest.approx(last, rel=0.01)


def test_a_tree_is_the_same_in_training_and_in_inference_after_a_warm_start():
    w2vcli.train(samples.planted(), "pv-dbow", dim=16, sample=0, loss="hs", output="old.w2v")
    texts = list(samples.planted(seed=3))
    for number in range(3, len(texts), 4):  # two words become frequent enough to change the tree
        texts[number] += " d1 d2" * 9
    model = w2vcli.train(texts, "pv-dbow", init="old.w2v", sample=0, loss="hs")
    topics = [samples.topic_of(number) for number in range(len(texts))]
    assert samples.purity(model.infer(texts), topics, model.docs.vectors, topics) > 0.95


def test_the_words_of_init_are_not_reported_as_the_corpus_s(cli):
    w2vcli.train(["red green blue pink grey"] * 20, dim=4, epochs=1, sample=0, output="old.w2v")
    samples.write_lines("new.txt", ["red apple"] * 20)
    samples.write_lines("labelled.txt", ["__label__a red apple", "__label__b green apple"] * 10)
    words = cli("train --model sgns new.txt --init old.w2v --epochs 1 --sample 0 -o new.w2v").err
    assert "a vocabulary of 6 words, 5 of them from --init" in words
    labels = cli("train --model supervised labelled.txt --init old.w2v --epochs 1 -o labels.w2v").err
    assert "20 documents; 3 different words" in labels
