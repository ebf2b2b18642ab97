"""model2vec's and sentence-transformers' folders: read by their rules, written, and refused when they are damaged."""

import contextlib
import json
import os
import pickle
import shutil
import stat
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

import w2vcli
from tests import samples
from tests.static_folders import (
    DIMENSION,
    TEXTS,
    means,
    model2vec_folder,
    model2vec_ids,
    modules,
    modules_folder,
    random_table,
    write_json,
)
from tests.static_models import FAMILIES, WORDS, tiny_static_model, tiny_tokenizer
from tests.systems.posix import needs_file_modes
from w2vcli.files.model_or_corpus import model_and_corpus
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.vectors.loading import ModelFile

TOKEN_COUNT = tiny_tokenizer().get_vocab_size()


def vectors_of(path, texts=TEXTS):
    return ModelFile(str(path)).encoder().encode(texts)


def contents_of(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


# Reading.


@given(
    family=st.sampled_from(FAMILIES),
    dtype=st.sampled_from(["float64", "float32", "float16", "int8"]),
    extras=st.sets(st.sampled_from(["weights", "mapping"])),
    config=st.fixed_dictionaries(
        {}, optional={"normalize": st.booleans(), "max_length": st.none() | st.integers(1, 9)}
    ),
    text=st.text(max_size=30),
)
def test_model2vec_folders_follow_its_rules(family, dtype, extras, config, text):
    tokenizer = tiny_tokenizer(family)
    count = tokenizer.get_vocab_size()
    tensors = {"embeddings": (20 * random_table(7 if "mapping" in extras else count)).astype(dtype)}
    table = tensors["embeddings"].astype(np.float64)
    if "mapping" in extras:
        tensors["mapping"] = np.arange(count, dtype=np.int32) % 7
        table = table[tensors["mapping"]]
    if "weights" in extras:
        tensors["weights"] = np.linspace(0.1, 2, count)
        table *= tensors["weights"][:, None]
    texts = [*TEXTS, text]
    ids = [model2vec_ids(tokenizer, text, config.get("max_length", 512)) for text in texts]
    with tempfile.TemporaryDirectory() as scratch:
        ours = vectors_of(model2vec_folder(f"{scratch}/model", tokenizer, tensors, **config), texts)
    assert np.allclose(ours, means(table, ids, config.get("normalize")), atol=1e-3)


@pytest.mark.parametrize("path", ["", ".", "0_StaticEmbedding"])
@pytest.mark.parametrize("direction", [None, "right", "left"])
def test_sentence_transformers_folders_follow_its_rules(path, direction):
    tokenizer = tiny_tokenizer()
    if direction:
        tokenizer.enable_truncation(5, direction=direction)
    prompts = {"query": "king: ", "document": "red "}
    after = ["Normalize"] if path else []
    folder = modules_folder("st", tokenizer, path, after, prompts=prompts, default_prompt_name="query")
    ids = [tokenizer.encode("king: " + text).ids for text in TEXTS]
    assert np.allclose(vectors_of(folder), means(random_table(TOKEN_COUNT), ids, bool(after)), atol=1e-4)


def test_the_first_layout_of_model2vec():
    folder = model2vec_folder()
    expected = vectors_of(folder)
    (folder / "model.safetensors").rename(folder / "embeddings.safetensors")
    assert np.array_equal(vectors_of(folder), expected)


def test_a_folder_is_a_model_for_commands(cli):
    model2vec_folder(normalize=True)
    samples.write_lines("texts.txt", ["the red cat", "a king in new york"])
    assert {row[-2] for row in cli("query nn m2v cats -k 5").rows} <= {*WORDS, *"abcdefghijklmnopqrstuvwxyz0123456789"}
    assert "model2vec" in cli("info m2v").out
    assert "is also an input" in cli("infer m2v texts.txt -o m2v/model.safetensors", code=1).err
    cli("convert m2v native.w2v")
    assert np.array_equal(vectors_of("native.w2v"), vectors_of("m2v"))
    assert "without the model's tokens" in cli("convert m2v words.vec").err


def test_index_tells_a_model_folder_from_a_corpus():
    model2vec_folder()
    modules_folder(path="0_StaticEmbedding")
    Path("notes").mkdir()
    write_json("notes/config.json", {})
    for model in ("m2v", "st", "hf:owner/name"):
        assert model_and_corpus([model, "notes"]) == (model, ("notes",))
    assert model_and_corpus(["notes", "more"]) == (None, ("notes", "more"))


def test_a_static_model_stays_one_when_it_is_rotated_reduced_or_normalised():
    table = random_table(TOKEN_COUNT)
    rotation = np.linalg.qr(random_table(DIMENSION, seed=1))[0]
    model2vec_folder("first")
    model2vec_folder("second", tensors={"embeddings": table @ rotation})
    w2vcli.convert("first", "aligned.w2v", align_to="second")
    assert np.allclose(vectors_of("aligned.w2v"), vectors_of("second"), atol=1e-3)
    w2vcli.convert("first", "small", dim=4, normalize=True, format="model2vec")
    vectors = vectors_of("small", ["unseen words"])
    assert vectors.shape == (1, 4) and np.linalg.norm(vectors) == pytest.approx(1)


# Bad input.


@pytest.mark.parametrize(
    "make, name",
    [(model2vec_folder, name) for name in ("config.json", "tokenizer.json", "model.safetensors")]
    + [(modules_folder, name) for name in ("modules.json", "tokenizer.json", "model.safetensors")],
)
def test_a_missing_or_cut_file_is_named(make, name):
    folder = make()
    content = (folder / name).read_bytes()
    (folder / name).write_bytes(content[:-1])
    with pytest.raises(DataError, match=f"{name.removesuffix('.json')}.* is damaged"):
        w2vcli.load(folder)
    (folder / name).unlink()
    with pytest.raises(DataError, match=f"has no {name}"):
        w2vcli.load(folder)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"embeddings": random_table(TOKEN_COUNT - 1)}, "do not belong together"),
        ({"embeddings": random_table(TOKEN_COUNT + 1)}, "do not belong together"),
        ({"embeddings": np.full((TOKEN_COUNT, 2), np.nan)}, "not finite"),
        ({"embeddings": np.full((TOKEN_COUNT, 2), 1e300)}, "not finite"),
        ({"embeddings": np.zeros(TOKEN_COUNT)}, "shape"),
        ({"embeddings": np.zeros((TOKEN_COUNT, 0))}, "shape"),
        ({"weights": np.ones(3)}, "3 weights"),
        ({"mapping": np.full(TOKEN_COUNT, -1)}, "a row that is not there"),
        ({"mapping": np.full(TOKEN_COUNT, TOKEN_COUNT)}, "a row that is not there"),
        ({"mapping": np.zeros(TOKEN_COUNT)}, "of type F64"),
        ({"mapping": np.arange(5)}, "do not belong together"),
        ({"embeddings.indices": np.arange(5)}, "sparse"),
    ],
)
def test_tensors_that_do_not_fit(changes, message):
    with pytest.raises(DataError, match=message):
        w2vcli.load(model2vec_folder(tensors={"embeddings": random_table(TOKEN_COUNT)} | changes))


