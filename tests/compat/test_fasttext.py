"""fastText's commands, module and files. Where the `fasttext` program is installed, it is the judge."""

import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2vcli
from tests import samples
from tests.running import ROOT
from w2vcli.compat import fasttext
from w2vcli.formats.fasttext import open_fasttext, parse_fasttext, write_fasttext
from w2vcli.formats.pieces import in_memory
from w2vcli.formats.quantised import rows_of
from w2vcli.formats.streams import ByteReader
from w2vcli.runtime import system
from w2vcli.runtime.errors import DataError

FIXTURES = ROOT / "tests/fixtures"
LINES = [f"__label__{samples.topic_of(number)} {text} é" for number, text in enumerate(samples.planted(300, 10))]
FLAGS = "-lr 0.5 -epoch 20 -wordNgrams 2 -minn 2 -maxn 3 -bucket 5000 -dim 11 -thread 1 -verbose 0"


@pytest.fixture
def theirs():
    if not shutil.which("fasttext"):
        pytest.skip("fastText is not installed")

    def run(line, stdin=""):
        return subprocess.run(
            ["fasttext", *line.split()], input=stdin, capture_output=True, text=True, check=True
        ).stdout

    return run


@pytest.fixture
def train():
    samples.write_lines("test.txt", [*LINES[:50], "", "unseen wörds", "a1 __label__new b2"])
    return samples.write_lines("train.txt", LINES)


def assert_alike(found, expected):
    assert found.count("\n") == expected.count("\n") > 0
    for ours, other in zip(found.split(), expected.split(), strict=True):
        assert ours == other or float(ours) == pytest.approx(float(other), abs=0.002)


@pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])
def test_both_programs_answer_alike_on_the_files_of_both(loss, theirs, train, cli):
    theirs(f"supervised -input {train} -output t -loss {loss} {FLAGS}")
    theirs(f"quantize -input {train} -output t -cutoff 400 -qnorm -verbose 0")
    model = fasttext.train_supervised(
        train, lr=0.5, epoch=20, wordNgrams=2, minn=2, maxn=3, bucket=5000, dim=11, loss=loss
    )
    model.save_model("o.bin")
    model.quantize(train, cutoff=400, retrain=True, qnorm=True, dsub=4)
    model.save_model("o.ftz")
    for name in ("t.bin", "t.ftz", "o.bin", "o.ftz"):
        assert_alike(cli(f"fasttext predict-prob {name} test.txt").out, theirs(f"predict-prob {name} test.txt"))
    assert float(theirs("test o.ftz test.txt").split()[3]) > 0.9


def test_the_other_commands_print_what_fasttext_does(theirs, train, cli):
    cli(f"fasttext supervised -input {train} -output s {FLAGS}")
    cli(f"fasttext skipgram -input {train} -output w -t 1 {FLAGS.replace('0.5', '0.05')}")
    lines = [
        "test s.bin test.txt 2 0.1",
        "predict s.bin test.txt -1 0.3",
        "print-word-vectors w.bin",
        "print-ngrams w.bin aé1",
        "print-sentence-vectors s.bin",
        "print-sentence-vectors w.bin",
        "nn w.bin 1",
        "dump s.bin args",
        "dump s.bin dict",
        "dump s.bin output",
    ]
    for line in lines:
        assert_alike(cli(f"fasttext {line}", stdin="a1 zé\n").out, theirs(line, "a1 zé\n"))
    keys = [line.split()[0] for line in Path("w.vec").read_text().splitlines()[1:]]
    assert_alike(Path("w.vec").read_text().partition("\n")[2], theirs("print-word-vectors w.bin", " ".join(keys)))


