"""The keys that are spelt most like an unknown one."""

from collections.abc import Sequence

import numpy as np

from w2vcli.formats.strings import Strings
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import shown

_CANDIDATES = 400
_BITS_SET = np.array([value.bit_count() for value in range(256)], np.uint8)


def _letter_sets(keys: Strings) -> Array:
    """A bit for each byte value modulo 32, which also ignores the case of ASCII letters."""
    bits = np.append(np.uint32(1) << (keys.text & 31).astype(np.uint32), np.uint32(0))
    return np.bitwise_or.reduceat(bits, keys.offsets[:-1])


class Speller:
    """Narrows the keys down by their letters and length, and compares only those in full."""

    def __init__(self, keys: Strings) -> None:
        self._keys, self._letters, self._lengths = keys, _letter_sets(keys), np.diff(keys.offsets)

    def nearest(self, word: str, count: int = 3) -> list[str]:
        import difflib

        wanted = Strings.of_bytes([word[:100].encode(errors="replace")])
        differing = _BITS_SET[(self._letters ^ _letter_sets(wanted)).view(np.uint8)]
        distance = np.abs(self._lengths - len(wanted.text)) + sum(differing[part::4] for part in range(4))
        candidates = np.argsort(np.minimum(distance, 255).astype(np.uint8), kind="stable")[:_CANDIDATES]
        matcher, scored = difflib.SequenceMatcher(b=word[:100].casefold()), []
        for row in candidates.tolist():
            matcher.set_seq1(self._keys[row][:100].casefold())
            if matcher.quick_ratio() >= 0.6 and (ratio := matcher.ratio()) >= 0.6:
                scored.append((-ratio - matcher.quick_ratio() / 2, row))  # the second term forgives swapped letters
        return [self._keys[row] for _, row in sorted(scored)[:count]]

    def suggestions(self, words: Sequence[str]) -> str:
        """For the end of a message about unknown words."""
        pairs = [f"{shown(close[0])} for {shown(word)}" for word in words[:10] if (close := self.nearest(word, 1))]
        return f"; did you mean {', '.join(pairs)}?" if pairs else ""
