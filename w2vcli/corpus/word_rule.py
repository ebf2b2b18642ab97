"""What `--tokenizer words` takes for a word.

`fold` applies all that needs Unicode's tables, and leaves ASCII punctuation in place. `WORD` then decides which of that
punctuation belongs to a word. `kernels/words.py` is the compiled twin of `WORD`.
"""

import re
import string
import unicodedata
from collections.abc import Callable

from w2vcli.runtime.errors import DataError, import_extra, shown
from w2vcli.runtime.patterns import lazy_pattern

Cutter = Callable[[str], list[str]]  # cuts a run of a script that has no spaces into words

GAP = "|"  # parts two words, but is no white space, so that `5°-10°` holds no negative number
WHITE_SPACE = " \n"  # all that folding leaves of it
WORD_CHARACTERS = string.ascii_lowercase + string.digits + "_"  # and all that folding leaves outside ASCII
BEFORE_SIGN = WHITE_SPACE + '([{"=,:<>~'
BEFORE_SMILEY = WHITE_SPACE + string.ascii_lowercase + ".!?" + GAP
AFTER_LONE_EMOTICON = ".,!?"  # one of these may follow it, unless a word follows that
SMILEYS = (":)", ":(", ";)", ";(", ":-)", ":-(", ";-)", ":')", ":'(")  # these may follow a word directly
LONE_EMOTICONS = (":d", ":-d", ":p", ":-p", ";p", ":o", ":/", ":-/", ":*", "=)", "=(", "<3", "</3", "^_^", "-_-")

_LETTER = r"[a-z0-9_\x80-\U0010ffff]"
WORD = lazy_pattern(
    rf"""
    (?<![^{re.escape(BEFORE_SMILEY)}\x80-\U0010ffff]) (?:{"|".join(map(re.escape, SMILEYS))}) (?!{_LETTER})
    | (?<![^ \n]) (?:{"|".join(map(re.escape, LONE_EMOTICONS))})
      (?= \Z | [ \n] | [{AFTER_LONE_EMOTICON}] (?!{_LETTER}) )
    | [a-z]\# (?![a-z])                                         # c#
    | (?: (?<![^{re.escape(BEFORE_SIGN)}]) [-+]? \.? (?=[0-9]) )?  # -18, -.5
      {_LETTER}+
      (?: (?: ' | (?<=[0-9]) [.,] (?=[0-9]) ) {_LETTER}+ )*     # don't, 3.10
      (?: (?<=[a-z]) \+\+ (?![a-z]) )?                          # c++
    """,
    re.VERBOSE,
)

_PICTURES = "\u231a\u231b\u23e9-\u23fa\u2600-\u27bf\u2b05-\u2b07\u2b1b\u2b1c\u2b50\u2b55\U0001f000-\U0001faff"
_FLAG_LETTERS = "\U0001f1e6-\U0001f1ff"
_SKIN_TONES = "\U0001f3fb-\U0001f3ff"
_TAGS = "\U000e0020-\U000e007f"  # they spell the region of a flag such as Scotland's
_JOINER = "\u200d"
_HAN = "\u3005\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_KANA = "\u3041-\u30ff\u31f0-\u31ff"
_THAI_LAO_BURMESE_KHMER = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"

UNSPACED = lazy_pattern(f"[{_HAN}{_KANA}{_THAI_LAO_BURMESE_KHMER}]+")
_HAN_OR_OTHERS = lazy_pattern(f"[{_HAN}]|[^{_HAN}]+")
_PICTURE = lazy_pattern(f"[{_PICTURES}]")
_GLUE = lazy_pattern(f"[{_JOINER}{_TAGS}]")
_MODIFIED = f"[{_PICTURES}][{_SKIN_TONES}{_TAGS}]*"
_EMOJI_OR_GLUE = lazy_pattern(f"([{_FLAG_LETTERS}]{{2}}|{_MODIFIED}(?:{_JOINER}{_MODIFIED})*)|{_GLUE.pattern}")
_PAST_ALPHABETS = lazy_pattern("[^\0-\u0dff][^\n]*")  # from the first character that may be an emoji or unspaced
# Tatweel and the variation selectors.
_INVISIBLE = lazy_pattern("[\u034f\u0640\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")

