"""Folding: the one form of all the spellings that a searcher takes for the same word."""

import unicodedata

# The blocks whose marks writers may leave out: accents, and the vowel marks of Hebrew, Arabic and Syriac.
# The marks of other scripts, such as Devanagari and Thai, are letters in all but name.
_OPTIONAL_MARKS = range(0x0300, 0x0750)
_DROPPED = "\u0640\u093c"  # Arabic's stretching line, and Devanagari's dot for borrowed sounds
_PLAIN_LETTERS = {  # for letters that Unicode does not take apart
    "ı": "i",
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "ð": "d",
    "ħ": "h",
    "æ": "ae",
    "œ": "oe",
    "ٱ": "ا",
    "ى": "ي",
    "ی": "ي",
    "ک": "ك",
    "ة": "ه",
    "\u0901": "\u0902",  # Devanagari's two signs for a nasal
}


class _PlainCharacters(dict[int, str]):
    """For `str.translate`."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category == "Cf" or character in _DROPPED or (category == "Mn" and code in _OPTIONAL_MARKS):
            plain = ""
        elif category == "Nd":
            plain = str(unicodedata.digit(character))
        else:
            plain = _PLAIN_LETTERS.get(character, character)
        self[code] = plain
        return plain


_PLAIN_CHARACTERS = _PlainCharacters()


def folded(word: str) -> str:
    """Without case, accents, optional vowel marks, invisible characters and a number's plus sign."""
    if not word.isascii():
        taken_apart = unicodedata.normalize("NFKD", word).casefold()
        word = unicodedata.normalize("NFC", taken_apart.translate(_PLAIN_CHARACTERS))
    return word.lower().lstrip("+") or word


def is_made_of_letters(word: str) -> bool:
    """Marks and apostrophes count as letters. So this is a word of a language, and no number, id or symbol."""
    if word.isalpha():
        return True
    return bool(word) and all(letter == "'" or unicodedata.category(letter)[0] in "LM" for letter in word)
