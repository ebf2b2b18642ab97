"""Join words that belong together. With N tokens and p = count / N, a pair scores

    count:  (count(a b) - min_count) N / (count(a) count(b))      as in word2phrase
    npmi:   log(p(a b) / (p(a) p(b))) / -log p(a b)               Bouma (2009)

Connector words may stand between a and b, as in bank_of_america, but neither start nor end a phrase.
"""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator

import numpy as np

from w2vcli.api.options import Options
from w2vcli.corpus.corpus import END, Corpus
from w2vcli.corpus.corpus_builder import CorpusBuilder
from w2vcli.corpus.counts.collocations import count_collocations
from w2vcli.corpus.counts.cooccurrence import CountSettings, count_matrix
from w2vcli.corpus.joiner import Trie, broken_at_sentences
from w2vcli.corpus.joining import SENTENCE_BREAK
from w2vcli.corpus.label_tokens import with_label_tokens
from w2vcli.corpus.loading import DEFAULT_MIN_COUNT, WordFilter, encoded_file
from w2vcli.corpus.record_copy import RecordCopy
from w2vcli.corpus.sources import Source, paths_of
from w2vcli.corpus.tokenizers import WHITESPACE
from w2vcli.corpus.word_lists import ENGLISH_CONNECTORS, listed_phrases, listed_words
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.atomic import atomic_write, check_outputs
from w2vcli.formats.names import check_name
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.kernels.scan import spell
from w2vcli.runtime import limits, report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import DataError, UsageError
from w2vcli.runtime.resources import Resources
from w2vcli.runtime.rules import flag

_ENDS_SENTENCE = re.compile(r"""[.!?;…。！？；]["'”’)\]]*$""")


Phrases = dict[tuple[int, ...], float]  # the ids of a phrase's words, and its score


def _ids(vocabulary: Vocabulary, words: Iterable[str]) -> Array:
    return WordTable(vocabulary.words).find(Strings.of(words))


def _learn(corpus: Corpus, connectors: Iterable[str], options: Options, resources: Resources) -> Phrases:
    least, npmi = options.get("min_count", DEFAULT_MIN_COUNT), options.text("scoring") == "npmi"
    threshold, counts = options.get("threshold", 0.5 if npmi else 100), corpus.vocabulary.counts.astype(np.float64)
    is_connector, (gap, *connector_ids) = (
        np.zeros(len(counts) + 2, bool),
        _ids(corpus.vocabulary, [SENTENCE_BREAK, *connectors]),
    )
    is_connector[[own for own in connector_ids if own >= 0]] = True
    tokens = len(corpus.tokens) - corpus.catalog.count - (counts[gap] if gap >= 0 else 0)

    def scored(first: Array, second: Array, together: Array) -> tuple[Array, Array]:
        """The places of the pairs that are phrases, and their scores."""
        places = np.flatnonzero((together >= least) & (first != gap) & (second != gap))
        apart, together = counts[first[places]] * counts[second[places]] / tokens, together[places]
        score = np.log(together / apart) / np.log(tokens / together) if npmi else (together - least) / apart
        return places[score > threshold], score[score > threshold]

    without, phrases = corpus, Phrases()
    if is_connector.any():
        without = dataclasses.replace(corpus, tokens=(kept := Scratch(resources.folder, np.int32)))
        for batch in corpus.tokens.batches():
            kept.append(batch.compress(~is_connector.take(batch)))
    for first, second, together in count_matrix(without, CountSettings("follow"), resources).cells():
        places, scores = scored(first, second, together)
        phrases.update(zip(zip(first[places].tolist(), second[places].tolist()), scores.tolist()))
    if without is corpus or not phrases:
        return phrases
    # Those counts are over all runs of connectors. Scores rise with counts, so no other pair can be in a phrase.
    found = count_collocations(corpus, is_connector[:-2], np.array([a << 32 | b for a, b in sorted(phrases)]))
    places, scores = scored(found.firsts, found.seconds, found.counts)
    rows = zip(*(column[places].tolist() for column in found[:3]), scores.tolist())
    return {
        (first, *found.chains[link], second): score
        for first, link, second, score in rows
        if len(found.chains[link]) + 2 <= limits.PHRASE_WORDS
    }


def _within_sentences(phrases: Phrases, words: Strings) -> Phrases:
    """Without those whose first word ends a sentence, as `end.` does under the whitespace tokenizer."""
    return {phrase: score for phrase, score in phrases.items() if not _ENDS_SENTENCE.search(words[phrase[0]])}


