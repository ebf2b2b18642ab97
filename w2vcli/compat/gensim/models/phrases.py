"""As `gensim.models.phrases`."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from w2vcli.compat.gensim import pickled, saving
from w2vcli.compat.gensim.attributes import decoded_attributes, encoded_attributes
from w2vcli.compat.gensim.keys import counts_in, read_text, vocabulary_of
from w2vcli.compat.gensim.readers import existing, is_fixed, privacy_of
from w2vcli.compat.gensim.saving import Path
from w2vcli.compat.gensim.scorers import SCORER_ARGUMENTS, imported_scorer, is_scorer
from w2vcli.corpus.corpus_builder import CorpusBuilder
from w2vcli.corpus.counts.collocations import count_collocations
from w2vcli.corpus.word_lists import ENGLISH_CONNECTORS
from w2vcli.formats.atomic import keep_private
from w2vcli.formats.gensim_objects import is_pickle_file
from w2vcli.formats.native import write_native
from w2vcli.formats.privacy import Privacy
from w2vcli.formats.strings import Strings
from w2vcli.runtime.errors import DataError

__all__ = ["ENGLISH_CONNECTOR_WORDS", "FrozenPhrases", "Phraser", "Phrases", "npmi_scorer", "original_scorer"]

ENGLISH_CONNECTOR_WORDS = ENGLISH_CONNECTORS
Scored = tuple[str, float] | tuple[None, None]


def original_scorer(
    worda_count: int, wordb_count: int, bigram_count: int, len_vocab: int, min_count: int, corpus_word_count: int
) -> float:
    """(count(a b) - min_count) × the number of words and candidates / (count(a) count(b))"""
    if worda_count == 0 or wordb_count == 0:
        return -math.inf
    return (bigram_count - min_count) / (worda_count * wordb_count) * len_vocab


def npmi_scorer(
    worda_count: int, wordb_count: int, bigram_count: int, len_vocab: int, min_count: int, corpus_word_count: int
) -> float:
    """log(p(a b) / (p(a) p(b))) / -log p(a b), from -1 to 1 (Bouma, 2009)"""
    if bigram_count < max(min_count, 1) or bigram_count >= corpus_word_count:
        return -math.inf
    together = bigram_count / corpus_word_count
    return math.log(bigram_count * corpus_word_count / (worda_count * wordb_count)) / -math.log(together)


_SCORERS = {"default": original_scorer, "npmi": npmi_scorer}


class _PhrasedCorpus:
    """A corpus with its phrases joined, as it is read."""

    def __init__(self, phrases: "_PhrasesTransformation", corpus: Any) -> None:
        self.obj = phrases
        self.corpus = corpus

    @property
    def _file_privacy(self) -> Privacy:
        return self.obj._file_privacy | privacy_of(self.corpus)

    @property
    def _is_fixed(self) -> bool:
        return is_fixed(self.corpus)

    def __iter__(self) -> Iterator[list[str]]:
        return map(self.obj._with_phrases, self.corpus)

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, number: int) -> list[str]:
        return self.obj._with_phrases(self.corpus[number])


class _PhrasesTransformation:
    _TABLE = ""  # the attribute that maps tokens to numbers
    _file_privacy = Privacy()  # of the files that it was made or loaded from
    _STORED_APART = frozenset({"vocab", "phrasegrams", "connector_words", "scoring", "_file_privacy"})
    scoring: Any

    def __init__(self, connector_words: Iterable[str]) -> None:
        self.connector_words = frozenset(connector_words)

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> Scored:
        raise NotImplementedError

    def analyze_sentence(self, sentence: Iterable[str]) -> Iterator[tuple[str, float | None]]:
        """Each token, and its score if it is a phrase. Phrases are joined from left to right."""
        waiting: list[str] = []  # a word that may start a phrase, and the connector words after it
        for word in sentence:
            if word in self.connector_words:
                if waiting:
                    waiting.append(word)
                else:
                    yield word, None
                continue
            phrase, score = self.score_candidate(waiting[0], word, waiting[1:]) if waiting else (None, None)
            if phrase is None:
                yield from zip(waiting, itertools.repeat(None))
                waiting = [word]
            else:
                yield phrase, score
                waiting = []
        yield from zip(waiting, itertools.repeat(None))

    def _with_phrases(self, sentence: Iterable[str]) -> list[str]:
        return [token for token, _ in self.analyze_sentence(sentence)]

    def __getitem__(self, sentence: Iterable[Any]) -> Any:
        """One sentence with its phrases joined, or a corpus of such."""
        items = iter(sentence)
        first = list(itertools.islice(items, 1))
        whole = itertools.chain(first, items) if items is sentence else sentence
        if first and not isinstance(first[0], str):
            return _PhrasedCorpus(self, whole)
        return self._with_phrases(whole)

    def find_phrases(self, sentences: Iterable[Iterable[str]]) -> dict[str, float]:
        found = itertools.chain.from_iterable(map(self.analyze_sentence, sentences))
        return {phrase: score for phrase, score in found if score is not None}

    def save(
        self,
        fname_or_handle: Path,
        separately: object = None,
        sep_limit: object = None,
        ignore: Iterable[str] = (),
        pickle_protocol: object = None,
    ) -> None:
        """A scoring function is stored by its name. Frozen phrases may have been loaded without theirs."""
        table = getattr(self, self._TABLE)
        attributes = encoded_attributes(vars(saving.without(self, ignore)), self._STORED_APART)
        attributes |= {
            "connector_words": sorted(self.connector_words),
            "scoring": [self.scoring.__module__, self.scoring.__name__] if self.scoring else ["", ""],
        }
        tensors = Strings.of(table).tensors("tokens") | {"values": np.array(list(table.values()), np.float64)}
        path = saving.output_path(fname_or_handle)
        keep_private([path], self._file_privacy)
        write_native(path, "phrases", {"table": self._TABLE, "attributes": attributes}, tensors)

    @classmethod
    def load(cls, fname: Path, mmap: None = None) -> Any:
        """A scoring function of the caller's own is looked up in its module, which must have been imported."""
        path = existing(saving.path_of(fname))
        if is_pickle_file(path):
            return pickled.load_phrases(path, (Phrases, FrozenPhrases), _SCORERS)
        file = saving.open_native(fname, "phrases", mapped=False)
        tokens = file.strings("tokens")
        values = file.tensor("values", np.float64, len(tokens))
        attributes = file.value("attributes", dict)
        has_settings = all(isinstance(attributes.get(name), list) for name in ("scoring", "connector_words"))
        file.require(has_settings, "its settings are missing")
        module, name = map(str, attributes["scoring"])
        scorer = imported_scorer(module, name)

        phrases: Any
        if file.value("table", str) == Phrases._TABLE:
            if scorer is None:
                raise DataError(f"{file.path}: was made with the scoring function {module}.{name}; import that first")
            phrases = object.__new__(Phrases)
            values = values.astype(np.int64)
        else:
            phrases = object.__new__(FrozenPhrases)
        try:
            attributes = decoded_attributes(attributes)
        except (KeyError, TypeError, ValueError):
            raise file.damaged("its settings are wrong") from None
        vars(phrases).update(attributes, scoring=scorer, connector_words=frozenset(attributes["connector_words"]))
        setattr(phrases, phrases._TABLE, dict(zip(tokens, values.tolist())))
        phrases._file_privacy = file.privacy
        return phrases


