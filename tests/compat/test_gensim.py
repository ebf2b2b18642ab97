"""gensim's interface, with gensim itself as the judge where the answer is exact."""

import pickle
import subprocess
import sys
from pathlib import Path

import gensim
import numpy as np
import pytest

from tests import samples
from tests.open_files import files_left_open
from tests.running import ROOT
from w2vcli.compat.gensim import models, utils
from w2vcli.compat.gensim.models import Doc2Vec, FastText, KeyedVectors, Word2Vec
from w2vcli.training.prediction.trainer import HogwildTrainer

SENTENCES = [text.split() for text in samples.planted()]
TAGGED = [models.doc2vec.TaggedDocument(words, [number]) for number, words in enumerate(SENTENCES)]
TOPICS = list(map(samples.topic_of, range(len(SENTENCES))))
SMALL = {"vector_size": 13, "sample": 0, "workers": 1}


def purity(vectors):
    words = [word for word in vectors.index_to_key if word[0] in samples.TOPICS]
    return samples.purity(vectors[words], [word[0] for word in words])


def assert_same(ours, theirs):
    if isinstance(theirs, (list, tuple)):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert ours == (theirs if isinstance(theirs, (str, dict)) else pytest.approx(theirs, abs=1e-5))


@pytest.mark.parametrize(
    "call",
    [
        "most_similar('w1')",
        "most_similar(['w1', ('w2', 0.5)], 'w3', topn=4, restrict_vocab=3000)",
        "most_similar(3 * v['w1'], clip_start=7, clip_end=90)",
        "most_similar('w1', topn=None)",
        "most_similar_cosmul(['w1', 'w2'], ['w3'])",
        "similar_by_vector(v['w4'], 3)",
        "similarity('w1', 'w2')",
        "distances('w1', ['w2', 'w3'])",
        "distance('w1', 'w2')",
        "n_similarity(['w1', 'x'], ['w2', 'w3'])",
        "closer_than('w1', 'w2')",
        "rank('w1', 'w2')",
        "doesnt_match(['w1', 'w2', 'x', 'w3', 'w4'])",
        "rank_by_centrality(['w1', 'w2', 'w3'])",
        "most_similar_to_given('w1', ['w2', 'w3', 'w4'])",
        "get_mean_vector(['w1', 'x', 'w2'], [1, 2, -3], pre_normalize=False)",
        "relative_cosine_similarity('w1', 'w2')",
        "get_vector('w1', norm=True)",
        "wmdistance(['w1', 'w2', 'w2', 'x'], ['w3', 'w4'])",
        "get_index(5)",
        "evaluate_word_analogies('analogies.txt', dummy4unknown=True)",
        "evaluate_word_pairs('pairs.tsv')",
        "vectors_for_all(['w3', 'x', 'w1', 'w3']).vectors",
    ],
)
def test_keyed_vectors_answer_as_gensims(call):
    keys = [f"w{row}" for row in range(4000)]
    vectors = np.random.default_rng(0).normal(size=(4000, 9)).astype(np.float32)
    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors[4] = directions[2] - directions[1] + directions[3]  # so that one analogy is answered right
    samples.write_lines("analogies.txt", [": one", "w1 w2 w3 w4", "w1 w2 w5 w6", ": two", "w1 x w3 w4"])
    samples.write_lines("pairs.tsv", [*(f"w{row}\tW{row + 1}\t{row % 7}.5" for row in range(30)), "x\tw1\t2.5"])
    answers = []
    for kind in (KeyedVectors, gensim.models.KeyedVectors):
        keyed = kind(9)
        keyed.add_vectors(keys, vectors)
        answers.append(eval(f"v.{call}", {"v": keyed}))
    assert_same(*answers)


@pytest.mark.parametrize(
    "kind, options", [(Word2Vec, {}), (Word2Vec, {"sg": 1, "hs": 1}), (FastText, {"sg": 1, "min_n": 2})]
)
def test_a_saved_model_is_whole_and_trains_on(kind, options, cli):
    model = kind(SENTENCES, **SMALL, **options)
    model.save("m.model")
    loaded = Word2Vec.load("m.model")
    assert type(loaded) is kind
    assert purity(model.wv) > 0.9
    assert cli("query nn m.model a1 -k 1").rows[0][2].startswith("a")

    unpickled = pickle.loads(pickle.dumps(model))
    more = [["a1", "new", "a2"]] * 9
    for version in (model, loaded, unpickled):
        version.build_vocab(more, update=True)
        assert version.train(more, total_examples=9, epochs=2) == (54, 54)
    assert np.array_equal(model.wv.vectors, loaded.wv.vectors)
    assert np.array_equal(model.wv["new"], unpickled.wv["new"])


