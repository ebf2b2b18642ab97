"""The part of a document's text that a hit shows."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from w2vcli.corpus.tokenizers import WHITESPACE, Tokenizer
from w2vcli.corpus.word_rule import UNSPACED
from w2vcli.search.compounds import compounds_of, is_unspaced
from w2vcli.search.postings import Term

_SHOWN_WORDS = 24
_SHOWN_CHARACTERS = 400
_WORDS_BEFORE = 3  # the first match, so that it is read in its context
_UNSPACED_CHARACTERS = 8  # that are shown as one word, in a script without spaces


class Sought(NamedTuple):
    """A word of the query."""

    term: Term
    idf: float


Match = tuple[int, Sought]  # the place of a word in the text, and what it holds


def _pieces(text: str) -> list[str]:
    """The text's words, each with a space after it. A run of a script without spaces is cut into several."""
    pieces = []
    for word in text.split():
        if not word.isascii() and is_unspaced(word):
            pieces += [
                word[start : start + _UNSPACED_CHARACTERS] for start in range(0, len(word), _UNSPACED_CHARACTERS)
            ]
        else:
            pieces.append(word)
        pieces[-1] += " "
    return pieces


def _idf_shown_from(matches: Sequence[Match]) -> float:
    """Of the distinct terms in an excerpt that starts just before the first of these matches."""
    end = matches[0][0] + _SHOWN_WORDS - _WORDS_BEFORE
    shown = {sought for place, sought in matches if place < end}
    return math.fsum(sought.idf for sought in shown)


def _terms_in(piece: str, tokenizer: Tokenizer) -> list[str]:
    """A script without spaces is found by its pairs of characters, and is spared the slow cutting by a dictionary."""
    if tokenizer == WHITESPACE:  # its index has no pairs
        return tokenizer.split(piece)
    return tokenizer.split(UNSPACED.sub(" ", piece)) + compounds_of(piece)


def _best_start(words: Sequence[str], sought: Mapping[str, Sought], tokenizer: Tokenizer) -> int:
    held = {word: _terms_in(word, tokenizer) for word in set(words)}
    matches: list[Match] = []
    for place, word in enumerate(words):
        matches += [(place, sought[token]) for token in held[word] if token in sought]
    if not matches:
        return 0
    worths = [_idf_shown_from(matches[first : first + _SHOWN_WORDS]) for first in range(len(matches))]
    best_place, _ = matches[worths.index(max(worths))]
    return max(min(best_place - _WORDS_BEFORE, len(words) - _SHOWN_WORDS), 0)


def best_excerpt(text: str, sought: Mapping[str, Sought], tokenizer: Tokenizer) -> str:
    """The run of the text's words that holds most of the query's, weighted by their idf; or else its first words.

    `sought` has every form of the query's words.
    """
    words = _pieces(text)
    start = _best_start(words, sought, tokenizer)
    stop = start + _SHOWN_WORDS
    excerpt = "".join(words[start:stop]).rstrip()[:_SHOWN_CHARACTERS]
    if start > 0:
        excerpt = f"… {excerpt}"
    if stop < len(words):
        excerpt = f"{excerpt} …"
    return excerpt
