"""As `gensim.utils`: its tokenizer, and the trimming of a vocabulary."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from xopen import xopen

from w2vcli.formats.atomic import atomic_write, check_outputs

__all__ = [
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "deaccent",
    "keep_vocab_item",
    "open",
    "prune_vocab",
    "save_as_line_sentence",
    "simple_preprocess",
    "to_unicode",
    "to_utf8",
    "tokenize",
]

# The answers of a `trim_rule`, which is given a word, its count and the least count that is kept by default.
RULE_DEFAULT = 0
RULE_DISCARD = 1
RULE_KEEP = 2
TrimRule = Callable[[Any, int, int], int | None] | None

_LETTERS = re.compile(r"[^\W\d]+")


def keep_vocab_item(word: Any, count: int, min_count: int, trim_rule: TrimRule = None) -> bool:
    verdict = trim_rule(word, count, min_count) if trim_rule else RULE_DEFAULT
    return verdict == RULE_KEEP or (count >= min_count and verdict != RULE_DISCARD)


def prune_vocab(vocab: dict[Any, int], min_reduce: int, trim_rule: TrimRule = None) -> int:
    """Remove the words that are rarer than `min_reduce`, and return the sum of their counts."""
    rare_words = [word for word, count in vocab.items() if not keep_vocab_item(word, count, min_reduce, trim_rule)]
    return sum(map(vocab.pop, rare_words))


def open(uri: str | os.PathLike[str], mode: Any = "r", **text_options: Any) -> IO[Any]:
    """A local file, compressed or not. As in gensim, an `encoding` makes it text whatever the mode says."""
    if text_options.get("encoding"):
        mode = mode.replace("b", "t")
    return xopen(os.path.expanduser(uri), mode, **text_options)


def to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    return text if isinstance(text, str) else str(text, encoding, errors)


def to_utf8(text: str | bytes, errors: str = "strict", encoding: str = "utf8") -> bytes:
    return to_unicode(text, encoding, errors).encode()


def deaccent(text: str | bytes) -> str:
    parts = unicodedata.normalize("NFD", to_unicode(text))
    return unicodedata.normalize("NFC", "".join(part for part in parts if unicodedata.category(part) != "Mn"))


def tokenize(
    text: str | bytes,
    lowercase: bool = False,
    deacc: bool = False,
    encoding: str = "utf8",
    errors: str = "strict",
    to_lower: bool = False,
    lower: bool = False,
) -> Iterator[str]:
    """Runs of letters and underscores."""
    text = to_unicode(text, encoding, errors)
    text = text.lower() if lowercase or to_lower or lower else text
    return iter(_LETTERS.findall(deaccent(text) if deacc else text))


def simple_preprocess(doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15) -> list[str]:
    """Lower-case tokens of these lengths, without those that start with an underscore."""
    tokens = tokenize(doc, lower=True, deacc=deacc, errors="ignore")
    return [token for token in tokens if min_len <= len(token) <= max_len and token[0] != "_"]


def save_as_line_sentence(corpus: Iterable[Iterable[str]], filename: str | os.PathLike[str]) -> None:
    """As `corpus_file` and `LineSentence` read it."""
    path = os.path.expanduser(filename)
    check_outputs([path], [])
    with atomic_write(path) as file:
        file.writelines(f"{' '.join(sentence)}\n".encode() for sentence in corpus)
