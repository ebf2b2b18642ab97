"""gensim's tokens as ours. Its keys may be numbers, or any string; ours are strings without newline or NUL."""

import json
import math
import operator
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from w2vcli.compat.gensim.readers import existing
from w2vcli.corpus.corpus_builder import CorpusBuilder
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sources import Joined, PythonDocuments, Source, list_pieces
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import limits, machine
from w2vcli.runtime.resources import Compute

Key = Any  # a string or a number; gensim's own signatures say no more
KEY_TYPES = (str, int, float, np.integer, np.floating)
_ESCAPE = "\x1f"  # starts a token that holds its key as JSON


def spelt(key: Key) -> str:
    """The token that stands for a key. `key_of` is its inverse."""
    if isinstance(key, str):
        is_plain = key and "\n" not in key and "\0" not in key and _ESCAPE not in key
        return key if is_plain else _ESCAPE + json.dumps(key)
    if isinstance(key, (float, np.floating)) and math.isfinite(key):
        number = float(key)
        return f"{_ESCAPE}{int(number) if number.is_integer() else number}"  # 1.0 and 1 are one key of a dict
    try:
        return f"{_ESCAPE}{operator.index(key)}"
    except TypeError:
        raise TypeError(f"a word or a tag must be a string or a finite number, not {key!r}") from None


def key_of(token: str) -> Key:
    return json.loads(token[1:]) if token[0] == _ESCAPE else token


def listed_words(sentence: Iterable[Key]) -> list[Key]:
    if isinstance(sentence, list):
        return sentence
    if isinstance(sentence, (str, bytes)) and sentence:
        raise TypeError(
            f"a sentence must be a list of words, not the string {sentence[:40]!r}; split each one, as with "
            "text.split(), or with list(text) to train on its characters"
        )
    return list(sentence)


def joined(sentence: Iterable[Key]) -> Joined:
    """A sentence as tokens. Nearly all are plain strings, and one test of the joined text is enough to show that."""
    words = listed_words(sentence)
    try:
        text = "\0".join(words)
        if "\n" not in text and _ESCAPE not in text and text.count("\0") == len(words) - 1 and all(words):
            return Joined(text)
    except TypeError:  # some word is a number
        pass
    return Joined("\0".join(map(spelt, words)))


def vocabulary_of(keys: Sequence[Key], counts: Sequence[int] | None = None) -> Vocabulary:
    tokens = Strings.of(map(spelt, keys))
    if counts is None:
        return Vocabulary(tokens, np.zeros(len(keys), np.int64))
    return Vocabulary(tokens, np.array(counts, np.int64))


def threads_for(workers: int) -> int:
    return min(max(workers, 1), machine.usable_cores())


def read_text(
    text: Iterable[Iterable[Key]] | str | os.PathLike[str], workers: int, words: Vocabulary | None = None
) -> CorpusBuilder:
    """Sentences, or a file of lines. Without a vocabulary, their words are counted too."""
    source: Source
    if isinstance(text, (str, os.PathLike)):
        source = list_pieces([existing(text)])
        reading = Reading(tokenizer=WHITESPACE, input_format="lines")
    else:
        source = PythonDocuments(map(joined, text))
        reading = Reading(tokenizer=WHITESPACE)
    resources = Compute(threads=threads_for(workers)).resources()
    return CorpusBuilder(source, reading, resources, words, longest=limits.RECORD_CHARACTERS)


def counts_in(text: CorpusBuilder) -> dict[Key, int]:
    """Each word's count, with the most frequent word first."""
    if not text.words:
        return {}
    return {key_of(word.decode()): -negated_count for negated_count, word in text.counter.ranked(1)}
