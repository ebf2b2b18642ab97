"""Arguments, corpora and saved state on which a program for gensim relies."""

import random

import gensim
import numpy as np
import pytest

from tests.compat.test_gensim import SENTENCES, SMALL, TAGGED, purity
from w2vcli.compat.gensim import models, utils
from w2vcli.compat.gensim.models import Doc2Vec, FastText, KeyedVectors, Word2Vec
from w2vcli.compat.gensim.models.doc2vec import TaggedDocument

FEW = SENTENCES[:40]
TINY = SMALL | {"min_count": 1, "epochs": 1}


@pytest.mark.parametrize("options", [{"seed": None}, {"seed": np.int64(3)}, {"sample": None}, {"ns_exponent": 1.5}])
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


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_partly_filled_vectors_come_back_whole(dtype):
    vectors = KeyedVectors(3, count=4, dtype=dtype)
    vectors.add_vector("a", np.array([0.1, 0.2, 0.3]))
    vectors.add_vector(1.5, np.array([0.4, 0.5, 0.6]))
    vectors.set_vecattr("a", "kind", "noun")
    vectors.save("saved")
    loaded = KeyedVectors.load("saved", mmap="c")
    assert loaded.vectors.dtype == dtype
    assert np.array_equal(loaded.vectors, vectors.vectors)
    assert loaded.key_to_index == vectors.key_to_index
    assert loaded.get_vecattr("a", "kind") == "noun"
    assert loaded.add_vector("c", np.ones(3)) == 2


def test_vectors_mapped_to_be_copied_can_be_written_and_their_file_stays():
    Word2Vec(FEW, **TINY).wv.save("saved")
    KeyedVectors.load("saved", mmap="c").vectors[:] = 0
    assert KeyedVectors.load("saved", mmap="r").vectors.all()


@pytest.mark.parametrize(
    "make", [lambda: Word2Vec(FEW, **TINY), lambda: Word2Vec(FEW, **TINY).wv, lambda: models.Phrases(FEW)]
)
def test_a_callers_attribute_survives_or_is_refused(make):
    model = make()
    model.source = {"years": (2020, 2021), 3: [{"a"}, b"\xff", None]}
    model.centre = np.eye(2, dtype=np.float16)
    model.hook = print
    with pytest.raises(ValueError, match="ignore=.'hook'"):
        model.save("saved")
    model.save("saved", ignore=["hook"])
    loaded = type(model).load("saved")
    assert (loaded.source, loaded.hook, model.hook) == (model.source, None, print)
    np.testing.assert_array_equal(loaded.centre, model.centre, strict=True)


def test_doc2vec_keeps_words_and_tags_apart_as_gensim_does():
    model = Doc2Vec([TaggedDocument(["cat", "dog"], ["cat"]), TaggedDocument(["dog"], ["cat", "pet"])], **TINY)
    assert np.array_equal(model["cat"], model.wv["cat"])
    assert np.array_equal(model["pet"], model.dv["pet"])
    assert [model.dv.get_vecattr("cat", name) for name in ("doc_count", "word_count")] == [2, 3]
    assert str(model) == str(gensim.models.Doc2Vec(**TINY))
    words = model.wv.vectors.copy()
    model.init_sims(replace=True)
    assert np.array_equal(model.wv.vectors, words)
    assert np.linalg.norm(model.dv.vectors, axis=1) == pytest.approx(1)


def test_tags_that_would_give_useless_vectors_are_pointed_out():
    with pytest.raises(TypeError, match="must be a list"):
        Doc2Vec([TaggedDocument(["a"], "1000")], **TINY)
    with pytest.warns(UserWarning, match="100 of the document vectors"):
        Doc2Vec([TaggedDocument(["a"], [100])], **TINY)


@pytest.mark.parametrize("kind, options", [(Word2Vec, {}), (FastText, {"bucket": 50}), (FastText, {"max_n": 0})])
def test_sorting_moves_all_of_a_words_rows(kind, options):
    model = kind(FEW, **TINY, **options)
    model.build_vocab([["late"] * 999], update=True)
    vector = model.wv["a1"].copy()
    predicted = dict(model.predict_output_word(["a1"], topn=999))
    model.wv.sort_by_descending_frequency()
    model.train([["b1", "b2"]], total_examples=1, epochs=1, start_alpha=1e-9, end_alpha=1e-9)
    assert model.wv.index_to_key[0] == "late"
    assert model.wv["a1"] == pytest.approx(vector, abs=1e-6)
    assert dict(model.predict_output_word(["a1"], topn=999)) == pytest.approx(predicted, abs=1e-7)


