"""The keys that are spelt most like an unknown one."""

from collections.abc import Sequence

import numpy as np

from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import shown
from w2vcli.vectors.best import best_of

MOST_NAMED = 10  # unknown words in one message
_CANDIDATES = 400  # keys that are compared in full
_COMPARED_LENGTH = 100  # characters, since the time grows with the square of the length
_LEAST_IN_COMMON = 0.6  # the share of their letters that two words have in the same order; difflib's usual cutoff
_LETTER_BITS = 32
_BITS_SET = np.array([byte.bit_count() for byte in range(256)], np.uint8)


def _letter_sets(keys: Strings) -> Array:
    """For each key, a uint32 with a bit for each of its bytes modulo 32, which ignores the case of ASCII letters."""
    bits = np.uint32(1) << (keys.text & (_LETTER_BITS - 1)).astype(np.uint32)
    padded = np.append(bits, np.uint32(0))  # so that an empty last key has a place to start
    return np.bitwise_or.reduceat(padded, keys.offsets[:-1])


def _count_bits(sets: Array) -> Array:
    by_byte = _BITS_SET[sets.view(np.uint8)]
    counts = np.zeros(len(sets), np.uint8)
    for byte in range(sets.itemsize):  # faster than a sum along so short an axis
        counts += by_byte[byte :: sets.itemsize]
    return counts


class Speller:
    """Narrows the keys down by their letters and length, and compares only those in full."""

    def __init__(self, keys: Strings) -> None:
        self._keys = keys
        self._letters = _letter_sets(keys)
        self._lengths = np.diff(keys.offsets)

    def _candidates(self, word: str) -> list[int]:
        wanted = Strings.of_bytes([word.encode(errors="replace")])
        other_letters = _count_bits(self._letters ^ _letter_sets(wanted))
        distances = np.abs(self._lengths - len(wanted.text)) + other_letters
        return best_of(-distances.astype(np.float32), _CANDIDATES).tolist()

    def nearest(self, word: str, count: int = 3) -> list[str]:
        """Up to `count` keys, the most alike first, and the more frequent first among equals."""
        from rapidfuzz.distance import OSA, Indel

        wanted = word[:_COMPARED_LENGTH].casefold()
        close = []
        scores = []
        for row in sorted(self._candidates(word[:_COMPARED_LENGTH])):
            key = self._keys[row][:_COMPARED_LENGTH].casefold()
            in_common = Indel.normalized_similarity(wanted, key)
            if in_common >= _LEAST_IN_COMMON:
                close.append(self._keys[row])
                scores.append(in_common / 2 - OSA.distance(wanted, key))  # the fewest slips; a swap is one
        return [close[place] for place in best_of(np.array(scores), count)]

    def suggestions(self, words: Sequence[str]) -> str:
        """For the end of a message about unknown words."""
        pairs = []
        for word in words[:MOST_NAMED]:
            if close := self.nearest(word, 1):
                pairs.append(f"{shown(close[0])} for {shown(word)}")
        return f"; did you mean {', '.join(pairs)}?" if pairs else ""
