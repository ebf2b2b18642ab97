"""A static model as a model like any other: its words, its file, and what it refuses."""

import json
import sys

import numpy as np
import pytest

import w2vcli
from tests.static_models import FAMILIES, WORDS, tiny_static_model, tiny_tokenizer
from w2vcli.formats.native import write_native
from w2vcli.runtime.errors import DataError
from w2vcli.vectors.loading import ModelFile
from w2vcli.vectors.static.encoder import StaticEncoder


@pytest.fixture
def path(tmp_path):
    path = str(tmp_path / "static.w2v")
    tiny_static_model().save(path)
    return path


@pytest.mark.parametrize("family", FAMILIES)
def test_only_whole_words_are_listed(family):
    assert [word for word in tiny_static_model(family).words[""].keys if len(word) > 1] == [
        word for word in WORDS if len(word) > 1
    ]


def test_an_ending_is_no_word_though_a_token_spells_it():
    definition = json.loads(tiny_tokenizer().to_str())
    definition["model"]["vocab"] |= {"ing": 998, "zebra": 999}
    words = StaticEncoder.of(json.dumps(definition), np.ones((1000, 4))).words[""].keys
    assert ("ing" in words, "zebra" in words) == (False, True)


def test_a_word_is_listed_though_it_is_more_common_as_one_of_many_endings():
    definition = json.loads(tiny_tokenizer().to_str())
    endings = [f"##{letter}o" for letter in "abcdefghijklmnopqrstuvwxyz"]
    vocabulary = definition["model"]["vocab"]
    for ending in [*endings, "##ship"]:
        vocabulary[ending] = len(vocabulary)
    vocabulary["ship"] = 999
    assert "ship" in StaticEncoder.of(json.dumps(definition), np.ones((1000, 4))).words[""].keys


def test_a_prefix_is_no_word_though_a_token_spells_it():
    words = ["unfair", "undue", "unzip", "ratify", "ration", "rattle", "rats", "sun", "sunfish", "sunbird", "un", "rat"]
    listed = tiny_static_model(words=[*WORDS, *words]).words[""].keys
    assert [word for word in words if word not in listed] == ["un"]


def test_a_word_is_listed_though_it_starts_many_others_and_has_no_plural():
    words = ["fluid", "flute", "fluent", "flurry", "piece", "pierce", "piety", "flu", "pie"]
    listed = tiny_static_model(words=[*WORDS, *words]).words[""].keys
    assert [word for word in words if word not in listed] == []


def test_any_word_has_the_vector_of_its_text(path):
    model = w2vcli.load(path)
    for word in ("cat", "Catting", "new york"):
        np.testing.assert_allclose(model[word], model.infer(word), atol=1e-6)
    with pytest.raises(KeyError):
        model["中"]


def test_a_text_with_no_known_token_gets_zeros_and_a_notice(cli, path, tmp_path):
    (tmp_path / "texts.txt").write_text("the cats\n中文\n", encoding="utf-8")
    done = cli(f"infer {path} {tmp_path}/texts.txt -o {tmp_path}/out.npy")
    assert "1 document with no known word" in done.err
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), tiny_static_model().encode(["the cats", ""]), atol=1e-6)


def test_smaller_copies_keep_every_words_vector(tmp_path):
    encoder = tiny_static_model()
    encoder.first(3).stored_as("int8").save(str(tmp_path / "small.w2v"))
    small = ModelFile(str(tmp_path / "small.w2v")).encoder()
    assert (len(small.words[""]), small.table.dtype) == (3, "int8")
    np.testing.assert_allclose(small.words[""].lookup("queen")[1], encoder.encode(["queen"])[0], atol=0.01)


def test_a_missing_extra_is_named(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(DataError, match="'pretrained' extra"):
        ModelFile(path).encoder().encode(["cat"])


def test_a_changed_tokenizer_is_noticed_at_once(path):
    with open(path, "r+b") as file:
        file.seek(file.read().index(b'"queen"'))
        file.write(b'"quean"')
    with pytest.raises(DataError, match="checksum"):
        ModelFile(path).encoder()


@pytest.mark.parametrize(
    ("metadata", "tensors"),
    [
        ({"token_rows": 5}, {}),
        ({"token_rows": 5}, {"tokens.vectors": np.ones((5, 16), np.float32)}),
        ({"pooling": {"normalise": True}}, {}),
        ({}, {"words.tokens.offsets": np.zeros(2, np.int64)}),
        ({}, {"tokens.tokenizer": np.frombuffer(b"{}", np.uint8)}),
    ],
)
def test_parts_that_disagree_are_refused(path, metadata, tensors):
    form = tiny_static_model().stored_form()
    write_native(path, "model", form.metadata | metadata, form.tensors | tensors)
    with pytest.raises(DataError, match="damaged"):
        ModelFile(path).encoder().encode(["cat"])


@pytest.mark.parametrize("id", [1000, 2**32 - 1])
def test_a_token_with_no_row_is_refused(id):
    definition = json.loads(tiny_tokenizer().to_str())
    definition["model"]["vocab"]["cat"] = id
    with pytest.raises(DataError, match="has no vector"):
        StaticEncoder.of(json.dumps(definition), np.ones((200, 4))).encode(["cat"])


@pytest.mark.parametrize(
    "change",
    [
        {"normalizer": {"type": "Precompiled", "precompiled_charsmap": None}},
        {"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAA"}},
        {"normalizer": {"type": "Precompiled", "precompiled_charsmap": "BAAAAP///w8="}},
        {"model": {"type": "BPE", "continuing_subword_prefix": "##", "vocab": {"a": 0}, "merges": [["a", "a"]]}},
    ],
)
def test_a_damaged_tokenizer_is_refused_before_the_library_panics(change, capfd):
    definition = json.loads(tiny_tokenizer().to_str()) | change
    with pytest.raises(DataError, match="tokenizer is damaged"):
        StaticEncoder.of(json.dumps(definition), np.ones((200, 4))).encode(["cat"])
    assert not capfd.readouterr().err
