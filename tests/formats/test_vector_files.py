import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st

import w2vcli
from tests.running import ROOT
from w2vcli.files.opening import save_model
from w2vcli.formats.strings import Strings
from w2vcli.runtime.errors import DataError
from w2vcli.vectors.mean_encoder import MeanEncoder
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

FORMATS = {"m.w2v": "w2v", "m.bin": "binary", "m.bin.gz": "binary", "m.vec": "text", "m.txt": "glove", "m.npy": "npy"}
ODD_KEYS = ["<unk>", "</s>", "nan", "1.5", "#", '"', "a\xa0b", "7", "\u2028"]
ROW = np.array([1, 2], "<f4").tobytes()


def save(name, keys, vectors, format=None):
    words = Vectors(Strings.of(keys), VectorStore(np.array(vectors, np.float32)))
    save_model(MeanEncoder({"": words}), name, format or FORMATS[name])


def load(content, **options):
    Path("file").write_bytes(content)
    model = w2vcli.load("file", **options)
    return dict(zip(model.keys, model.vectors.tolist(), strict=True))


keys = st.one_of(st.sampled_from(ODD_KEYS), st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1))
numbers = st.floats(-(2.0**60), 2.0**60, width=32)


@pytest.mark.parametrize("name", FORMATS)
@given(rows=st.dictionaries(keys, st.lists(numbers, min_size=3, max_size=3), min_size=1, max_size=6))
def test_every_format_gives_back_the_same_keys_and_bits(name, rows):
    save(name, rows, list(rows.values()))
    model = w2vcli.load(name)
    assert model.keys == list(rows)
    assert {key: model[key].tolist() for key in rows} == rows
    assert w2vcli.load(name, limit=2).keys == list(rows)[:2]


@pytest.mark.parametrize("name", ["m.bin", "m.vec", "m.txt"])
def test_gensim_loads_what_we_write(name):
    vectors = np.random.default_rng(0).normal(size=(9, 4)).astype(np.float32)
    save(name, ODD_KEYS, vectors)
    theirs = KeyedVectors.load_word2vec_format(name, binary=name == "m.bin", no_header=name == "m.txt")
    assert theirs.index_to_key == ODD_KEYS
    assert (theirs.vectors == vectors).all()


@pytest.mark.parametrize("name", ["word2vec-c.bin", "gensim-binary.bin", "glove-no-header.txt", "fasttext-russian.vec"])
def test_other_tools_files_load_as_in_gensim(name, data):
    path = data / "formats" / name
    theirs = KeyedVectors.load_word2vec_format(path, binary=name.endswith(".bin"), no_header=name.endswith(".txt"))
    ours = w2vcli.load(path)
    assert ours.keys == theirs.index_to_key
    assert np.allclose(ours.vectors, theirs.vectors)


@pytest.mark.parametrize(
    "content",
    [
        b"2 2\na " + ROW + b"\nb " + ROW + b"\n",
        b"2 2\na " + ROW + b"b " + ROW,
        b"a 1 2\nb 1 2",
        b"2 2\na 1 2 \nb 1 2 \n\n",
        b"\xef\xbb\xbf2 2\r\na\t1\t2\r\nb\t1.0\t2e0\r\n",
        b"3 2\na 1 2\nb 1 2\na 3 4\n",
        gzip.compress(b"a 1 2\nb 1 2\n"),
    ],
    ids=range(7),
)
def test_each_dialect_loads(content):
    assert load(content) == {"a": [1, 2], "b": [1, 2]}


def test_a_key_may_hold_spaces_when_read_but_not_when_written():
    assert list(load(b"2 2\nnew york 1 2\n. . . 3 4\n")) == ["new york", ". . ."]
    with pytest.raises(DataError, match="'new york' holds white space"):
        w2vcli.load("file").save("m.bin")
    assert not Path("m.bin").exists()


def test_a_key_cut_inside_a_character_loads_with_errors_replace():
    content = b"2 2\na " + ROW + b"\nb\xc3 " + ROW + b"\n"
    with pytest.raises(DataError, match="row 2.*--errors replace"):
        load(content)
    assert list(load(content, errors="replace")) == ["a", "b\ufffd"]


