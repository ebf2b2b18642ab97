"""As `gensim.parsing.porter`: Porter's stemmer (1980), with the three changes of his own later programs.

Those leave words of two letters alone, turn -bli into -ble, and turn -logi into -log. Snowball's "porter" has none of
them, so its stems would miss words in a vocabulary that was stemmed with gensim.
"""

from collections.abc import Iterable

# Porter's steps 2, 3 and 4. In each, only the longest suffix that fits is tried.
_DOUBLE_SUFFIXES = {
    "ational": "ate",
    "tional": "tion",
    "enci": "ence",
    "anci": "ance",
    "izer": "ize",
    "bli": "ble",
    "alli": "al",
    "entli": "ent",
    "eli": "e",
    "ousli": "ous",
    "ization": "ize",
    "ation": "ate",
    "ator": "ate",
    "alism": "al",
    "iveness": "ive",
    "fulness": "ful",
    "ousness": "ous",
    "aliti": "al",
    "iviti": "ive",
    "biliti": "ble",
    "logi": "log",
}
_DERIVING_SUFFIXES = {"icate": "ic", "ative": "", "alize": "al", "iciti": "ic", "ical": "ic", "ful": "", "ness": ""}
_LAST_SUFFIXES = dict.fromkeys(
    "al ance ence er ic able ible ant ement ment ent ion ou ism ate iti ous ive ize".split(),  # noqa: SIM905
    "",
)
_MIN_LETTERS = 3


class PorterStemmer:
    def stem(self, w: str) -> str:
        word = w.lower()
        if len(word) < _MIN_LETTERS:
            return word
        word = _without_ed_or_ing(_singular(word))
        if word.endswith("y") and "v" in _shape(word[:-1]):
            word = word[:-1] + "i"
        word = _replace_suffix(word, _DOUBLE_SUFFIXES, min_measure=1)
        word = _replace_suffix(word, _DERIVING_SUFFIXES, min_measure=1)
        if not word.endswith("ion") or word.endswith(("sion", "tion")):
            word = _replace_suffix(word, _LAST_SUFFIXES, min_measure=2)
        return _tidy_end(word)

    def stem_sentence(self, txt: str) -> str:
        return " ".join(map(self.stem, txt.split()))

    def stem_documents(self, docs: Iterable[str]) -> list[str]:
        return [self.stem_sentence(document) for document in docs]


def _shape(word: str) -> str:
    """A "v" for each vowel and a "c" for each consonant. After a consonant, y is a vowel."""
    shape = ""
    for letter in word:
        is_vowel = letter in "aeiou" or (letter == "y" and shape.endswith("c"))
        shape += "v" if is_vowel else "c"
    return shape


def _measure(word: str) -> int:
    """Porter's m, which is roughly the number of syllables."""
    return _shape(word).count("vc")


def _is_short_syllable(word: str) -> bool:
    return _measure(word) == 1 and _shape(word).endswith("cvc") and word[-1] not in "wxy"


def _singular(word: str) -> str:
    if word.endswith(("sses", "ies")):
        return word[:-2]
    return word if word.endswith("ss") else word.removesuffix("s")


def _without_ed_or_ing(word: str) -> str:
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) else word
    stem = word.removesuffix("ed") if word.endswith("ed") else word.removesuffix("ing")
    if stem == word or "v" not in _shape(stem):
        return word
    if stem.endswith(("at", "bl", "iz")):
        return stem + "e"
    if stem.endswith(stem[-1] * 2) and _shape(stem).endswith("c"):
        return stem if stem[-1] in "lsz" else stem[:-1]
    return stem + "e" if _is_short_syllable(stem) else stem


def _replace_suffix(word: str, replacements: dict[str, str], min_measure: int) -> str:
    suffix = max(filter(word.endswith, replacements), key=len, default=None)
    if suffix is None:
        return word
    stem = word.removesuffix(suffix)
    return stem + replacements[suffix] if _measure(stem) >= min_measure else word


def _tidy_end(word: str) -> str:
    if word.endswith("e") and _measure(word) and not _is_short_syllable(word[:-1]):
        word = word[:-1]
    if word.endswith("ll") and _measure(word) > 1:
        word = word[:-1]
    return word
