"""The test-set methods of gensim's `KeyedVectors`."""

import codecs
import logging
import os
from typing import Any

import numpy as np

from w2vcli.compat.gensim.corpora import existing
from w2vcli.compat.gensim.saving import Path
from w2vcli.corpus.reading import Reading
from w2vcli.formats.ratings import Ratings
from w2vcli.formats.testsets import Analogies, read_testset
from w2vcli.runtime.errors import DataError, UsageError, import_extra
from w2vcli.vectors.evaluation import DEFAULT_RESTRICT, Evaluator
from w2vcli.vectors.ranking import similarity

_log = logging.getLogger("gensim.models.keyedvectors")


def codec(name: str) -> str:
    return codecs.lookup(name).name


def evaluate_word_analogies(
    self: Any, analogies: Path, restrict_vocab: int = DEFAULT_RESTRICT, case_insensitive: bool = True,
    dummy4unknown: bool = False, similarity_function: str = "most_similar",
) -> tuple[float, list[dict[str, Any]]]:  # fmt: skip
    """The share of right answers; and each section's questions by outcome, with the total last."""
    if similarity_function != "most_similar":
        raise UsageError("analogies are scored with most_similar only")
    if not isinstance(testset := read_testset(existing(analogies), Reading()), Analogies):
        raise DataError(f"{os.fspath(analogies)}: holds rated pairs, not analogies; use evaluate_word_pairs")
    evaluator = Evaluator(self._table()[0], min(restrict_vocab, len(self)), not case_insensitive)
    sections: list[dict[str, Any]] = []
    for name, questions in filter(any, testset.sections):
        sections.append({"section": name, "correct": [], "incorrect": []})
        for (*asked, answers), verdict in zip(questions, evaluator.verdicts(questions)):
            words = tuple(word.upper() if case_insensitive else word for word in (*map(str, asked), answers[0]))
            if verdict is not None or dummy4unknown:
                sections[-1]["correct" if verdict else "incorrect"].append(words)
    total = {outcome: [words for own in sections for words in own[outcome]] for outcome in ("correct", "incorrect")}
    sections.append({"section": "Total accuracy", **total})
    return [log_accuracy(section) for section in sections][-1], sections


def evaluate_word_pairs(
    self: Any, pairs: Path, delimiter: str = "\t", encoding: str = "utf8", restrict_vocab: int = DEFAULT_RESTRICT,
    case_insensitive: bool = True, dummy4unknown: bool = False,
) -> tuple[Any, Any, float]:  # fmt: skip
    """Pearson's and Spearman's correlations as SciPy gives them, and the percentage of pairs with an unknown word.

    The file's content says what its delimiter is.
    """
    statistics = import_extra("scipy.stats", "gensim")
    if not isinstance(testset := read_testset(existing(pairs), Reading(encoding=codec(encoding))), Ratings):
        raise DataError(f"{os.fspath(pairs)}: holds analogies, not rated pairs; use evaluate_word_analogies")
    evaluator = Evaluator(self._table()[0], min(restrict_vocab, len(self)), not case_insensitive)
    found = [(evaluator.known([a, b]), rating) for a, b, rating in testset.pairs]
    scored = [
        (rating, similarity(*self.vectors[rows]) if rows else 0) for rows, rating in found if rows or dummy4unknown
    ]
    if len(scored) < 2:
        raise DataError(f"{os.fspath(pairs)}: has fewer than two pairs whose words the model knows")
    ratings, cosines = np.array(scored, np.float64).T
    unknown = 100 * sum(rows is None for rows, _ in found) / len(found)
    result = statistics.pearsonr(ratings, cosines), statistics.spearmanr(ratings, cosines.astype(np.float32)), unknown
    log_evaluate_word_pairs(*result, pairs)
    return result


def log_accuracy(section: dict[str, Any]) -> float:
    right, asked = len(section["correct"]), len(section["correct"]) + len(section["incorrect"])
    _log.info("%s: %d of %d right", section["section"], right, asked)
    return right / max(asked, 1)


def log_evaluate_word_pairs(pearson: Any, spearman: Any, oov: float, pairs: Path) -> None:
    _log.info("%s: Pearson %.4f, Spearman %.4f, %.1f%% unknown", pairs, pearson[0], spearman[0], oov)