class Phrases(_PhrasesTransformation):
    """Counts words and candidates for phrases in `vocab`, and joins those that score above `threshold`."""

    _TABLE = "vocab"

    def __init__(
        self,
        sentences: Iterable[Iterable[str]] | None = None,
        min_count: int = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40_000_000,
        delimiter: str = "_",
        progress_per: int = 10000,
        scoring: str | Callable[..., float] = "default",
        connector_words: Iterable[str] = frozenset(),
    ) -> None:
        super().__init__(connector_words)
        if min_count <= 0:
            raise ValueError("min_count must be at least 1")
        if (scoring == "default" and threshold <= 0) or (scoring == "npmi" and not -1 <= threshold <= 1):
            raise ValueError("threshold must be above 0 for the default scoring, and from -1 to 1 for npmi")
        self.scoring = _SCORERS.get(scoring) if isinstance(scoring, str) else scoring
        if not is_scorer(self.scoring):
            raise ValueError(f"scoring must be 'default', 'npmi', or a function of {', '.join(SCORER_ARGUMENTS)}")
        self.min_count = min_count
        self.threshold = threshold
        self.max_vocab_size = max_vocab_size
        self.delimiter = delimiter
        self.vocab: dict[str, int] = {}
        self.corpus_word_count = 0
        self.min_reduce = 1
        if sentences is not None:
            self.add_vocab(sentences)

    def __str__(self) -> str:
        return f"Phrases<{len(self.vocab)} vocab, min_count={self.min_count}, threshold={self.threshold}>"

    def _counts_in(self, text: CorpusBuilder) -> Iterator[tuple[str, int]]:
        """Each word that is no connector, and then each candidate for a phrase, with its count."""
        word_counts = counts_in(text)
        words = list(word_counts)
        is_connector = np.array([word in self.connector_words for word in words], bool)
        found = count_collocations(text.finish(vocabulary_of(words)), is_connector)
        yield from itertools.compress(word_counts.items(), ~is_connector)
        links = []  # what stands between a candidate's two words, such as "_" or "_of_the_"
        for chain in found.chains:
            connectors = [words[connector] for connector in chain]
            links.append(self.delimiter.join(["", *connectors, ""]))
        columns = [column.tolist() for column in (found.firsts, found.links, found.seconds, found.counts)]
        for first, link, second, count in zip(*columns):
            yield words[first] + links[link] + words[second], count

    def add_vocab(self, sentences: Iterable[Iterable[str]]) -> None:
        """Beyond `max_vocab_size` entries, the rarest are dropped."""
        self._file_privacy |= privacy_of(sentences)
        text = read_text(sentences, workers=2)
        for token, count in self._counts_in(text):
            self.vocab[token] = self.vocab.get(token, 0) + count
        self.corpus_word_count += text.words
        if len(self.vocab) > self.max_vocab_size:
            self.min_reduce = sorted(self.vocab.values())[-self.max_vocab_size - 1] + 1
            self.vocab = {token: count for token, count in self.vocab.items() if count >= self.min_reduce}

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> Scored:
        phrase = self.delimiter.join([word_a, *in_between, word_b])
        count = self.vocab.get
        if not (count(phrase) and count(word_a) and count(word_b)):
            return None, None
        score = self.scoring(
            worda_count=count(word_a),
            wordb_count=count(word_b),
            bigram_count=count(phrase),
            len_vocab=len(self.vocab),
            min_count=self.min_count,
            corpus_word_count=self.corpus_word_count,
        )
        return (phrase, score) if score > self.threshold else (None, None)

    def _readings(self, token: str) -> Iterator[tuple[str, str, list[str]]]:
        """Each way in which two known words, and connector words between them, make up this token.

        A word may hold the delimiter itself, as the phrases of an earlier pass do.
        """
        parts = token.split(self.delimiter)
        for first_stop in range(1, len(parts)):
            for second_start in range(first_stop, len(parts)):
                word_a = self.delimiter.join(parts[:first_stop])
                word_b = self.delimiter.join(parts[second_start:])
                if word_a in self.vocab and word_b in self.vocab:
                    yield word_a, word_b, parts[first_stop:second_start]
                if parts[second_start] not in self.connector_words:
                    break

    def export_phrases(self) -> dict[str, float]:
        """A phrase that can be read in several ways has the best of their scores."""
        least = self.min_count if self.scoring in _SCORERS.values() else 0
        phrases = {}
        for token, count in self.vocab.items():
            if count >= least and self.delimiter in token:
                scored = itertools.starmap(self.score_candidate, self._readings(token))
                if scores := [score for _, score in scored if score is not None]:
                    phrases[token] = max(scores)
        return phrases

    def freeze(self) -> "FrozenPhrases":
        return FrozenPhrases(self)