def _look_up(listed: list[list[str]], vocabulary: Vocabulary) -> Phrases:
    ids = iter(_ids(vocabulary, itertools.chain.from_iterable(listed)).tolist())
    return {phrase: 0.0 for words in listed if min(phrase := tuple(itertools.islice(ids, len(words)))) >= 0}


def _save(path: str, phrases: Phrases, words: Strings, decimals: int) -> None:
    spelt = words.encoded()
    with atomic_write(path) as file:
        for phrase in sorted(phrases, key=phrases.__getitem__, reverse=True):
            file.write(b"%b\t%.*f\n" % (b"\t".join([spelt[word] for word in phrase]), decimals, phrases[phrase]))


def _joined_text(corpus: Corpus, phrases: Phrases) -> Iterator[Array]:
    words = Strings(np.array(corpus.vocabulary.words.text), corpus.vocabulary.words.offsets)
    trie, lengths = Trie.of(phrases, len(words)), np.append(np.diff(words.offsets), [0, 0])
    previous, rest, (gap,) = END, np.zeros(0, np.int32), _ids(corpus.vocabulary, [SENTENCE_BREAK])
    for batch in corpus.tokens.batches(1 << 18):
        joins = trie.joins(tokens := np.concatenate([rest, batch]))
        tokens, rest = tokens[: len(joins)], tokens[len(joins) :]
        if gap >= 0:
            tokens, joins = tokens[tokens != gap], joins[tokens != gap]
        text = np.empty(lengths.take(tokens).sum() + len(tokens) + 1, np.uint8)
        yield text[: spell(tokens, joins, words.text, words.offsets, bool(previous != END), text)]
        previous = tokens[-1] if len(tokens) else previous


def make_phrases(source: Source, output: str, options: Options) -> None:
    reading, listed, saved = options.reading(), options.text("apply"), options.text("save")
    if listed and (unused := {*options} & {"min_count", "threshold", "save", "scoring", "connectors"}):
        raise UsageError(f"--apply joins the phrases of its list, so it has no use for {flag(min(unused))}")
    npmi, linking = options.text("scoring") == "npmi", options.text("connectors")
    threshold = options.get("threshold", 0.0)
    if threshold > 1 if npmi else threshold < 0:
        bounds = "from -1 to 1 with --scoring npmi" if npmi else "from 0 up"
        raise UsageError(f"--threshold must be a number {bounds}, not {threshold:g}")
    check_name(output, "a corpus", (".txt", ".jsonl", ".ndjson", ".json", ".csv", ".tsv"))
    check_name(saved, "a list of phrases", (".txt", ".tsv"))
    check_outputs([output, saved], [listed, None if linking == "english" else linking, *paths_of(source)])
    if file := encoded_file(source):
        raise DataError(f"{file.path}: an encoded corpus has lost its rare words; give the text itself")
    given = list(listed_phrases(listed, reading)) if listed else None
    connectors = (
        ENGLISH_CONNECTORS
        if linking == "english"
        else listed_words(linking, reading, reading.tokenizer or WHITESPACE)
        if linking
        else ()
    )
    resources = options.compute().resources(output)
    records = RecordCopy(output, reading, resources.folder) if RecordCopy.suits(output) else None
    builder = CorpusBuilder(
        source, reading, resources, on_record=records.keep if records else None, prepare=broken_at_sentences,
        longest=limits.RECORD_CHARACTERS,  # a filter keeps even the longest token
    )  # fmt: skip
    if builder.dropped:
        raise DataError(f"{builder.name}: has a token longer than the limit of {limits.RECORD_CHARACTERS:,} bytes")
    corpus = builder.finish(
        Vocabulary.of(WordFilter(min_count=1).choose(builder.counter.ranked, builder.name, builder.words))
    )
    phrases = _learn(corpus, connectors, options, resources) if given is None else _look_up(given, corpus.vocabulary)
    if corpus.catalog.lines is not None:  # plain lines are joined as word2phrase joins them
        phrases = _within_sentences(phrases, corpus.vocabulary.words)
    report.notice(f"{corpus.name}: {report.counted(len(phrases), 'phrase')}")
    if saved:
        _save(saved, phrases, corpus.vocabulary.words, 4 if npmi else 2)
    parts = (part.tobytes() for part in _joined_text(corpus, phrases))
    with atomic_write(output) as text:
        if records:
            text.writelines(records.with_texts(parts, corpus.catalog))
        else:
            text.writelines(with_label_tokens(parts, source, reading, corpus.catalog))
