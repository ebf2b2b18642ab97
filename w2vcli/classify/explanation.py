"""Which words gave a text its label.

A word's effect is how far the label's log-odds fall when the word is left out, wherever it stands. Its n-grams, the
word pairs that it is in, and its part of the text's vector all go with it, so one way serves every classifier. Log-odds
set the label against the others, and keep moving where a probability has come to rest at 1.

A word's share is its part of the sum of all effects in the label's favour.

That costs one prediction for each distinct word, which is quadratic in a text's length. So a long text's words are
first left out of short passages, and only those that count most there are left out of the whole.
"""

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.classify.ranking import NO_LABEL
from w2vcli.classify.scorer import LabelQuery, Scorer
from w2vcli.classify.word_places import PlacedWords
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.resources import Resources

MOST_WORDS_TRIED = 200  # distinct words; a text with more gets a shortlist
_SHORTLIST = 64  # words, beyond those that are asked for
_PASSAGE_WORDS = 32
_OPENING_WORDS = (400, 800, 1600)  # an LSTM reads only a text's start, and so may a static model
_LEAST_EFFECT = 1e-4  # in log-odds; less may be the rounding of float32 sums
_LEAST_SHARE = 0.005  # less would be shown as 0%
_SHARE_DECIMALS = 4
_CHARACTERS_AT_ONCE = 1 << 22  # of the texts that are scored in one call
_SCORES_AT_ONCE = 1 << 23  # texts times labels
_DOCUMENTS_AT_ONCE = 512


class WordShare(NamedTuple):
    word: str
    share: float


Explanation = list[WordShare]  # of one label of one document, the largest share first


def as_phrase(explanation: Explanation) -> str:
    """Such as `lost 52%, card 31%`."""
    return ", ".join(f"{word} {share:.0%}" for word, share in explanation)


def as_objects(explanation: Explanation) -> list[dict[str, object]]:
    """For JSON, and for other formats whose values can be nested."""
    return [{"word": word, "share": round(share, _SHARE_DECIMALS)} for word, share in explanation]


class _Trial(NamedTuple):
    """Some words to leave out of a text, each in turn."""

    text: PlacedWords
    label: int
    words: list[str]
    untried_factor: float = 1.0  # the effects of all of the text's words, as a multiple of those of `words`


def _texts_to_score(trials: list[_Trial]) -> Iterator[tuple[str, int]]:
    """For each trial its whole text, and then that without each word. Each comes with the label."""
    for trial in trials:
        yield trial.text.text, trial.label
        for word in trial.words:
            yield trial.text.without(word), trial.label


def _batches(labelled_texts: Iterable[tuple[str, int]], most_texts: int) -> Iterator[tuple[list[str], Array]]:
    texts: list[str] = []
    labels: list[int] = []
    characters = 0
    for text, label in labelled_texts:
        texts.append(text)
        labels.append(label)
        characters += len(text)
        if characters >= _CHARACTERS_AT_ONCE or len(texts) >= most_texts:
            yield texts, np.array(labels)
            texts = []
            labels = []
            characters = 0
    if texts:
        yield texts, np.array(labels)


class Explainer:
    """Finds the `query.explain` words that count most for each label."""

    def __init__(self, scorer: Scorer, query: LabelQuery, resources: Resources) -> None:
        self._scorer = scorer
        self._query = query
        self._resources = resources
        self._tokenizer = scorer.word_tokenizer(query)

    def explain(self, texts: Sequence[str], labels: Array) -> list[list[Explanation]]:
        """For each text, an explanation of each label in its row of `labels`."""
        explanations = []
        for first in range(0, len(texts), _DOCUMENTS_AT_ONCE):
            rows = slice(first, first + _DOCUMENTS_AT_ONCE)
            explanations += self._explain_some(texts[rows], labels[rows])
        return explanations

    def _explain_some(self, texts: Sequence[str], labels: Array) -> list[list[Explanation]]:
        given = [row[row != NO_LABEL].tolist() for row in labels]
        trials = []
        for text, text_labels in zip(texts, given):
            placed = PlacedWords.of(self._scorer.without_label_tokens(text), self._tokenizer)
            trials += [self._trial(placed, label) for label in text_labels]
        explanations = map(self._largest_shares, trials, self._effects(trials))
        return [list(itertools.islice(explanations, len(text_labels))) for text_labels in given]

    def _trial(self, text: PlacedWords, label: int) -> _Trial:
        shortlist_length = self._query.explain + _SHORTLIST
        if len(text.by_word) <= max(MOST_WORDS_TRIED, shortlist_length):
            return _Trial(text, label, list(text.by_word))
        ranked = self._effects_in_passages(self._part_that_is_read(text, label), label).most_common()
        words = [word for word, _ in ranked[:shortlist_length]]
        in_favour = np.maximum([effect for _, effect in ranked], _LEAST_EFFECT)
        return _Trial(text, label, words, float(in_favour.sum() / in_favour[:shortlist_length].sum()))

    def _part_that_is_read(self, text: PlacedWords, label: int) -> PlacedWords:
        """The shortest opening that has the score of the whole text, or else all of it."""
        parts = [next(text.passages(length)) for length in _OPENING_WORDS if length < len(text.places)]
        if not parts:
            return text
        parts.append(text)
        labels = np.full(len(parts), label)
        log_odds = self._scorer.log_odds([part.text for part in parts], labels, self._query, self._resources)
        scores_as_whole = np.abs(log_odds - log_odds[-1]) < _LEAST_EFFECT
        return parts[scores_as_whole.argmax()]

    def _effects_in_passages(self, text: PlacedWords, label: int) -> collections.Counter[str]:
        trials = [_Trial(passage, label, list(passage.by_word)) for passage in text.passages(_PASSAGE_WORDS)]
        sums: collections.Counter[str] = collections.Counter()
        for trial, effects in zip(trials, self._effects(trials)):
            sums.update(dict(zip(trial.words, effects.tolist())))
        return sums

    def _effects(self, trials: list[_Trial]) -> list[Array]:
        """For each trial, the effect of each of its words."""
        if not trials:
            return []
        most_texts = max(_SCORES_AT_ONCE // len(self._scorer.labels), 1)
        parts = []
        for texts, labels in _batches(_texts_to_score(trials), most_texts):
            parts.append(self._scorer.log_odds(texts, labels, self._query, self._resources))
        ends = np.cumsum([1 + len(trial.words) for trial in trials])
        return [log_odds[0] - log_odds[1:] for log_odds in np.split(np.concatenate(parts), ends[:-1])]

    def _largest_shares(self, trial: _Trial, effects: Array) -> Explanation:
        in_favour = np.flatnonzero(effects > _LEAST_EFFECT)
        total = effects[in_favour].sum() * trial.untried_factor
        largest = in_favour[np.argsort(-effects[in_favour], kind="stable")[: self._query.explain]]
        shares = [WordShare(trial.words[index], float(effects[index] / total)) for index in largest]
        return shares[:1] + [later for later in shares[1:] if later.share > _LEAST_SHARE]