@pytest.mark.parametrize(
    "listed, message",
    [
        (modules("Transformer", "Pooling"), "w2vcli distill st"),
        (modules("StaticEmbedding", "Dense"), "'Dense' module"),
        (modules("StaticEmbedding", path="../elsewhere"), "no folder within"),
        (modules("StaticEmbedding", path="/elsewhere"), "no folder within"),
        ([{"type": "custom.StaticEmbedding", "path": ""}], "never run"),
    ],
)
def test_modules_that_cannot_be_read(listed, message):
    folder = modules_folder()
    write_json(folder / "modules.json", listed)
    with pytest.raises(DataError, match=message):
        w2vcli.load(folder)


def test_a_bare_transformer_is_sent_to_distill():
    with pytest.raises(DataError, match="w2vcli distill m2v"):
        w2vcli.load(model2vec_folder(model_type="bert"))


def test_a_pickle_is_refused():
    folder = modules_folder()
    (folder / "model.safetensors").unlink()
    (folder / "pytorch_model.bin").write_bytes(pickle.dumps({}))
    with pytest.raises(DataError, match="a pickle, which is never opened"):
        w2vcli.load(folder)


def test_a_clone_without_git_lfs():
    folder = model2vec_folder()
    (folder / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")
    with pytest.raises(DataError, match="git lfs pull"):
        w2vcli.load(folder)


def opens_or_is_refused(folder):
    with contextlib.suppress(DataError):
        assert np.isfinite(vectors_of(folder, TEXTS[:6])).all()


@given(make=st.sampled_from([model2vec_folder, modules_folder]), data=st.data())
def test_changed_bytes_give_vectors_or_a_message(make, data):
    with tempfile.TemporaryDirectory() as scratch:
        folder = make(f"{scratch}/model")
        path = data.draw(st.sampled_from(sorted(folder.iterdir())))
        content = path.read_bytes()
        place = data.draw(st.integers(0, len(content)))
        path.write_bytes(content[:place] + data.draw(st.binary(max_size=3)) + content[place + 1 :])
        opens_or_is_refused(folder)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "path", ""]), inner),
    max_leaves=4,
)


@given(
    key=st.sampled_from(["max_length", "normalize", "model_type", "prompts", "default_prompt_name", "truncate_dim"]),
    value=JSON,
)
def test_any_setting_gives_vectors_or_a_message(key, value):
    with tempfile.TemporaryDirectory() as scratch:
        opens_or_is_refused(model2vec_folder(f"{scratch}/m2v", **{key: value}))
        folder = modules_folder(f"{scratch}/st", **{key: value})
        opens_or_is_refused(folder)
        write_json(folder / "modules.json", value)
        opens_or_is_refused(folder)


