"""The tokenizers in plain Python, for queries. `scanner.py` gives the same tokens from compiled code."""

import re
import unicodedata

SEPARATORS = " \t\n\v\f\r\0"
_WHITESPACE_TOKEN = re.compile(f"[^{SEPARATORS}]+")
_WORD = re.compile(r"[^ '\n]+(?:'[^ '\n]+)*")


class _Folding(dict[int, str]):
    """For `str.translate`: a separator becomes a space, and a Han character gets one on each side."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character in "'\u2019":  # as typed, and as word processors curl it
            folded = "'"
        elif character in "\u3005\u3007" or unicodedata.name(character, "").startswith(("CJK UNI", "CJK COMPAT")):
            folded = f" {character} "
        else:
            folded = character if character in "_\n" or unicodedata.category(character)[0] in "LMN" else " "
        self[code] = folded
        return folded


_FOLDING = _Folding()


def fold(text: str) -> str:
    """NFKC and lower case, with nothing left but word characters, apostrophes, spaces and newlines."""
    return unicodedata.normalize("NFKC", text).lower().translate(_FOLDING)


def tokenize(text: str, tokenizer: str) -> list[str]:
    return _WORD.findall(fold(text)) if tokenizer == "words" else _WHITESPACE_TOKEN.findall(text)


def looks_like_prose(text: str) -> bool:
    """Whether many words have capitals, and many have punctuation stuck to them."""
    tokens = text[:100_000].split()
    stuck = sum(len(token) > 2 and token[-1] in ",.;:?!" and token[-2].isalpha() for token in tokens)
    return len(tokens) >= 20 and stuck > 0.03 * len(tokens) and sum(map(str.istitle, tokens)) > 0.02 * len(tokens)
