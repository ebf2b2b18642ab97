"""A supervised classifier that answers as fastText does, where that differs from our way."""

import numpy as np

from w2vcli.classify.ranking import BestLabels
from w2vcli.classify.scorer import LabelQuery
from w2vcli.classify.supervised.predictor import Predictor
from w2vcli.classify.supervised.scorer import SupervisedScorer
from w2vcli.corpus.blocks import TextBlock

_ADDED = np.float32(1e-5)  # to a probability, by fastText, before it takes the logarithm


def as_reported(best: BestLabels) -> BestLabels:
    return BestLabels(best.labels, best.probabilities + _ADDED)


class ScorerAsFastText(SupervisedScorer):
    """It never doubts unknown text, and gives a line with no known word the labels of an empty line."""

    def label_block(self, predictor: Predictor, query: LabelQuery, block: TextBlock) -> BestLabels:
        return as_reported(predictor.predict_as_fasttext(block.text, block.tokenizer, query.k, query.threshold))
