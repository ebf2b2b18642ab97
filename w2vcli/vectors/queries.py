"""Questions about keys, shared by the command line and Python."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

import numpy as np

from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, all_finite, row_norms, unit
from w2vcli.runtime.errors import UnknownKey, UsageError, shown
from w2vcli.training.settings import PredictionSettings
from w2vcli.vectors.best import not_finite
from w2vcli.vectors.embedding import Embedding
from w2vcli.vectors.ranking import Question, cosine, offset_question, rank, similarity, three_cos_mul
from w2vcli.vectors.store import VectorStore
from w2vcli.vectors.vectors import Vectors

Ranking = list[tuple[str, float]]
_SMOOTHING = 1e-3
_CANCELLED = 1e-6  # what rounding leaves of unit vectors that add up to zero
_DOUBT = 10  # occurrences at which a word gets half of its cosine with a document


def frequency_weights(table: Vectors) -> Array:
    """a / (a + the word's frequency), with a = 0.001; all 1 when the file has no counts."""
    if table.counts is None:
        return np.ones(len(table), np.float32)
    return (_SMOOTHING / (_SMOOTHING + table.counts / max(table.counts.sum(dtype=np.float64), 1))).astype(np.float32)


def _discriminative(words: Vectors, documents: Vectors) -> Vectors:
    """A paragraph model's word vectors, adjusted for comparison with its documents.

    The mean word vector and the direction of the mean document say only how frequent a word is, so both are removed.
    A rare word's vector is mostly noise, so the cosines of a word seen n times are scaled by n / (n + 10).
    """
    if min(len(words), len(documents)) <= 2 or words.counts is None:
        return words
    with np.errstate(all="ignore"):
        vectors, common = words.store.matrix() - words.store.mean(), unit(documents.store.mean())
        vectors = vectors - np.outer(vectors @ common, common)
        norms = row_norms(vectors) * (1 + _DOUBT / np.maximum(words.counts, 1)).astype(np.float32)
    return dataclasses.replace(words, store=VectorStore(vectors, norms))


@dataclasses.dataclass
class Lookup:
    """Where keys are looked up, and which table answers."""

    embedding: Embedding
    source: str = "words"
    target: str = "words"
    lang: str | None = None
    to_lang: str | None = None

    def __post_init__(self) -> None:
        self.language = self.embedding.language(self.lang)
        self.answer_language = self.embedding.language(self.to_lang or self.lang, "--to-lang")
        self.asked = self._table(self.source, self.language)
        self.answering = self._table(self.target, self.answer_language)

    def _table(self, side: str, language: str) -> Vectors:
        if side == "docs":
            return self.embedding.require_documents()
        if self.source == self.target:
            return self.embedding.words[language]
        words = self.embedding.towards_documents(language)
        is_predicted = self.embedding.learns_documents and isinstance(self.embedding.settings, PredictionSettings)
        return _discriminative(words, self.embedding.require_documents()) if is_predicted else words

    def in_known_case(self, word: str, quietly: bool = False) -> str:
        """An unknown word gives way to its most frequent spelling in another case, unless subwords can compose it."""
        if self.asked.find(word) >= 0 or self.asked.compose(word) is not None:
            return word
        if (row := self.asked.find_other_case(word)) < 0:
            return word
        if not quietly:
            report.notice(f"{shown(word)} is unknown, so {shown(self.asked.keys[row])} is used")
        return self.asked.keys[row]

    def language_hint(self, tokens: Sequence[str]) -> str:
        known = {
            language: sum(table.find(token) >= 0 for token in tokens)
            for language, table in self.embedding.words.items()
        }
        best = max(known, key=known.__getitem__)
        return (
            f"the text looks like the language {best}; add --lang {best}" if known[best] > known[self.language] else ""
        )

    def known_tokens(self, text: str, composed: bool) -> list[str]:
        """The text's tokens that have a row or, if `composed`, subwords. The others are named in a notice."""
        tokens = [self.in_known_case(token) for token in self.embedding.tokens(text)]
        unknown = [
            own for own in tokens if self.asked.find(own) < 0 and not (composed and self.asked.compose(own) is not None)
        ]
        if len(unknown) == len(tokens):
            hint = self.language_hint(tokens) or "try other words, or train with a lower --min-count"
            raise UnknownKey(f"the model knows no word of {shown(text)}; {hint}{self.asked.suggestions(unknown)}")
        if unknown:
            names = list(dict.fromkeys(unknown))
            report.notice(
                f"left out {report.counted(len(names), 'unknown word')}: {', '.join(map(shown, names[:10]))}"
                f"{self.asked.suggestions(names)}"
            )
            if hint := self.language_hint(tokens):
                report.notice(hint)
        return [token for token in tokens if token not in unknown]

    def find(self, key: str) -> tuple[int, Array]:
        """The row to leave out of the answers (-1 for none), and the vector."""
        if self.source != "docs":
            key = self.in_known_case(self.embedding.spelling(key, self.language))
            if self.embedding.is_stop_word(key) and self.asked.find(key) < 0:
                raise UnknownKey(f"{shown(key)} is one of the model's stop words, so it has no vector")
        row, vector = self.asked.lookup(key)
        return row if self.asked is self.answering else -1, vector

    def finite(self, key: str) -> Array:
        if not all_finite(vector := self.find(key)[1]):
            raise not_finite()
        return vector

    def keys_with_neighbours(self) -> list[str]:
        """Every key but those with a zero vector."""
        return [key for key, norm in zip(self.asked.keys, self.asked.store.norms) if norm != 0]

    def reversed(self) -> "Lookup":
        """For keys in the language of the answers."""
        return dataclasses.replace(self, lang=self.answer_language, to_lang=self.language)

    def neighbours(self, plus: Sequence[str], minus: Sequence[str] = ()) -> Question:
        found = [self.find(key) for key in (*plus, *minus)]
        vectors = [vector for _, vector in found]
        if len(found) == 1 and not vectors[0].any():
            raise UnknownKey(
                f"{shown([*plus, *minus][0])} has a zero vector, "
                "as a document with no known word does, so nothing is near it"
            )
        question = offset_question(vectors[: len(plus)], vectors[len(plus) :], [row for row, _ in found])
        if np.abs(question.probes).max() < _CANCELLED:
            terms = " ".join([*(f"+{key}" for key in plus), *(f"-{key}" for key in minus)])
            raise UnknownKey(f"{shown(terms)} adds up to a zero vector, so nothing is near it")
        return question

    def axis(self, plus: Sequence[str], minus: Sequence[str]) -> Question:
        """The direction from the mean of the unit vectors of `minus` to that of `plus`."""
        if not plus or not minus:
            raise UsageError("an axis needs a word for each end, as in --plus she --minus he")
        ends = [[self.find(key) for key in keys] for keys in (plus, minus)]
        positive, negative = (unit(np.array([vector for _, vector in end])).mean(axis=0) for end in ends)
        if np.abs(positive - negative).max() < _CANCELLED:
            raise UnknownKey("both ends of the axis are the same, so it has no direction")
        return Question((positive - negative)[None], [row for end in ends for row, _ in end])

    def along(self, axis: Question, key: str) -> tuple[str, float]:
        return key, similarity(axis.probes[0], self.find(key)[1])

    def both_ends(self, axis: Question, k: int, restrict: int | None = None) -> Ranking:
        """k words at each end, by falling score, without those that define the axis."""
        high, low = self.answer([axis, axis._replace(probes=-axis.probes)], k, restrict=restrict)
        return list((dict(high) | {key: -score for key, score in reversed(low)}).items())

    def odd(self, keys: Sequence[str]) -> Ranking:
        """Each key's cosine with the mean of all their unit vectors, the lowest first."""
        if len(keys) < 3:
            raise UnknownKey(f"expected 3 keys or more, but found {len(keys)} in {shown(' '.join(keys))}")
        vectors = unit(np.array([self.find(key)[1] for key in keys]))
        scores = [similarity(vector, vectors.mean(axis=0)) for vector in vectors]
        return sorted(zip(keys, scores), key=lambda pair: pair[1])

    def analogy(self, a: str, b: str, c: str, method: str) -> Question:
        if method == "3cosadd":
            return self.neighbours([b, c], [a])
        rows, vectors = zip(*map(self.find, (a, b, c)))
        return Question(np.array(vectors), rows)

    @functools.cached_property
    def _weights(self) -> Array:
        return frequency_weights(self.asked)

    def expansion(self, text: str) -> Question:
        """The text's known words as one vector, in which frequent words count for little."""
        found = []
        for token in self.known_tokens(text, composed=True):
            if (row := self.asked.find(token)) >= 0:
                found.append((row, self._weights[row] * self.asked.store.rows(row)))
            elif (composed := self.asked.compose(token)) is not None:
                found.append((-1, composed))
        excluded = [row for row, _ in found] if self.asked is self.answering else []
        return Question(np.sum([vector for _, vector in found], axis=0)[None], excluded)

    def answer(
        self, questions: Sequence[Question], k: int, method: str = "", restrict: int | None = None
    ) -> Iterator[Ranking]:
        for hits in rank(
            self.answering.store, questions, k, three_cos_mul if method == "3cosmul" else cosine, restrict
        ):
            yield [(self.answering.keys[row], score) for row, score in hits]
