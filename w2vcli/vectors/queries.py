"""Questions about keys, shared by the command line and Python."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

import numpy as np

from w2vcli.corpus.tokenizers import WORDS
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array, all_finite, unit
from w2vcli.runtime.errors import DataError, UnknownKey, UsageError, shown
from w2vcli.vectors.best import not_finite
from w2vcli.vectors.encoder import Encoder
from w2vcli.vectors.mean_encoder import frequency_weights
from w2vcli.vectors.ranking import Question, cosine, offset_question, rank, similarity, three_cos_mul
from w2vcli.vectors.spelling import MOST_NAMED
from w2vcli.vectors.static.encoder import StaticEncoder
from w2vcli.vectors.vectors import Vectors

Ranking = list[tuple[str, float]]
_ROUNDING_ERROR = 1e-6  # what float32 leaves of unit vectors that add up to zero
FEWEST_FOR_ODD = 3  # of two keys, each is as far from their mean as the other


def no_documents(name: str) -> DataError:
    return DataError(f"{name}: has no document vectors; train one with --model docmodel, pv-dbow or pv-dm")


def _is_zero(vector: Array) -> bool:
    return bool(np.abs(vector).max() < _ROUNDING_ERROR)


@dataclasses.dataclass
class Lookup:
    """Finds the vectors of keys, makes questions of them, and answers those questions.

    Keys are looked up in `asked`, and answers come from `answering`. Each is a language's words or the documents, as
    `source` and `target` say with "words" or "docs".
    """

    encoder: Encoder
    documents: Vectors | None = None
    source: str = "words"
    target: str = "words"
    lang: str | None = None
    to_lang: str | None = None

    def __post_init__(self) -> None:
        self.language = self.encoder.language(self.lang)
        self.answer_language = self.encoder.language(self.to_lang or self.lang, "--to-lang")
        self.asked = self._vectors_of(self.source, self.language)
        self.answering = self._vectors_of(self.target, self.answer_language)

    def _vectors_of(self, side: str, language: str) -> Vectors:
        if "docs" not in (self.source, self.target):
            return self.encoder.words[language]
        if self.documents is None:
            raise no_documents(self.encoder.name)
        if side == "docs":
            return self.documents
        return self.encoder.words_beside(self.documents, language)

    def reversed(self) -> "Lookup":
        """A lookup for keys in the language of the answers."""
        return dataclasses.replace(self, lang=self.answer_language, to_lang=self.language)

    # From what the user typed to keys and vectors.

    def _has_vector(self, word: str, composed: bool = True) -> bool:
        if self.asked.find(word) >= 0:
            return True
        return composed and self.asked.compose(word) is not None

    def in_known_case(self, word: str, quietly: bool = False) -> str:
        """An unknown word gives way to its most frequent spelling in another case, before any is composed."""
        if self.asked.find(word) >= 0:
            return word
        row = self.asked.find_other_case(word)
        if row < 0:
            return word
        known = self.asked.keys[row]
        if not quietly:
            report.notice(f"{shown(word)} is unknown, so {shown(known)} is used")
        return known

    def language_hint(self, tokens: Sequence[str]) -> str:
        """Advice for a text of which another of the model's languages knows more words, or else an empty string."""
        known = {}
        for language, words in self.encoder.words.items():
            known[language] = sum(words.find(token) >= 0 for token in tokens)
        likeliest = max(known, key=known.__getitem__)
        if known[likeliest] == known[self.language]:
            return ""
        return f"the text looks like the language {likeliest}; add --lang {likeliest}"

    def known_tokens(self, text: str, composed: bool) -> list[str]:
        """The text's tokens that have a row or, if `composed`, subwords. The others are named in a notice."""
        tokens = [self.in_known_case(token) for token in self.encoder.tokens(text)]
        unknown = [token for token in tokens if not self._has_vector(token, composed)]
        if len(unknown) == len(tokens):
            hint = self.language_hint(tokens) or "try other words, or train with a lower --min-count"
            raise UnknownKey(f"the model knows no word of {shown(text)}; {hint}{self.asked.suggestions(unknown)}")
        if unknown:
            self._report_left_out(unknown, tokens)
        return [token for token in tokens if token not in unknown]

    def _report_left_out(self, unknown: Sequence[str], tokens: Sequence[str]) -> None:
        distinct = list(dict.fromkeys(unknown))
        named = ", ".join(shown(word) for word in distinct[:MOST_NAMED])
        suggestions = self.asked.suggestions(distinct)
        report.notice(f"left out {report.counted(len(distinct), 'unknown word')}: {named}{suggestions}")
        if hint := self.language_hint(tokens):
            report.notice(hint)

    def find(self, key: str) -> tuple[int, Array]:
        """The row to leave out of the answers (-1 for none), and the key's vector."""
        if self.source != "docs":
            key = self.in_known_case(self.encoder.spelling(key, self.language))
            if self.encoder.is_stop_word(key) and self.asked.find(key) < 0:
                raise UnknownKey(f"{shown(key)} is one of the model's stop words, so it has no vector")
        row, vector = self.asked.lookup(key)
        if self.asked is not self.answering:
            return -1, vector
        return row, vector

    def _find_all(self, keys: Sequence[str]) -> tuple[list[int], list[Array]]:
        found = [self.find(key) for key in keys]
        rows = [row for row, _ in found]
        vectors = [vector for _, vector in found]
        return rows, vectors

    def finite(self, key: str) -> Array:
        """The key's vector, checked, since it is about to be shown."""
        _, vector = self.find(key)
        if not all_finite(vector):
            raise not_finite()
        return vector

    def keys_with_neighbours(self) -> list[str]:
        """Every key but those with a zero vector."""
        return [key for key, norm in zip(self.asked.keys, self.asked.store.norms) if norm != 0]

    # Questions, which `answer` takes.

    def neighbours(self, plus: Sequence[str], minus: Sequence[str] = ()) -> Question:
        """Asks for what is nearest the unit vectors of `plus` less those of `minus`."""
        keys = [*plus, *minus]
        rows, vectors = self._find_all(keys)
        if len(keys) == 1 and not vectors[0].any():
            raise UnknownKey(
                f"{shown(keys[0])} has a zero vector, as a document with no known word does, so nothing is near it"
            )
        question = offset_question(vectors[: len(plus)], vectors[len(plus) :], rows)
        if _is_zero(question.probes):
            raise UnknownKey(f"{shown(signed_terms(plus, minus))} adds up to a zero vector, so nothing is near it")
        return question

    def analogy(self, a: str, b: str, c: str, method: str) -> Question:
        """Asks what is to c as b is to a. `answer` needs the same `method`."""
        if method == "3cosadd":
            return self.neighbours([b, c], [a])
        rows, vectors = self._find_all([a, b, c])
        return Question(np.array(vectors), rows)

    def axis(self, plus: Sequence[str], minus: Sequence[str]) -> Question:
        """The direction from the mean of the unit vectors of `minus` to that of `plus`."""
        if not plus or not minus:
            raise UsageError("an axis needs a word for each end, as in --plus she --minus he")
        positive_rows, positive = self._find_all(plus)
        negative_rows, negative = self._find_all(minus)
        direction = unit(np.array(positive)).mean(axis=0) - unit(np.array(negative)).mean(axis=0)
        if _is_zero(direction):
            raise UnknownKey("both ends of the axis are the same, so it has no direction")
        return Question(direction[None], positive_rows + negative_rows)

    @functools.cached_property
    def _frequency_weights(self) -> Array:
        return frequency_weights(self.asked)

    def expansion(self, text: str) -> Question:
        """Asks for the words nearest a text, in whose vector frequent words count for little."""
        if isinstance(self.encoder, StaticEncoder):
            return self._static_expansion(text)
        rows = []
        vectors = []
        for token in self.known_tokens(text, composed=True):
            row, vector = self.asked.lookup(token)
            rows.append(row)
            vectors.append(self._frequency_weights[row] * vector if row >= 0 else vector)
        excluded = rows if self.asked is self.answering else []
        return Question(np.sum(vectors, axis=0)[None], excluded)

    def _static_expansion(self, text: str) -> Question:
        """A static model reads the text as it is, and its tokens have their weights already."""
        probes = self.encoder.encode([text])
        if not probes.any():
            raise UnknownKey(f"the model knows no word of {shown(text)}; try other words")
        words = [self.in_known_case(word, quietly=True) for word in [*text.split(), *WORDS.split(text)]]
        return Question(probes, [self.asked.find(word) for word in words])

    # Answers.

    def answer(
        self, questions: Sequence[Question], k: int, method: str = "", restrict: int | None = None
    ) -> Iterator[Ranking]:
        """For each question, the k best keys among the first `restrict`, with their scores."""
        scoring = three_cos_mul if method == "3cosmul" else cosine
        for hits in rank(self.answering.store, questions, k, scoring, restrict):
            yield [(self.answering.keys[row], score) for row, score in hits]

    def along(self, axis: Question, key: str) -> tuple[str, float]:
        """The key, and its cosine with the axis."""
        _, vector = self.find(key)
        return key, similarity(axis.probes[0], vector)

    def both_ends(self, axis: Question, k: int, restrict: int | None = None) -> Ranking:
        """k words at each end of the axis, by falling score, without those that define it."""
        opposite = axis._replace(probes=-axis.probes)
        highest, lowest = self.answer([axis, opposite], k, restrict=restrict)
        scores = dict(highest)  # in a small vocabulary the ends overlap, and a word is listed once
        for key, score in reversed(lowest):
            scores[key] = -score
        return list(scores.items())

    def odd(self, keys: Sequence[str]) -> Ranking:
        """Each key's cosine with the mean of all their unit vectors, the lowest first."""
        if len(keys) < FEWEST_FOR_ODD:
            given = shown(" ".join(keys))
            raise UnknownKey(f"expected {FEWEST_FOR_ODD} keys or more, but found {len(keys)} in {given}")
        _, vectors = self._find_all(keys)
        directions = unit(np.array(vectors))
        mean = directions.mean(axis=0)
        scores = [similarity(direction, mean) for direction in directions]
        return sorted(zip(keys, scores), key=lambda pair: pair[1])


def signed_terms(plus: Sequence[str], minus: Sequence[str]) -> str:
    """A sum as it is shown, such as `+king +woman -man`."""
    added = [f"+{key}" for key in plus]
    subtracted = [f"-{key}" for key in minus]
    return " ".join(added + subtracted)
