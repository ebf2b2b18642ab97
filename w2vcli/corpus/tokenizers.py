"""Tokenizers: the rules that cut text into tokens.

Each rule is written twice. `split` is plain Python, so that a query loads no kernel. `scan` gives the same tokens for a
block of a corpus, on compiled code.
"""

import abc
import dataclasses
import re
import unicodedata
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, TypeVar

from w2vcli.corpus.joining import SENTENCE_BREAK, Joining
from w2vcli.runtime import limits

if TYPE_CHECKING:
    from w2vcli.corpus.scanner import Scanner
    from w2vcli.runtime.arrays import Array

SEPARATORS = " \t\n\v\f\r\0"
_WHITESPACE_TOKEN = re.compile(f"[^{SEPARATORS}]+")
_WORD = re.compile(r"[^ '\n]+(?:'[^ '\n]+)*")
_SENTENCE_END = re.compile(r"[.!?;…](?!\w)|[。！？；]")
_CHARACTER_BYTES = 4  # at most, in UTF-8

# Text is taken for raw prose if more than these shares of its first tokens end in punctuation, and start in a capital.
_PROSE_PUNCTUATED = 0.03
_PROSE_CAPITALISED = 0.02
_PROSE_SAMPLE = 100_000  # characters
_PROSE_LEAST_TOKENS = 20  # fewer say too little

Self = TypeVar("Self", bound="Tokenizer")


@dataclasses.dataclass(frozen=True)
class Tokenizer(abc.ABC):
    """A rule for cutting text, and perhaps the phrases that are then joined and the stop words that are dropped."""

    name: ClassVar[str]  # as --tokenizer and the files have it
    separators: ClassVar[str] = SEPARATORS  # characters that are never inside a token
    drops_punctuation: ClassVar[bool] = False
    joining: Joining | None = None

    @abc.abstractmethod
    def split(self, text: str) -> list[str]:
        """The text's tokens, before any joining."""

    @abc.abstractmethod
    def scan(self, text: bytes, scanner: "Scanner") -> "tuple[Array, Array]":
        """As `split`: some bytes, and each token's (start, end) in them. A newline starts at -1."""

    def tokens(self, text: str) -> list[str]:
        """The text as a model reads it: with its phrases joined, and without its stop words."""
        if self.joining is None:
            return self.split(text)
        return self.joining.apply(self.split(self.with_sentence_breaks(text)))

    def with_joining(self: Self, joining: Joining | None) -> Self:
        return dataclasses.replace(self, joining=joining)

    def stored_lists(self) -> dict[str, list[str]]:
        """The lists of strings that a file must keep beside the name. A tokenizer with a vocabulary adds it here."""
        if self.joining is None:
            return {}
        return {"joining": ["\n".join(sorted(self.joining.phrases)), "\n".join(sorted(self.joining.stop_words))]}

    def with_stored_lists(self: Self, read_list: Callable[[str, int | None], list[str] | None]) -> Self:
        """The reverse of `stored_lists`. `read_list` takes a list's name and its length, if that is fixed."""
        stored = read_list("joining", 2)
        if stored is None:
            return self
        phrases = frozenset(stored[0].split("\n")) - {""}
        stop_words = frozenset(stored[1].split("\n")) - {""}
        return self.with_joining(Joining(phrases, stop_words))

    def with_sentence_breaks(self, text: str) -> str:
        """Where punctuation is dropped, a token that joins nothing takes the place of each sentence's end."""
        return _SENTENCE_END.sub(f" {SENTENCE_BREAK} ", text) if self.drops_punctuation else text

    def last_boundary(self, data: bytes) -> int:
        """The length of the longest start of `data` that ends between two tokens."""
        boundary = 0
        for separator in self.separators.encode():
            boundary = max(boundary, data.rfind(separator, boundary) + 1)
        return boundary


class Whitespace(Tokenizer):
    """Splits at ASCII white space and NUL, and changes nothing else."""

    name = "whitespace"

    def split(self, text: str) -> list[str]:
        return _WHITESPACE_TOKEN.findall(text)

    def scan(self, text: bytes, scanner: "Scanner") -> "tuple[Array, Array]":
        return scanner.between_spaces(text)


class Given(Tokenizer):
    """For tokens that a caller has cut already. They are joined by NUL, so that they may hold spaces."""

    name = "given"
    separators = "\0\n"

    def split(self, text: str) -> list[str]:
        return [token for token in re.split("[\0\n]", text) if token]

    def scan(self, text: bytes, scanner: "Scanner") -> "tuple[Array, Array]":
        return scanner.between_nuls(text)


class Words(Tokenizer):
    """For raw prose: runs of letters, marks and digits, after NFKC and in lower case."""

    name = "words"
    drops_punctuation = True

    def split(self, text: str) -> list[str]:
        return _WORD.findall(fold(text))

    def scan(self, text: bytes, scanner: "Scanner") -> "tuple[Array, Array]":
        return scanner.folded_words(text)

    def last_boundary(self, data: bytes) -> int:
        boundary = super().last_boundary(data)
        if len(data) - boundary <= limits.TOKEN_BYTES:
            return boundary
        return boundary + _last_boundary_without_spaces(data[boundary:])


def _last_boundary_without_spaces(data: bytes) -> int:
    """Chinese has no spaces, so look for a character before which folding puts one."""
    text = data.decode(errors="surrogateescape")
    last = len(text) - _CHARACTER_BYTES - 1  # clear of a character that the block's end has cut
    first = max(len(text) - limits.TOKEN_BYTES, 0)
    for place in range(last, first, -1):
        before = text[place - 1]
        after = text[place : place + 2]
        if fold(text[place]).startswith(" ") and fold(before + after) == fold(before) + fold(after):
            return len(text[:place].encode(errors="surrogateescape"))
    return 0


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


WHITESPACE = Whitespace()
WORDS = Words()
GIVEN = Given()
TOKENIZERS = {tokenizer.name: tokenizer for tokenizer in (WHITESPACE, WORDS)}  # those that a user or a file may name


def looks_like_prose(text: str) -> bool:
    """Whether many words have capitals, and many have punctuation stuck to them."""
    tokens = text[:_PROSE_SAMPLE].split()
    if len(tokens) < _PROSE_LEAST_TOKENS:
        return False
    punctuated = [token for token in tokens if len(token) > 2 and token[-1] in ",.;:?!" and token[-2].isalpha()]
    capitalised = [token for token in tokens if token.istitle()]
    return len(punctuated) > _PROSE_PUNCTUATED * len(tokens) and len(capitalised) > _PROSE_CAPITALISED * len(tokens)
