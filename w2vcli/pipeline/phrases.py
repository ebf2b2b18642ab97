"""Join words that belong together, by word2phrase's score: (count(a b) - min_count) N / (count(a) count(b))."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2vcli import limits, report
from w2vcli.arrays import Array
from w2vcli.counts.cooccurrence import CountSettings, count_matrix
from w2vcli.errors import DataError, UsageError, shown
from w2vcli.formats.atomic import atomic_write, check_outputs
from w2vcli.formats.streams import name_of, read_lines
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.kernels.scan import find_joins, spell
from w2vcli.resources import Resources
from w2vcli.settings.options import Options
from w2vcli.settings.reading import Reading
from w2vcli.settings.rules import flag
from w2vcli.text.blocks import Block
from w2vcli.text.corpus import END, Corpus
from w2vcli.text.corpus_builder import CorpusBuilder
from w2vcli.text.reading import DEFAULT_MIN_COUNT, WordFilter, encoded_file
from w2vcli.text.record_copy import RecordCopy
from w2vcli.text.sources import Source, paths_of
from w2vcli.text.tokenizers import tokenize
from w2vcli.text.word_table import WordTable

_BREAK = "\u02ad\u02ac\u02ad\u02ac"  # letters, so that it is a token, but of no language
_SENTENCE_END = re.compile(r"[.!?;…](?!\w)|[。！？；]")
_ENDS_SENTENCE = re.compile(r"""[.!?;…。！？；]["'”’)\]]*$""")


class Phrases(NamedTuple):
    keys: Array  # int64, ascending: the first word's id << 32 | the second's
    scores: Array


def _with_breaks(block: Block) -> Block:
    """`words` drops punctuation, so a token that joins nothing takes the place of each sentence's end."""
    if block.tokenizer != "words":
        return block
    return block._replace(text=_SENTENCE_END.sub(f" {_BREAK} ", block.text.decode(errors="ignore")).encode())


def _break_id(vocabulary: Vocabulary) -> int:
    return int(WordTable(vocabulary.words).find(Strings.of([_BREAK]))[0])


def _learn(corpus: Corpus, least: int, threshold: float, resources: Resources) -> Phrases:
    counts, gap = corpus.vocabulary.counts.astype(np.float64), _break_id(corpus.vocabulary)
    tokens = len(corpus.tokens) - corpus.catalog.count - (counts[gap] if gap >= 0 else 0)
    keys, scores = [np.zeros(0, np.int64)], [np.zeros(0)]
    for first, second, together in count_matrix(corpus, CountSettings("follow"), resources).cells():
        score = (together - least) * tokens / (counts[first] * counts[second])
        kept = (score > threshold) & (first != gap) & (second != gap)
        keys.append(first[kept] << 32 | second[kept])
        scores.append(score[kept])
    return Phrases(np.concatenate(keys), np.concatenate(scores))


def _within_sentences(phrases: Phrases, words: Strings) -> Phrases:
    """Without those whose first word ends a sentence, as `end.` does under the whitespace tokenizer."""
    kept = np.array([not _ENDS_SENTENCE.search(word) for word in words.take(phrases.keys >> 32)], bool)
    return Phrases(phrases.keys[kept], phrases.scores[kept])


def _read_pairs(path: str, reading: Reading) -> list[list[str]]:
    pairs = []
    for number, line in read_lines(path, reading):
        if fields := tokenize(line, "whitespace"):
            if not (
                len(fields) == 2 or (len(fields) == 3 and fields[2].replace(".", "", 1).replace(",", "", 1).isdigit())
            ):
                raise DataError(
                    f"{name_of(path)}, line {number}: expected two words, and perhaps a score, but found {shown(line)}"
                )
            pairs.append(fields[:2])
    return pairs


def _look_up(pairs: list[list[str]], vocabulary: Vocabulary) -> Phrases:
    ids = (
        WordTable(vocabulary.words)
        .find(Strings.of(word for pair in pairs for word in pair))
        .astype(np.int64)
        .reshape(-1, 2)
    )
    first, second = ids[(ids >= 0).all(axis=1)].T
    keys = np.unique(first << 32 | second)
    return Phrases(keys, np.zeros(len(keys)))


def _save(path: str, phrases: Phrases, words: Strings) -> None:
    with atomic_write(path) as file:
        for place in np.argsort(-phrases.scores, kind="stable"):
            first, second = divmod(int(phrases.keys[place]), 1 << 32)
            file.write(b"%b\t%b\t%.2f\n" % (words.raw(first), words.raw(second), phrases.scores[place]))


def _joined_text(corpus: Corpus, phrases: Phrases) -> Iterator[Array]:
    words = Strings(np.array(corpus.vocabulary.words.text), corpus.vocabulary.words.offsets)
    starts = np.searchsorted(phrases.keys >> 32, np.arange(len(words) + 1))
    seconds, lengths = (phrases.keys & 0xFFFFFFFF).astype(np.int32), np.append(np.diff(words.offsets), [0, 0])
    open_word = previous = END
    gap = _break_id(corpus.vocabulary)
    for tokens in corpus.tokens.batches(1 << 18):
        joins = np.empty(len(tokens), bool)
        open_word = find_joins(tokens, open_word, starts, seconds, joins)
        if gap >= 0:
            tokens, joins = tokens[tokens != gap], joins[tokens != gap]
        text = np.empty(lengths[tokens].sum() + len(tokens) + 1, np.uint8)
        yield text[: spell(tokens, joins, words.text, words.offsets, bool(previous != END), text)]
        previous = tokens[-1] if len(tokens) else previous


def make_phrases(source: Source, output: str, options: Options) -> None:
    reading, listed, saved = Reading.of(options), options.text("apply"), options.text("save")
    if listed and (unused := {*options} & {"min_count", "threshold", "save"}):
        raise UsageError(f"--apply joins the phrases of its list, so it has no use for {flag(min(unused))}")
    check_outputs([output, saved], [listed, *paths_of(source)])
    if file := encoded_file(source):
        raise DataError(f"{file.path}: an encoded corpus has lost its rare words; give the text itself")
    pairs = _read_pairs(listed, reading.for_side_file()) if listed else None
    resources = Resources.of(options, output)
    records = RecordCopy(output, reading, resources.folder) if RecordCopy.suits(output) else None
    builder = CorpusBuilder(
        source, reading, resources, on_record=records.keep if records else None, prepare=_with_breaks,
        longest=limits.RECORD_CHARACTERS,  # a filter keeps even the longest token
    )  # fmt: skip
    if builder.dropped:
        raise DataError(f"{builder.name}: has a token longer than the limit of {limits.RECORD_CHARACTERS:,} bytes")
    corpus = builder.finish(
        Vocabulary.of(WordFilter(min_count=1).choose(builder.counter.ranked, builder.name, builder.words))
    )
    if pairs is None:
        phrases = _learn(corpus, options.get("min_count", DEFAULT_MIN_COUNT), options.get("threshold", 100), resources)
    else:
        phrases = _look_up(pairs, corpus.vocabulary)
    if corpus.catalog.lines is not None:  # plain lines are joined as word2phrase joins them
        phrases = _within_sentences(phrases, corpus.vocabulary.words)
    report.notice(f"{corpus.name}: {report.counted(len(phrases.keys), 'phrase')}")
    if saved:
        _save(saved, phrases, corpus.vocabulary.words)
    parts = (part.tobytes() for part in _joined_text(corpus, phrases))
    with atomic_write(output) as text:
        text.writelines(records.with_texts(parts, corpus.catalog) if records else parts)
