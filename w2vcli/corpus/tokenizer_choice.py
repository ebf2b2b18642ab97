"""`--tokenizer auto`: one tokenizer for a whole corpus, chosen before it is read."""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from w2vcli.corpus.loading import encoded_file
from w2vcli.corpus.raw_text import is_raw_text, stretches_of
from w2vcli.corpus.reading import Reading
from w2vcli.corpus.sampling import sample_of
from w2vcli.corpus.sources import Source, source_name
from w2vcli.corpus.tokenizers import WHITESPACE, WORDS, Tokenizer
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.strings import Strings
from w2vcli.runtime import report

_CLEAR_SHARE = 0.02  # of a sample's tokens; a smaller difference between the tokenizers may be chance
_SAMPLED_KEYS = 2000
_LEAST_UNCHANGED_KEYS = 0.9  # published vectors in lower case also have some punctuation and hyphenated words


class KnownWords(NamedTuple):
    """The words that the corpus's tokens will be looked up in."""

    words: Strings
    are_counted: bool = False  # they are a --vocab, which was counted from such text, and not the keys of some vectors


class _Choice(NamedTuple):
    tokenizer: Tokenizer
    reason: str


def with_chosen_tokenizer(source: Source, reading: Reading, known: KnownWords | None = None) -> tuple[Source, Reading]:
    """The source and the reading to use in place of these."""
    sources, reading = with_shared_tokenizer({"": source}, reading, known)
    return sources[""], reading


def with_shared_tokenizer(
    sources: Mapping[str, Source], reading: Reading, known: KnownWords | None = None
) -> tuple[dict[str, Source], Reading]:
    """For a corpus in several languages. `words` does tokenised text little harm, so one raw language decides.

    Events, lists of tokens and an encoded corpus are cut already, and leave nothing to choose.
    """
    if reading.tokenizer or reading.group_by or any(map(encoded_file, sources.values())):
        return dict(sources), reading
    samples = {language: sample_of(source, reading) for language, source in sources.items()}
    unread = {language: sample.source for language, sample in samples.items()}
    choices = [(sample, _choice_for(sample.text, known)) for sample in samples.values() if sample.text.strip()]
    if not choices:
        return unread, reading
    for_words = [(sample, choice) for sample, choice in choices if choice.tokenizer == WORDS]
    sample, choice = (for_words or choices)[0]
    report.notice(f"{source_name(sample.source)}: is read with --tokenizer {choice.tokenizer.name}, {choice.reason}")
    return unread, dataclasses.replace(reading, tokenizer=choice.tokenizer)


def with_words_if_raw(source: Source, reading: Reading, model_words: Strings) -> tuple[Source, Reading]:
    """For a model of tokenised text that goes on with raw text, where `France,` would be a new word beside `france`."""
    if reading.group_by or encoded_file(source):
        return source, reading
    sample = sample_of(source, reading)
    known = KnownWords(model_words, are_counted=True)
    if not is_raw_text(sample.text) or _tokenizer_giving(known, " ".join(stretches_of(sample.text))) != WORDS:
        return sample.source, reading
    report.notice(f"{source_name(sample.source)}: is read with --tokenizer words, which gives the words of --init")
    return sample.source, dataclasses.replace(reading, tokenizer=WORDS)


def tokenizer_for_keys(keys: Strings) -> Tokenizer:
    """For vectors that name no tokenizer: `words`, unless it would lose their keys, as it does capitals and ids."""
    sample = list(keys.first(_SAMPLED_KEYS))
    unchanged = [key for key in sample if WORDS.split(key) == [key]]
    return WORDS if len(unchanged) >= _LEAST_UNCHANGED_KEYS * len(sample) else WHITESPACE


def _choice_for(sample: str, known: KnownWords | None) -> _Choice:
    if is_raw_text(sample):
        by_text = _Choice(WORDS, "since it looks like raw text")
    else:
        by_text = _Choice(WHITESPACE, "since it looks like tokens, ids or code")
    if known is None:
        return by_text
    by_words = _tokenizer_giving(known, " ".join(stretches_of(sample)))
    if by_words is None or by_words == by_text.tokenizer:
        return by_text
    return _Choice(by_words, "which gives the words of the vocabulary")


def _tokenizer_giving(known: KnownWords, text: str) -> Tokenizer | None:
    """None if the two tokenizers find about as many of the known words."""
    table = WordTable(known.words)
    tokens = WHITESPACE.split(text)
    words = WORDS.split(text)
    known_tokens = _found_in(table, tokens)
    margin = _CLEAR_SHARE * len(tokens)
    if known.are_counted:
        # A vocabulary with `The` or `end.` was not counted under `words`, even if that finds more of it.
        spellings = set(words)
        unfolded = [token for token in known_tokens if token not in spellings]
        if len(unfolded) > margin:
            return WHITESPACE
    gain = len(_found_in(table, words)) - len(known_tokens)
    if abs(gain) <= margin:
        return None
    return WORDS if gain > 0 else WHITESPACE


def _found_in(table: WordTable, tokens: list[str]) -> list[str]:
    rows = table.find(Strings.of_bytes([token.encode() for token in tokens]))
    return [tokens[index] for index in np.flatnonzero(rows >= 0)]