@pytest.mark.parametrize("name", ["fasttext.bin", "fasttext-supervised.bin", "fasttext.ftz"])
def test_a_file_of_fasttexts_is_written_back_the_same(name):
    first = open_fasttext(str(FIXTURES / name))
    written = io.BytesIO()
    write_fasttext(written, first)
    again = parse_fasttext(ByteReader([written.getvalue()]), name, None)
    assert len(written.getvalue()) == (FIXTURES / name).stat().st_size
    assert again.arguments == first.arguments
    assert np.array_equal(again.used, first.used)
    assert np.array_equal(rows_of(again.input), rows_of(first.input))
    assert len(w2vcli.load(FIXTURES / name, vectors=True)) == first.words.size


@given(place=st.integers(0, 1 << 20), patch=st.binary(min_size=1, max_size=4), cut=st.booleans())
def test_a_damaged_file_is_refused_or_predicts(place, patch, cut):
    content = (FIXTURES / "fasttext.ftz").read_bytes()
    place %= len(content) if cut else 200
    Path("x.ftz").write_bytes(content[:place] + (b"" if cut else patch + content[place + len(patch) :]))
    try:
        model = fasttext.load_model("x.ftz")
        assert not cut and len(model.predict("a1 b2")[0]) <= 1
    except DataError as error:
        assert "x.ftz" in str(error) or "supervised" in str(error)


def test_the_modules_model(train):
    model = fasttext.train_supervised(
        input=train, lr=0.5, epoch=20, word_ngrams=2, bucket=999, minn=2, maxn=2, verbose=0
    )
    labels, probabilities = model.predict("a1 a2 a3", k=-1)
    assert labels[0] == "__label__a"
    assert probabilities.sum() == pytest.approx(1, abs=1e-3)
    assert sorted(labels) == sorted(model.labels)
    assert model.predict(["b1 b2", "c1 c2"])[0] == [["__label__b"], ["__label__c"]]
    count, precision, recall = model.test("test.txt")
    assert count == 50
    assert precision == recall > 0.9
    assert model.test_label("test.txt")["__label__a"]["f1score"] > 0.8
    parts, rows = model.get_subwords("a1")
    assert parts == ["a1", "<a", "a1", "1>"]
    assert np.allclose(model["a1"], model.get_input_matrix()[rows].mean(axis=0))
    assert model.get_nearest_neighbors("a1", 1)[0][1][0] == "a"
    assert (model.dim, model.epoch) == (100, 20)
    with pytest.raises(ValueError, match="one line at a time"):
        model.predict("a1\n")


def test_autotune_writes_a_file_of_the_size_asked_for(cli, train):
    cli(
        f"fasttext supervised -input {train} -output m -dim 8 -autotune-validation test.txt -autotune-duration 2 "
        "-autotune-modelsize 80K"
    )
    assert Path("m.ftz").stat().st_size <= 80_000
    assert float(cli("fasttext test m.ftz test.txt").rows[1][1]) > 0.8


def test_any_model_of_words_is_written_for_fasttext(corpus):
    model = w2vcli.train(corpus, subwords="2-3", buckets=900, vectors="blend", dim=8, epochs=1)
    model.save("m.bin", "fasttext")
    assert np.allclose([fasttext.load_model("m.bin")[word] for word in ("a1", "a1b")], model[["a1", "a1b"]], atol=1e-5)


@pytest.mark.parametrize(
    "line, message",
    [("train", "no command"), ("supervised -input t -output m -epochs 3", "no flag"), ("predict m.bin", "MODEL FILE")],
)
def test_bad_usage_is_named(cli, line, message):
    assert message in cli(f"fasttext {line}", code=2).err


def test_words_under_the_least_count_train_their_ngrams_as_in_fasttext(theirs, cli):
    endings = {"one": "ing", "two": "ung", "three": "ción"}
    lines = [f"__label__{label} the x{number}{ending}" for number in range(400) for label, ending in endings.items()]
    samples.write_lines("train.txt", lines[:900])
    samples.write_lines("test.txt", lines[900:])
    flags = "-input train.txt -minCount 100 -minn 2 -maxn 4 -bucket 5000 -dim 8 -lr 0.5 -epoch 10 -thread 1 -verbose 0"
    theirs(f"supervised {flags} -output t")
    cli(f"fasttext supervised {flags} -output o")
    assert sorted(fasttext.load_model("o.bin").words) == sorted(fasttext.load_model("t.bin").words) == ["</s>", "the"]
    assert theirs("test o.bin test.txt") == theirs("test t.bin test.txt") == "N\t300\nP@1\t1\nR@1\t1\n"