def test_frozen_phrases_of_a_second_pass_join_the_same_words():
    generator = random.Random(0)
    text = [generator.choices(["a", "b", "c", "d", "of"], [9, 5, 3, 1, 4], k=12) for _ in range(200)]
    options = {"min_count": 2, "threshold": 0.02, "scoring": "npmi", "connector_words": ["of"]}
    paired = list(models.Phrases(text, **options)[text])
    longer = models.Phrases(paired, **options)
    longer.freeze().save("saved")
    assert list(models.Phrases.load("saved")[paired]) == list(longer[paired]) != paired


def test_floats_are_words():
    model = Word2Vec([[101.0, np.float32(102), 0.5]], **TINY)
    model.save("saved")
    assert set(Word2Vec.load("saved").wv.index_to_key) == {101, 102, 0.5}
    assert model.wv.most_similar(101.0)[0][0] in (102, 0.5)


def test_a_vec_file_is_not_called_a_damaged_model():
    Word2Vec(FEW, **TINY).wv.save_word2vec_format("model.vec")
    with pytest.raises(ValueError, match="load_word2vec_format"):
        models.fasttext.load_facebook_vectors("model.vec")


@pytest.mark.parametrize("options", [{"window": 999_999}, {"window": 50, "shrink_windows": False}])
def test_a_wide_window_does_not_diverge(options):
    model = Word2Vec(SENTENCES[:120], sg=1, epochs=1, **SMALL, **options)
    model.save("model")
    assert purity(Word2Vec.load("model").wv) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("dm", [0, 1])
def test_the_nearest_label_is_right_for_a_large_and_a_small_class(dm):
    generator = random.Random(2)

    def note(label):
        ranks = generator.choices(range(200), [1 / (rank + 5) for rank in range(200)], k=12)
        return [f"{label if generator.random() < 0.3 else 'any'}{rank}" for rank in ranks]

    labels = generator.choices("ab", [6, 1], k=1500)
    documents = [TaggedDocument(note(label), [number, label]) for number, label in enumerate(labels)]
    model = Doc2Vec(documents, dm=dm, vector_size=20, epochs=15, workers=1)
    for row, label in enumerate("ab"):
        vectors = [model.infer_vector(note(label)) for _ in range(100)]
        nearest = [model.dv.distances(vector, ["a", "b"]).argmin() for vector in vectors]
        assert nearest.count(row) > 75


def test_load_on_a_model_is_refused():
    with pytest.raises(AttributeError, match="returns a new model"):
        Word2Vec().load("saved")


def test_huffman_codes_are_as_short_as_gensims():
    def total_length(kind):
        model = kind(hs=1, negative=0)
        model.build_vocab(SENTENCES)
        attribute = model.wv.get_vecattr
        return sum(attribute(key, "count") * len(attribute(key, "code")) for key in model.wv.index_to_key)

    assert total_length(Word2Vec) == total_length(gensim.models.Word2Vec)


def test_the_table_of_noise_words_is_gensims():
    def table(kind):
        model = kind(min_count=1)
        model.build_vocab(FEW)
        return model.cum_table

    assert table(Word2Vec) == pytest.approx(table(gensim.models.Word2Vec), abs=1)


def test_numbered_documents_have_no_entry_and_can_be_replaced():
    model = Doc2Vec([TaggedDocument(["a"], [0]), TaggedDocument(["a"], [1, "label"])], **TINY)
    model.dv[1] = np.ones(13)
    assert model.dv.key_to_index == {"label": 2}
    assert model.dv.index_to_key == [0, 1, "label"]
    assert model.dv[1].tolist() == [1] * 13


