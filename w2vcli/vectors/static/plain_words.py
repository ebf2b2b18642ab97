"""BERT's WordPiece for words of ASCII letters and digits, many at once. The library takes ten times as long for them.

Such a word is only put in lower case. It then loses its longest start that is a token, again and again.
"""

import string
from typing import Any

import numpy as np

from w2vcli.formats.strings import Strings
from w2vcli.kernels.table import SLACK
from w2vcli.runtime.arrays import Array, offsets_of
from w2vcli.vectors.static.cuts import is_like_bert
from w2vcli.vectors.static.phrases import added_texts
from w2vcli.vectors.static.prefixes import Prefixes

_LONGEST = 24  # letters; longer words are rare, and each letter costs a round
_IS_PLAIN = np.isin(np.arange(256), list((string.ascii_letters + string.digits).encode()))


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isalnum()


def has_plain_words(tokenizer: Any) -> bool:
    """Whether `PlainWords` gives what this `tokenizers.Tokenizer` does."""
    is_wordpiece = type(tokenizer.model).__name__ == "WordPiece"
    return is_wordpiece and is_like_bert(tokenizer) and not any(map(_is_plain, added_texts(tokenizer)))


class _Tokens:
    """Those that have a prefix, by the text that follows it."""

    def __init__(self, vocabulary: dict[str, int], prefix: str) -> None:
        tokens = [token for token in vocabulary if token.startswith(prefix) and token != prefix]
        self._prefixes = Prefixes(Strings.of(token.removeprefix(prefix) for token in tokens))
        self._ids = np.array([*map(vocabulary.__getitem__, tokens), -1], np.int64)  # -1 indexes the last

    def longest_at(self, data: Array, starts: Array, stops: Array) -> tuple[Array, Array]:
        """The id of the longest token that starts each span, or -1, and where that token ends."""
        numbers, ends = self._prefixes.longest_at(data, starts, stops)
        return self._ids[numbers], ends


class PlainWords:
    def __init__(self, tokenizer: Any) -> None:
        vocabulary = tokenizer.get_vocab(with_added_tokens=False)
        self._first_tokens = _Tokens(vocabulary, "")
        self._later_tokens = _Tokens(vocabulary, tokenizer.model.continuing_subword_prefix)
        self._longest = min(_LONGEST, tokenizer.model.max_input_chars_per_word)
        self._lowercase = tokenizer.normalizer.lowercase

    def _spans(self, pieces: Strings) -> tuple[Array, Array, Array]:
        """The pieces that are a plain word, perhaps after a space, and where those words start and stop."""
        stops = pieces.offsets[1:]
        starts = pieces.offsets[:-1] + np.where(pieces.text[pieces.offsets[:-1]] == ord(" "), 1, 0)
        others_before = offsets_of(~_IS_PLAIN[pieces.text])
        is_plain = (others_before[stops] == others_before[starts]) & (starts < stops)
        plain = np.flatnonzero(is_plain & (stops - starts <= self._longest))
        return plain, starts[plain], stops[plain]

    def tokenize(self, pieces: Strings) -> tuple[Array, Array]:
        """How many tokens each piece has, and all of their ids. A piece that is left to the library has none."""
        text = pieces.text.tobytes()
        data = np.frombuffer((text.lower() if self._lowercase else text) + bytes(SLACK), np.uint8)
        waiting, starts, stops = self._spans(pieces)
        ids = np.full((len(pieces), self._longest), -1, np.int64)
        for place in range(self._longest):
            tokens = self._later_tokens if place else self._first_tokens
            found, ends = tokens.longest_at(data, starts, stops)
            ids[waiting, place] = found
            ids[waiting[found < 0]] = -1
            goes_on = (found >= 0) & (ends < stops)
            waiting = waiting[goes_on]
            starts = ends[goes_on]
            stops = stops[goes_on]
        return np.count_nonzero(ids >= 0, axis=1), ids[ids >= 0]
