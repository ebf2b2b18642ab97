"""Tiny static models, with a tokenizer of each family and random rows. They need no network and no PyTorch."""

import numpy as np
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from w2vcli.vectors.static.encoder import StaticEncoder

FAMILIES = ("wordpiece", "unigram", "byte-level")
WORDS = [
    *["the", "a", "and", "of", "in", "is", "on", "cat", "dog", "bird", "fish", "king", "queen", "man", "woman"],
    *["play", "walk", "eat", "red", "green", "new", "york", "city"],
]
ENDINGS = ["s", "ing", "ed", "tion"]
CHARACTERS = list("abcdefghijklmnopqrstuvwxyz0123456789.,!?'-")


def _numbered(tokens):
    return {token: number for number, token in enumerate(dict.fromkeys(tokens))}


def _wordpiece(words):
    endings = [f"##{ending}" for ending in ENDINGS + CHARACTERS]
    vocabulary = _numbered(["[PAD]", "[UNK]", "[unused1]", *words, *CHARACTERS, *endings])
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens(["[PAD]", "[UNK]"])
    return tokenizer


def _unigram(words):
    pieces = _numbered(["<pad>", "<unk>", *[f"▁{word}" for word in words], *ENDINGS, "▁", *CHARACTERS])
    tokenizer = Tokenizer(models.Unigram([(piece, -1 - number / len(pieces)) for piece, number in pieces.items()], 1))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Lowercase()])
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    tokenizer.add_special_tokens(["<pad>", "<unk>"])
    return tokenizer


def _byte_level(words):
    pieces = [f"Ġ{word}" for word in words] + ENDINGS
    vocabulary = _numbered(["<pad>", *pieces, *sorted(pre_tokenizers.ByteLevel.alphabet()), "ĠĠ"])
    tokenizer = Tokenizer(models.BPE(vocabulary, [("Ġ", "Ġ")], ignore_merges=True))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    tokenizer.add_special_tokens(["<pad>"])
    return tokenizer


def tiny_tokenizer(family="wordpiece", words=WORDS):
    """A `tokenizers.Tokenizer` with a token for each of these lower-case words. It spells out any other ASCII word."""
    return {"wordpiece": _wordpiece, "unigram": _unigram, "byte-level": _byte_level}[family](words)


def static_model_of(tokenizer, pooling=None, dimension=16, seed=0):
    table = np.random.default_rng(seed).standard_normal((tokenizer.get_vocab_size(), dimension), np.float32)
    return StaticEncoder.of(tokenizer.to_str(), table, pooling)


def tiny_static_model(family="wordpiece", words=WORDS, pooling=None, dimension=16, seed=0):
    """A `StaticEncoder`. Its `save(path)` writes a native file."""
    return static_model_of(tiny_tokenizer(family, words), pooling, dimension, seed)