@pytest.mark.parametrize(
    "content, message",
    [
        (b"3 2\na 1 2\nb 1 2\n", "row 3 is missing"),
        (b"1 2\na 1 2\nb 1 2\n", "row 2 is one too many"),
        (b"1 2\na " + ROW + b"\nb " + ROW, "row 2 is one too many"),
        (b"2 2\na 1 2\nb 1\n", "row 2.*found 1 numbers"),
        (b"2 2\na 1 2\nb 1 nan\n", "row 2.*NaN"),
        (b"999999999999 2\na " + ROW, "claims 999,999,999,999 rows"),
        (b"1 99999999\na 1", "the limits are"),
        (pickle.dumps({"a": 1}), "pickle.*gensim"),
        (b"just some prose\n", "not a model"),
        (b"", "not a model"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_named_by_its_row(content, message):
    with pytest.raises(DataError, match=message):
        load(content)


def test_the_projector_gets_a_pair_of_files():
    save("m.tsv", ["a", "b c"], [[1, 2], [3, 4.5]], "projector")
    assert (Path("m.tsv").read_text(), Path("m.metadata.tsv").read_text()) == ("1\t2\n3\t4.5\n", "a\nb c\n")


def test_a_fasttext_model_gives_fasttexts_own_vectors():
    model = w2vcli.load(ROOT / "tests/fixtures/fasttext.bin")
    expected = [line.split() for line in (ROOT / "tests/fixtures/fasttext-vectors.txt").read_text("utf-8").splitlines()]
    assert {word in model for word, *_ in expected} == {True, False}
    for word, *vector in expected:
        if word in ("unseen", "x"):  # none of their n-grams was trained, so fastText's vector is noise
            with pytest.raises(KeyError):
                model[word]
        else:
            assert np.allclose(model[word], np.array(vector, float), rtol=5e-5, atol=1e-6), word  # it prints 5 digits


def test_the_projectors_labels_are_never_blank_or_a_formula_and_read_back():
    keys = ["\xa0", "=cmd()", "\u3000 ", "'+1+1", "-", "\\u0041"]
    save("m.tsv", keys, np.arange(12).reshape(6, 2), "projector")
    assert Path("m.metadata.tsv").read_text().split("\n")[:5] == ["\\u00a0", "'=cmd()", "\\u3000\\u0020", "''+1+1", "-"]
    assert w2vcli.load("m.tsv").keys == keys
    assert w2vcli.load("m.tsv").vectors.shape == (6, 2)


def test_a_key_may_end_in_a_number_that_is_not_written_as_the_vectors_are():
    assert list(load(b"2 2\nweb 2.0 0.125 0.375\napollo 11 0.625 0.875\n")) == ["web 2.0", "apollo 11"]


@given(
    keys=st.lists(st.from_regex(r"[a-zé]{1,5}( [a-zé]{1,5}){0,2}", fullmatch=True), min_size=1, max_size=4, unique=True)
)
def test_binary_keys_may_hold_spaces_where_a_newline_ends_each_record(keys):
    content = b"%d 2\n" % len(keys) + b"".join(key.encode() + b" " + ROW + b"\n" for key in keys)
    assert load(content) == dict.fromkeys(keys, [1, 2])


@pytest.mark.parametrize("row, end", [(0, b"\n"), (1, b"\n"), (2, b"\n"), (1, b"")])
def test_a_short_binary_row_is_named(row, end):
    vectors = [ROW * 2] * 4
    vectors[row] = vectors[row][:-4]
    records = [b"%b %b%b" % (key, vector, end) for key, vector in zip(b"otter heron kettle ladle".split(), vectors)]
    with pytest.raises(DataError, match=f"row {row + 1}: does not have the 4 numbers"):
        load(b"4 4\n" + b"".join(records))


def test_a_key_may_be_a_tab():
    assert load(b"2 2\notter 1 2\n\t 3 4\n") == {"otter": [1, 2], "\t": [3, 4]}