_HEBREW = "[\u05b0-\u05ea]"
_INNER_MARKS = "\u00b7\u05f3\u05f4\u066b\u066c"  # punctuation that belongs to a word in some places
_OUTER_MARK = lazy_pattern(
    rf"""
    [{_INNER_MARKS}]
    (?<! l \u00b7 (?=l) )                       # Catalan's middle dot
    (?<! {_HEBREW} \u05f3 )                     # geresh
    (?<! {_HEBREW} \u05f4 (?={_HEBREW}) )       # gershayim
    (?<! \d [\u066b\u066c] (?=\d) )             # the Arabic separators of decimals and thousands
    """,
    re.VERBOSE,
)

_REPLACED = {
    "\n": "\n",
    "\u2019": "'",  # as word processors curl it
    "\u2212": "-",  # the minus sign
    "\u200b": " ",  # the space of no width, which parts words in Thai and Khmer
}
_RECOMPOSED = {
    "i\u0307": "i",  # Turkish İ in lower case
    "\u0e4d\u0e32": "\u0e33",  # NFKC splits the vowel AM, which ICU's dictionaries of Thai and Lao have whole
    "\u0ecd\u0eb2": "\u0eb3",
}


def _folded_character(character: str) -> str:
    category = unicodedata.category(character)
    if character in _REPLACED:
        return _REPLACED[character]
    if character <= " " or category[0] == "Z":
        return " "
    if character.isascii() or character in _INNER_MARKS or _GLUE.match(character):
        return character
    if category == "Cf" or _INVISIBLE.match(character):
        return ""
    if category in ("Ps", "Pi"):
        return '"'
    is_picture = category in ("So", "Sk", "Cn") and _PICTURE.match(character)  # Cn, if it is newer than Python
    return character if category[0] in "LMN" or is_picture else GAP


class _Folding(dict[int, str]):
    """A table for `str.translate` that fills as characters are met."""

    def __missing__(self, code: int) -> str:
        self[code] = _folded_character(chr(code))
        return self[code]


_FOLDING = _Folding()


def cut_by_dictionary(run: str) -> list[str]:
    if len(run) == 1:
        return [run]
    try:
        breakers = import_extra("icu4py.breakers", "languages")
    except DataError as error:
        raise DataError(f"the model's text was cut into words by ICU; to cut {shown(run)} alike, {error}") from None
    return list(breakers.WordBreaker(run, "und"))


def cut_at_han(run: str) -> list[str]:
    """Each Han character is a word, and so is each stretch between them."""
    return _HAN_OR_OTHERS.findall(run)


def _apart(words: list[str]) -> str:
    return GAP + GAP.join(words) + GAP


def _emoji_apart(match: re.Match[str]) -> str:
    """A joiner or a tag outside an emoji vanishes."""
    return _apart([match[1]]) if match[1] else ""


def _with_gaps(text: str, cut: Cutter) -> str:
    text = _EMOJI_OR_GLUE.sub(_emoji_apart, text)
    return UNSPACED.sub(lambda run: _apart(cut(run[0])), text)


def fold(text: str, cut: Cutter) -> str:
    """NFKC and lower case, without invisible characters, and with a gap around each emoji and each unspaced word."""
    text = text.replace("™", GAP)  # or NFKC would add `tm` to the word before it
    text = text.replace("\u00b4", "'")  # typed for an apostrophe; NFKC would make it a space and an accent
    text = unicodedata.normalize("NFKC", text).lower().translate(_FOLDING)
    text = _OUTER_MARK.sub(GAP, text)
    for parts, whole in _RECOMPOSED.items():
        text = text.replace(parts, whole)
    return _PAST_ALPHABETS.sub(lambda rest: _with_gaps(rest[0], cut), text)
