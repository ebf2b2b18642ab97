"""The whole job of `w2vcli eval`."""

from collections.abc import Sequence

from w2vcli import report
from w2vcli.errors import shown
from w2vcli.formats.testsets import read_testset
from w2vcli.settings.options import Options
from w2vcli.settings.reading import Reading
from w2vcli.vectors.evaluation import DEFAULT_RESTRICT, Evaluator, Score
from w2vcli.vectors.loading import ModelSource


def evaluate(model: ModelSource, paths: Sequence[str], options: Options) -> list[tuple[str, Score]]:
    """Each test set's path, with a score for each of its sections and then one for all of them."""
    testsets = [(path, read_testset(path, Reading.of(options))) for path in paths]
    embedding = model.open()
    words = embedding.words[embedding.language(options.text("lang"))]
    evaluator = Evaluator(words, options.get("restrict", DEFAULT_RESTRICT))
    scores = []
    for path, testset in testsets:
        scores += [(path, score) for score in evaluator.score(testset)]
        if not scores[-1][1].answered:
            word = evaluator.unknown_word(testset)
            example = f", such as {shown(word)}" if word else ""
            report.notice(f"{path}: nothing was answered, since each line has a word that the model lacks{example}")
    return scores