class FrozenPhrases(_PhrasesTransformation):
    """Only the phrases and their scores, in `phrasegrams`."""

    _TABLE = "phrasegrams"
    _weak_readings: frozenset[tuple[str, str, str]] = frozenset()  # a phrase, and two words that score too low for it

    def __init__(self, phrases_model: Phrases) -> None:
        super().__init__(phrases_model.connector_words)
        self.threshold = phrases_model.threshold
        self.min_count = phrases_model.min_count
        self.delimiter = phrases_model.delimiter
        self.scoring = phrases_model.scoring
        self._file_privacy = phrases_model._file_privacy
        self.phrasegrams = phrases_model.export_phrases()
        self._weak_readings = frozenset(
            (phrase, word_a, word_b)
            for phrase in self.phrasegrams
            for word_a, word_b, in_between in phrases_model._readings(phrase)
            if phrases_model.score_candidate(word_a, word_b, in_between) == (None, None)
        )

    def __str__(self) -> str:
        return f"FrozenPhrases<{len(self.phrasegrams)} phrases, min_count={self.min_count}, threshold={self.threshold}>"

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> Scored:
        phrase = self.delimiter.join([word_a, *in_between, word_b])
        score = self.phrasegrams.get(phrase, -math.inf)
        if score > self.threshold and (phrase, word_a, word_b) not in self._weak_readings:
            return phrase, score
        return None, None


Phraser = FrozenPhrases
