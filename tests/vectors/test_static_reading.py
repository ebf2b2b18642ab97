"""However a static model reads a corpus, it finds the tokens that its tokenizer gives for each whole text."""

import json
import random

import numpy as np
import pytest
from tokenizers import AddedToken, Regex, normalizers, pre_tokenizers

from tests.static_models import FAMILIES, WORDS, static_model_of, tiny_static_model, tiny_tokenizer
from w2vcli.corpus.corpus import END
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import PythonDocuments, source_of
from w2vcli.runtime.resources import Compute
from w2vcli.vectors.static import reading, tokenizer
from w2vcli.vectors.static.cuts import character_kinds
from w2vcli.vectors.static.pooling import Pooling
from w2vcli.vectors.texts import Texts

PARTS = [
    *WORDS,
    *[" "] * 40,
    *[
        "new york",
        "NÉW york city",
        "renew york city",
        "é the dog",
        "a Cats",
        "s, a",
        "Cats",
        "WALKING",
        "x" * 30,
        "y" * 120,
        "42",
        "[UNK]",
        "<pad>",
        "<unk>",
        "'s",
        "<\u0338",
    ],
    *".,!?'-_<=>[(\t\n\r\v\f\x1f\xa0\u3000\u200b\u0301\ufffd´éİΣ▁中文😀",
]


def random_texts(count=400):
    chance = random.Random(1)
    return ["".join(chance.choices(PARTS, k=chance.randrange(30))) for _ in range(count)]


def changed(family, added=(), **components):
    result = tiny_tokenizer(family)
    for name, component in components.items():
        setattr(result, name, component)
    result.add_tokens(list(added))
    return result


def read(encoder, source, threads=2):
    return Texts.read(encoder, source, Reading(), Compute(threads=threads).resources(), "")


def assert_same_as_library(encoder, texts, source):
    found = read(encoder, source)
    library = encoder.static_tokenizer.library
    pooling = encoder.pooling
    expected_tokens = []
    expected_vectors = np.zeros((len(texts), encoder.dimension))
    for row, text in enumerate(texts):
        ids = library.encode((pooling.prompt + text)[: pooling.max_characters], add_special_tokens=False).ids
        ids = ids[-pooling.max_tokens :] if pooling.keep_end else ids[: pooling.max_tokens]
        ids = [id for id in ids if id != encoder.static_tokenizer.unknown_id or not pooling.drop_unknown]
        expected_tokens += [*ids, END]
        if ids:
            mean = encoder.table.matrix()[ids].mean(axis=0, dtype=np.float64)
            expected_vectors[row] = mean / np.linalg.norm(mean) if pooling.normalise else mean
    tokens = found.corpus.tokens.read(0, len(found.corpus.tokens))
    assert tokens[tokens != -1].tolist() == expected_tokens
    np.testing.assert_allclose(found.vectors(), expected_vectors, atol=1e-4)
    np.testing.assert_allclose(encoder.encode(texts), expected_vectors, atol=1e-4)


JOINING_SPACES = normalizers.Sequence([normalizers.NFKC(), normalizers.Replace(Regex(" {2,}"), " ")])
PHRASE = AddedToken("new york", single_word=True, normalized=True, lstrip=True)
PHRASES = [PHRASE, AddedToken("york city", single_word=True), "a cat", "e the dog", "s, a"]
CUT = {
    **{family: changed(family) for family in FAMILIES},
    **{f"phrases-{family}": changed(family, PHRASES) for family in FAMILIES},
    "cased": changed("wordpiece", normalizer=normalizers.BertNormalizer(lowercase=False)),
    "added-words": changed("wordpiece", [AddedToken("cats", single_word=True), AddedToken("-a", rstrip=True), "alk"]),
    "metaspace": changed("unigram", normalizer=JOINING_SPACES, pre_tokenizer=pre_tokenizers.Metaspace()),
    "first-only": changed("unigram", pre_tokenizer=pre_tokenizers.Metaspace(prepend_scheme="first")),
    "no-prefix": changed("byte-level", pre_tokenizer=pre_tokenizers.ByteLevel(add_prefix_space=False)),
    "left-strip": changed("byte-level", [AddedToken("'s", lstrip=True)]),
}
UNCUT = {
    "raw-phrase": changed("wordpiece", [AddedToken("new york", normalized=False)]),
    "right-strip": changed("byte-level", [AddedToken("cat", rstrip=True)]),
    "no-split": changed("unigram", pre_tokenizer=pre_tokenizers.Metaspace(split=False)),
    "replacing": changed("wordpiece", normalizer=normalizers.Replace("a a", "cat")),
    "no-pre-tokenizer": changed("unigram", pre_tokenizer=None),
}


@pytest.mark.parametrize("name", CUT | UNCUT)
def test_pieces_have_the_tokens_of_whole_texts(name):
    encoder = static_model_of((CUT | UNCUT)[name], dimension=20)
    assert character_kinds(encoder.static_tokenizer.library).any() == (name in CUT)
    texts = random_texts()
    assert_same_as_library(encoder, texts, PythonDocuments(texts))


@pytest.mark.parametrize(
    "pooling",
    [
        Pooling(max_characters=25, max_tokens=6),
        Pooling(prompt="the cat: ", max_tokens=9, keep_end=True, drop_unknown=False, normalise=False),
    ],
)
@pytest.mark.parametrize("family", FAMILIES)
def test_rules_of_pooling_hold_for_lines_and_records(family, pooling, tmp_path):
    encoder = tiny_static_model(family, pooling=pooling)
    texts = [f"a{text}a" for text in random_texts(100)]
    records = tmp_path / "texts.jsonl"
    records.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    assert_same_as_library(encoder, texts, source_of(str(records)))
    lines = [" ".join(text.splitlines()) for text in texts]
    plain = tmp_path / "texts.txt"
    plain.write_bytes("".join(f"{line}\r\n" for line in lines).encode())
    assert_same_as_library(encoder, lines, source_of(str(plain)))


def test_a_full_table_of_pieces_starts_again(monkeypatch):
    monkeypatch.setattr(reading, "_BLOCK_BYTES", 500)
    monkeypatch.setattr(reading, "_MOST_PIECE_BYTES", 50_000)
    texts = random_texts()
    assert_same_as_library(tiny_static_model(), texts, PythonDocuments(texts))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_long_text_keeps_its_tokens(family, monkeypatch):
    monkeypatch.setattr(tokenizer, "_PART_CHARACTERS", 2000)
    encoder = static_model_of(changed(family, [PHRASE]))
    texts = ["cat", " ".join(random_texts()), "new york " * 2000]
    assert len(list(encoder.static_tokenizer._parts(texts[1]))) > 2
    assert_same_as_library(encoder, texts, PythonDocuments(texts))
