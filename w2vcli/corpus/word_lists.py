"""The files that list phrases, stop words or connectors."""

import dataclasses
import re
from collections.abc import Iterator

from w2vcli.corpus.joining import Joining
from w2vcli.corpus.tokenizers import WHITESPACE, Tokenizer
from w2vcli.formats.decoding import Decoding
from w2vcli.formats.streams import name_of, read_lines
from w2vcli.runtime import limits
from w2vcli.runtime.errors import DataError, shown

ENGLISH_CONNECTORS = frozenset(
    ["a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with", "without"]
)
_SCORE = re.compile(r"-?\d*[.,．]?\d+([eE][-+]?\d+)?")
_QUOTED = re.compile(r'"[^"\t]*"(\t"[^"\t]*")+\s*')  # every field, as some spreadsheets save them


def _ends_with_score(fields: list[str]) -> bool:
    if len(fields) < 2 or not _SCORE.fullmatch(fields[-1]):
        return False
    return len(fields) > 2 or ("_" in fields[0] and "." in fields[1])


def _words_of_phrase(line: str) -> list[str]:
    if _QUOTED.fullmatch(line):
        line = line.replace('"', "")
    fields = WHITESPACE.split(line)
    if _ends_with_score(fields):
        fields.pop()
    if len(fields) == 1:
        return [word for word in fields[0].split("_") if word]
    return fields


def listed_phrases(path: str, decoding: Decoding) -> Iterator[list[str]]:
    """Each line has a phrase's words, or the words joined by `_`, and perhaps a score."""
    for number, line in read_lines(path, decoding.for_side_file()):
        words = _words_of_phrase(line)
        if line.strip() and not 2 <= len(words) <= limits.PHRASE_WORDS:
            raise DataError(
                f"{name_of(path)}, line {number}: expected two words or more, up to {limits.PHRASE_WORDS}, and perhaps "
                f"a score, but found {shown(line)}"
            )
        if words:
            yield words


def listed_words(path: str, decoding: Decoding, tokenizer: Tokenizer) -> list[str]:
    """As the tokenizer spells them. White space parts them, and so does a comma after a word."""
    words = []
    for _, line in read_lines(path, decoding.for_side_file()):
        words += tokenizer.split(re.sub(r"(?<=\w),", " ", line))
    if not words:
        raise DataError(f"{name_of(path)}: lists no word; give one a line")
    return words


def _spelt_phrases(path: str, decoding: Decoding, tokenizer: Tokenizer) -> frozenset[str]:
    phrases = set()
    for listed in listed_phrases(path, decoding):
        typed = " ".join(listed)
        # A second run of `phrases` lists `new_york times`, and the text has three words.
        for spelling in (typed, typed.replace("_", " ")):
            words = tokenizer.split(spelling)
            if 2 <= len(words) <= limits.PHRASE_WORDS:
                phrases.add(" ".join(words))
    return frozenset(phrases)


def with_word_lists(tokenizer: Tokenizer, phrases: str | None, stop_words: str | None, decoding: Decoding) -> Tokenizer:
    """With the files of --phrases and --stop-words. A list that is not given stays as the tokenizer has it."""
    joining = tokenizer.joining or Joining()
    if phrases:
        joining = dataclasses.replace(joining, phrases=_spelt_phrases(phrases, decoding, tokenizer))
    if stop_words:
        joining = dataclasses.replace(joining, stop_words=frozenset(listed_words(stop_words, decoding, tokenizer)))
    if not joining.phrases and not joining.stop_words:
        return tokenizer.with_joining(None)
    return tokenizer.with_joining(joining)
