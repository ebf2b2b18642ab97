"""Tiny folders in the layouts of model2vec and sentence-transformers, and those libraries' rules in plain Python."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from tests.static_models import tiny_tokenizer

DIMENSION = 16
TEXTS = [
    "the cat is on the dog",
    "Kings playing in New York, 42!",
    "",
    "   ",
    "猫",
    "the 猫 cat ☃ Ελλάδα naïve",
    "a " * 300 + "queen " * 400,
    "woman " * 150 + "fish " * 900,
    "☃ " * 250 + "green bird " * 200,
]


def random_table(rows, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, DIMENSION), np.float32)


def write_json(path, content):
    Path(path).write_text(json.dumps(content))


def modules(*classes, path=""):
    return [
        {"idx": place, "name": str(place), "path": f"{place}_{name}" if place else path}
        | {"type": f"sentence_transformers.models.{name}"}
        for place, name in enumerate(classes)
    ]


def model2vec_folder(name="m2v", tokenizer=None, tensors=None, **config):
    folder = Path(name)
    folder.mkdir()
    tokenizer = tokenizer or tiny_tokenizer()
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file(tensors or {"embeddings": random_table(tokenizer.get_vocab_size())}, folder / "model.safetensors")
    write_json(folder / "config.json", config)
    return folder


def modules_folder(name="st", tokenizer=None, path="", after=(), **config):
    """As sentence-transformers saves a StaticEmbedding, within `path`, and the modules that come `after` it."""
    folder = Path(name)
    (folder / path).mkdir(parents=True)
    tokenizer = tokenizer or tiny_tokenizer()
    tokenizer.save(str(folder / path / "tokenizer.json"))
    save_file({"embedding.weight": random_table(tokenizer.get_vocab_size())}, folder / path / "model.safetensors")
    write_json(folder / "modules.json", modules("StaticEmbedding", *after, path=path))
    write_json(folder / "config_sentence_transformers.json", config)
    return folder


def means(table, id_lists, normalise):
    vectors = np.array([table[ids].sum(axis=0, dtype=np.float64) / max(len(ids), 1) for ids in id_lists])
    if normalise:
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    return vectors


def model2vec_ids(tokenizer, text, max_length):
    if max_length:
        text = text[: max_length * int(np.median([len(token) for token in tokenizer.get_vocab()]))]
    unknown = {tokenizer.token_to_id("[UNK]"), tokenizer.token_to_id("<unk>")}
    return [token for token in tokenizer.encode(text).ids[:max_length] if token not in unknown]


def assert_same_directions(ours, theirs):
    ours = np.asarray(ours, np.float64)
    theirs = np.asarray(theirs, np.float64)
    has_vector = ours.any(axis=1)
    assert has_vector.any() and (theirs.any(axis=1) == has_vector).all()
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    cosines = (ours * theirs).sum(axis=1)[has_vector] / lengths[has_vector]
    assert cosines.min() >= 0.9999
