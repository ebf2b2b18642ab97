"""`train --spelling` and `convert --subwords`, on words whose stem gives their topic."""

import itertools
import random

import numpy as np
import pytest
from gensim.models.fasttext import load_facebook_vectors

import w2vcli
from tests import samples
from tests.simulated_ray import simulated_ray
from w2vcli.runtime.arrays import row_dots, row_norms, unit

STEMS = ("walk", "sing", "burn", "grow")
ENDINGS = ["".join(pair) for pair in itertools.product("aeiou", "dlmstx")]
QUICK = {"dim": 16, "epochs": 2, "threads": 1}


def write_text(spell, name="text.txt", endings=ENDINGS):
    """Most words of a line have one stem."""
    generator = random.Random(0)
    lines = []
    for topic in STEMS * 200:
        stems = generator.choices([*STEMS, topic], [1, 1, 1, 1, 12], k=30)
        lines.append(" ".join(spell(stem, generator.choice(endings)) for stem in stems))
    return samples.write_lines(name, lines)


def joined(stem, ending):
    return stem + ending


def scrambled(stem, ending):
    return "".join(random.Random(stem + ending).choices("abcdefghij", k=6))


def numbered(stem, ending):
    return f"{STEMS.index(stem)}00{ENDINGS.index(ending)}"


def mean_cosine_within_stems(model):
    groups = [unit(np.array([model[stem + ending] for ending in ENDINGS])) for stem in STEMS]
    return np.mean([group @ group.T for group in groups])


@pytest.mark.parametrize("model", ["sgns", "cbow", "glove", "svd"])
def test_words_that_are_spelt_alike_draw_together_and_keep_their_lengths(model):
    text = write_text(joined)
    options = {"dim": 16, "threads": 1}
    plain = w2vcli.train(text, model, spelling=0, **options)
    spelt = w2vcli.train(text, model, spelling=1, **options)
    assert mean_cosine_within_stems(spelt) > mean_cosine_within_stems(plain)
    np.testing.assert_allclose(row_norms(spelt.vectors), row_norms(plain.vectors), rtol=1e-5)


@pytest.mark.parametrize("spell", [scrambled, numbered])
def test_ids_keep_their_vectors(cli, spell):
    text = write_text(spell)
    told = cli("train --model sgns text.txt -o ids.w2v --dim 16 --epochs 2 --threads 1 --spelling 1").err
    assert "get weight 0\n" in told
    assert np.array_equal(w2vcli.load("ids.w2v").vectors, w2vcli.train(text, "sgns", spelling=0, **QUICK).vectors)


def test_a_model_of_documents_refuses_spelling(cli, corpus):
    assert "has no use for --spelling" in cli("train --model pv-dm corpus.txt --spelling 1", code=2).err


def test_only_new_words_are_drawn_under_init():
    start = w2vcli.train(write_text(joined, "old.txt", ENDINGS[:20]), "sgns", spelling=1, **QUICK)
    text = write_text(joined)
    plain = w2vcli.train(text, "sgns", init=start, spelling=0, **QUICK).vectors
    spelt = w2vcli.train(text, "sgns", init=start, spelling=1, **QUICK).vectors
    old_count = len(start.keys)
    assert np.array_equal(spelt[:old_count], plain[:old_count])
    assert (spelt[old_count:] != plain[old_count:]).any()


def test_a_resumed_run_may_change_spelling():
    text = write_text(joined)
    w2vcli.train(text, "sgns", spelling=0, checkpoint="run.ckpt", **QUICK)
    resumed = w2vcli.train(text, "sgns", spelling=1, checkpoint="run.ckpt", resume=True, **QUICK)
    assert np.array_equal(resumed.vectors, w2vcli.train(text, "sgns", spelling=1, **QUICK).vectors)


def test_a_cluster_applies_spelling():
    text = write_text(joined)
    options = {"dim": 16, "threads": 1, "cluster": "local", "workers": 2}
    with simulated_ray():
        plain = w2vcli.train(text, "glove", spelling=0, **options)
        spelt = w2vcli.train(text, "glove", spelling=1, **options)
    assert mean_cosine_within_stems(spelt) > mean_cosine_within_stems(plain)


@pytest.fixture
def vectors():
    """Another tool's file, in which a stem's words lie around a point of their own."""
    generator = np.random.default_rng(0)
    centres = dict(zip(STEMS, generator.normal(size=(4, 8))))
    lines = []
    for ending, stem in itertools.product(ENDINGS, STEMS):
        vector = centres[stem] + 0.1 * generator.normal(size=8)
        lines.append(" ".join([stem + ending, *map(str, vector)]))
    samples.write_lines("glove.txt", lines)
    return w2vcli.load("glove.txt")


def test_fitted_subwords_answer_for_unseen_words_and_keep_the_known(cli, vectors):
    cli("convert glove.txt fitted.w2v --subwords 3-6")
    fitted = w2vcli.load("fitted.w2v")
    assert np.array_equal(fitted.vectors, vectors.vectors)
    made = np.array([fitted[stem + "ing"] for stem in STEMS])
    known = np.array([vectors[stem + "ad"] for stem in STEMS])
    assert row_dots(unit(made), unit(known)).min() > 0.9
    assert np.array_equal(vectors.convert(subwords="3-6")["walking"], fitted["walking"])
    assert "unknown word" in cli("query nn fitted.w2v qqqq", code=1).err


def test_gensim_reads_fitted_subwords_from_fasttexts_format(vectors):
    w2vcli.convert(vectors, "fitted.bin", subwords="3-6", format="fasttext")
    theirs = load_facebook_vectors("fitted.bin")
    ours = vectors.convert(subwords="3-6")
    for word in ("walkad", "growux", "walking"):
        np.testing.assert_allclose(theirs[word], ours[word], atol=1e-4)


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("out.bin", {"subwords": "3-6"}, "binary format cannot hold --subwords"),
        ("out.vec", {"subwords": "3-6"}, "text format cannot hold --subwords"),
        ("out.w2v", {"subwords": "0"}, "such as 3-6"),
        ("out.w2v", {"subwords": "3-6", "docs": True}, "is for words"),
        ("out.w2v", {"subwords": "12"}, "long enough"),
    ],
)
def test_subwords_that_cannot_be_made_or_stored_are_refused(vectors, output, options, message):
    with pytest.raises((w2vcli.UsageError, w2vcli.DataError), match=message):
        w2vcli.convert(vectors, output, **options)


def test_subwords_are_not_fitted_to_ids():
    samples.write_lines("products.vec", ["3 2", "22901 1 0", "22902 0 1", "85123A 1 1"])
    with pytest.raises(w2vcli.DataError, match="numbers or ids"):
        w2vcli.convert("products.vec", "out.w2v", subwords="3-6")


def test_a_known_word_in_another_case_comes_before_a_composed_one(cli):
    samples.write_lines("words.vec", ["3 2", "hund 1 0", "mund 0 1", "welpe 1 0.1"])
    w2vcli.convert("words.vec", "open.w2v", subwords="3-6")
    assert cli("query nn open.w2v Hund -k 1").out.split("\t")[2] == "welpe"


def test_init_goes_on_from_fitted_subwords(vectors):
    fitted = vectors.convert(subwords="3-5")
    more = w2vcli.train(write_text(joined), init=fitted, epochs=1, lr=1e-12)
    np.testing.assert_allclose(more["walking"], fitted["walking"], atol=1e-4)
