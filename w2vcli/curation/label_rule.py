"""Whether a record has one of the labels that are to be kept."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from w2vcli.classify.classifier import TextClassifier
from w2vcli.classify.ranking import NO_LABEL, BestLabels
from w2vcli.classify.scorer import LabelQuery
from w2vcli.classify.supervised.as_fasttext import ScorerAsFastText
from w2vcli.classify.supervised.scorer import SupervisedScorer
from w2vcli.corpus.records import listed
from w2vcli.runtime import report
from w2vcli.runtime.arrays import Array
from w2vcli.runtime.errors import UsageError, shown
from w2vcli.runtime.rules import LABEL_PREFIX

_SUGGESTIONS = 3
_LEAST_LIKENESS = 60  # of a suggested label, out of 100


class Verdicts(NamedTuple):
    """A value for each of some records."""

    passes: Array
    labels: Array  # the likeliest, or NO_LABEL
    probabilities: Array  # of that label

    @classmethod
    def all_passing(cls, count: int) -> "Verdicts":
        return cls(np.ones(count, bool), np.full(count, NO_LABEL, np.int32), np.zeros(count, np.float32))


def _unknown_label(name: str, labels: list[str]) -> UsageError:
    from rapidfuzz import process

    near = process.extract(name, labels, processor=str.casefold, limit=_SUGGESTIONS, score_cutoff=_LEAST_LIKENESS)
    if near:
        advice = f"did you mean {' or '.join(shown(label) for label, _, _ in near)}?"
    else:
        advice = f"it has {listed(labels)}"
    return UsageError(f"--keep {shown(name)}: the classifier has no such label; {advice}")


def _label_number(name: str, classifier: TextClassifier) -> int:
    """The name may have the prefix that marks a label in a line of text."""
    bare_name = name.removeprefix(LABEL_PREFIX)
    spellings = [name, bare_name, LABEL_PREFIX + name]
    if isinstance(classifier.scorer, SupervisedScorer):
        prefix = classifier.scorer.model.prefix
        spellings += [name.removeprefix(prefix), (LABEL_PREFIX + name).removeprefix(prefix)]
    for spelling in spellings:
        if spelling in classifier.labels:
            return classifier.labels.index(spelling)
    raise _unknown_label(bare_name, classifier.labels)


def _labels_that_count(classifier: TextClassifier, threshold: float) -> int:
    """Only the likeliest, unless the threshold cannot have been meant for that one."""
    label_count = len(classifier.labels)
    if threshold <= 0:
        return 1
    if isinstance(classifier.scorer, SupervisedScorer) and classifier.scorer.model.arguments.loss == "ova":
        reason = "this classifier may give a text several labels"
    elif threshold < 1 / label_count:
        reason = f"the likeliest of {label_count:,} labels always reaches {threshold:g}"
    else:
        return 1
    report.notice(f"{reason}, so any label that reaches --threshold counts; with -k 1 only the likeliest does")
    return label_count


def _as_its_maker_answers(classifier: TextClassifier) -> TextClassifier:
    """A model that fastText trained keeps the records that fastText would."""
    if classifier.is_supervised and not classifier.label_model.settings:
        return TextClassifier(ScorerAsFastText(classifier.label_model))
    return classifier


class LabelRule:
    """A record passes if a label to keep is among its `k` likeliest, and reaches the threshold."""

    def __init__(
        self, classifier: TextClassifier, keep: Sequence[str], threshold: float, k: int | None, language: str | None
    ) -> None:
        if threshold < 0 or threshold > 1:
            raise UsageError(f"--threshold is a probability, so it must be from 0 to 1, not {threshold:g}")
        self.classifier = _as_its_maker_answers(classifier)
        self.kept_labels = sorted({_label_number(name, classifier) for name in keep})
        self.threshold = threshold
        # The query has no threshold, so that a rejected record still gets its likeliest label.
        self.query = LabelQuery(k=k or _labels_that_count(classifier, threshold), language=language)

    def verdicts(self, best: BestLabels) -> Verdicts:
        is_wanted = np.isin(best.labels, self.kept_labels)
        is_sure = best.probabilities.astype(np.float64) >= self.threshold
        passes = np.logical_or.reduce(is_wanted & is_sure, axis=1)
        return Verdicts(passes, best.labels[:, 0], best.probabilities[:, 0])

    def names(self, labels: Array) -> list[str | None]:
        return [None if label == NO_LABEL else self.classifier.labels[label] for label in labels.tolist()]
