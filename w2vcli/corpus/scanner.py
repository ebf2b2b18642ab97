"""The tokenizers' compiled half: from a block of text to the spans of its tokens."""

import string
from collections.abc import Callable, Sequence

import numpy as np

from w2vcli.corpus import first_word_rule, word_rule
from w2vcli.kernels import words
from w2vcli.kernels.scan import extract_foreign, find_tokens
from w2vcli.kernels.table import SLACK
from w2vcli.runtime.arrays import Array

_ASCII = [chr(code) for code in range(128)]
_SPARE_EDGES = 40  # the kernel writes edges in groups, and so past the last one


def _padded(text: bytes) -> Array:
    """The kernels read whole vectors, and so past the text's end."""
    return np.frombuffer(text + bytes(SLACK), np.uint8)


def _byte_folding(fold: Callable[[str], str]) -> Array:
    """Of ASCII. Python folds the other bytes."""
    return np.frombuffer("".join(map(fold, _ASCII)).encode().ljust(256), np.uint8)


def _byte_kinds() -> Array:
    emoticons = word_rule.SMILEYS + word_rule.LONE_EMOTICONS
    members = {
        words.IN_WORD: word_rule.WORD_CHARACTERS,
        words.IS_DIGIT: string.digits,
        words.IS_LETTER: string.ascii_lowercase,
        words.IS_SPACE: word_rule.WHITE_SPACE,
        words.MAY_PRECEDE_SIGN: word_rule.BEFORE_SIGN,
        words.MAY_FOLLOW_EMOTICON: word_rule.AFTER_LONE_EMOTICON,
        words.MAY_PRECEDE_SMILEY: word_rule.BEFORE_SMILEY,
        words.MAY_START_EMOTICON: "".join(emoticon[0] for emoticon in emoticons),
    }
    kinds = np.zeros(256, np.uint8)
    kinds[len(_ASCII) :] = words.IN_WORD | words.MAY_PRECEDE_SMILEY
    for kind, characters in members.items():
        kinds[list(characters.encode())] |= kind
    return kinds


def _byte_rows(texts: Sequence[str]) -> Array:
    """A row for each text, which ends in NUL."""
    width = max(map(len, texts)) + 1
    return np.array(texts, f"S{width}").view(np.uint8).reshape(-1, width)


def _read_only(data: Array) -> Array:
    """The same type as plain bytes, so that no kernel compiles twice."""
    view = data[:]
    view.flags.writeable = False
    return view


_FOLDING = _byte_folding(lambda character: word_rule.fold(character, word_rule.cut_at_han))
_FIRST_FOLDING = _byte_folding(first_word_rule.fold)
_KINDS = _byte_kinds()
_SMILEYS = _byte_rows(word_rule.SMILEYS)
_LONE_EMOTICONS = _byte_rows(word_rule.LONE_EMOTICONS)


class Scanner:
    """One thread's buffers.

    Each method returns some bytes, and each token's (start, end) in them. Those are valid until the next call.
    """

    def __init__(self) -> None:
        self._buffers: dict[str, Array] = {}

    def between_spaces(self, text: bytes) -> tuple[Array, Array]:
        return self._tokens(_padded(text), len(text), only_nul=False)

    def between_nuls(self, text: bytes) -> tuple[Array, Array]:
        return self._tokens(_padded(text), len(text), only_nul=True)

    def words(self, text: bytes, fold: Callable[[str], str]) -> tuple[Array, Array]:
        folded, size = self._fold(text, fold, _FOLDING)
        kept = self._buffer("kept", 2 * size + SLACK, np.uint8)
        size = words.keep_words(folded, size, _KINDS, _SMILEYS, _LONE_EMOTICONS, kept)
        return self._tokens(_read_only(kept), size, only_nul=False)

    def first_words(self, text: bytes) -> tuple[Array, Array]:
        folded, size = self._fold(text, first_word_rule.fold, _FIRST_FOLDING)
        words.blank_outer_apostrophes(folded, size)
        return self._tokens(_read_only(folded), size, only_nul=False)

    def _buffer(self, name: str, size: int, dtype: type) -> Array:
        """It grows by a quarter more than it must, so that blocks of about one size seldom need a new one."""
        if len(self._buffers.get(name, ())) < size:
            self._buffers[name] = np.empty(size + size // 4, dtype)
        return self._buffers[name]

    def _tokens(self, data: Array, size: int, only_nul: bool) -> tuple[Array, Array]:
        edges = self._buffer("edges", 2 * size + _SPARE_EDGES, np.int64)
        count = find_tokens(data, size, only_nul, edges)
        return data, edges[: 2 * count].reshape(count, 2)

    def _fold(self, text: bytes, fold: Callable[[str], str], byte_folding: Array) -> tuple[Array, int]:
        """Unicode's rules never reach across a space, so Python need only see the stretches that are not ASCII."""
        data = _padded(text)
        size = len(text)
        spans = self._buffer("edges", size + 2, np.int64)
        extracted = self._buffer("extracted", size + 1, np.uint8)
        count, used = extract_foreign(data, size, spans, extracted)
        foreign = extracted[:used].tobytes().decode(errors="ignore")  # a token past the limit may have been cut
        replacements = _padded(fold(foreign).encode())
        folded = self._buffer("folded", size + len(replacements) + 2 + SLACK, np.uint8)
        return folded, words.splice(data, size, spans, count, replacements, byte_folding, folded)
