"""Each model finds the planted topics, and infers them for new text."""

import re

import numpy as np
import pytest

import w2vcli
from tests import samples
from w2vcli.training.prediction.huffman import huffman_paths

TEXTS = samples.planted()
NEW = samples.planted(40, seed=1)
TOPICS = [samples.topic_of(number) for number in range(len(TEXTS))]
PREDICTORS = [
    ("skipgram", {}),
    ("cbow", {}),
    ("cbow", {"combine": "sum"}),
    ("pv-dbow", {}),
    ("pv-dbow", {"train_words": True}),
    ("pv-dm", {"epochs": 20}),
    ("pv-dm", {"epochs": 20, "combine": "sum"}),
    ("pv-dm", {"epochs": 20, "combine": "concat", "window": 3}),
]
MODELS = [
    *(
        (model, options | {"loss": loss, "sample": 0})
        for model, options in PREDICTORS
        for loss in ("ns", "hs", "softmax")
    ),
    ("sgns", {"loss": "ns+hs", "sample": 0}),
    ("sgns", {"negatives_per": "pair", "schedule": "epoch", "sample": 0}),
    ("glove", {}),
    ("svd", {}),
    ("svd", {"kind": "bow"}),
    ("docmodel", {}),
    ("docmodel", {"weighting": "counts"}),
]


@pytest.mark.parametrize("name, options", MODELS, ids=lambda value: re.sub(r"\W+", "-", str(value)))
def test_a_model_recovers_planted_topics(name, options):
    model = w2vcli.train(TEXTS, name, dim=16, threads=2, **options)
    inferred = model.infer(NEW)
    assert samples.purity(inferred, TOPICS[:40]) > 0.9
    # Given its document, a word here says nothing of its neighbours, so pv-dm's input rows have nothing to learn.
    if name != "pv-dm" or (options["loss"] != "hs" and options.get("combine") != "concat"):
        assert samples.word_purity(model) > 0.9
    assert (model.infer(NEW[7]) == inferred[7]).all() and (model.infer(NEW[::-1], threads=1) == inferred[::-1]).all()
    if name.startswith(("pv", "doc")) or "kind" in options:
        assert samples.purity(inferred, TOPICS[:40], model.docs.vectors, TOPICS) > 0.9
        words = [word for word, _ in model.nearest("2", 5, source="docs")]
        documents = [int(key) - 1 for key, _ in model.nearest("b3", 5, to="docs")]
        assert {word[0] for word in words} == {samples.topic_of(number) for number in documents} == {"b"}


@pytest.mark.parametrize("name", ["pv-dbow", "pv-dm", "docmodel"])
def test_a_document_with_no_known_word_keeps_a_zero_row(name):
    model = w2vcli.train(["", "unheard", *TEXTS], name, dim=16, epochs=2)
    assert model.docs.vectors.any(axis=1).tolist() == [False, False] + [True] * len(TEXTS)
    assert model.infer(["", "z1", "unheard"]).any(axis=1).tolist() == [False, True, False]


@pytest.mark.parametrize("name", ["sgns", "cbow", "glove", "pv-dbow", "pv-dm", "docmodel", "svd"])
@pytest.mark.parametrize("text", ["a a a a a a", "a b a b a b a b a b"])
def test_a_vocabulary_of_one_or_two_words_trains(name, text):
    variants = [{}]
    if name not in ("glove", "docmodel", "svd"):
        variants = [{"loss": loss, "sample": 0} for loss in (None, "hs", "softmax")]
    for options in variants:
        model = w2vcli.train([text], name, dim=16, **options)
        assert len(model) == len(set(text.split())) and np.isfinite(model.vectors).all()


def test_pv_dm_infers_documents_around_those_that_it_trained():
    model = w2vcli.train(samples.planted(), "pv-dm", dim=16, window=5, sample=0, epochs=10, threads=1)
    trained = model.docs.vectors.mean(axis=0)
    inferred = model.infer(samples.planted()).mean(axis=0)
    assert np.linalg.norm(inferred - trained) < 0.25 * np.linalg.norm(trained)


def test_a_model_of_words_infers_their_mean_weighted_by_rarity():
    model = w2vcli.train(["a a a b"] * 5, dim=16, sample=0)
    weight_a = 0.001 / (0.001 + 0.75)
    weight_b = 0.001 / (0.001 + 0.25)
    assert np.allclose(model.infer("a b unheard"), (weight_a * model["a"] + weight_b * model["b"]) / 2, atol=1e-9)
    model.save("plain.bin")
    assert np.allclose(w2vcli.load("plain.bin").infer("a b"), (model["a"] + model["b"]) / 2, atol=1e-7)


def test_sum_is_both_matrices_less_their_mean():
    found = {kind: w2vcli.train(TEXTS, dim=16, threads=1, vectors=kind).vectors for kind in ("input", "output", "sum")}
    both = found["input"] + found["output"]
    assert np.allclose(found["sum"], both - both.mean(axis=0), atol=1e-6)


def test_a_blend_centres_unseen_words_with_the_known():
    plain = w2vcli.train(TEXTS, dim=16, threads=1, subwords="1-2", vectors="input")
    blend = w2vcli.train(TEXTS, dim=16, threads=1, subwords="1-2", vectors="blend")
    both = plain.vectors + plain._encoder.weights["output"][:, 0] / 4
    assert np.allclose(blend.vectors, both - both.mean(axis=0), atol=1e-5)
    assert np.allclose(blend["a111"], plain["a111"] - plain.vectors.mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("model", ["glove", "sgns", "cbow"])
@pytest.mark.parametrize("words, repeats", [(9, 50), (4, 20_000), (100, 500)])
def test_the_default_rate_holds_where_few_words_have_large_counts(model, words, repeats):
    line = " ".join(map(str, range(words)))
    assert np.abs(w2vcli.train([line] * repeats, model, sample=None if model == "glove" else 0).vectors).max() < 20


@pytest.mark.parametrize("name", ["glove", "docmodel"])
def test_the_number_of_threads_changes_no_bit(name):
    alone = w2vcli.train(TEXTS, name, dim=16, epochs=3, threads=1)
    for threads in (2, 8):
        assert (w2vcli.train(TEXTS, name, dim=16, epochs=3, threads=threads).vectors == alone.vectors).all()


@pytest.mark.parametrize("name", ["sgns", "cbow", "pv-dbow", "pv-dm"])
def test_the_mean_loss_is_the_same_on_one_thread_and_on_eight(name, capsys):
    for threads in (1, 8):
        w2vcli.train(TEXTS * 4, name, dim=16, epochs=3, sample=0, threads=threads, quiet=False)
    one, eight = map(float, re.findall(r"epoch 3/3  loss (\S+)", capsys.readouterr().err))
    assert 1 < one < 6 * np.log(2) and eight == pytest.approx(one, rel=0.05)


def test_every_word_of_a_corpus_that_is_one_line_trains():
    line = " ".join(sorted(samples.planted(600)))
    assert samples.word_purity(w2vcli.train([line], dim=16, sample=0, threads=4)) > 0.9


def test_huffman_paths_are_the_shortest_code():
    offsets, paths = huffman_paths(np.array([45, 16, 13, 12, 9, 5]))
    assert np.diff(offsets).tolist() == [1, 3, 3, 3, 4, 4]
    assert len({tuple(path) for path in np.split(paths, offsets[1:-1])}) == 6
