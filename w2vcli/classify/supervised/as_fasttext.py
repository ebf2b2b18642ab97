"""A supervised classifier that answers as fastText does, where that differs from our way."""

import re

from w2vcli.classify.ranking import BestLabels
from w2vcli.classify.scorer import LabelQuery
from w2vcli.classify.supervised.predictor import Predictor
from w2vcli.classify.supervised.scorer import SupervisedScorer
from w2vcli.corpus.blocks import TextBlock

# fastText stops reading a text at the token `</s>`. The pattern opens with that, which makes the search quick.
_FROM_END_TOKEN = re.compile(rb"</s>(?<![^\s\0]</s>)(?![^\s\0]).*")
_NAMELESS_LABEL = re.compile(rb"__label__(?<![^\s\0]__label__)(?![^\s\0])")  # which it skips as it does any label


def as_fasttext_reads(text: bytes) -> bytes:
    """Lines without the tokens that fastText would not read as their words."""
    return _NAMELESS_LABEL.sub(b"", _FROM_END_TOKEN.sub(b"", text))


class ScorerAsFastText(SupervisedScorer):
    """It never doubts unknown text, and gives a line with no known word the labels of an empty line."""

    def label_block(self, predictor: Predictor, query: LabelQuery, block: TextBlock) -> BestLabels:
        return predictor.predict_as_fasttext(as_fasttext_reads(block.text), block.tokenizer, query.k, query.threshold)
