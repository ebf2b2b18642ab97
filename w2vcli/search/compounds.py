"""What a searcher may type as one word, though the tokenizer does not cut it so.

These are a hyphenated word without its hyphens, the parts between underscores, the word after an apostrophe, and the
pairs of characters in a script whose words no space ends.
"""

import unicodedata

from w2vcli.corpus.word_rule import WORD, cut_at_han, fold
from w2vcli.runtime.patterns import lazy_pattern

_HANGUL = "\uac00-\ud7a3"  # it has spaces, but its particles are joined to their words
_THAI_LAO_TIBETAN_BURMESE_KHMER = "\u0e01-\u0e4e\u0e81-\u0ece\u0f40-\u0fbc\u1000-\u103f\u1780-\u17d3"
_KANA = "\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\uff66-\uff9f"
_HAN = "\u3005\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_UNSPACED = _HANGUL + _THAI_LAO_TIBETAN_BURMESE_KHMER + _KANA + _HAN
_UNSPACED_RUN = lazy_pattern(f"[{_UNSPACED}]+")
# A word may be one Han character, or one Korean syllable before its particle.
_WORD_OF_ONE = lazy_pattern(f"[{_HAN}]|(?<![{_HANGUL}])[{_HANGUL}](?=[{_HANGUL}])")

_HYPHENS = "\u00ad\u2010\u2011"  # soft, true and non-breaking
_LETTER = r"[\w\u0300-\u036f\u064b-\u065f\u0900-\u0963]"  # `\w` has no marks
# A search for a fixed first character is quick, so the letter before that character is looked at second.
_FROM_FIRST_HYPHEN = lazy_pattern(f"-(?<={_LETTER}-){_LETTER}+(?:-{_LETTER}+)*")
_FIRST_PART = lazy_pattern(f"(?<!{_LETTER}){_LETTER}+\\Z")
_LONGEST_FIRST_PART = 24  # characters

_APOSTROPHES = "\u2019\u02bc\u00b4"  # curled, as a letter, and the accent that is typed for one
_LEAST_LETTERS_AFTER_APOSTROPHE = 3  # fewer are an ending, as in it's and we'll
_AFTER_APOSTROPHE = lazy_pattern(f"'(?<={_LETTER}')({_LETTER}{{{_LEAST_LETTERS_AFTER_APOSTROPHE},}})")


def is_unspaced(word: str) -> bool:
    return _UNSPACED_RUN.search(word) is not None


def _without_hyphens(text: str) -> list[str]:
    """`wifi` for Wi-Fi. A range or a date is no word, so 1-2 does not give 12."""
    words = []
    for rest in _FROM_FIRST_HYPHEN.finditer(text):
        if first := _FIRST_PART.search(text, max(rest.start() - _LONGEST_FIRST_PART, 0), rest.start()):
            words.append(first[0] + rest[0].replace("-", ""))
    return [unicodedata.normalize("NFKC", word).lower() for word in words if not word.isdigit()]


def _after_apostrophes(text: str) -> list[str]:
    """`eau` for l'eau. The thousands of 1'000 are no word."""
    return [
        unicodedata.normalize("NFKC", word).lower() for word in _AFTER_APOSTROPHE.findall(text) if word[0].isalpha()
    ]


def _between_underscores(text: str) -> list[str]:
    """`urgent` for _urgent_, and `retry` for max_retry_count. The tokenizer's rule says where such a word ends."""
    chunks = " ".join([chunk for chunk in text.split() if "_" in chunk])
    chunks = chunks.lower() if chunks.isascii() else fold(chunks, cut_at_han)
    words = [word for word in WORD.findall(chunks) if "_" in word]
    return WORD.findall(" ".join(words).replace("_", " "))


def _at_punctuation(text: str) -> list[str]:
    """Each search is made only if the text has its mark, which is far quicker to learn."""
    words = []
    if "_" in text:
        words += _between_underscores(text)
        text = text.replace("_", " ")  # so that _Wi-Fi_ gives what Wi-Fi does
    if "-" in text:
        words += _without_hyphens(text)
    if "'" in text:
        words += _after_apostrophes(text)
    return words


def _with_ascii_punctuation(text: str) -> str:
    for hyphen in _HYPHENS:
        text = text.replace(hyphen, "-")
    for apostrophe in _APOSTROPHES:
        text = text.replace(apostrophe, "'")
    return text


def _character_pairs(text: str) -> list[str]:
    pairs = _WORD_OF_ONE.findall(text)
    for found in _UNSPACED_RUN.findall(text):
        run = unicodedata.normalize("NFKC", found)
        pairs += [run[start : start + 2] for start in range(len(run) - 1)]
    return pairs


def compounds_of(text: str) -> list[str]:
    if text.isascii():
        return _at_punctuation(text)
    text = unicodedata.normalize("NFC", text)
    return _at_punctuation(_with_ascii_punctuation(text)) + _character_pairs(text)
