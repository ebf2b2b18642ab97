"""The words that a static model lists, and offers as neighbours. A token that is part of a word is not among them."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from w2vcli.formats.native import NativeFile
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, valid_offsets, within
from w2vcli.vectors.static.token_lists import TokenLists
from w2vcli.vectors.static.tokenizer import StaticTokenizer
from w2vcli.vectors.vectors import counts_in

_SENTENCEPIECE_SPACE = "▁"
_BYTE_LEVEL_SPACE = "Ġ"
_JOINERS = re.compile(r"(?<=\w)[-'’. ](?=\w)")  # that may stand inside a word or a phrase
_WORD_CATEGORIES = "LMN"  # of Unicode: letters, marks and numbers


class WholeWords(NamedTuple):
    """A word's vector is that of the word as a text, so only its tokens are kept."""

    keys: Strings
    tokens: TokenLists  # those that count
    counts: Array | None = None

    def take(self, rows: Array) -> "WholeWords":
        counts = None if self.counts is None else self.counts[rows]
        return WholeWords(self.keys.take(rows), self.tokens.take(rows), counts)

    def tensors(self) -> dict[str, Array]:
        tensors = self.keys.tensors("words.keys")
        tensors["words.tokens.offsets"] = self.tokens.offsets
        tensors["words.tokens.ids"] = self.tokens.ids
        if self.counts is not None:
            tensors["words.counts"] = self.counts
        return tensors

    @classmethod
    def stored_in(cls, file: NativeFile, token_count: int) -> "WholeWords":
        keys = file.strings("words.keys")
        offsets = file.tensor("words.tokens.offsets", np.int64, len(keys) + 1)
        ids = file.tensor("words.tokens.ids", np.int32, None)
        is_sound = len(keys) and valid_offsets(offsets, len(ids)) and within(ids, 0, token_count)
        file.require(is_sound, "its words' tokens are out of range")
        return cls(keys, TokenLists(offsets, ids), counts_in(file, "words.counts", len(keys)))


def _is_word(text: str) -> bool:
    if text.isalnum():
        return True
    categories = [unicodedata.category(character)[0] for character in _JOINERS.sub("", text)]
    return bool(categories) and categories[0] != "M" and all(category in _WORD_CATEGORIES for category in categories)


def _word_starts(tokens: list[str], tokenizer: StaticTokenizer) -> list[str]:
    """The text of those tokens that start a word. Each family of tokenizers marks them in its own way."""
    model = tokenizer.library.model
    if suffix := getattr(model, "end_of_word_suffix", None):
        return [token.removesuffix(suffix) for token in tokens if token.endswith(suffix)]
    if prefix := getattr(model, "continuing_subword_prefix", None):
        return [token for token in tokens if not token.startswith(prefix)]
    after_mark = [token for token in tokens if token.startswith(_SENTENCEPIECE_SPACE)]
    after_byte = [token for token in tokens if token.startswith(_BYTE_LEVEL_SPACE)]
    if len(after_byte) > len(after_mark):
        from tokenizers.decoders import ByteLevel

        decoder = ByteLevel()
        return [decoder.decode([token]).strip() for token in after_byte]
    return [token.replace(_SENTENCEPIECE_SPACE, " ").strip() for token in after_mark or tokens]


def words_in_vocabulary(tokenizer: StaticTokenizer) -> list[str]:
    """In the order of their ids, which is roughly by frequency. Single characters, which lead that order, go last."""
    added = tokenizer.library.get_added_tokens_decoder()
    ids = tokenizer.library.get_vocab(with_added_tokens=False)
    pieces = [token for token in sorted(ids, key=ids.__getitem__) if ids[token] not in added]
    added_words = [token.content.strip() for _, token in sorted(added.items()) if not token.special]
    candidates = dict.fromkeys([*_word_starts(pieces, tokenizer), *added_words])
    return sorted(filter(_is_word, candidates), key=lambda word: len(word) == 1)
