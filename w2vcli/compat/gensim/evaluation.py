"""The test-set methods of gensim's `KeyedVectors`."""

import logging
import os
import warnings
from typing import Any

import numpy as np

from w2vcli.compat.gensim.readers import existing
from w2vcli.compat.gensim.saving import Path
from w2vcli.compat.gensim.word2vec_format import decoding_of
from w2vcli.formats.decoding import UTF8
from w2vcli.formats.ratings import Ratings
from w2vcli.formats.testsets import Analogies, Analogy, read_testset
from w2vcli.runtime.errors import DataError, import_extra
from w2vcli.vectors.evaluation import DEFAULT_RESTRICT, Evaluator
from w2vcli.vectors.ranking import similarity

_log = logging.getLogger("gensim.models.keyedvectors")


def _evaluator(vectors: Any, restrict_vocab: int, case_insensitive: bool) -> Evaluator:
    return Evaluator(vectors._vectors(), min(restrict_vocab, len(vectors)), not case_insensitive)


def _words_of(question: Analogy, in_capitals: bool) -> tuple[str, ...]:
    words = (question.a, question.b, question.c, question.answers[0])
    return tuple(map(str.upper, words)) if in_capitals else words


def evaluate_word_analogies(
    self: Any,
    analogies: Path,
    restrict_vocab: int = DEFAULT_RESTRICT,
    case_insensitive: bool = True,
    dummy4unknown: bool = False,
    similarity_function: str = "most_similar",
) -> tuple[float, list[dict[str, Any]]]:
    """The share of right answers; and each section's questions by outcome, with the total last."""
    if similarity_function != "most_similar":
        warnings.warn("similarity_function changes nothing: as in gensim, most_similar answers", stacklevel=2)
    testset = read_testset(existing(analogies), UTF8)
    if not isinstance(testset, Analogies):
        raise DataError(f"{os.fspath(analogies)}: holds rated pairs, not analogies; use evaluate_word_pairs")
    evaluator = _evaluator(self, restrict_vocab, case_insensitive)
    sections = []
    total: dict[str, Any] = {"section": "Total accuracy", "correct": [], "incorrect": []}
    for name, questions in testset.sections:
        if not name and not questions:
            continue
        section: dict[str, Any] = {"section": name, "correct": [], "incorrect": []}
        for question, verdict in zip(questions, evaluator.verdicts(questions)):
            if verdict is not None or dummy4unknown:
                outcome = "correct" if verdict else "incorrect"
                words = _words_of(question, in_capitals=case_insensitive)
                section[outcome].append(words)
                total[outcome].append(words)
        log_accuracy(section)
        sections.append(section)
    return log_accuracy(total), [*sections, total]


def evaluate_word_pairs(
    self: Any,
    pairs: Path,
    delimiter: str = "\t",
    encoding: str = "utf8",
    restrict_vocab: int = DEFAULT_RESTRICT,
    case_insensitive: bool = True,
    dummy4unknown: bool = False,
) -> tuple[Any, Any, float]:
    """Pearson's and Spearman's correlations as SciPy gives them, and the percentage of pairs with an unknown word.

    The file's content says what its delimiter is.
    """
    statistics = import_extra("scipy.stats", "gensim")
    testset = read_testset(existing(pairs), decoding_of(encoding))
    if not isinstance(testset, Ratings):
        raise DataError(f"{os.fspath(pairs)}: holds analogies, not rated pairs; use evaluate_word_analogies")
    evaluator = _evaluator(self, restrict_vocab, case_insensitive)
    scored = []
    unknown_count = 0
    for first, second, rating in testset.pairs:
        rows = evaluator.known([first, second])
        if rows is not None:
            scored.append((rating, similarity(*self.vectors[rows])))
            continue
        unknown_count += 1
        if dummy4unknown:
            scored.append((rating, 0.0))
    if len(scored) < 2:
        raise DataError(f"{os.fspath(pairs)}: has fewer than two pairs whose words the model knows")
    ratings, cosines = np.array(scored, np.float64).T
    pearson = statistics.pearsonr(ratings, cosines)
    spearman = statistics.spearmanr(ratings, cosines.astype(np.float32))
    unknown_percent = 100 * unknown_count / len(testset.pairs)
    log_evaluate_word_pairs(pearson, spearman, unknown_percent, pairs)
    return pearson, spearman, unknown_percent


def log_accuracy(section: dict[str, Any]) -> float:
    right = len(section["correct"])
    asked = right + len(section["incorrect"])
    _log.info("%s: %d of %d right", section["section"], right, asked)
    return right / max(asked, 1)


def log_evaluate_word_pairs(pearson: Any, spearman: Any, oov: float, pairs: Path) -> None:
    _log.info("%s: Pearson %.4f, Spearman %.4f, %.1f%% unknown", pairs, pearson[0], spearman[0], oov)
