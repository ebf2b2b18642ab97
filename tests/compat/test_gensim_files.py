"""The files that gensim saves, in the commands, the library and our classes."""

import random
from pathlib import Path

import gensim
import numpy as np
import pytest
from gensim.test.utils import datapath

import w2vcli
from tests.faults import damaged
from w2vcli.compat.gensim import models
from w2vcli.training.prediction.huffman import huffman_paths

_generator = random.Random(0)
TOPICS = [[f"{name}{number}" for number in range(12)] for name in ("a", "bé猫", "long-word")]
SENTENCES = [[*_generator.choices(TOPICS[number % 3], k=20), "</s>"] for number in range(60)]
DOCUMENTS = [gensim.models.doc2vec.TaggedDocument(words, [f"d{row}"]) for row, words in enumerate(SENTENCES)]
SMALL = {"vector_size": 8, "min_count": 1, "workers": 1, "sample": 0}
MAKERS = {
    "cbow": lambda: gensim.models.Word2Vec(SENTENCES, **SMALL),
    "hs": lambda: gensim.models.Word2Vec(SENTENCES, **SMALL, sg=1, hs=1, negative=0),
    "numbers": lambda: gensim.models.Word2Vec([list(np.arange(3, 9)), [1, 2, "x"]], **SMALL, hs=1),
    "fasttext": lambda: gensim.models.FastText(SENTENCES, **SMALL, bucket=50, min_n=1),
    "no-ngrams": lambda: gensim.models.FastText(SENTENCES, **SMALL, max_n=0),
    "dbow": lambda: gensim.models.Doc2Vec(DOCUMENTS, **SMALL, dm=0),
    "dm": lambda: gensim.models.Doc2Vec(DOCUMENTS, **SMALL, hs=1),
    "concat": lambda: gensim.models.Doc2Vec(DOCUMENTS, **SMALL, dm_concat=1, window=2),
}


@pytest.mark.parametrize(("name", "layout"), [("m.gz", {}), ("m.model", {"sep_limit": 0, "pickle_protocol": 2})])
@pytest.mark.parametrize("kind", MAKERS)
def test_each_kind_gives_its_own_vectors(kind, layout, name, capsys):
    theirs = MAKERS[kind]()
    theirs.note = {"corpus": ["a", 1]}
    theirs.save(name, **layout)
    theirs.wv.save("vectors.bz2", **layout)
    ours = getattr(models, type(theirs).__name__).load(name)
    assert (ours.note, ours.window, ours.corpus_count) == (theirs.note, theirs.window, theirs.corpus_count)
    for vectors in (ours.wv, models.KeyedVectors.load("vectors.bz2")):
        assert type(vectors).__name__ == type(theirs.wv).__name__
        assert vectors.index_to_key == theirs.wv.index_to_key
        assert np.array_equal(vectors.vectors, theirs.wv.vectors)
        assert np.array_equal(vectors.expandos["count"], theirs.wv.expandos["count"])
    opened = w2vcli.load(name)
    assert all(np.array_equal(opened[str(key)], theirs.wv[key]) for key in theirs.wv.index_to_key)
    if kind == "fasttext":
        for vectors in (ours.wv, opened):
            assert np.allclose(vectors["unseen猫"], theirs.wv["unseen猫"], atol=1e-6)
    if hasattr(theirs, "dv"):
        assert ours.dv.index_to_key == theirs.dv.index_to_key
        assert np.array_equal(ours.dv.vectors, theirs.dv.vectors)
    assert not capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["cbow", "hs", "fasttext", "dm", "concat"])
def test_a_model_is_trained_further_and_saved(kind):
    theirs = MAKERS[kind]()
    theirs.save("m.model", sep_limit=0)
    ours = getattr(models, type(theirs).__name__).load("m.model", mmap="r")
    corpus = DOCUMENTS if hasattr(theirs, "dv") else [*SENTENCES, ["new", "a1"]]
    ours.build_vocab(corpus, update=True)
    ours.train(corpus, total_examples=len(corpus), epochs=1, start_alpha=0.001)
    change = np.abs(ours.wv.vectors[: len(theirs.wv)] - theirs.wv.vectors).max()
    assert 0 < change < 0.2 * np.abs(theirs.wv.vectors).max()
    ours.save("ours.w2v")
    assert np.array_equal(type(ours).load("ours.w2v").wv.vectors, ours.wv.vectors)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"dm": 0, "hs": 1, "negative": 0}, {"dm": 1}, {"dm_concat": 1, "window": 2}])
def test_inference_finds_a_document_again(options):
    texts = list(gensim.models.word2vec.LineSentence(datapath("lee_background.cor")))[:120]
    documents = [gensim.models.doc2vec.TaggedDocument(words, [row]) for row, words in enumerate(texts)]
    theirs = gensim.models.Doc2Vec(documents, vector_size=30, epochs=40, workers=1, **options)
    theirs.save("m.model")
    ours = models.Doc2Vec.load("m.model")
    nearest = [theirs.dv.most_similar([ours.infer_vector(words)], topn=1)[0][0] for words in texts]
    assert np.mean(nearest == np.arange(len(texts))) > 0.7


