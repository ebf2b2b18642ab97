"""The words that a static model lists, and offers as neighbours. A token that is part of a word is not among them."""

import re
import unicodedata
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from w2vcli.formats.native import NativeFile
from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array, valid_offsets, within
from w2vcli.vectors.static.token_lists import TokenLists

_SENTENCEPIECE_SPACE = "▁"
_BYTE_LEVEL_SPACE = "Ġ"
_JOINERS = re.compile(r"(?<=\w)[-'’. ](?=\w)")  # that may stand inside a word or a phrase
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]+")  # Thai, Lao, kana and Han
_ENDING_RANK_RATIO = 4  # in BERT's vocabulary "ing" has 6.6 and "er" 4.4
_PREFIX_LETTERS = 2  # of longer tokens that start many words, too many are words themselves, as "flu" and "pie" are
_SHORTEST_COMPOUND_PART = 4  # letters; a shorter end of a word often spells another word by chance
# A token is a prefix if the words that it starts, times its rank as a share of all words, exceed this.
_PREFIX_WORDS = 1.3
_INFLECTIONS = 20  # so many of the commonest endings are taken for inflections
_WORD_CATEGORIES = "LMN"  # of Unicode: letters, marks and numbers


class WholeWords(NamedTuple):
    """A word's vector is that of the word as a text, so only its tokens are kept."""

    keys: Strings
    tokens: TokenLists  # those that count

    def take(self, rows: Array) -> "WholeWords":
        return WholeWords(self.keys.take(rows), self.tokens.take(rows))

    def tensors(self) -> dict[str, Array]:
        tensors = self.keys.tensors("words.keys")
        tensors["words.tokens.offsets"] = self.tokens.offsets
        tensors["words.tokens.ids"] = self.tokens.ids
        return tensors

    @classmethod
    def stored_in(cls, file: NativeFile, token_count: int) -> "WholeWords":
        keys = file.strings("words.keys")
        offsets = file.tensor("words.tokens.offsets", np.int64, len(keys) + 1)
        ids = file.tensor("words.tokens.ids", np.int32, None)
        is_sound = len(keys) and valid_offsets(offsets, len(ids)) and within(ids, 0, token_count)
        file.require(is_sound, "its words' tokens are out of range")
        return cls(keys, TokenLists(offsets, ids))


def _is_word(text: str) -> bool:
    if text.isalnum():
        return True
    categories = [unicodedata.category(character)[0] for character in _JOINERS.sub("", text)]
    return bool(categories) and categories[0] != "M" and all(category in _WORD_CATEGORIES for category in categories)


def _starts_and_inner_parts(ids: dict[str, int], model: Any) -> tuple[dict[str, int], dict[str, int]]:
    """The ids of the tokens that may be a word, and of the others, by their text. Each family has its own marks."""
    if suffix := getattr(model, "end_of_word_suffix", None):
        return {token.removesuffix(suffix): id for token, id in ids.items() if token.endswith(suffix)}, {}
    if prefix := getattr(model, "continuing_subword_prefix", None):
        inner = {token.removeprefix(prefix): id for token, id in ids.items() if token.startswith(prefix)}
        return {token: id for token, id in ids.items() if not token.startswith(prefix)}, inner
    first_characters = Counter(token[:1] for token in ids)
    if first_characters[_BYTE_LEVEL_SPACE] > first_characters[_SENTENCEPIECE_SPACE]:
        from tokenizers.decoders import ByteLevel

        decoder = ByteLevel()
        texts = {decoder.decode([token]): id for token, id in ids.items()}
    elif first_characters[_SENTENCEPIECE_SPACE]:
        texts = {token.replace(_SENTENCEPIECE_SPACE, " "): id for token, id in ids.items()}
    else:
        return ids, {}
    starts = {text.strip(): id for text, id in texts.items() if text.startswith(" ") or _UNSPACED.fullmatch(text)}
    return starts, texts


def _inflections(inner: dict[str, int]) -> list[str]:
    """The commonest endings. A rarer one often spells a word, as "age" and "ship" do."""
    endings = [text for text in inner if len(text) > 1 and text.isalpha()]
    return endings[:_INFLECTIONS]


def _endings(starts: dict[str, int], inner: dict[str, int]) -> set[str]:
    """The inflections that are far more common inside words, as "ing" is. Ids are roughly ranks by frequency."""
    return {
        text
        for text in _inflections(inner)
        if text in starts and _ENDING_RANK_RATIO * inner[text] < starts[text] and not _UNSPACED.fullmatch(text)
    }


def _first_pieces(words: list[str], inflections: list[str]) -> Counter[str]:
    """For each short token, how many of the words it would start if they had no token of their own.

    A word that is just inflected, or is two words in one, does not count, since whole words start those.
    """
    listed = set(words)
    counts: Counter[str] = Counter()
    for word in words:
        length = next((length for length in range(len(word) - 1, 0, -1) if word[:length] in listed), 0)
        rest = word[length:]
        is_compound = len(rest) >= _SHORTEST_COMPOUND_PART and rest in listed
        if length == _PREFIX_LETTERS and len(rest) > 1 and rest not in inflections and not is_compound:
            counts[word[:length]] += 1
    return counts


def _prefixes(words: list[str], inner: dict[str, int]) -> set[str]:
    """Those that mostly start longer words, as "un" does. No mark tells them, so this is an estimate.

    They start many words for their rank by frequency, and lack a form with the commonest ending, as "ads" is of "ad".
    """
    commonest_ending = next(filter(str.isalpha, inner), None)
    if commonest_ending is None:
        return set()
    ranks = {word: rank for rank, word in enumerate(words)}
    return {
        word
        for word, count in _first_pieces(words, _inflections(inner)).items()
        if count * ranks[word] > _PREFIX_WORDS * len(words)
        and word + commonest_ending not in ranks
        and not _UNSPACED.fullmatch(word)
    }


def words_in_vocabulary(tokenizer: Any) -> list[str]:
    """Of a `tokenizers.Tokenizer`, by their ids. Single characters, which often lead that order, go last."""
    added = tokenizer.get_added_tokens_decoder()
    vocabulary = tokenizer.get_vocab(with_added_tokens=False)
    ids = {
        token: vocabulary[token] for token in sorted(vocabulary, key=vocabulary.get) if vocabulary[token] not in added
    }
    starts, inner = _starts_and_inner_parts(ids, tokenizer.model)
    candidates = [text for text in starts if len(text) > 1 and _is_word(text)]
    fragments = _prefixes(candidates, inner) | _endings(starts, inner)
    words = [text for text in starts if text not in fragments]
    added_words = [token.content.strip() for _, token in sorted(added.items()) if not token.special]
    added_words = [word for word in added_words if " " not in word]  # a phrase is no neighbour
    return sorted(filter(_is_word, dict.fromkeys(words + added_words)), key=lambda word: len(word) == 1)
