"""The names of fastText's module that programs reach for, its odd corners, and its calls with one text."""

import copy
import pickle
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2vcli
from tests import samples
from tests.running import ROOT
from w2vcli.compat import fasttext
from w2vcli.compat.fasttext import commands
from w2vcli.compat.fasttext.arguments import model_size
from w2vcli.compat.fasttext.meter import _Meter
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.streams import utf8_blocks

FIXTURES = ROOT / "tests/fixtures"
LINES = [f"__label__{samples.topic_of(number)} {text}" for number, text in enumerate(samples.planted(300, 10))]
SETTINGS = {"lr": 0.5, "epoch": 20, "wordNgrams": 2, "minn": 2, "maxn": 3, "bucket": 999, "thread": 1, "verbose": 0}
TEXTS = ["a1 a2 b3", "", " \t", "é中 a1\0b2\rc1", "a1 </s> b1 b2", "</s>", "a1</s> __label__a __label__ b2", "x" * 40]
needs_fasttext = pytest.mark.skipif(not shutil.which("fasttext"), reason="fastText is not installed")


def ours(line):
    command, *words = line.split()
    return "".join(commands.run(command, words))


def theirs(line):
    return subprocess.run(["fasttext", *line.split()], capture_output=True, text=True, check=True).stdout


@pytest.fixture
def train():
    return samples.write_lines("train.txt", LINES)


@pytest.fixture
def model(train):
    return fasttext.train_supervised(train, dim=8, **SETTINGS)


def test_the_class_opens_a_path_and_has_its_compiled_part(model, capsys):
    model.save_model("m.bin")
    loaded = fasttext.FastText._FastText("m.bin")
    arguments = loaded.f.getArgs()
    assert (arguments.dim, arguments.epoch, arguments.lr, model.f.getArgs().lr) == (8, 20, 0.05, 0.5)
    assert (str(arguments.loss), arguments.model) == ("loss_name.softmax", fasttext.FastText.model_name.supervised)
    assert model.loss is loaded.loss is fasttext.FastText.loss_name.softmax
    labels, probabilities = loaded.predict("a1 a2")
    assert loaded.f.predict("a1 a2\n", 1, 0.0, "strict") == [(probabilities[0], labels[0])]
    assert loaded.predict(np.array(["a1 a2", "b1 b2"]))[0] == [["__label__a"], ["__label__b"]]
    assert loaded.get_meter("train.txt").precision_at_recall(0.9, "__label__a") == 1
    fasttext.FastText.eprint("a", "b")
    assert capsys.readouterr().err.endswith("a b\n")


def test_on_unicode_error_decides_about_a_broken_label(model):
    model.save_model("m.bin")
    Path("m.bin").write_bytes(Path("m.bin").read_bytes().replace(b"__label__a\0", b"__label__\xff\0"))
    broken = fasttext.load_model("m.bin")
    assert broken.predict("a1 a2")[0] == ("__label__\ufffd",)
    assert "__label__" in broken.get_labels(on_unicode_error="ignore")
    with pytest.raises(UnicodeDecodeError):
        broken.predict("a1 a2", on_unicode_error="strict")


def test_the_meter_joins_ties_and_counts_missed_labels():
    lines = [({"a"}, [("a", 0.9)]), ({"b"}, [("a", 0.6)]), ({"a"}, [("a", 0.6)]), ({"a"}, [("b", 0.7)])]
    meter = _Meter(["a", "b"], lines)
    assert np.array_equal(meter.score_vs_true("a"), [[-1, 0.6, 0.6, 0.9], [1, 0, 1, 1]])
    assert np.allclose(meter.precision_recall_curve("a"), [[1, 2 / 3, 1], [1 / 3, 2 / 3, 0]])
    assert meter.recall_at_precision(0.5) == meter.precision_at_recall(0.5) == 0.5


def test_util(model):
    util = fasttext.util
    assert util.reduce_model(model, 4).get_word_vector("a1").shape == (4,)
    assert model.dim == 4 and model.test("train.txt")[1] > 0.9
    assert util.test([["a", "b"], ["a", "c"]], [["a"], ["b"]], k=2) == (0.25, 0.5)
    assert util.find_nearest_neighbor(np.array([3.0, 1, 2]), np.eye(3), {0}) == 2
    with pytest.raises(FileNotFoundError, match="does not download"):
        util.download_model("en", if_exists="ignore")
    Path("cc.en.300.bin").touch()
    assert util.download_model("en", if_exists="ignore") == "cc.en.300.bin"


