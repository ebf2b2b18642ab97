"""model2vec and sentence-transformers judge our vectors of their folders, and load ours."""

import numpy as np
import pytest

import w2vcli
from tests.static_folders import TEXTS, assert_same_directions, random_table
from tests.static_models import FAMILIES, tiny_static_model, tiny_tokenizer
from w2vcli.vectors.loading import ModelFile

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("teachers")]  # one process imports PyTorch


@pytest.fixture
def model2vec():
    return pytest.importorskip("model2vec")


@pytest.fixture
def transformers():
    return pytest.importorskip("sentence_transformers")


def vectors_of(path):
    return ModelFile(path).encoder().encode(TEXTS)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("dtype, max_length, rows", [("float32", 512, None), ("float16", None, 9), ("int8", 6, None)])
def test_what_model2vec_writes(model2vec, family, dtype, max_length, rows):
    tokenizer = tiny_tokenizer(family)
    count = tokenizer.get_vocab_size()
    theirs = model2vec.StaticModel(
        (20 * random_table(rows or count)).astype(dtype),
        tokenizer,
        normalize=rows is None,
        weights=np.linspace(0.1, 2, count),
        token_mapping=np.arange(count) % rows if rows else None,
        max_length=max_length,
    )
    theirs.save_pretrained("theirs")
    expected = model2vec.StaticModel.from_pretrained("theirs").encode(TEXTS)
    assert_same_directions(vectors_of("theirs"), expected)
    assert np.allclose(vectors_of("theirs"), expected, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("options", [{}, {"prompts": {"query": "a king: "}, "default_prompt_name": "query"}])
def test_what_sentence_transformers_writes(transformers, family, options):
    from sentence_transformers.sentence_transformer.modules import Normalize, StaticEmbedding

    tokenizer = tiny_tokenizer(family)
    if options:
        tokenizer.enable_truncation(20, direction="left")
    modules = [StaticEmbedding(tokenizer, random_table(tokenizer.get_vocab_size()))]
    if options:
        modules.append(Normalize())
    transformers.SentenceTransformer(modules=modules, **options).save("theirs", create_model_card=False)
    assert np.allclose(vectors_of("theirs"), transformers.SentenceTransformer("theirs").encode(TEXTS), atol=1e-4)


def test_bfloat16_and_fewer_dimensions(transformers):
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding

    tokenizer = tiny_tokenizer()
    module = StaticEmbedding(tokenizer, random_table(tokenizer.get_vocab_size()))
    theirs = transformers.SentenceTransformer(modules=[module], truncate_dim=5).bfloat16()
    theirs.save("theirs", create_model_card=False)
    assert np.allclose(vectors_of("theirs"), theirs.float().encode(TEXTS), atol=1e-4)


@pytest.mark.parametrize("family", [*FAMILIES, "words"])
def test_both_load_what_we_write(model2vec, transformers, family):
    tiny_static_model(family if family in FAMILIES else "wordpiece").save("ours")
    if family == "words":
        w2vcli.convert("ours", "ours.vec")
        w2vcli.convert("ours.vec", "ours")
    w2vcli.convert("ours", "folder", format="model2vec")
    assert_same_directions(vectors_of("ours"), model2vec.StaticModel.from_pretrained("folder").encode(TEXTS))
    assert_same_directions(vectors_of("ours"), transformers.SentenceTransformer("folder").encode(TEXTS))