@pytest.mark.parametrize("options", [{"sg": 1}, {"sg": 0}, {"sg": 1, "hs": 1, "negative": 0}])
def test_written_vectors_are_trained_on_and_locked_ones_stay(options):
    model = Word2Vec(**SMALL, **options)
    model.build_vocab(SENTENCES)
    model.wv.vectors_lockf = np.arange(len(model.wv)) % 2
    vectors = model.wv.vectors
    vectors[:4] = 0.25
    model.train(SENTENCES, total_examples=model.corpus_count, epochs=1)
    assert vectors is model.wv.vectors
    assert (vectors[:4] == 0.25).all(axis=1).tolist() == [True, False, True, False]


def test_callbacks_see_each_epoch():
    losses = []
    vectors = []

    class Watcher(models.callbacks.CallbackAny2Vec):
        def on_epoch_end(self, model):
            losses.append(model.get_latest_training_loss())
            vectors.append(model.wv["a1"].copy())

    model = Word2Vec(SENTENCES, **SMALL, epochs=3, compute_loss=True, callbacks=[Watcher()])
    assert 0 < losses[0] < losses[1] < losses[2]
    assert (vectors[0] != vectors[2]).all()
    assert (vectors[2] == model.wv["a1"]).all()
    last_word, _ = model.predict_output_word(["a1", "a2", "a3"], topn=20)[-1]
    assert last_word[0] in "az"


def test_a_sentence_of_one_topic_scores_above_a_mixture():
    model = Word2Vec(SENTENCES, **SMALL, sg=1, hs=1)
    one_topic, mixture = model.score([["a1", "a2", "a3", "a4"], ["a1", "b2", "c3", "d4"]])
    assert mixture < one_topic < 0


def test_the_vocabulary_is_gensims():
    def rule(word, count, least):
        return {"a1": utils.RULE_DISCARD, 7: utils.RULE_KEEP}.get(word, utils.RULE_DEFAULT)

    def counts(kind):
        odd_keys = ["\n", "", 3, "3", "a b"]
        model = kind(min_count=2, max_final_vocab=40)
        model.build_vocab(SENTENCES + [[7]] + [odd_keys] * 200, trim_rule=rule)
        return {key: model.wv.get_vecattr(key, "count") for key in model.wv.index_to_key}, model.corpus_total_words

    assert counts(Word2Vec) == counts(gensim.models.Word2Vec)


@pytest.mark.parametrize("exponent, initial", [(-1, "z"), (1, "a")])
def test_a_negative_exponent_draws_rare_words_as_noise(exponent, initial):
    model = Word2Vec(SENTENCES, **SMALL, ns_exponent=exponent)
    [(likeliest, _)] = model.predict_output_word(["a1"], topn=1)
    assert likeliest.startswith(initial)


@pytest.mark.parametrize("options", [{"dm": 0}, {"dm": 0, "hs": 1, "negative": 0}, {"dm": 1, "window": 1}])
def test_documents_are_learnt_and_inferred(options):
    documents = [document._replace(tags=[*document.tags, topic]) for document, topic in zip(TAGGED, TOPICS)]
    Doc2Vec(documents, **SMALL, **options, epochs=20).save("d.model")
    model = Doc2Vec.load("d.model")
    assert model.dv.index_to_key == [*range(240), *"abcd"]
    assert samples.purity(model.dv.vectors[:240], TOPICS) > 0.9
    new = np.array([model.infer_vector(text.split()) for text in samples.planted(20, seed=1)])
    assert samples.purity(new, TOPICS[:20], model.dv[list("abcd")], "abcd") > 0.9
    assert np.array_equal(model.infer_vector(["a1", "b2"]), model.infer_vector(["a1", "unseen", "b2"]))


@pytest.mark.parametrize(
    "options", [{"threshold": 0.2}, {"scoring": "npmi", "threshold": 0.05, "connector_words": {"z1", "z2"}}]
)
def test_phrases_are_gensims(options):
    ours = models.Phrases(SENTENCES, min_count=2, **options)
    theirs = gensim.models.Phrases(SENTENCES, min_count=2, **options)
    assert ours.vocab == theirs.vocab
    assert ours.export_phrases() == pytest.approx(theirs.export_phrases())

    expected = list(theirs[SENTENCES])
    assert expected != SENTENCES
    assert list(ours[SENTENCES]) == expected
    ours.freeze().save("p.model")
    assert list(models.Phrases.load("p.model")[SENTENCES]) == expected


def test_files_go_both_ways():
    path = str(ROOT / "tests/fixtures/fasttext.bin")
    ours = models.fasttext.load_facebook_model(path)
    theirs = gensim.models.fasttext.load_facebook_model(path)
    known = ours.wv.index_to_key[3]
    words = [known, "unseen"]
    assert np.allclose(ours.wv[words], theirs.wv[words], atol=1e-6)

    models.fasttext.save_facebook_model(ours, "again.bin")
    again = gensim.models.fasttext.load_facebook_vectors("again.bin")
    assert np.allclose(again[words], theirs.wv[words], atol=1e-6)

    ours.wv.save_word2vec_format("v.txt", fvocab="counts.txt")
    for kind in (KeyedVectors, gensim.models.KeyedVectors):
        loaded = kind.load_word2vec_format("v.txt", "counts.txt")
        assert (loaded[known] == ours.wv[known]).all()
        assert loaded.get_vecattr(known, "count") == theirs.wv.get_vecattr(known, "count")


