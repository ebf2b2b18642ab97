"""What `--tokenizer words` takes for a word in files of format versions 1 and 2. It must never change."""

import re
import unicodedata

WORD = re.compile(r"[^ '\n]+(?:'[^ '\n]+)*")
SENTENCE_END = re.compile(r"[.!?;…](?!\w)|[。！？；]")


class _Folding(dict[int, str]):
    """For `str.translate`: a separator becomes a space, and a Han character gets one on each side."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character in "'\u2019":  # as typed, and as word processors curl it
            folded = "'"
        elif character in "\u3005\u3007" or unicodedata.name(character, "").startswith(("CJK UNI", "CJK COMPAT")):
            folded = f" {character} "
        elif character in "_\n" or unicodedata.category(character)[0] in "LMN":
            folded = character
        else:
            folded = " "
        self[code] = folded
        return folded


_FOLDING = _Folding()


def fold(text: str) -> str:
    """NFKC and lower case, with nothing left but word characters, apostrophes, spaces and newlines."""
    return unicodedata.normalize("NFKC", text).lower().translate(_FOLDING)
