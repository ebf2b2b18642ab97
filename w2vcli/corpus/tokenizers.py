"""Tokenizers: the rules that cut text into tokens.

Each rule is written twice. `split` is plain Python, so that a query loads no kernel. `scan` gives the same tokens for a
block of a corpus, on compiled code.
"""

import abc
import dataclasses
import importlib.util
import re
import unicodedata
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, TypeVar

from w2vcli.corpus import first_word_rule, word_rule
from w2vcli.corpus.joining import SENTENCE_BREAK, Joining
from w2vcli.runtime import limits

if TYPE_CHECKING:
    from w2vcli.corpus.scanner import Scanner
    from w2vcli.runtime.arrays import Array

SEPARATORS = " \t\n\v\f\r\0"
_WHITESPACE_TOKEN = re.compile(f"[^{SEPARATORS}]+")
_SENTENCE_END = re.compile(r"[.!?…](?!\w)|;(?!\w|-?[()])|[。！？；]")  # but not the eyes of `;)`
_CONTEXT = 32  # characters on each side of a cut that are checked; more than a word or an emoji has


Self = TypeVar("Self", bound="Tokenizer")


@dataclasses.dataclass(frozen=True)
class Tokenizer(abc.ABC):
    """A rule for cutting text, and perhaps the phrases that are then joined and the stop words that are dropped."""

    name: ClassVar[str]  # as --tokenizer has it
    rule: ClassVar[str]  # as files have it; a name gets a new rule whenever its tokens change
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
        """The lists of strings that a file must keep beside the rule. A tokenizer with a vocabulary adds it here."""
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
        return text

    def last_boundary(self, data: bytes) -> int:
        """The length of the longest start of `data` that ends between two tokens."""
        boundary = 0
        for separator in self.separators.encode():
            boundary = max(boundary, data.rfind(separator, boundary) + 1)
        return boundary


class Whitespace(Tokenizer):
    """Splits at ASCII white space and NUL, and changes nothing else."""

    name = "whitespace"
    rule = "whitespace"

    def split(self, text: str) -> list[str]:
        return _WHITESPACE_TOKEN.findall(text)

    def scan(self, text: bytes, scanner: "Scanner") -> "tuple[Array, Array]":
        return scanner.between_spaces(text)


class Given(Tokenizer):
    """For tokens that a caller has cut already. They are joined by NUL, so that they may hold spaces."""

    name = "given"
    rule = "given"
    separators = "\0\n"

    def split(self, text: str) -> list[str]:
        return [token for token in re.split("[\0\n]", text) if token]

    def scan(self, text: bytes, scanner: "Scanner") -> "tuple[Array, Array]":
        return scanner.between_nuls(text)


class _Prose(Tokenizer):
    """What the rules of `--tokenizer words` share."""

    name = "words"
    drops_punctuation = True

    def last_boundary(self, data: bytes) -> int:
        boundary = super().last_boundary(data)
        if len(data) - boundary <= limits.TOKEN_BYTES:
            return boundary
        return boundary + self._last_boundary_without_spaces(data[boundary:])

    def _last_boundary_without_spaces(self, data: bytes) -> int:
        """Chinese has no spaces, so look for a place where a cut changes no token, and first at punctuation."""
        text = data.decode(errors="surrogateescape")
        last = len(text) - _CONTEXT
        first = max(last - limits.TOKEN_BYTES, 0)
        for place in sorted(range(last, first, -1), key=lambda place: unicodedata.category(text[place])[0] != "P"):
            before = text[max(place - _CONTEXT, 0) : place]
            after = text[place : place + _CONTEXT]
            if self.split(before) + self.split(after) == self.split(before + after):
                return len(text[:place].encode(errors="surrogateescape"))
        return 0


class Words(_Prose):
    """For raw prose: words, numbers, emoji and emoticons, in lower case. ICU cuts the scripts that have no spaces."""

    rule = "words-2-icu"

    def fold(self, text: str) -> str:
        return word_rule.fold(text, word_rule.cut_by_dictionary)

    def split(self, text: str) -> list[str]:
        return word_rule.WORD.findall(self.fold(text))

    def scan(self, text: bytes, scanner: "Scanner") -> "tuple[Array, Array]":
        return scanner.words(text, self.fold)

    def with_sentence_breaks(self, text: str) -> str:
        """The mark stays on both sides of the break, since a sign or an emoticon depends on its neighbours."""
        return _SENTENCE_END.sub(rf"\g<0> {SENTENCE_BREAK}\g<0>", text)


class WordsWithoutIcu(Words):
    """The rule of a model that was trained without the `languages` extra, wherever that model is used."""

    rule = "words-2"

    def fold(self, text: str) -> str:
        return word_rule.fold(text, word_rule.cut_at_han)


class FirstWords(_Prose):
    """The rule of format versions 1 and 2: runs of letters, marks and digits, after NFKC and in lower case."""

    rule = "words"

    def split(self, text: str) -> list[str]:
        return first_word_rule.WORD.findall(first_word_rule.fold(text))

    def scan(self, text: bytes, scanner: "Scanner") -> "tuple[Array, Array]":
        return scanner.first_words(text)

    def with_sentence_breaks(self, text: str) -> str:
        return first_word_rule.SENTENCE_END.sub(f" {SENTENCE_BREAK} ", text)


WHITESPACE = Whitespace()
WORDS = Words() if importlib.util.find_spec("icu4py") else WordsWithoutIcu()
GIVEN = Given()
TOKENIZERS = {tokenizer.name: tokenizer for tokenizer in (WHITESPACE, WORDS)}  # those that a user may name
STORED_TOKENIZERS = {tokenizer.rule: tokenizer for tokenizer in (WHITESPACE, FirstWords(), Words(), WordsWithoutIcu())}


def keeping_rule(asked: Tokenizer | None, stored: Tokenizer | None) -> Tokenizer | None:
    """A stored model's rule with the caller's lists, unless the caller asks for a tokenizer of another name."""
    if stored is None or (asked and asked.name != stored.name):
        return asked
    return stored.with_joining(asked.joining if asked else None)
