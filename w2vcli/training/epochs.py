"""The default number of epochs of a word model, which depends on the corpus's size."""

import math

from w2vcli.training.choices import Choices
from w2vcli.training.summary import CorpusSummary

_ENOUGH_TOKENS = 10e6  # for the usual number of epochs
MOST_PREDICTION_EPOCHS = 40  # on 100,000 words, skip-gram gets worse again with more


def default_epochs(choices: Choices, corpus: CorpusSummary, *, usual: int, most: int) -> int:
    """A small corpus needs more passes: a quarter of the text gets twice as many.

    The vectors of --init are trained already, so they get the usual number.
    """
    if choices.has_init:
        return usual
    shortfall = max(_ENOUGH_TOKENS / max(corpus.known_tokens, 1), 1)
    return min(round(usual * math.sqrt(shortfall)), most)