def test_our_tree_gives_each_word_the_direction_that_gensims_did():
    theirs = MAKERS["hs"]()
    theirs.save("m.model")
    nodes = models.Word2Vec.load("m.model").syn1
    offsets, turns = huffman_paths(theirs.wv.expandos["count"])
    shifts = []
    for row, (code, point) in enumerate(zip(theirs.wv.expandos["code"], theirs.wv.expandos["point"])):
        path = turns[offsets[row] : offsets[row + 1]]
        shifts.append((1 - 2.0 * code) @ theirs.syn1[point] - (1 - 2.0 * (path % 2)) @ nodes[path // 2])
    assert np.allclose(shifts, shifts[0], atol=1e-5)


def test_partly_filled_vectors_keep_their_type_and_free_rows():
    theirs = gensim.models.KeyedVectors(2, count=3, dtype=np.float64)
    theirs.add_vector("a", [0.1, 0.2])
    theirs.save("m.kv")
    ours = models.KeyedVectors.load("m.kv")
    assert ours["a"].tolist() == [0.1, 0.2]
    assert ours.add_vector("b", [1, 2]) == 1
    assert len(w2vcli.load("m.kv")) == 1


@pytest.mark.slow
def test_commands_take_a_saved_model(cli):
    Path("text.txt").write_text("\n".join(map(" ".join, SENTENCES)), "utf-8")
    theirs = gensim.models.Doc2Vec(DOCUMENTS, **SMALL, dm=0, epochs=40)
    theirs.save("docs.model", sep_limit=0)
    cli("infer docs.model text.txt --tokenizer whitespace -o new.npy")
    nearest = (np.load("new.npy") @ theirs.dv.get_normed_vectors().T).argmax(axis=1)
    assert np.array_equal(nearest % 3, np.arange(60) % 3)
    cli("convert docs.model --docs docs.npy")
    assert np.array_equal(np.load("docs.npy"), theirs.dv.vectors)
    with pytest.raises((w2vcli.DataError, w2vcli.UsageError), match="input"):
        w2vcli.convert("docs.model", "docs.model.wv.vectors.npy")

    theirs = MAKERS["cbow"]()
    theirs.save("words.model")
    more = w2vcli.train("text.txt", model="cbow", init="words.model", lr=1e-6, epochs=1, threads=1, spelling=0)
    assert np.allclose(more["a1"], theirs.wv["a1"], atol=0.01)


@pytest.mark.parametrize("scoring", ["default", "npmi"])
def test_phrases_join_as_they_did(scoring):
    theirs = gensim.models.Phrases(SENTENCES, min_count=1, threshold=0.1, scoring=scoring, connector_words=["a1"])
    for phrases in (theirs, theirs.freeze()):
        phrases.save("phrases.pkl")
        assert list(models.Phrases.load("phrases.pkl")[SENTENCES]) == list(phrases[SENTENCES]) != SENTENCES


def generous_scorer(worda_count, wordb_count, bigram_count, len_vocab, min_count, corpus_word_count):
    return 100


def test_a_file_can_name_no_function_but_a_scorer():
    theirs = gensim.models.Phrases(SENTENCES, scoring=generous_scorer)
    theirs.save("phrases.pkl")
    assert models.Phrases.load("phrases.pkl").scoring is generous_scorer
    theirs.scoring = datapath
    theirs.save("phrases.pkl")
    with pytest.raises(w2vcli.DataError, match="scoring function"):
        models.Phrases.load("phrases.pkl")


def test_frozen_phrases_are_saved_again_without_their_scorer(monkeypatch):
    theirs = gensim.models.Phrases(SENTENCES, scoring=generous_scorer).freeze()
    theirs.save("phrases.pkl")
    monkeypatch.delitem(globals(), "generous_scorer")
    models.Phrases.load("phrases.pkl").save("phrases.w2v")
    assert list(models.Phrases.load("phrases.w2v")[SENTENCES]) == list(theirs[SENTENCES]) != SENTENCES


def test_a_missing_side_file_is_named_and_is_the_error_that_gensim_raises():
    MAKERS["cbow"]().save("m.model", sep_limit=0)
    Path("m.model.wv.vectors.npy").unlink()
    with pytest.raises(FileNotFoundError, match="m.model.wv.vectors.npy, which is missing"):
        models.Word2Vec.load("m.model")
    with pytest.raises(w2vcli.DataError):
        w2vcli.load("m.model")


def test_another_kind_of_model_is_named():
    gensim.corpora.Dictionary(SENTENCES).save("words.dict")
    for load in (w2vcli.load, models.Word2Vec.load, models.Phrases.load):
        with pytest.raises(w2vcli.DataError, match="gensim.corpora.dictionary.Dictionary"):
            load("words.dict")


@pytest.mark.parametrize("name", ["word2vec_3.3", "model-from-gensim-3.8.0.w2v", "compatible-hash-true.model"])
def test_gensim_3_gives_the_vectors_that_gensim_4_reads(name):
    theirs = gensim.utils.SaveLoad.load(datapath(name)).wv
    ours = models.KeyedVectors.load(datapath(name)).wv
    assert ours.index_to_key == theirs.index_to_key
    assert np.array_equal(ours.vectors, theirs.vectors)
    assert np.array_equal(ours.expandos["count"], theirs.expandos["count"])


def test_python_2_gives_strings_and_the_arrays_beside_the_file():
    path = datapath("word2vec_pre_kv_sep_py2")
    ours = models.Word2Vec.load(path).wv
    assert np.array_equal(ours.vectors, np.load(path + ".syn0.npy"))
    word = ours.index_to_key[0]
    assert isinstance(word, str)
    assert np.array_equal(w2vcli.load(path)[word], ours[word])


@pytest.mark.parametrize("kind", ["hs", "fasttext", "dm"])
def test_an_altered_model_opens_or_is_refused(kind):
    MAKERS[kind]().save("m.model")
    whole = Path("m.model").read_bytes()
    refused = 0
    for seed in range(40):
        Path("m.model").write_bytes(damaged(whole, random.Random(seed)))
        for load in (w2vcli.load, models.KeyedVectors.load):
            try:
                load("m.model")
            except w2vcli.DataError:
                refused += 1
    assert refused > 20
