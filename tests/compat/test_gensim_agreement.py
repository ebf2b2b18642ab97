"""Arguments, corpora and saved state on which a program for gensim relies."""


import gensim
import numpy as np
import pytest

from tests.compat.test_gensim import SENTENCES, SMALL, purity
from w2vcli.compat.gensim import models
from w2vcli.compat.gensim.models import Doc2Vec, FastText, KeyedVectors, Word2Vec
from w2vcli.compat.gensim.models.doc2vec import TaggedDocument

FEW = SENTENCES[:40]
TINY = SMALL | {"min_count": 1, "epochs": 1}


@pytest.mark.parametrize(
    "options", [{"seed": None}, {"seed": np.int64(3)}, {"sample": None}, {"window": 999_999}, {"ns_exponent": 1.5}]
)
def test_unusual_arguments_train_and_are_saved(options):
    model = Word2Vec(SENTENCES, sg=1, **SMALL | options)
    assert purity(model.wv) > 0.9
    model.save("model")
    assert np.array_equal(Word2Vec.load("model").wv.vectors, model.wv.vectors)


def test_a_path_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    (tmp_path / "text").write_text("a b c\n")
    model = FastText(models.word2vec.LineSentence("~/text"), bucket=10, **TINY)
    model.save("~/model")
    model.wv.save_word2vec_format("~/vec", "~/counts")
    models.fasttext.save_facebook_model(model, "~/bin")
    assert len(FastText.load("~/model").wv) == 3
    assert len(KeyedVectors.load_word2vec_format("~/vec", "~/counts")) == 3
    assert len(models.fasttext.load_facebook_vectors("~/bin")) == 3


def test_a_count_as_sample_keeps_as_many_words_as_gensim():
    theirs = gensim.models.Word2Vec(min_count=1, sample=20)
    theirs.scan_vocab(SENTENCES)
    ours = Word2Vec(min_count=1, sample=20, vector_size=4)
    ours.build_vocab(SENTENCES)
    kept, _ = ours.train(SENTENCES, total_examples=1, epochs=1)
    assert kept == pytest.approx(theirs.prepare_vocab()["downsample_total"], abs=2)


def test_an_update_counts_old_words_that_are_rare_in_the_new_text():
    model = Word2Vec(min_count=3)
    model.build_vocab([["old"] * 4])
    model.build_vocab([["old", "rare", "new", "new", "new"]], update=True)
    assert dict(zip(model.wv.index_to_key, model.wv.expandos["count"])) == {"old": 5, "new": 3}


@pytest.mark.parametrize("once", [iter, lambda sentences: (words for words in sentences)])
def test_a_spent_corpus_is_refused_and_a_fresh_iterator_serves_every_epoch(once):
    model = Word2Vec(**TINY)
    corpus = once(FEW)
    model.build_vocab(corpus)
    with pytest.raises(ValueError, match="spent"):
        model.train(corpus, total_examples=40, epochs=3)
    _, read = model.train(once(FEW), total_examples=40, epochs=3)
    assert read == 3 * model.corpus_total_words


def test_unsplit_sentences_are_refused():
    with pytest.raises(TypeError, match="split"):
        Word2Vec(["a whole sentence"], **TINY)
    with pytest.raises(TypeError, match="split"):
        Doc2Vec([TaggedDocument("a whole sentence", [0])], **TINY)


def test_each_epoch_trains_on_a_new_pass_of_a_callers_corpus():
    class OneDocumentAPass:
        passes = 0

        def __iter__(self):
            self.passes += 1
            yield TaggedDocument(FEW[0] * self.passes, [self.passes - 1])

    model = Doc2Vec(dm=0, **TINY)
    model.build_vocab([TaggedDocument(FEW[0], [number]) for number in range(4)])
    before = model.dv.vectors.copy()
    corpus = OneDocumentAPass()
    _, read = model.train(corpus, total_examples=1, epochs=3)
    assert read == (1 + 2 + 3) * len(FEW[0])
    assert (model.dv.vectors != before).any(axis=1).tolist() == [True, True, True, False]
