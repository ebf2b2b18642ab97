"""No model hands out its random start as a word's vector."""

from pathlib import Path

import numpy as np
import pytest

import w2vcli

OPTIONS = {"dim": 4, "threads": 1, "min_count": 1}
SENTENCES = "red fox runs far\nblue jay flies high\nred jay sings\n" * 200
WORDS = set(SENTENCES.split())


@pytest.fixture(autouse=True)
def corpus(scratch_folder):
    Path("corpus.txt").write_text("hermit\n" * 900 + SENTENCES)


@pytest.mark.parametrize("model", ["sgns", "cbow", "glove", "svd"])
def test_a_word_that_never_had_a_neighbour_is_left_out(model):
    assert set(w2vcli.train("corpus.txt", model=model, **OPTIONS).keys) == WORDS


def test_the_other_words_keep_their_own_counts_and_vectors(cli):
    Path("sentences.txt").write_text(SENTENCES)
    expected = w2vcli.train("sentences.txt", model="svd", window=5, **OPTIONS)
    cli("cooc corpus.txt --window 5 -o counts.w2v")
    from_text = w2vcli.train("corpus.txt", model="svd", window=5, **OPTIONS)
    from_counts = w2vcli.train(model="svd", cooc="counts.w2v", dim=4, threads=1)
    for model in (from_text, from_counts):
        assert model.keys == expected.keys
        np.testing.assert_allclose(model.vectors, expected.vectors, atol=1e-5)


def test_a_listed_word_that_the_corpus_lacks_is_left_out():
    Path("words.vocab").write_text("ghost 500\nred 400\nfox 200\n")
    assert w2vcli.train("corpus.txt", model="sgns", vocab="words.vocab", **OPTIONS).keys == ["red", "fox"]


def test_an_old_word_needs_no_neighbour():
    Path("old.vec").write_text("1 4\nghost 0.1 0.2 0.3 0.4\n")
    model = w2vcli.train("corpus.txt", model="sgns", init="old.vec", **OPTIONS)
    assert set(model.keys) == WORDS | {"ghost"}


def test_word2vecs_interface_keeps_every_word(cli):
    cli("word2vec -train corpus.txt -output out.txt -size 4 -threads 1")
    assert "hermit" in w2vcli.load("out.txt")


def test_a_run_with_fewer_predictions_than_words_is_refused():
    Path("rare.txt").write_text("".join(f"a{number} b{number}\n" for number in range(2000)))
    with pytest.raises(ValueError, match="most vectors would be random"):
        w2vcli.train("rare.txt", output="out.w2v", model="cbow", epochs=1, sample=2e-5, **OPTIONS)
    assert not Path("out.w2v").exists()


def test_pv_dbow_gives_a_word_with_no_neighbour_a_zero_vector():
    model = w2vcli.train("corpus.txt", model="pv-dbow", train_words=True, epochs=2, sample=0, **OPTIONS)
    assert [word for word, vector in zip(model.keys, model.vectors) if not vector.any()] == ["hermit"]
    assert model.infer(["hermit"]).any()