# Writing.


@pytest.mark.parametrize("family", FAMILIES)
def test_a_written_folder_gives_the_same_vectors(family):
    model = tiny_static_model(family)
    model.save("model.w2v")
    w2vcli.convert("model.w2v", "folder", format="model2vec")
    assert np.allclose(vectors_of("folder"), model.encode(TEXTS), atol=1e-6)
    assert sorted(os.listdir()) == ["folder", "model.w2v"]


def test_python_saves_a_folder_with_its_limit_on_length():
    w2vcli.load(model2vec_folder(max_length=7)).save("again", format="model2vec")
    assert json.loads(Path("again/config.json").read_text())["max_length"] == 7
    assert np.allclose(vectors_of("again"), vectors_of("m2v"))


def test_word_vectors_become_a_folder_with_the_same_vectors(corpus):
    w2vcli.train(corpus, dim=8, epochs=1, threads=1, tokenizer="whitespace", output="words.w2v")
    w2vcli.convert("words.w2v", "folder", format="model2vec")
    lines = Path(corpus).read_text().splitlines()[:5]
    texts = [*lines, lines[0].replace(" ", "\0\t unseen "), lines[1].replace(" ", "\xa0", 1), lines[2].upper(), ""]
    assert np.allclose(vectors_of("folder", texts), vectors_of("words.w2v", texts), atol=1e-6)


@pytest.mark.parametrize("name, cause", [("sgns", "white space"), ("svd", "not the mean")])
def test_a_model_that_a_folder_cannot_match_is_refused(trained, name, cause):
    with pytest.raises(DataError, match=cause):
        w2vcli.convert(trained(name), "folder", format="model2vec")
    assert os.listdir() == []


def test_rules_that_model2vec_lacks():
    with pytest.raises(DataError, match="prompt"):
        prompted = modules_folder("prompted", prompts={"query": "king: "}, default_prompt_name="query")
        w2vcli.convert(prompted, "out", format="model2vec")
    with pytest.warns(match="drops unknown tokens"):
        w2vcli.convert(modules_folder(), "out", format="model2vec")
    assert np.array_equal(load_file("out/model.safetensors")["embeddings"], random_table(TOKEN_COUNT))


@pytest.mark.parametrize("output, options", [("-", {}), ("hf:a/b", {}), ("out", {"docs": True}), ("out", {"limit": 3})])
def test_usage_that_a_folder_cannot_serve(output, options):
    with pytest.raises(UsageError):
        w2vcli.convert(model2vec_folder(), output, format="model2vec", **options)


def test_only_a_model_or_an_empty_folder_is_replaced():
    model2vec_folder()
    model2vec_folder("earlier", tensors={"embeddings": random_table(TOKEN_COUNT, seed=1)})
    Path("empty").mkdir()
    for name in ("earlier", "empty"):
        w2vcli.convert("m2v", name + os.sep, format="model2vec")
        assert np.allclose(vectors_of(name), vectors_of("m2v"))
    Path("earlier/README.md").write_text("mine")
    Path("settings").mkdir()
    write_json("settings/config.json", {"mine": True})
    save_file({"layer": np.ones(2)}, model2vec_folder("transformer") / "model.safetensors")
    for name in ("earlier", "settings", "transformer", "m2v"):
        before = contents_of(name)
        with pytest.raises(DataError, match="would be lost"):
            w2vcli.convert("m2v", name, format="model2vec")
        assert contents_of(name) == before
    with pytest.raises(DataError, match="is a file"):
        w2vcli.convert("m2v", "earlier/README.md", format="model2vec")
    assert not [name for name in os.listdir() if name.startswith(".")]


@pytest.mark.parametrize("call, failing", [("fsync", 3), ("replace", 2), ("rename", 1), ("rename", 2)])
def test_a_failed_write_leaves_the_earlier_folder(monkeypatch, call, failing):
    model2vec_folder()
    before = contents_of(shutil.copytree("m2v", "earlier"))
    real_call = getattr(os, call)
    calls = []

    def fail_once(*arguments):
        calls.append(arguments)
        if len(calls) == failing:
            raise OSError(28, "No space left on device")
        real_call(*arguments)

    monkeypatch.setattr(os, call, fail_once)
    with pytest.raises(DataError, match="No space left"):
        w2vcli.convert("m2v", "earlier", format="model2vec")
    assert contents_of("earlier") == before and sorted(os.listdir()) == ["earlier", "m2v"]


@needs_file_modes
def test_what_is_made_from_a_private_folder_is_private():
    model2vec_folder().chmod(0o700)
    w2vcli.convert("m2v", "folder", format="model2vec")
    w2vcli.load("m2v").save("native.w2v")
    for path in (Path("folder"), *Path("folder").iterdir(), Path("native.w2v")):
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)
