"""`convert --dtype`, `--dim` and `--max-size` on vectors."""

import os
import pickle

import numpy as np
import pytest
from sklearn.decomposition import PCA

import w2vcli
from tests import samples
from w2vcli.compat.gensim.models import KeyedVectors
from w2vcli.formats.packed import Packed, packed


@pytest.fixture
def subwords():
    random = np.random.default_rng(1)
    words = ["".join(random.choice(list("abcdefgh"), 7)) for _ in range(600)]
    texts = [list(random.choice(words, 30)) for _ in range(400)]
    return w2vcli.train(texts, dim=64, subwords="3-4", epochs=1, threads=1, output="whole.w2v")


def test_every_float16_unpacks_as_numpy_would():
    codes = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    codes = codes[np.isfinite(codes)].reshape(-1, 64)
    assert np.array_equal(Packed(codes, np.ones(len(codes), np.float32))[:], codes.astype(np.float32))


@pytest.mark.parametrize("dtype, error", [("float16", 2**-11), ("int8", 1 / 253)])
def test_rows_of_any_length_keep_their_precision(dtype, error):
    rows = (np.random.default_rng(1).normal(size=(5, 30)) * np.array([[1e-20], [1], [1e20], [0], [7e4]])).astype("f")
    small = packed(rows, dtype)
    assert (np.abs(small[:] - rows) <= error * np.abs(rows).max(axis=1, keepdims=True)).all()
    assert np.allclose(small @ rows[1], small[:] @ rows[1], rtol=1e-4, atol=0)


@pytest.mark.parametrize("dtype, share", [("float16", 0.56), ("int8", 0.31)])
def test_a_small_file_answers_as_the_whole_one(cli, subwords, dtype, share):
    cli("convert whole.w2v float32.w2v --dtype float32")
    cli(f"convert whole.w2v {dtype}.w2v --dtype {dtype}")
    assert os.path.getsize(f"{dtype}.w2v") < share * os.path.getsize("float32.w2v")
    small = pickle.loads(pickle.dumps(w2vcli.load(f"{dtype}.w2v")))
    word = subwords.keys[0]
    for asked in (word, word + "ab"):
        assert dict(small.nearest(asked, 600)) == pytest.approx(dict(subwords.nearest(asked, 600)), abs=0.01)
    assert small.counts == subwords.counts and w2vcli.info(f"{dtype}.w2v", verify=True)["dtype"] == dtype
    assert np.allclose(small.infer(f"{word} abcab"), subwords.infer(f"{word} abcab"), atol=1e-3)
    assert len(cli(f"query nn {dtype}.w2v --all -k 1").rows) == 600
    assert np.allclose(KeyedVectors.load(f"{dtype}.w2v")[word + "ab"], small[word + "ab"], atol=1e-6)
    assert len(w2vcli.train([subwords.keys] * 5, init=small, epochs=1)) == 600
    small.save("back.bin", "fasttext")
    assert np.allclose(w2vcli.load("back.bin")[word], small[word], atol=1e-5)


@pytest.mark.parametrize("name", ["sgns", "docmodel", "pv-dm"])
def test_a_small_collection_searches_and_grows(trained, name):
    texts = samples.planted()[:50]
    whole = w2vcli.load(trained(name)).index(texts)
    w2vcli.convert(whole, "small.w2v", dtype="int8")
    small = w2vcli.load("small.w2v")
    assert small.search(texts[7], 1)[0].key == "8" and len(small.index(["one more"]).docs) == 51
    assert len(small.topics(2)) == 2 and small.nearest("1", 1, source="docs")


def test_dim_keeps_the_principal_components(subwords):
    theirs = PCA(5, svd_solver="full").fit_transform(subwords.vectors.astype(np.float64))
    assert np.allclose(np.abs(subwords.convert(dim=5).vectors), np.abs(theirs), atol=1e-4)
    assert subwords.convert(dim=5)["abcabcab"].shape == (5,)
    with pytest.raises(w2vcli.DataError, match="has only 64 dimensions"):
        subwords.convert(dim=65)


@pytest.mark.parametrize("size, dtype", [(1500, None), (600, "float16"), (100, "int8"), (64, "float32")])
def test_max_size_shortens_numbers_then_drops_ngrams_then_words(subwords, size, dtype):
    w2vcli.convert("whole.w2v", "small.w2v", max_size=f"{size}K", **({"dtype": dtype} if size == 64 else {}))
    facts = w2vcli.info("small.w2v")
    whole = w2vcli.info("whole.w2v")
    assert os.path.getsize("small.w2v") <= size * 1024 and facts.get("dtype", "float32") == (dtype or "float32")
    assert (facts["ngrams"] == whole["ngrams"], facts["words"] == 600) == (size > 100, size > 64)
    assert size > 100 or os.path.getsize("small.w2v") > 0.95 * size * 1024


def test_what_cannot_be_done_is_refused(cli, subwords):
    assert "only the native format" in cli("convert whole.w2v small.bin --dtype int8", code=2).err
    assert "needs --align-to" in cli("convert whole.w2v small.w2v --dictionary whole.w2v", code=2).err
    subwords.index(["abc"] * 3).save("collection.w2v")
    assert "never dropped" in cli("convert collection.w2v small.w2v --max-size 64K", code=1).err


def test_an_export_names_only_what_it_leaves_behind(cli, subwords):
    assert "without the model's subwords" in cli("convert whole.w2v plain.vec").err
    assert "subwords" not in cli("convert whole.w2v model.bin --format fasttext").err
