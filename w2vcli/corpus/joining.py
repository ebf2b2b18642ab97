"""A model's phrases and stop words: their files, and their effect in plain Python. `joiner.py` is the compiled twin."""

import functools
import re
from collections.abc import Iterator

from w2vcli.corpus.reading import Joining, Reading
from w2vcli.corpus.tokenizers import tokenize
from w2vcli.formats.streams import name_of, read_lines
from w2vcli.runtime import limits
from w2vcli.runtime.errors import DataError, shown

ENGLISH_CONNECTORS = frozenset(
    ["a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with", "without"]
)
BREAK = "\u02ad\u02ac\u02ad\u02ac"  # letters, so that it is a token, but of no language
_SENTENCE_END = re.compile(r"[.!?;…](?!\w)|[。！？；]")
_SCORE = re.compile(r"-?\d*[.,．]?\d+([eE][-+]?\d+)?")
_QUOTED = re.compile(r'"[^"\t]*"(\t"[^"\t]*")+\s*')  # every field, as some spreadsheets save them


def with_breaks(text: str) -> str:
    """`words` drops punctuation, so a token that joins nothing takes the place of each sentence's end."""
    return _SENTENCE_END.sub(f" {BREAK} ", text)


def listed_phrases(path: str, reading: Reading) -> Iterator[list[str]]:
    """Each line has a phrase's words, or the words joined by `_`, and perhaps a score."""
    for number, line in read_lines(path, reading.for_side_file()):
        words = tokenize(line.replace('"', "") if _QUOTED.fullmatch(line) else line, "whitespace")
        if len(words) > 1 and _SCORE.fullmatch(words[-1]) and (len(words) > 2 or ("_" in words[0] and "." in words[1])):
            words.pop()
        words = list(filter(None, words[0].split("_"))) if len(words) == 1 else words
        if line.strip() and not 2 <= len(words) <= limits.PHRASE_WORDS:
            raise DataError(
                f"{name_of(path)}, line {number}: expected two words or more, up to {limits.PHRASE_WORDS}, and perhaps "
                f"a score, but found {shown(line)}"
            )
        if words:
            yield words


def listed_words(path: str, reading: Reading) -> list[str]:
    """As the tokenizer spells them. White space parts them, and so does a comma after a word."""
    lines = (re.sub(r"(?<=\w),", " ", line) for _, line in read_lines(path, reading.for_side_file()))
    if not (words := [word for line in lines for word in tokenize(line, reading.tokenizer)]):
        raise DataError(f"{name_of(path)}: lists no word; give one a line")
    return words


def read_joining(phrases: str | None, stop_words: str | None, reading: Reading) -> Joining | None:
    """From the files of --phrases and --stop-words. A list that is not given stays as `reading` has it."""
    joining = reading.joining or Joining()
    if phrases:
        typed = [" ".join(words) for words in listed_phrases(phrases, reading)]
        # A second run of `phrases` lists `new_york times`, and the text has three words.
        spelt = (tokenize(own, reading.tokenizer) for phrase in typed for own in {phrase, phrase.replace("_", " ")})
        kept = {" ".join(words) for words in spelt if 2 <= len(words) <= limits.PHRASE_WORDS}
        joining = joining._replace(phrases="\n".join(sorted(kept)))
    if stop_words:
        joining = joining._replace(stop_words="\n".join(sorted(set(listed_words(stop_words, reading)))))
    return joining if any(joining) else None


@functools.lru_cache(8)
def entries(listed: str) -> frozenset[str]:
    return frozenset(filter(None, listed.split("\n")))


def joined_tokens(text: str, tokenizer: str, joining: Joining) -> list[str]:
    tokens = tokenize(with_breaks(text) if tokenizer == "words" else text, tokenizer)
    (phrases, stop_words), joined, start = map(entries, joining), [], 0
    while start < len(tokens):
        ends = range(min(start + limits.PHRASE_WORDS, len(tokens)), start + 1, -1)
        end = next((end for end in ends if " ".join(tokens[start:end]) in phrases), start + 1)
        joined.append("_".join(tokens[start:end]))
        start = end
    return [token for token in joined if token != BREAK and token not in stop_words]