def test_a_lone_carriage_return_is_a_space(theirs, train, cli):
    Path("returns.txt").write_bytes("".join(line.replace(" ", "\r", 2) + "\r\n" for line in LINES).encode())
    cli(f"fasttext supervised -input returns.txt -output s {FLAGS}")
    assert cli("fasttext dump s.bin dict").out.count(" label\n") == len(samples.TOPICS)
    assert_alike(cli("fasttext predict-prob s.bin returns.txt").out, theirs("predict-prob s.bin returns.txt"))
    typed = "a1\rb2 a3\nc1\r\n"
    assert_alike(
        cli("fasttext print-sentence-vectors s.bin", stdin=typed).out, theirs("print-sentence-vectors s.bin", typed)
    )
    model = fasttext.load_model("s.bin")
    assert model.test("returns.txt") == model.test(train) and model.test(train)[1] > 0.9
    assert model.predict(LINES[0].replace(" ", "\r"))[1] == model.predict(LINES[0])[1]


@pytest.mark.parametrize("separator", [" ", ""], ids=["many words", "one word"])
def test_a_very_long_line_gets_the_answer_of_fasttext(separator, theirs, train):
    theirs(f"supervised -input {train} -output t {FLAGS}")
    line = separator.join(" ".join(samples.planted(300, 10)).split() + ["é中"]) * 130
    expected = np.array(theirs("print-sentence-vectors t.bin", line + "\n").split(), float)
    # fastText adds a million rows in single precision.
    assert fasttext.load_model("t.bin").get_sentence_vector(line) == pytest.approx(expected, rel=0.02, abs=1e-3)


def test_few_labels_train_in_a_subspace_and_the_file_has_whole_rows(train):
    model = fasttext.train_supervised(train, lr=0.5, epoch=20, wordNgrams=2, bucket=5000, thread=1)
    model.save_model("wide.bin")
    loaded = fasttext.load_model("wide.bin")
    matrix = loaded.get_input_matrix()
    assert matrix.shape[1] == loaded.get_dimension() == 100
    assert matrix.any(axis=0).all()
    assert np.allclose(matrix, model.get_input_matrix(), atol=1e-6)
    assert loaded.test(train)[1] == model.test(train)[1] == 1


@pytest.mark.skipif(not system.REPLACES_MAPPED_FILES, reason="this system reads the file")
def test_a_large_classifier_is_mapped_and_its_damage_is_still_found(train, monkeypatch):
    fasttext.train_supervised(train, epoch=5, minn=2, maxn=3, bucket=5000, dim=11).save_model("m.bin")
    labels, probabilities = fasttext.load_model("m.bin").predict(LINES)
    monkeypatch.setattr("w2vcli.formats.fasttext.LEAST_MAPPED_BYTES", 1)
    mapped = fasttext.load_model("m.bin")
    assert in_memory(mapped.file.input) is not mapped.file.input
    assert mapped.predict(LINES)[0] == labels
    assert np.array_equal(mapped.predict(LINES)[1], probabilities)

    whole = Path("m.bin").read_bytes()
    first_row = mapped.file.input[0].tobytes()
    Path("nan.bin").write_bytes(whole.replace(first_row, np.full(11, np.nan, np.float32).tobytes()))
    Path("short.bin").write_bytes(whole[: len(whole) // 2])
    damaged = fasttext.load_model("nan.bin")
    uses = [
        lambda: damaged.predict(LINES),
        lambda: damaged.save_model("copy.bin"),
        lambda: damaged.get_word_vector(damaged.words[0]),
        damaged.quantize,
        lambda: fasttext.load_model("short.bin"),
    ]
    for use in uses:
        with pytest.raises(DataError, match=r"nan\.bin|short\.bin"):
            use()
