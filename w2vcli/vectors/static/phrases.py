"""Added tokens that hold a space. Two pieces are joined again wherever such a token might lie across their cut.

That is so if the first piece ends with a word of a phrase, and the second starts with its next word. Even a match
inside longer words counts, since the library may reject that one and so miss another. Joining too often does no harm.
"""

import itertools
import string
from collections import defaultdict
from typing import Any

import numpy as np

from w2vcli.formats.strings import Strings
from w2vcli.kernels.table import SLACK
from w2vcli.runtime.arrays import Array, offsets_of
from w2vcli.vectors.static.prefixes import Prefixes

INNER_NEWLINE = b"\xff"  # in a piece, a newline within its text; UTF-8 never uses this byte
_MOST_CELLS = 1 << 26  # in the table of pairs
_VISIBLE = string.ascii_letters + string.digits + string.punctuation
_IS_PRINTABLE = np.isin(np.arange(256), list(f" {_VISIBLE}".encode()))


def _normalised(tokenizer: Any, text: str) -> str:
    return tokenizer.normalizer.normalize_str(text) if tokenizer.normalizer else text


def added_texts(tokenizer: Any) -> list[str]:
    """The added tokens of a `tokenizers.Tokenizer`, as they are looked for."""
    tokens = tokenizer.get_added_tokens_decoder().values()
    return [_normalised(tokenizer, token.content) if token.normalized else token.content for token in tokens]


def word_pairs(tokenizer: Any) -> set[tuple[bytes, bytes]]:
    """The neighbouring words of each phrase, with ASCII in lower case."""
    phrases = [text.encode().lower().split() for text in added_texts(tokenizer)]
    return {pair for words in phrases for pair in itertools.pairwise(words)}


def can_rejoin(tokenizer: Any) -> bool:
    """Whether `Phrases` finds every cut that an added token of this tokenizer may span."""
    tokens = tokenizer.get_added_tokens_decoder().values()
    spaced = [(token, text) for token, text in zip(tokens, added_texts(tokenizer)) if " " in text]
    if not spaced:
        return True
    if not all(token.normalized and text == " ".join(text.split()) for token, text in spaced):
        return False
    firsts, seconds = zip(*word_pairs(tokenizer))
    keeps_ascii = _normalised(tokenizer, _VISIBLE).lower() == _VISIBLE.lower()
    return keeps_ascii and len(set(firsts)) * len(set(seconds)) <= _MOST_CELLS


def _extensions(words: list[bytes]) -> dict[bytes, list[int]]:
    """For each start of a word, the numbers of the words that start so."""
    numbers = defaultdict(list)
    for number, word in enumerate(words):
        for length in range(1, len(word) + 1):
            numbers[word[:length]].append(number)
    return numbers


class Phrases:
    """A piece's tail is the longest first word that ends it, and its head the longest second word that starts it."""

    def __init__(self, tokenizer: Any, pairs: set[tuple[bytes, bytes]]) -> None:
        self._tokenizer = tokenizer
        reversed_firsts = sorted({first[::-1] for first, _ in pairs})
        seconds = sorted({second for _, second in pairs})
        self._tails = Prefixes(Strings.of_bytes(reversed_firsts))
        self._heads = Prefixes(Strings.of_bytes(seconds))
        tails_of = _extensions(reversed_firsts)
        heads_of = _extensions(seconds)
        self._joins = np.zeros((len(reversed_firsts) + 1, len(seconds) + 1), bool)  # -1, for none, indexes the last
        for first, second in pairs:
            self._joins[np.ix_(tails_of[first[::-1]], heads_of[second])] = True

    def _as_matched(self, pieces: Strings) -> Strings:
        unprintable_before = offsets_of(~_IS_PRINTABLE[pieces.text])
        texts = pieces.encoded()
        for piece in np.flatnonzero(np.diff(unprintable_before[pieces.offsets])):
            text = texts[piece].replace(INNER_NEWLINE, b"\n").decode()
            texts[piece] = _normalised(self._tokenizer, text).encode()
        return Strings.of_bytes([text.strip().lower() for text in texts])

    def tails_and_heads(self, pieces: Strings) -> tuple[Array, Array]:
        matched = self._as_matched(pieces)
        text = matched.text.tobytes()
        starts = matched.offsets[:-1]
        stops = matched.offsets[1:]
        heads, _ = self._heads.longest_at(np.frombuffer(text + bytes(SLACK), np.uint8), starts, stops)
        backwards = np.frombuffer(text[::-1] + bytes(SLACK), np.uint8)
        tails, _ = self._tails.longest_at(backwards, len(text) - stops, len(text) - starts)
        return tails, heads

    def joins(self, tails: Array, heads: Array) -> Array:
        """For each cut, from the tail before it and the head after it, whether it must be undone."""
        return self._joins[tails, heads]
