"""Tells raw text from text that is tokenised already, from ids and from code."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable

# A sample is judged in so many stretches, and most of them decide, so that a licence or one odd file does not.
_STRETCHES = 9
_SHORTEST_STRETCH = 600  # characters; fewer say too little
_LONGEST_STRETCH = 8000  # more say nothing new

# Shares of a stretch's tokens.
_LEAST_WORDS = 0.5  # with fewer words, it is ids, numbers or addresses
_MOST_CODE = 0.07  # code has about a fifth, and technical prose a hundredth
_LEAST_PUNCTUATED = 0.005  # edited prose has a tenth, and chat far less
_LEAST_SPLIT = 0.01  # punctuation that stands alone, and joined phrases
_LEAST_CAPITALISED = 0.02
_LEAST_SMALL_WORDS = 0.04  # such as "of" and "de", which even titles have, and lists of names or products lack

_SPLIT_PER_PUNCTUATED = 5  # raw French has a space before some marks, but not before so many times the others
_LONGEST_ABBREVIATION = 4  # letters, as in "corp.", which keeps its full stop in tokenised text

# Scripts without spaces, each with a mean length of a token that its words stay well below once they are cut.
_UNSPACED_SCRIPTS = (
    (re.compile("[\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"), 3.5),  # Chinese and Japanese
    (re.compile("[\u0e00-\u109f\u1780-\u17ff]"), 9.0),  # Thai, Lao, Tibetan, Burmese and Khmer
)
_LEAST_UNSPACED = 0.2  # of the characters

# These match a token's shape, in which "A" is a capital, "a" any other letter, and "!" punctuation beyond ASCII.
_WORD = re.compile(r"""[-"'(\[*#@!]*(?P<letters>[Aa]+(?:[-'!][Aa]+)*)(?P<end>[-"')\]*,.;:?!]*)""")
_CAPITALISED = re.compile("Aa+")
_SMALL_WORD = re.compile("aa?")
_PUNCTUATION = re.compile(r"[,.;:?!]")
_JOINED_PHRASE = re.compile("[Aa]+(?:_[Aa]+)+")
_CODE = re.compile(r"[Aa0_][(\[=].|[{}]|\);|::|->|^[-+*<>!:=]?==?$|^/[*/]|\*/$|^[(*]*_+[Aa]|AA_A|\$[Aa(_]|^#$")
_SPLIT_CLITICS = frozenset({"'s", "n't", "&apos;s", "&apos;t", "&quot;"})  # as the Penn Treebank and Moses have them


class _Shapes(dict[int, str]):
    """For `str.translate`."""

    def __missing__(self, code: int) -> str:
        self[code] = _shape_of(chr(code))
        return self[code]


def _shape_of(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Lu":
        return "A"
    if category[0] in "LM" or category == "Cf":
        return "a"
    if category[0] == "N":
        return "0"
    if character.isascii() or character.isspace():
        return character
    return "!"


_SHAPES = _Shapes()


def is_raw_text(sample: str) -> bool:
    stretches = stretches_of(sample)
    votes: Counter[bool] = Counter()
    for stretch in stretches:
        verdict = _is_raw(stretch.split())
        votes[verdict] += 1
        if 2 * votes[verdict] > len(stretches):
            return verdict
    return False


def stretches_of(sample: str) -> list[str]:
    """Parts of the sample that are spread evenly over it. There is at least one."""
    count = min(max(len(sample) // _SHORTEST_STRETCH, 1), _STRETCHES)
    step = len(sample) // count
    length = min(step, _LONGEST_STRETCH)
    return [sample[number * step : number * step + length] for number in range(count)]


def _is_raw(tokens: list[str]) -> bool:
    shapes = " ".join(tokens).translate(_SHAPES).split(" ")
    if not tokens:
        return False
    if _lacks_spaces(tokens):
        return True
    if _share(_matching(_CODE.search, shapes), tokens) > _MOST_CODE:
        return False
    if _share(_matching(_WORD.fullmatch, shapes), tokens) < _LEAST_WORDS:
        return False
    punctuated = _share(_punctuated_words(tokens, shapes), tokens)
    split = _share(_signs_of_tokenising(tokens, shapes), tokens)
    if punctuated >= _LEAST_PUNCTUATED and split < _SPLIT_PER_PUNCTUATED * punctuated:
        return True
    return split < _LEAST_SPLIT and _reads_as_titles(tokens, shapes)


def _matching(test: Callable[[str], object], items: list[str]) -> list[str]:
    """Those that pass the test. There are few distinct shapes, and each is tested once."""
    passing = set(filter(test, set(items)))
    return [item for item in items if item in passing]


def _share(some: list[str], tokens: list[str]) -> float:
    return len(some) / len(tokens)


def _lacks_spaces(tokens: list[str]) -> bool:
    """Whether much of the text is in a script without spaces, and has not been cut into words."""
    text = "".join(tokens)
    for script, longest_mean in _UNSPACED_SCRIPTS:
        characters = len(script.findall(text))
        if characters <= _LEAST_UNSPACED * len(text):
            continue
        runs = list(filter(script.search, tokens))
        if characters > longest_mean * len(runs):
            return True
    return False


def _punctuated_words(tokens: list[str], shapes: list[str]) -> list[str]:
    """Those with punctuation or an emoji stuck to their ends, unless they may be abbreviations."""
    seen = set(tokens)
    words = {shape: _WORD.fullmatch(shape) for shape in set(shapes)}
    punctuated = []
    for token, shape in zip(tokens, shapes):
        word = words[shape]
        if word is None or not _PUNCTUATION.search(word["end"]):
            continue
        is_short = len(word["letters"]) <= _LONGEST_ABBREVIATION
        may_be_abbreviation = word["end"] == "." and is_short and token[:-1] not in seen
        if not may_be_abbreviation:
            punctuated.append(token)
    return punctuated


def _signs_of_tokenising(tokens: list[str], shapes: list[str]) -> list[str]:
    return [token for token, shape in zip(tokens, shapes) if _is_split_off(token) or _JOINED_PHRASE.fullmatch(shape)]


def _is_split_off(token: str) -> bool:
    is_mark = len(token) == 1 and unicodedata.category(token) == "Po" and token not in "&*/#%:"
    return is_mark or token in _SPLIT_CLITICS


def _reads_as_titles(tokens: list[str], shapes: list[str]) -> bool:
    capitalised = _share(list(filter(_CAPITALISED.fullmatch, shapes)), tokens)
    small_words = _share(list(filter(_SMALL_WORD.fullmatch, shapes)), tokens)
    return capitalised >= _LEAST_CAPITALISED and small_words >= _LEAST_SMALL_WORDS