def test_lines_in_a_list_are_a_corpus(model):
    assert np.array_equal(fasttext.train_supervised(LINES, dim=8, **SETTINGS)["a1"], model["a1"])
    assert w2vcli.train(LINES, "supervised", threads=1).test(LINES)["accuracy"] > 0.9


def test_numpys_booleans_are_the_labels_that_pythons_are():
    records = [{"text": line.partition(" ")[2], "label": line.startswith("__label__a")} for line in LINES]
    from_numpy = [record | {"label": np.bool_(record["label"])} for record in records]
    assert w2vcli.train(from_numpy, "supervised", threads=1).test(records)["accuracy"] > 0.9


def test_retraining_does_not_call_a_document_empty_whose_words_were_pruned(recwarn):
    lines = [f"__label__{number % 2} word{number}" for number in range(600)]
    samples.write_lines("rare.txt", lines)
    model = fasttext.train_supervised("rare.txt", dim=4, epoch=1, thread=1, verbose=0)
    model.quantize("rare.txt", cutoff=300, retrain=True, verbose=0)
    assert len(model.words) == 300
    assert not [warning for warning in recwarn if "no text" in str(warning.message)]


def test_pretrained_vectors_give_the_dimension(train):
    samples.write_lines("small.vec", ["2 3", "a1 1 0 0", "b1 0 1 0"])
    assert fasttext.train_supervised(train, pretrainedVectors="small.vec", verbose=0).dim == 3
    with pytest.raises(ValueError, match="and -dim is 5; leave out -dim"):
        fasttext.train_supervised(train, pretrainedVectors="small.vec", dim=5, verbose=0)


def test_a_models_size_is_decimal_and_needs_a_validation_file():
    tuned = {"autotuneValidationFile": "valid.txt"}
    assert model_size(tuned | {"autotuneModelSize": "2M"}) == 2_000_000
    assert model_size(tuned | {"autotuneModelSize": 30_000}) == 30_000
    assert model_size({"autotuneModelSize": "2M"}) is None


@pytest.mark.slow
def test_a_tuned_model_that_is_pruned_fits_and_is_still_good(train):
    tuning = {"autotuneValidationFile": train, "autotuneDuration": 1, "autotuneModelSize": "29K"}
    fasttext.train_supervised(train, dim=8, **SETTINGS, **tuning).save_model("m.ftz")
    assert Path("m.ftz").stat().st_size <= 29_000
    assert fasttext.load_model("m.ftz").test(train)[1] > 0.9


@needs_fasttext
def test_all_labels_under_hs_and_a_literal_end_token_are_as_in_fasttext(train):
    theirs(f"supervised -input {train} -output t -loss hs -lr 1 -epoch 200 -dim 8 -thread 1")
    samples.write_lines("test.txt", [*LINES[:20], "a1 </s> b1 __label__b", "</s> c1", "a1</s> b2 </s>", "c1"])
    found = ours("predict-prob t.bin test.txt -1").splitlines()
    expected = theirs("predict-prob t.bin test.txt -1").splitlines()
    assert min(len(line.split()) for line in expected) < 2 * len(samples.TOPICS)
    for line, their_line in zip(found, expected, strict=True):
        assert line.split()[::2] == their_line.split()[::2]
        assert np.allclose(np.array(line.split()[1::2], float), np.array(their_line.split()[1::2], float), atol=2e-6)
    assert ours("test t.bin test.txt") == theirs("test t.bin test.txt")


@given(st.lists(st.sampled_from([b"</s>", b"<", b"/s>", b" ", b"\n", b"a"]), max_size=12), st.integers(1, 7))
def test_an_end_token_is_found_wherever_a_block_ends(parts, size):
    text = b"".join(parts)
    blocks = [text[start : start + size] for start in range(0, len(text), size)]
    lines = [line.split(b" ") for line in text.split(b"\n")]
    expected = b"\n".join(b" ".join(b"\n" if token == b"</s>" else token for token in line) for line in lines)
    assert b"".join(utf8_blocks(blocks, "text", Decoding(has_end_token=True))) == expected