def test_the_readers_and_the_tokenizer_are_gensims():
    text = "One twö_3  thrée\n\n_a b2c D'e fooooooooooooooooour\nlast"
    Path("t.txt").write_text(text)
    for name, arguments in (("LineSentence", (2,)), ("PathLineSentences", (2, 1)), ("Text8Corpus", (3,))):
        ours = getattr(models.word2vec, name)("t.txt", *arguments)
        theirs = getattr(gensim.models.word2vec, name)("t.txt", *arguments)
        assert list(ours) == list(theirs)
    assert list(models.doc2vec.TaggedLineDocument("t.txt")) == list(gensim.models.doc2vec.TaggedLineDocument("t.txt"))
    assert utils.simple_preprocess(text, deacc=True) == gensim.utils.simple_preprocess(text, deacc=True)


def test_what_cannot_be_honoured_is_refused():
    with pytest.raises(ValueError, match="sorted_vocab"):
        Word2Vec(sorted_vocab=0)
    model = Word2Vec(SENTENCES, **SMALL, epochs=1)
    model.wv.vectors_lockf = np.full(1, 0.5)
    with pytest.raises(ValueError, match="only 0 and 1"):
        model.train(SENTENCES, total_examples=1, epochs=1)


def test_gensim_is_not_imported():
    code = "import sys, w2vcli.compat.gensim; print('gensim' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"


KINDS = [(Word2Vec, SENTENCES), (FastText, SENTENCES), (Doc2Vec, TAGGED)]


def untrained(kind, corpus):
    model = kind(**SMALL)
    model.build_vocab(corpus)
    return model


class Stopper(models.callbacks.CallbackAny2Vec):
    """Changes an output row after the second epoch, and then fails."""

    epochs = 0

    def on_epoch_end(self, model):
        self.epochs += 1
        if self.epochs == 2:
            self.vectors = model.wv.vectors.copy()
            model.syn1neg[0] = 7
            raise ZeroDivisionError


@pytest.mark.parametrize("kind, corpus", KINDS)
def test_what_was_learnt_stays_after_ctrl_c_or_a_failing_callback(kind, corpus, monkeypatch):
    stopped = untrained(kind, corpus)
    start = stopped.wv.vectors.copy()
    stopper = Stopper()
    with pytest.raises(ZeroDivisionError):
        stopped.train(corpus, total_examples=1, epochs=5, callbacks=[stopper])
    assert not np.allclose(stopped.wv.vectors, start)
    assert (stopped.wv.vectors == stopper.vectors).all()
    assert (stopped.syn1neg[0] == 7).all()

    step = HogwildTrainer.step

    def step_until_third_epoch(trainer, epoch, index):
        if epoch == 2:
            raise KeyboardInterrupt
        return step(trainer, epoch, index)

    monkeypatch.setattr(HogwildTrainer, "step", step_until_third_epoch)
    interrupted = untrained(kind, corpus)
    with pytest.raises(KeyboardInterrupt):
        interrupted.train(corpus, total_examples=1, epochs=5)
    assert np.allclose(interrupted.wv.vectors, stopper.vectors, atol=1e-5)
    if kind is Doc2Vec:
        assert np.allclose(interrupted.dv.vectors, stopped.dv.vectors, atol=1e-5)


@pytest.mark.parametrize("kind, corpus", KINDS)
def test_training_leaves_no_file_open(kind, corpus):
    model = untrained(kind, corpus)
    assert files_left_open(lambda: model.train(corpus[:20], total_examples=20, epochs=1), calls=24) == 0


def test_fasttext_has_a_vector_for_a_word_with_no_trained_ngram():
    vectors = FastText(SENTENCES[:40], epochs=1, **SMALL).wv
    assert "qqxyzw" in vectors
    assert vectors["qqxyzw"].tolist() == [0] * 13


@pytest.mark.parametrize("mode", [0o600, 0o644])
def test_what_is_saved_is_no_more_open_than_the_corpus(corpus, mode):
    corpus.chmod(mode)
    lines = models.word2vec.LineSentence(corpus)
    phrases = models.Phrases(lines)
    phrases.freeze().save("phrases")
    Word2Vec(phrases[lines], epochs=1, **SMALL).save("words")
    Word2Vec.load("words").wv.save_word2vec_format("vectors")
    KeyedVectors.load_word2vec_format("vectors").save("again")
    Doc2Vec(models.doc2vec.TaggedLineDocument(corpus), epochs=1, **SMALL).dv.save("documents")
    models.fasttext.save_facebook_model(FastText(corpus_file=corpus, epochs=1, bucket=50, **SMALL), "subwords")
    Path("plain").touch()
    expected = mode & Path("plain").stat().st_mode
    for name in ("phrases", "words", "vectors", "again", "documents", "subwords"):
        assert Path(name).stat().st_mode & 0o644 == expected
