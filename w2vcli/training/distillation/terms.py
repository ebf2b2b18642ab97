"""A corpus's words and phrases, and a tokenizer in which the frequent ones are tokens.

They become entries of tokenizer.json itself, so any library that reads that file finds the same rows.
"""

import collections
import itertools
import json
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

from tokenizers import AddedToken, Tokenizer

_LONGEST_WORD = 40  # characters
_LEAST_WORD_COUNT = 5
_LEAST_LISTED_COUNT = 3  # a word that is seen fewer times is often misspelt
_MOST_WORDS = 20_000
_LEAST_PHRASE_COUNT = 20
_MOST_PHRASES = 3_000
_LEAST_PHRASE_LIFT = 5.0  # how many times more often two words stand together than by chance
_SCORE_MARGIN = 1e-3  # by which a Unigram word beats its pieces


class TermCounts(NamedTuple):
    words: collections.Counter[str]
    pairs: collections.Counter[tuple[str, str]]  # of words with only a space between them


def _word_in(run: str) -> str:
    """A run of characters without the punctuation around it. It is empty if that is not a word."""
    word = run
    if not run.isalpha():
        categories = "".join(unicodedata.category(character)[0] for character in run)
        start = len(categories) - len(categories.lstrip("P"))
        stop = len(categories.rstrip("P"))
        if set(categories[start:stop]) - {"L", "M"}:
            return ""
        word = run[start:stop]
    return word if len(word) <= _LONGEST_WORD else ""


def count_terms(texts: Sequence[str], tokenizer: Tokenizer) -> TermCounts:
    """In lower case, if the tokenizer ignores case."""
    text = " . ".join(texts)
    if tokenizer.encode("The").ids == tokenizer.encode("the").ids:
        text = text.lower()
    runs = text.split()
    run_counts = collections.Counter(runs)
    word_of = {run: _word_in(run) for run in run_counts}
    counts = TermCounts(collections.Counter(), collections.Counter())
    for run, count in run_counts.items():
        if word_of[run]:
            counts.words[word_of[run]] += count
    for (first, second), count in collections.Counter(itertools.pairwise(runs)).items():
        if count > 1 and word_of[first] == first and word_of[second] and second.startswith(word_of[second]):
            counts.pairs[first, word_of[second]] += count
    return counts


def frequent_words(counts: TermCounts, tokenizer: Tokenizer) -> list[str]:
    """Those that the tokenizer cuts into pieces."""
    words = [word for word, count in counts.words.most_common() if count >= _LEAST_WORD_COUNT]
    encodings = tokenizer.encode_batch([f" {word}" for word in words], add_special_tokens=False)
    cut_words = []
    for word, encoding in zip(words, encodings, strict=True):
        is_one_unit = len(set(encoding.word_ids)) == 1  # not so in Chinese, whose characters stand alone
        if len(encoding.ids) > 1 and is_one_unit:
            cut_words.append(word)
    return cut_words[:_MOST_WORDS]


def listed_words(counts: TermCounts, tokenizer: Tokenizer, vocabulary_words: Sequence[str]) -> list[str]:
    """The words to offer as neighbours: the corpus's, the most frequent first, and then the vocabulary's others.

    A token that the vocabulary takes for a fragment is a word if the corpus mostly has it alone.
    """
    words = [word for word, _ in counts.words.most_common()]
    inside_words: collections.Counter[str] = collections.Counter()
    for word, encoding in zip(words, tokenizer.encode_batch(words, add_special_tokens=False), strict=True):
        for start, stop in encoding.offsets:
            if 0 < stop - start < len(word):
                inside_words[word[start:stop]] += counts.words[word]
    known = set(vocabulary_words)
    frequent = [word for word in words if counts.words[word] >= _LEAST_LISTED_COUNT]
    whole = [word for word in frequent if word in known or counts.words[word] > inside_words[word]]
    return list(dict.fromkeys([*whole, *vocabulary_words]))


def frequent_phrases(counts: TermCounts) -> list[str]:
    total = counts.words.total()
    phrases = []
    for (first, second), count in counts.pairs.most_common():
        by_chance = counts.words[first] * counts.words[second] / total
        if count >= max(_LEAST_PHRASE_COUNT, _LEAST_PHRASE_LIFT * by_chance):
            phrases.append(f"{first} {second}")
    return phrases[:_MOST_PHRASES]


class Extension(NamedTuple):
    """The teacher's tokens keep their ids."""

    definition: str  # tokenizer.json
    size: int
    pieces: dict[int, list[int]]  # the teacher's tokens that each new one stands for


def _with_vocabulary_words(tokenizer: Tokenizer, words: Sequence[str], size: int) -> Tokenizer | None:
    """None if the kind of model has no way to list a word, or if that would move the id of an added token."""
    definition = json.loads(tokenizer.to_str())
    model: dict[str, Any] = definition["model"]
    if model["type"] not in ("WordPiece", "Unigram") or len(model["vocab"]) != size:
        return None
    known = set(tokenizer.get_vocab())
    for encoding in tokenizer.encode_batch(list(words), add_special_tokens=False):
        first, *others = encoding.tokens
        prefix = model.get("continuing_subword_prefix", "")
        entry = first + "".join(token.removeprefix(prefix) for token in others)
        if entry in known:
            continue
        known.add(entry)
        if model["type"] == "WordPiece":
            model["vocab"][entry] = len(model["vocab"])
        else:
            score = sum(model["vocab"][token][1] for token in encoding.ids)
            model["vocab"].append([entry, score + _SCORE_MARGIN])
    return Tokenizer.from_str(json.dumps(definition))


def extended(tokenizer: Tokenizer, size: int, words: Sequence[str], phrases: Sequence[str]) -> Extension:
    """`size` is the number of the tokenizer's ids."""
    larger = _with_vocabulary_words(tokenizer, words, size)
    added = list(phrases)
    if larger is None:
        larger = Tokenizer.from_str(tokenizer.to_str())
        added += words
    # An added token keeps the id of a token that is spelt the same, which may be a piece of another word.
    added = [term for term in added if larger.token_to_id(term) is None]
    larger.add_tokens([AddedToken(term, single_word=True, lstrip=True, normalized=True) for term in added])

    terms = [f" {term}" for term in (*words, *phrases)]
    before = tokenizer.encode_batch_fast(terms, add_special_tokens=False)
    after = larger.encode_batch_fast(terms, add_special_tokens=False)
    pieces = {new.ids[-1]: old.ids for old, new in zip(before, after, strict=True) if new.ids and new.ids[-1] >= size}
    return Extension(larger.to_str(), max(larger.get_vocab().values()) + 1, pieces)
