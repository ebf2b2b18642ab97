"""Finding a corpus's phrases. With N tokens and p = count / N, the pair of words a and b scores

    count:  (count(a b) - min_count) N / (count(a) count(b))      as in word2phrase
    npmi:   log(p(a b) / (p(a) p(b))) / -log p(a b)               Bouma (2009)

Connector words may stand between a and b, as in bank_of_america, but neither start nor end a phrase.
"""

import dataclasses
import itertools
import re
from collections.abc import Iterable

import numpy as np

from w2vcli.corpus.corpus import MARKERS, Corpus
from w2vcli.corpus.counts.collocations import count_collocations
from w2vcli.corpus.counts.cooccurrence import CountSettings, count_matrix
from w2vcli.corpus.joining import SENTENCE_BREAK
from w2vcli.corpus.phrases.settings import PhraseSettings
from w2vcli.corpus.word_table import WordTable
from w2vcli.formats.scratch import Scratch
from w2vcli.formats.strings import Strings
from w2vcli.formats.vocabulary import Vocabulary
from w2vcli.runtime import limits
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.resources import Resources

ScoredPhrases = dict[tuple[int, ...], float]  # the ids of a phrase's words, and its score

_ENDS_SENTENCE = re.compile(r"""[.!?;…。！？；]["'”’)\]]*$""")


def _ids_of(words: Iterable[str], vocabulary: Vocabulary) -> Array:
    return WordTable(vocabulary.words).find(Strings.of(words))


def sentence_break_in(vocabulary: Vocabulary) -> int:
    """The id of the token that stands for a sentence's end. It is negative if the corpus has none."""
    return int(_ids_of([SENTENCE_BREAK], vocabulary)[0])


class _PairScorer:
    def __init__(self, corpus: Corpus, settings: PhraseSettings) -> None:
        self._settings = settings
        self._counts = corpus.vocabulary.counts.astype(np.float64)
        self._sentence_break = sentence_break_in(corpus.vocabulary)
        self._tokens = len(corpus.tokens) - corpus.catalog.count
        if self._sentence_break >= 0:
            self._tokens -= int(self._counts[self._sentence_break])

    def phrases_among(self, firsts: Array, seconds: Array, counts: Array) -> tuple[Array, Array]:
        """The places of the pairs that are phrases, and their scores."""
        are_words = (firsts != self._sentence_break) & (seconds != self._sentence_break)
        places = np.flatnonzero(are_words & (counts >= self._settings.least_count))
        observed = counts[places]
        expected = self._counts[firsts[places]] * self._counts[seconds[places]] / self._tokens
        if self._settings.is_npmi:
            scores = np.log(observed / expected) / np.log(self._tokens / observed)
        else:
            scores = (observed - self._settings.least_count) / expected
        is_phrase = scores > self._settings.least_score
        return places[is_phrase], scores[is_phrase]


def _adjacent_pairs(corpus: Corpus, scorer: _PairScorer, resources: Resources) -> ScoredPhrases:
    phrases: ScoredPhrases = {}
    for firsts, seconds, counts in count_matrix(corpus, CountSettings("follow"), resources).cells():
        places, scores = scorer.phrases_among(firsts, seconds, counts)
        pairs = zip(firsts[places].tolist(), seconds[places].tolist())
        phrases.update(zip(pairs, scores.tolist()))
    return phrases


def _without_connectors(corpus: Corpus, is_connector: Array, folder: str) -> Corpus:
    is_kept = np.append(~is_connector, np.ones(MARKERS, bool))
    tokens = Scratch(folder, np.int32)
    for batch in corpus.tokens.batches():
        tokens.append(batch.compress(is_kept.take(batch)))
    return dataclasses.replace(corpus, tokens=tokens)


def _with_connectors(corpus: Corpus, pairs: ScoredPhrases, is_connector: Array, scorer: _PairScorer) -> ScoredPhrases:
    """Scores each of these pairs apart for each run of connectors that stands between its words."""
    keys = np.array([first << 32 | second for first, second in sorted(pairs)])
    found = count_collocations(corpus, is_connector, keys)
    places, scores = scorer.phrases_among(found.firsts, found.seconds, found.counts)
    phrases: ScoredPhrases = {}
    for place, score in zip(places.tolist(), scores.tolist()):
        phrase = (int(found.firsts[place]), *found.chains[found.links[place]], int(found.seconds[place]))
        if len(phrase) <= limits.PHRASE_WORDS:
            phrases[phrase] = score
    return phrases


def learn_phrases(
    corpus: Corpus, connectors: Iterable[str], settings: PhraseSettings, resources: Resources
) -> ScoredPhrases:
    scorer = _PairScorer(corpus, settings)
    connector_ids = _ids_of(connectors, corpus.vocabulary)
    is_connector = np.zeros(corpus.vocabulary.size, bool)
    is_connector[connector_ids[connector_ids >= 0]] = True
    if not is_connector.any():
        return _adjacent_pairs(corpus, scorer, resources)
    # These counts are over all runs of connectors. Scores rise with counts, so no other pair can be in a phrase.
    pairs = _adjacent_pairs(_without_connectors(corpus, is_connector, resources.folder), scorer, resources)
    return _with_connectors(corpus, pairs, is_connector, scorer) if pairs else {}


def look_up_phrases(listed: list[list[str]], vocabulary: Vocabulary) -> ScoredPhrases:
    """Those of a list whose words the corpus has. They have no score."""
    ids = iter(_ids_of(itertools.chain.from_iterable(listed), vocabulary).tolist())
    phrases = [tuple(itertools.islice(ids, len(words))) for words in listed]
    return {phrase: 0.0 for phrase in phrases if min(phrase) >= 0}


def within_sentences(phrases: ScoredPhrases, words: Strings) -> ScoredPhrases:
    """Without those whose first word ends a sentence, as `end.` does under the whitespace tokenizer."""
    return {phrase: score for phrase, score in phrases.items() if not _ENDS_SENTENCE.search(words[phrase[0]])}