def test_topn_may_be_a_small_numpy_integer():
    vectors = KeyedVectors(4)
    vectors.add_vectors([f"w{number}" for number in range(300)], np.random.default_rng(0).normal(size=(300, 4)))
    assert vectors.most_similar("w1", topn=np.uint8(255)) == vectors.most_similar("w1", topn=255)


def test_a_model_refuses_to_round_its_float64_vectors():
    model = Word2Vec(FEW, **TINY)
    model.wv.vectors = model.wv.vectors.astype(np.float64) / 3
    with pytest.raises(ValueError, match="would round"):
        model.save("saved")
    assert model.wv.vectors.dtype == np.float64


@pytest.mark.parametrize("most_words", [5, 40, 1000])
@pytest.mark.parametrize("kind, sentences", [("Word2Vec", SENTENCES), ("Doc2Vec", TAGGED)])
def test_max_vocab_size_prunes_to_gensims_counts(kind, sentences, most_words):
    def keep_a1(word, count, least):
        return utils.RULE_KEEP if word == "a1" else utils.RULE_DEFAULT

    def counted(package):
        model = getattr(package, kind)(min_count=1, max_vocab_size=most_words)
        model.build_vocab(sentences, trim_rule=keep_a1)
        counts = dict(zip(model.wv.index_to_key, model.wv.expandos["count"]))
        return counts, model.corpus_count, model.corpus_total_words

    assert counted(models) == counted(gensim.models)


def test_pruning_cuts_a_file_into_the_words_that_training_meets(tmp_path):
    path = tmp_path / "spaces.txt"
    path.write_text("a\u00a0b c\n", encoding="utf-8")
    model = Word2Vec(min_count=1, max_vocab_size=1000)
    model.build_vocab(corpus_file=str(path))
    assert set(model.wv.index_to_key) == {"a\u00a0b", "c"}


def test_a_file_that_was_counted_with_pruning_is_trained_on(corpus):
    assert purity(Word2Vec(corpus_file=corpus, max_vocab_size=64, sg=1, **SMALL).wv) > 0.9
    assert Doc2Vec(corpus_file=corpus, max_vocab_size=64, **TINY).dv.index_to_key == list(range(len(SENTENCES)))


@pytest.mark.parametrize(
    "kind, options",
    [("Word2Vec", {"hs": 1}), ("Doc2Vec", {}), ("FastText", {"bucket": 99}), ("FastText", {"max_n": 0})],
)
def test_the_estimate_of_memory_is_gensims(kind, options):
    def estimate(package):
        model = getattr(package, kind)(**TINY, **options)
        model.build_vocab(TAGGED if kind == "Doc2Vec" else SENTENCES)
        return model.estimate_memory()

    assert estimate(models) == estimate(gensim.models)


def test_texts_of_which_nothing_can_be_learnt_do_not_look_alike():
    model = Doc2Vec(vector_size=100, min_count=1, workers=1)
    model.build_vocab(TAGGED)
    assert model.similarity_unseen_docs(["a1"], ["a1"]) == pytest.approx(1)
    assert abs(model.similarity_unseen_docs(["a1"], ["b1"])) < 0.4
    model.train(TAGGED[:40], total_examples=40, epochs=1)
    assert abs(model.similarity_unseen_docs(["unheard"], ["unseen"])) < 0.4


def test_both_losses_together_are_pointed_out(caplog):
    Word2Vec(FEW, hs=1, negative=0, **TINY)
    assert not caplog.text
    Word2Vec(FEW, hs=1, **TINY)
    assert "set negative=0" in caplog.text


def test_a_rate_that_goes_back_up_or_below_zero_is_pointed_out(caplog):
    model = Word2Vec(FEW, **TINY)
    model.build_vocab(FEW, update=True)
    model.train(FEW, total_examples=40, epochs=1, start_alpha=0.02, end_alpha=0.01)
    model.train(FEW, total_examples=40, epochs=1, start_alpha=0.01, end_alpha=0.005)
    assert not caplog.text
    model.train(FEW, total_examples=40, epochs=1)
    assert "goes back up from 0.005 to 0.01" in caplog.text
    with pytest.warns(UserWarning, match="learns nothing"):
        model.train(FEW, total_examples=40, epochs=1, start_alpha=-0.001, end_alpha=-0.001)
