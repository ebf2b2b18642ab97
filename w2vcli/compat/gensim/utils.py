"""As `gensim.utils`: its tokenizer, and the answers of a `trim_rule`."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import IO, Any

from xopen import xopen

from w2vcli.formats.atomic import atomic_write, check_outputs

__all__ = [
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "deaccent",
    "open",
    "save_as_line_sentence",
    "simple_preprocess",
    "to_unicode",
    "to_utf8",
    "tokenize",
]

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = 0, 1, 2
_LETTERS = re.compile(r"[^\W\d]+")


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
    check_outputs([os.fspath(filename)], [])
    with atomic_write(os.fspath(filename)) as file:
        file.writelines(f"{' '.join(sentence)}\n".encode() for sentence in corpus)