@needs_fasttext
@pytest.mark.slow
def test_quantize_takes_training_flags_as_fasttext_does(train, capsys):
    ours(f"supervised -input {train} -output o -wordNgrams 2 -bucket 999 -dim 8 -epoch 9 -qnorm -thread 1")
    shutil.copy("o.bin", "t.bin")
    for flags in ("-cutoff 300 -retrain -epoch 3 -lr 0.2 -dim 5", "-cutoff 99999 -retrain -epoch 3", "-epoch 3"):
        ours(f"quantize -input {train} -output o -thread 1 {flags}")
        theirs(f"quantize -input {train} -output t -thread 1 {flags}")
        assert theirs("dump o.ftz args") == theirs("dump t.ftz args")
    assert "quantize has no use for -dim" in capsys.readouterr().err


def assert_one_text_is_a_batch_of_one(model):
    for text in TEXTS:
        (batch_labels,), (batch_probabilities,) = model.predict([text], k=-1, threshold=0.01)
        labels, probabilities = model.predict(text, k=-1, threshold=0.01)
        assert list(labels) == batch_labels
        assert np.allclose(probabilities, batch_probabilities, atol=1e-6)
        assert np.allclose(model.get_sentence_vector(text), model.scorer.hidden_vector(text + "\n"), atol=1e-6)
        assert np.allclose(model[text], model._rows.word_vector(text), atol=1e-6)


@pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])
def test_one_text_gets_the_answer_of_a_batch(loss):
    model = fasttext.train_supervised(LINES, loss=loss, **SETTINGS)
    assert_one_text_is_a_batch_of_one(model)
    assert model.predict("a1 </s> b1 b2")[1] == model.predict("a1")[1]
    assert model.predict("a1 " * 50_000)[0] == ("__label__a",)


@pytest.mark.parametrize("loss", ["softmax", "hs"])
def test_so_it_does_with_many_labels(loss):
    lines = [f"__label__{number % 90} {line.partition(' ')[2]}" for number, line in enumerate(LINES)]
    assert_one_text_is_a_batch_of_one(fasttext.train_supervised(lines, loss=loss, dim=8, **SETTINGS))


@pytest.mark.parametrize("name", ["fasttext-supervised.bin", "fasttext.ftz"])
def test_so_it_does_from_a_file_of_fasttexts(name):
    assert_one_text_is_a_batch_of_one(fasttext.load_model(FIXTURES / name))


def test_so_it_does_from_a_classifier_with_tf_idf():
    w2vcli.train(LINES, "supervised", tokenizer="whitespace", threads=1).save("m.w2v")
    assert_one_text_is_a_batch_of_one(fasttext.load_model("m.w2v"))


def test_a_sentence_vector_of_words_is_the_mean_of_their_directions():
    model = fasttext.load_model(FIXTURES / "fasttext.bin")
    words = [*model.words[:3], "unseen", "é中"]
    vectors = np.array([model._rows.word_vector(word) for word in words])
    expected = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).mean(axis=0)
    assert np.allclose(model.get_sentence_vector(" ".join(words)), expected, atol=1e-6)
    assert np.allclose(model.get_sentence_vector(" ".join(words * 2000)), expected, atol=1e-4)
    assert not model.get_sentence_vector(" ").any()


def test_threads_and_copies_have_room_of_their_own(model):
    def answers(user):
        return [(user.predict(line)[1][0], user[line[-2:]][0]) for line in LINES]

    expected = answers(model)
    users = [model] * 6 + [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answers, users)) == [expected] * len(users)


def test_a_dictionary_may_have_an_empty_word(model):
    model.save_model("m.bin")
    Path("m.bin").write_bytes(Path("m.bin").read_bytes().replace(b"\0a1\0", b"\0\0", 1))
    loaded = fasttext.load_model("m.bin")
    assert loaded.get_word_id("") == model.get_word_id("a1")
    assert np.allclose(loaded["b1"], model["b1"], atol=1e-6)
