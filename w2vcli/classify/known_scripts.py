"""How much of a text is in scripts that a static model knows.

Such a model gives any text a vector. An English one spells Russian letter by letter, and that vector means nothing.
"""

import functools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from w2vcli.runtime.arrays import Array

# A script is known if it has this many of the model's words, or this share of them. English BERT has 244 Han ones.
_ENOUGH_WORDS = 300
_ENOUGH_SHARE = 0.05


@functools.cache
def _script_of(character: str) -> str:
    """The first word of a letter's name in Unicode, such as LATIN. It is empty for any other character."""
    if not character.isalpha():
        return ""
    return unicodedata.name(unicodedata.normalize("NFKC", character)[0], "").partition(" ")[0]


def _by_script(characters: Iterable[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for character, count in Counter(characters).items():
        if script := _script_of(character):
            counts[script] += count
    return counts


class KnownScripts:
    def __init__(self, words: Iterable[str]) -> None:
        counts = _by_script(word[0] for word in words if word)
        enough = min(_ENOUGH_WORDS, _ENOUGH_SHARE * counts.total())
        self._scripts = {script for script, count in counts.items() if count >= enough}

    def shares(self, texts: Sequence[str]) -> Array:
        """Of each text's letters. A text with no letter has 1."""
        return np.fromiter(map(self._share, texts), np.float32, len(texts))

    def _share(self, text: str) -> float:
        if text.isascii() and "LATIN" in self._scripts:
            return 1.0
        counts = _by_script(text)
        if not counts:
            return 1.0
        return sum(counts[script] for script in self._scripts) / counts.total()
